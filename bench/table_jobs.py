"""One job on a Paimon table: `table_jobs.py TOOL JOB WAREHOUSE SOURCE`. Prints its seconds, without the imports."""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas  # noqa: F401  PyArrow would import it while the clock runs.
import pyarrow as pa
import pyarrow.parquet as pq

Jobs = dict[str, Callable[[], int]]
TABLE = "db.t"


def tamis_jobs(warehouse: str, source: Any) -> Jobs:
    from tamis import Pipeline, from_arrow, read

    url, options = f"paimon://{TABLE}", {"warehouse": warehouse}

    def write(rows: Pipeline) -> int:
        rows.write(url, paimon_catalog=options)
        return 0

    def table() -> Pipeline:
        return read(url, paimon_catalog=options)

    return {
        "write rows": lambda: write(from_arrow(source)),
        "scan rows": lambda: int(table().to_arrow().num_rows),
        "write blobs": lambda: write(read(source)),
        "scan blobs": lambda: sum(len(row["videos"]) for row in table()),
    }


def pypaimon_jobs(warehouse: str, source: Any) -> Jobs:
    from pypaimon import CatalogFactory, Schema
    from pypaimon.table.row.blob import BlobDescriptor

    catalog = CatalogFactory.create({"warehouse": warehouse})

    def write(rows: pa.Table, options: dict[str, str]) -> int:
        catalog.create_database("db", True)
        catalog.create_table(TABLE, Schema.from_pyarrow_schema(rows.schema, options=options), False)
        builder = catalog.get_table(TABLE).new_batch_write_builder()
        writer = builder.new_write()
        writer.write_arrow(rows)
        builder.new_commit().commit(writer.prepare_commit())
        writer.close()
        return 0

    def ingest() -> int:
        paths = sorted(map(str, Path(source).iterdir()))
        cells = [BlobDescriptor(path, 0, os.path.getsize(path)).serialize() for path in paths]
        rows = pa.table({"videos": pa.array(cells, pa.large_binary()), "text": [""] * len(paths), "video_path": paths})
        return write(rows, {"row-tracking.enabled": "true", "data-evolution.enabled": "true"})

    def read(method: str) -> Any:
        builder = catalog.get_table(TABLE).new_read_builder()
        return getattr(builder.new_read(), method)(builder.new_scan().plan().splits())

    def scan() -> int:
        return sum(len(cell.as_py()) for batch in read("to_arrow_batch_reader") for cell in batch["videos"])

    return {
        "write rows": lambda: write(source, {}),
        "scan rows": lambda: int(read("to_arrow").num_rows),
        "write blobs": ingest,
        "scan blobs": scan,
    }


def file_jobs(warehouse: str, source: Any) -> Jobs:
    def copy() -> int:
        shutil.copytree(source, warehouse)
        os.sync()
        return 0

    return {"write blobs": copy, "scan blobs": lambda: sum(len(it.read_bytes()) for it in Path(warehouse).iterdir())}


if __name__ == "__main__":
    tool, job, warehouse, path = sys.argv[1:]
    source = pq.read_table(path) if job == "write rows" else path
    jobs = {"tamis": tamis_jobs, "pypaimon": pypaimon_jobs, "files": file_jobs}[tool](warehouse, source)
    start = time.perf_counter()
    count = jobs[job]()
    print(json.dumps({"seconds": time.perf_counter() - start, "count": count}))
