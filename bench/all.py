"""Run every section, small and large, and print one table of Tamis beside its peers, with the worst ratio first."""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

from contenders import HERE, OUTPUTS, SIZES, add_programs, choice_list, python_of
from machine import describe_machine
from report import Cell, Table, comparisons

# Each section's program with what it always takes, and then its options for a small and for a large input.
SECTIONS = {
    "matrix": ("matrix.py {peers} --clock {clock}", "--size small", "--size large"),
    "records": ("records.py {peers}", "--records 10000", ""),
    "udfs": ("udfs.py {peers} --runs 1", "--records 10000", ""),
    "tables": ("tables.py {paimon}", "--records 10000 --only rows", "--records 2000000 --videos {videos}"),
    "connect": ("connect.py", "--records 10000", ""),
    "text": ("juicer.py text {peers}", "--rows 200", ""),
    "dedup": ("juicer.py dedup {peers}", "--rows 200", ""),
    "images": ("juicer.py images {peers}", "--rows 100", ""),
    "video": ("video.py {videos} {peers} {models}", "--only pipeline", ""),
    "cluster": ("cluster.py {videos} {peers} {models}", "--only pipeline", ""),
    # These two have no peer.
    "resume": ("resume.py {peers} {models} --videos {videos}", "--records 100000 --runs 1 --only project", ""),
    "view": ("view.py", "--records 10000", ""),
}


def command(section: str, size: str, options: argparse.Namespace) -> list[str]:
    always, small, large = SECTIONS[section]
    words = {
        "peers": ["--peers-python", options.peers_python],
        "paimon": ["--peers-python", os.environ.get("TAMIS_PAIMON_PYTHON", options.peers_python)],
        "models": ["--models", str(options.models)] if options.models else [],
        "videos": [str(options.videos)],
        "clock": [options.clock],
    }
    line = f"{always} {small if size == 'small' else large}".format_map(
        {key: shlex.join(it) for key, it in words.items()}
    )
    program, *arguments = shlex.split(line)
    return [python_of(options.tamis), str(HERE / program), *arguments, "--tamis", shlex.join(options.tamis)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench all", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--only", **choice_list(SECTIONS))
    add("--size", choices=SIZES, default="both")
    add("--videos", type=Path, default=OUTPUTS.parent / "sample-videos", metavar="DIR", help="for the models")
    add("--models", type=Path, metavar="DIR", help="holds `nsfw` and `aesthetics-v2-linear`; by default stand-ins")
    add("--clock", choices=["wall", "cpu"], default="wall", help="for the section `matrix`")
    add_programs(parser)
    options, machine, rows, failed = parser.parse_args(), describe_machine(), list[dict[str, Cell]](), []
    OUTPUTS.mkdir(parents=True, exist_ok=True)
    with (OUTPUTS / "all.md").open("w") as details:
        for size in SIZES[options.size]:
            for section in options.only:
                print(f"Section {section}, {size}", file=sys.stderr)
                done = subprocess.run(command(section, size, options), stdout=subprocess.PIPE, text=True)
                print(f"# {section}, {size}\n\n{done.stdout}", file=details, flush=True)
                rows += ({"Section": section, "Size": size, **row} for row in comparisons(done.stdout))
                failed += [f"{section}, {size}"] if done.returncode else []
    if rows:
        method = f"{machine}. Each section's method and other figures are in {details.name}."
        print(Table("Tamis beside its peers", method, sorted(rows, key=lambda row: row["Ratio"])).markdown())
    if failed:
        print(f"error: these did not finish: {'; '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
