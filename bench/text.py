"""Measure a text recipe beside `dj-process` on two cores, and print a Markdown table."""

import argparse
import json
import os
import shlex
import sys
import tempfile
from itertools import islice
from pathlib import Path

import text_corpus
from contenders import HERE, OUTPUTS
from machine import describe_machine, separate_cores
from measure import BenchError, Command, Usage, measure
from report import Cell, Table

RECIPE = HERE.parent / "examples/text-cleaning.yaml"
START_UP_ROWS = 10


def run(program: Command, source: Path, lang: str) -> tuple[Usage, list[int]]:
    """Also returns a hash of each text that was kept."""
    with tempfile.TemporaryDirectory(dir=OUTPUTS) as scratch:
        recipe, export = Path(scratch, "recipe.yaml"), Path(scratch, "out.jsonl")
        process = RECIPE.read_text().partition("process:")[2].replace("lang: zh", f"lang: {lang}")
        recipe.write_text(f"dataset_path: {source}\nexport_path: {export}\nnp: 2\nprocess:{process}")
        usage = measure(["env", f"HF_DATASETS_CACHE={scratch}/cache", *program, recipe], separate_cores()[:2])
        with export.open("rb") as rows:
            return usage, [hash(json.loads(row)["text"]) for row in rows]


def compare(tamis: Command, juicer: Command, source: Path, start_up_s: float) -> dict[str, Cell]:
    lang = source.stem
    ours, kept = min((run(tamis, source, lang) for _ in range(3)), key=lambda it: it[0].wall_s)
    theirs, expected = run(juicer, source, lang)
    return {
        "Text": lang,
        "MB": source.stat().st_size / 1e6,
        "Tamis s": ours.wall_s,
        "Data-Juicer s": theirs.wall_s - start_up_s,
        "Ratio": (theirs.wall_s - start_up_s) / ours.wall_s,
        "Tamis MB": round(ours.peak_mb),
        "Data-Juicer MB": round(theirs.peak_mb),
        "Rows kept": f"the same {len(kept):,}" if kept == expected else f"{len(kept):,} and {len(expected):,}",
    }


def report(tamis: Command, juicer: Command, corpus: Path) -> Table:
    machine, sources = describe_machine(), [corpus / "en.jsonl", corpus / "zh.jsonl"]
    if not all(map(Path.exists, sources)):
        text_corpus.build(corpus)
    with tempfile.NamedTemporaryFile(dir=OUTPUTS, suffix=".jsonl") as few, sources[0].open("rb") as english:
        few.writelines(islice(english, START_UP_ROWS))
        few.flush()
        start_up_s = run(juicer, Path(few.name), "en")[0].wall_s
    rows = [compare(tamis, juicer, source, start_up_s) for source in sources]
    size, ours, theirs = (sum(float(row[key]) for row in rows) for key in ("MB", "Tamis s", "Data-Juicer s"))
    total = {"Text": "both", "MB": size, "Tamis s": ours, "Data-Juicer s": theirs, "Ratio": theirs / ours}
    method = (
        f"{machine}. `examples/text-cleaning.yaml`, JSONL in and out, two cores. Tamis: the whole process, best of 3. "
        f"`dj-process`: one run, less the {start_up_s:.1f} s that it takes for {START_UP_ROWS} rows."
    )
    return Table("Text", method, [*rows, dict.fromkeys(rows[0], "") | total])


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench text", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--corpus", type=Path, default=OUTPUTS / "text", metavar="DIR", help="has, or gets, en.jsonl and zh.jsonl")
    add("--tamis", type=shlex.split, default=[str(HERE.parent / ".venv/bin/tamis")], metavar="COMMAND")
    add("--peers-python", default=str(HERE.parent / ".venv-peers/bin/python"), metavar="PATH", help="it needs ftfy")
    arguments = parser.parse_args()
    OUTPUTS.mkdir(parents=True, exist_ok=True)
    os.environ.update(
        DO_NOT_TRACK="1", HF_HUB_OFFLINE="1", RAY_USAGE_STATS_ENABLED="0", PIP_NO_INDEX="1", UV_OFFLINE="1"
    )
    juicer: Command = [Path(arguments.peers_python).with_name("dj-process"), "--config"]
    try:
        print(report([*arguments.tamis, "run"], juicer, arguments.corpus.absolute()).markdown())
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
