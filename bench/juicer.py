"""Measure recipes for text, duplicates or images beside `dj-process`, on two cores and past its start-up."""

import argparse
import json
import os
import shutil
import sys
import tempfile
from itertools import islice
from pathlib import Path
from typing import Any

import text_corpus
from contenders import OUTPUTS, add_programs, choice_list, rows_written, run_pinned
from inputs import folder_of
from machine import describe_machine
from matrix_jobs import IMAGE_STEPS, TEXT_RECIPE, Steps, steps_of
from measure import BenchError, Command, Usage, is_past_start_up
from report import Cell, Table, compared

# Data-Juicer can take Chinese only by characters.
CHARACTERS = {"tokenization": "character"}
# For each section, its jobs with their inputs.
SECTIONS: dict[str, dict[str, tuple[str, Steps | Path]]] = {
    "text": {"English": ("en", TEXT_RECIPE), "Chinese": ("zh", TEXT_RECIPE)},
    "dedup": {
        "minhash": ("en", [{"document_minhash_deduplicator": {}}]),
        "minhash-zh": ("zh", [{"document_minhash_deduplicator": CHARACTERS}]),
        "simhash": ("en", [{"document_simhash_deduplicator": {}}]),
        "exact": ("en", [{"document_deduplicator": {}}]),
    },
    "images": {"all": ("images", IMAGE_STEPS), "size": ("images", IMAGE_STEPS[-1:])},
}
START_UP_ROWS, IMAGES = 8, 20_000


def lines_of(source: str, options: argparse.Namespace) -> list[str]:
    if source == "images":
        files = sorted((options.input or folder_of("images", options.rows or IMAGES)).absolute().iterdir())
        return [json.dumps({"text": "", "images": [str(file)]}) + "\n" for file in files[: options.rows]]
    corpus = options.input or OUTPUTS / "text"
    if not (corpus / f"{source}.jsonl").exists():
        text_corpus.build(corpus)
    with (corpus / f"{source}.jsonl").open() as lines:
        return list(islice(lines, options.rows))


def run(program: Command, lines: list[str], keys: dict[str, Any], folder: Path) -> tuple[Usage, int]:
    """With the number of rows that it keeps. Nothing is left of an earlier run."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "in.jsonl").write_text("".join(lines))
    places = {"dataset_path": "in.jsonl", "export_path": "out/rows.jsonl", "ds_cache_dir": "cache"}
    (folder / "recipe.yaml").write_text(json.dumps({key: str(folder / name) for key, name in places.items()} | keys))
    usage = run_pinned([*program, folder / "recipe.yaml"], keys["np"])
    return usage, rows_written(folder / "out")


def row(name: str, options: argparse.Namespace, folder: Path) -> dict[str, Cell]:
    source, steps = SECTIONS[options.section][name]
    lines = lines_of(source, options)
    keys = {"np": 2, "op_fusion": source == "images", "open_monitor": False, "process": steps_of(steps, source)}
    juicer: Command = [Path(options.peers_python).with_name("dj-process"), "--config"]
    ours, kept = min((run([*options.tamis, "run"], lines, keys, folder) for _ in range(3)), key=lambda it: it[0].wall_s)
    theirs, wanted = run(juicer, lines, keys, folder)
    start_up = run(juicer, lines[:: max(1, len(lines) // START_UP_ROWS)], keys, folder)[0].wall_s
    is_past = is_past_start_up(theirs.wall_s, start_up)
    peer, seconds = "dj-process" + ", past its start-up" * is_past, theirs.wall_s - start_up * is_past
    figures: dict[str, Cell] = {"Tamis MB": round(ours.peak_mb), "Peer MB": round(theirs.peak_mb)}
    return (
        compared(f"{name}, {len(lines):,} rows", ours.wall_s, peer, seconds)
        | figures
        | {"Kept": f"{kept} and {wanted}"}
    )


def main(section: str, *arguments: str) -> int:
    parser = argparse.ArgumentParser(prog=f"scripts/bench {section}", description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", **choice_list(SECTIONS[section]))
    parser.add_argument("--input", type=Path, metavar="DIR", help="your images, or your en.jsonl and zh.jsonl")
    parser.add_argument("--rows", type=int, metavar="N", help="take no more")
    add_programs(parser)
    options, machine = parser.parse_args(arguments, argparse.Namespace(section=section)), describe_machine()
    OUTPUTS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUTPUTS) as scratch:
        os.environ.update(HF_HUB_OFFLINE="1", HF_HOME=f"{scratch}/job/cache")
        try:
            rows = [row(name, options, Path(scratch, "job")) for name in options.only]
        except BenchError as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
    method = f"{machine}. Wall time. Tamis: the whole process, best of three. `dj-process`: one run."
    print(Table(section.title(), method, rows).markdown())
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
