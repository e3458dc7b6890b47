"""Measure Tamis beside its peers on a folder of videos; print Markdown tables and save them as JSON."""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from contenders import OUTPUTS, Contenders, add_programs, choice_list
from footage import find_videos
from machine import describe_machine
from measure import BenchError
from sections import SECTIONS


def named_command(text: str) -> tuple[str, str]:
    name, _, command = text.partition("=")
    if not name or not command:
        raise argparse.ArgumentTypeError("write it as NAME=COMMAND")
    return name, command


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
    add("--only", **choice_list(SECTIONS))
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
    add_programs(parser)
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
    os.environ.update(CUDA_VISIBLE_DEVICES="")
    for folder in (OUTPUTS, arguments.json.parent):
        folder.mkdir(parents=True, exist_ok=True)
    videos = [video.name for video in find_videos(arguments.folder)]
    results: dict[str, Any] = {"machine": describe_machine(), "videos": videos, "sections": {}, "errors": {}}
    print(f"# Video benchmark\n\n{results['machine']}. Videos in the folder: {len(videos)}. Single runs.\n", flush=True)
    with tempfile.TemporaryDirectory(dir=OUTPUTS) as scratch:
        contenders = Contenders(
            arguments.tamis, arguments.peers_python, dict(arguments.peer), arguments.models, Path(scratch)
        )
        for name in arguments.only:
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
