"""Measure database writers, LLM calls and Wikidata beside plain Python, on two cores that the servers share."""

import argparse
import bz2
import json
import random
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import articles
from contenders import HERE
from machine import describe_machine, separate_cores
from measure import Command
from records import Bench, run
from report import Cell, Table, compared
from tables import minio

# The tests know how to start the servers.
sys.path.append(str(HERE.parent / "tests"))
# Each with the share of the records that it gets.
STORES = {
    "Sqlite": 1,
    "Postgres": 1,
    "MariaDb": 1,
    "Mongo": 1,
    "OpenSearch": 0.5,
    "ClickHouse": 1,
    "Qdrant": 0.05,
    "MinIO": 0.01,
}
COLUMNS = {"id": "key", "url": "text", "text": "text", "n": "int", "x": "float", "tags": "json"}
ROUND_TRIP = """
import json, sys
with open(sys.argv[2], "w") as out:
    out.writelines(json.dumps(json.loads(line), ensure_ascii=False) + "\\n" for line in open(sys.argv[1]))
"""


def flow(bench: Bench, loader: str, processor: str) -> Command:
    work = ["--work_dir", str(bench.scratch / "work"), "--restart"]
    return [*bench.arguments.tamis, "run", "benchmark", "--loader", loader, "--processor", processor, *work]


def beside(bench: Bench, job: str, own: Command, peer: Command) -> dict[str, Cell]:
    tamis, other = bench.best([(own, 2), (peer, 2)], bench.scratch / "out.jsonl")
    return compared(job, tamis.wall_s, "A plain loop", other.wall_s) | {"Tamis CPU s": tamis.cpu_s}


def rows_file(bench: Bench, kind: str, count: int) -> Path:
    seeded, path = random.Random(1), bench.scratch / "rows.jsonl"
    with path.open("w") as out:
        for number, it in enumerate(articles.articles(seeded, count)):
            row = {"id": number, "url": it["url"], "text": it["content"], "n": it.get("views"), "x": it["rating"]}
            row |= {"tags": it.get("tags")} | (
                {"vector": [seeded.random() for _ in range(384)]} if kind == "Qdrant" else {}
            )
            out.write(json.dumps(row, ensure_ascii=False) + "\n")
    return path


