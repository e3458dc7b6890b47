"""Measure Tamis beside its peers on a folder of videos; print Markdown tables and save them as JSON."""

import argparse
import json
import os
import shlex
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from contenders import HERE, OUTPUTS, Contenders
from footage import find_videos
from machine import describe_machine
from measure import BenchError
from sections import SECTIONS

# Every contender stays on the CPU, and none reports its use.
ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def named_command(text: str) -> tuple[str, str]:
    name, _, command = text.partition("=")
    if not name or not command:
        raise argparse.ArgumentTypeError("write it as NAME=COMMAND")
    return name, command


def section_names(text: str) -> list[str]:
    if unknown := set(text.split(",")) - set(SECTIONS):
        raise argparse.ArgumentTypeError(f"there is no section `{min(unknown)}`; choose from {', '.join(SECTIONS)}")
    return text.split(",")


def existing_folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text).absolute()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench", usage="%(prog)s [VIDEO_DIR] [options]", description=__doc__, allow_abbrev=False
    )
    add = parser.add_argument
    add("folder", type=existing_folder, metavar="VIDEO_DIR", help="comes first (default: the demo's sample videos)")
    add("--only", type=section_names, action="extend", metavar="SECTION,…", help=f"any of {', '.join(SECTIONS)}")
    add(
        "--models",
        type=existing_folder,
        metavar="DIR",
        help="holds `nsfw` and `aesthetics-v2-linear` (default: stand-ins with the real architectures, built once)",
    )
    add(
        "--peer",
        type=named_command,
        action="append",
        default=[],
        metavar="NAME=COMMAND",
        help="another program for `pipeline`; {out}, {models} and {videos} are filled in, and its last line of "
        "output must be JSON with `cpu_s` and `kept`",
    )
    tamis, peers_python = HERE.parent / ".venv/bin/tamis", HERE.parent / ".venv-peers/bin/python"
    add("--tamis", type=shlex.split, default=[str(tamis)], metavar="COMMAND", help="use this Tamis")
    add("--peers-python", default=str(peers_python), metavar="PATH", help="a Python with bench/peers/requirements.txt")
    add(
        "--json",
        type=Path,
        default=OUTPUTS / "results.json",
        metavar="FILE",
        help="default: outputs/bench/results.json",
    )
    arguments = parser.parse_args()
    if not find_videos(arguments.folder):
        parser.error(f"there are no videos in {arguments.folder}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    os.environ.update(ENVIRONMENT)
    for folder in (OUTPUTS, arguments.json.parent):
        folder.mkdir(parents=True, exist_ok=True)
    videos = [video.name for video in find_videos(arguments.folder)]
    results: dict[str, Any] = {"machine": describe_machine(), "videos": videos, "sections": {}, "errors": {}}
    print(f"# Video benchmark\n\n{results['machine']}. Videos in the folder: {len(videos)}. Single runs.\n", flush=True)
    with tempfile.TemporaryDirectory(dir=OUTPUTS) as scratch:
        contenders = Contenders(
            arguments.tamis, arguments.peers_python, dict(arguments.peer), arguments.models, Path(scratch)
        )
        for name in arguments.only or SECTIONS:
            try:
                table = SECTIONS[name](contenders, arguments.folder)
            except (BenchError, OSError) as error:
                results["errors"][name] = str(error)
                print(f"error: {name}: {error}", file=sys.stderr)
            else:
                results["sections"][name] = asdict(table)
                print(table.markdown(), flush=True)
            arguments.json.write_text(json.dumps(results, indent=2, ensure_ascii=False) + "\n")
    print(f"Saved {arguments.json}", file=sys.stderr)
    return 1 if results["errors"] else 0


if __name__ == "__main__":
    sys.exit(main())
