"""Measure Paimon tables beside pypaimon and plain files, and videos in MinIO beside local ones, on two cores."""

import argparse
import json
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from contenders import HERE
from footage import find_videos
from machine import describe_machine, separate_cores
from measure import BenchError, Usage, measure
from records import Bench, run
from report import Cell, Table

JOBS = ["rows", "blobs", "video"]
BLOB_BYTES = 8 << 20
SMALL_ROWS = """
import random, sys, pyarrow as pa, pyarrow.parquet as pq
seeded, count = random.Random(1), int(sys.argv[2])
words = ["".join(seeded.choices("etaoinshrdlu", k=seeded.randint(3, 9))) for _ in range(5000)]
columns = {"id": [seeded.randbytes(8).hex() for _ in range(count)], "n": range(count)}
columns["text"] = [" ".join(seeded.choices(words, k=12)) for _ in range(count)]
pq.write_table(pa.table(columns | {"score": [seeded.random() for _ in range(count)]}), sys.argv[1])
"""


def timed(bench: Bench, tool: str, job: str, source: Path) -> Usage:
    """Each tool scans what pypaimon wrote, so that both have the same files."""
    python = bench.arguments.peers_python if tool == "pypaimon" else Path(bench.arguments.tamis[0]).with_name("python")
    warehouse = bench.scratch / ("pypaimon" if job.startswith("scan") and tool == "tamis" else tool)
    if job.startswith("write"):
        shutil.rmtree(warehouse, ignore_errors=True)
    os.sync()
    return measure([python, HERE / "table_jobs.py", tool, job, warehouse, source], separate_cores()[:2])


def row(bench: Bench, job: str, source: Path) -> dict[str, Cell]:
    tools = ["tamis", "pypaimon", "files"][: 3 if "blobs" in job else 2]
    rounds = [[timed(bench, tool, job, source) for tool in tools] for _ in range(bench.arguments.runs)]
    best = [min(usages, key=lambda usage: usage.result()["seconds"]) for usages in zip(*rounds, strict=True)]
    if len({usage.result()["count"] for usage in best}) > 1:
        raise BenchError(f"{job}: the results differ")
    tamis, peer, *files = (usage.result()["seconds"] for usage in best)
    figures: dict[str, Cell] = {"Job": job, "Tamis s": tamis, "pypaimon s": peer, "Ratio": peer / tamis}
    memory = {"Tamis MB": round(best[0].peak_mb), "pypaimon MB": round(best[1].peak_mb)}
    return {**figures, "Plain files s": files[0] if files else "", **memory}


def table_rows(bench: Bench, kind: str) -> list[dict[str, Cell]]:
    source = bench.scratch / kind
    if kind == "rows":
        measure([bench.arguments.peers_python, "-c", SMALL_ROWS, source, bench.arguments.records])
    else:
        source.mkdir()
        for number in range((bench.arguments.gigabytes << 30) // BLOB_BYTES):
            (source / f"{number:05}.mp4").write_bytes(random.Random(number).randbytes(BLOB_BYTES))
    return [row(bench, f"{job} {kind}", source) for job in ["write", "scan"]]


@contextmanager
def minio(folder: Path) -> Iterator[dict[str, str]]:
    """Gives the options that reach it. It has the bucket `bench`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (folder / "bench").mkdir(parents=True)
    key, secret = "bench", os.urandom(12).hex()
    settings = {"MINIO_ROOT_USER": key, "MINIO_ROOT_PASSWORD": secret, "MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    command = [os.environ["TAMIS_MINIO"], "server", "--quiet", "--address", f"127.0.0.1:{port}", str(folder)]
    with subprocess.Popen(command, env=os.environ | settings, stdout=sys.stderr) as server:
        try:
            time.sleep(3)
            yield {"s3.endpoint": f"http://127.0.0.1:{port}", "s3.access-key": key, "s3.secret-key": secret}
        finally:
            server.kill()


def video_line(bench: Bench) -> str:
    videos, cores, tamis = bench.arguments.videos, separate_cores()[:2], [*bench.arguments.tamis, "run"]
    with minio(bench.scratch / "minio") as options:
        keys = ["--storage_options", json.dumps(options), "--work_dir", str(bench.scratch / "work")]
        copy = "Chain(Map('util.files.content', key='filepath', target_key='content'), WriteFiles(arg2, 'filename'))"
        flow = ["--loader", "Directory(arg1, 'all', filename_only=True)", "--processor", copy]
        measure([*tamis, "upload", videos, "s3://bench/videos", *flow, *keys])
        recipe = [*tamis, HERE / "model-free.yaml", *keys, "--restart", "--export_path", bench.scratch / "clips.jsonl"]
        places = [videos, "s3://bench/videos"] * bench.arguments.runs
        seconds = [measure([*recipe, "--dataset_path", place], cores).wall_s for place in places]
    local, remote, count = min(seconds[::2]), min(seconds[1::2]), len(find_videos(videos))
    return f"{count} videos take {local:.2f} s from files and {remote:.2f} s from MinIO ({remote / local - 1:+.1%})."


def report(bench: Bench, jobs: list[str]) -> None:
    arguments = bench.arguments
    sizes = f"{arguments.records:,} rows, {arguments.gigabytes} GiB of BLOBs"
    method = f"{describe_machine()}. {sizes}; wall time without imports, best of {arguments.runs}, two cores."
    if rows := [row for kind in jobs if kind != "video" for row in table_rows(bench, kind)]:
        print(Table("Paimon tables", method, rows).markdown())
    if "video" in jobs and arguments.videos and os.environ.get("TAMIS_MINIO"):
        print(video_line(bench))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench tables", description=__doc__, allow_abbrev=False)
    parser.add_argument("--gigabytes", type=int, default=2, metavar="N", help="of BLOBs; default: %(default)s")
    parser.add_argument("--videos", type=Path, metavar="FOLDER", help="for the comparison with MinIO")
    return run(parser, JOBS, "pypaimon", report)


if __name__ == "__main__":
    sys.exit(main())