@contextmanager
def store(bench: Bench, kind: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Tamis's writer for the table `own`, and the options of the peer, which writes `peer`."""
    if kind == "MinIO":
        with minio(bench.scratch / "minio") as keys:
            port, user, secret = int(keys["s3.endpoint"].split(":")[2]), keys["s3.access-key"], keys["s3.secret-key"]
            fields = "bucket='bench', key_key='id', value_key='text'"
            client = f"database.minio.MinIO('127.0.0.1', {port}, {user!r}, {secret!r}, {fields})"
            yield client, {"port": port, "user": user, "password": secret, "path": ""}
        return
    databases = import_module("databases")
    with databases.KINDS[kind].running() as server:
        for table in ["own", "peer", "warm"]:
            server.create(table, COLUMNS)
        writer = f"DatabaseWriter({server.client(table='own', auto_create=True)})"
        writer = f"Chain(CopyFields(id='_id'), {writer})" if kind == "Mongo" else writer
        yield (
            writer,
            {
                "port": server.port,
                "user": databases.KEY,
                "password": databases.SECRET,
                "path": f"{server.home}/data.db",
            },
        )


def writing(bench: Bench, kind: str) -> dict[str, Cell]:
    count = int(bench.arguments.records * STORES[kind])
    path = rows_file(bench, kind, count)
    with store(bench, kind) as (writer, options):
        plain: Command = [sys.executable, HERE / "peers/write_rows.py", kind, path]
        if kind == "OpenSearch":
            # Whoever went first would wait for the JVM to compile the server.
            bench.best([([*plain, "warm", json.dumps(options)], 2)], bench.scratch / "out.jsonl")
        peer: Command = [*plain, "peer", json.dumps(options)]
        return beside(bench, f"{kind}, {count:,} rows", flow(bench, f"JsonLine('{path}')", writer), peer)


def asking(bench: Bench) -> dict[str, Cell]:
    def answer(*_: object) -> tuple[int, dict[str, str], bytes]:
        time.sleep(0.2)
        return 200, {}, b'{"choices": [{"message": {"content": "yes"}}]}'

    with import_module("stores").serving(answer) as port:
        many, single = (
            flow(bench, f"Array([str(at) for at in range({count})])", f"LLM('http://127.0.0.1:{port}/v1'{more})")
            for count, more in [(640, ""), (20, ", concurrency=1")]
        )
        row = beside(bench, "LLM, 640 requests of 200 ms", many, single)
    peer = "One at a time, from 1/32 of the input"
    return row | compared(str(row["Job"]), float(row["Tamis s"]), peer, 32 * float(row["Peer s"]))


def entity(seeded: random.Random, number: int) -> dict[str, Any]:
    """Of the shape and about the size of those in Wikidata's dump."""

    def snak(name: str) -> dict[str, Any]:
        other = seeded.randrange(10**8)
        kind, value = seeded.choice([
            ("wikibase-entityid", {"entity-type": "item", "numeric-id": other, "id": f"Q{other}"}),
            ("string", f"{other:x}"),
            ("time", {"time": "+1952-03-11T00:00:00Z", "timezone": 0, "before": 0, "after": 0, "precision": 11}),
        ])  # fmt: skip
        return {
            "snaktype": "value",
            "property": name,
            "hash": seeded.randbytes(20).hex(),
            "datavalue": {"value": value, "type": kind},
            "datatype": kind,
        }

    def claim(name: str) -> dict[str, Any]:
        more: dict[str, Any] = {"qualifiers": {"P580": [snak("P580")]}} if seeded.random() < 0.3 else {}
        more["references"] = [{"snaks": {it: [snak(it)] for it in ["P248", "P813"]}}] * seeded.randint(0, 1)
        return {
            "mainsnak": snak(name),
            "type": "statement",
            "id": f"Q{number}${seeded.randbytes(16).hex()}",
            "rank": "normal",
            **more,
        }

    languages = seeded.sample(["en", "zh-cn", "zh-tw", *(f"l{at}" for at in range(40))], seeded.randint(1, 25))
    texts = {it: {"language": it, "value": "名" + seeded.randbytes(10).hex()} for it in languages}
    names = [f"P{it}" for it in seeded.sample(range(3000), seeded.randint(2, 25))]
    claims = {name: [claim(name) for _ in range(seeded.randint(1, 2))] for name in names}
    return {
        "type": "item",
        "id": f"Q{number}",
        "labels": texts,
        "descriptions": texts,
        "aliases": {},
        "claims": claims,
        "sitelinks": {},
    }


def wikidata(bench: Bench) -> list[dict[str, Cell]]:
    seeded, dump, out = random.Random(1), bench.scratch / "dump.jsonl", bench.scratch / "out.jsonl"
    lines = [json.dumps(entity(seeded, at), separators=(",", ":")) + "\n" for at in range(1000)]
    dump.write_text("".join(lines) * (bench.arguments.records // 10_000))
    packed = dump.with_suffix(".json.bz2")
    packed.write_bytes(bz2.compress("".join(lines).encode()) * 2)
    steps = f"Chain(wikidata.Simplify, wikidata.SimplifyProps, WriteJson('{out}'))"
    simplify, unpack = (flow(bench, f"WikidataJsonDump('{it}')", steps) for it in (dump, packed))
    size, cores = dump.stat().st_size >> 20, ["taskset", "--cpu-list", str(separate_cores()[0])]
    return [
        beside(
            bench,
            f"Simplify {size} MB of Wikidata, one core",
            [*cores, *simplify],
            [sys.executable, "-c", ROUND_TRIP, dump, out],
        ),
        beside(bench, "Wikidata from bzip2", unpack, [*cores, *unpack]) | {"Peer": "Tamis on one core"},
    ]


def report(bench: Bench, jobs: list[str]) -> None:
    rows = [writing(bench, job) for job in jobs if job in STORES]
    rows += [asking(bench)] if "LLM" in jobs else []
    rows += wikidata(bench) if "Wikidata" in jobs else []
    print(Table("Connections", f"{describe_machine()}. Wall time of whole processes.", rows).markdown())


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench connect", description=__doc__, allow_abbrev=False)
    # A second run would meet the rows of the first.
    sys.argv[1:1] = ["--records", "200000", "--runs", "1"]
    return run(parser, [*STORES, "LLM", "Wikidata"], "nothing", report)


if __name__ == "__main__":
    sys.exit(main())
