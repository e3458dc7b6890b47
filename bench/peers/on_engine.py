"""Runs a peer's form of one of the matrix's jobs: on_engine.py JOB RECIPE.json [ray ADDRESS | daft]

Rows go to the folder of the recipe's export. Except for records, it prints a JSON line with the seconds of the work
itself, without imports and the engine's start.
"""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parent)

BATCHES_A_CORE, LARGEST_BATCH = 4, 1000
SQL = {"project": "SELECT id, url, views FROM rows WHERE views >= 100", "distinct": "SELECT DISTINCT url FROM rows"}


def join_ray(address: str) -> Any:
    import ray.data

    ray.init(address, log_to_driver=False, runtime_env={"env_vars": {"PYTHONPATH": os.environ["PYTHONPATH"]}})
    ray.data.DataContext.get_current().enable_progress_bars = False
    return ray.data


def records(job: str, recipe: dict[str, Any], engine: str, *address: str) -> None:
    """On Ray or Daft the peer is that engine's own operators. Each is told the types of the columns that it needs."""
    source, export = recipe["dataset_path"], Path(recipe["export_path"])
    if engine == "ray":
        import pyarrow as pa
        import pyarrow.json

        schema = pa.schema({"id": pa.int64(), "url": pa.string(), "views": pa.int64()})
        only = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
        rows = join_ray(*address).read_json(source, parse_options=only)
        if job == "project":
            from ray.data.expressions import col

            rows = rows.filter(expr=col("views") >= 100)
        else:
            rows = rows.select_columns("url").groupby("url", num_partitions=recipe["np"]).count()
        rows.write_json(str(export.parent))
    elif engine == "daft":
        import daft

        types = {"id": daft.DataType.int64(), "url": daft.DataType.string(), "views": daft.DataType.int64()}
        rows = daft.read_json(f"{source}/*", infer_schema=False, schema=types)
        daft.sql(SQL[job].replace("rows", "source"), source=rows).write_json(str(export.parent))
    else:
        import duckdb

        columns = {"id": "BIGINT", "url": "VARCHAR", "views": "BIGINT"}
        table = f"read_json('{source}/*', format='newline_delimited', columns={columns})"
        connection = duckdb.connect(config={"threads": recipe["np"], "autoinstall_known_extensions": False})
        connection.execute(f"COPY ({SQL[job].replace('rows', table)}) TO '{export}'")


@cache
def ready(job: str, recipe: str) -> Callable[[list[str]], list[Any]]:
    """The job as a function of file names or JSON lines, once its modules are imported."""
    keys = json.loads(recipe)
    if job in ("text", "images"):
        import juicer_rows

        return juicer_rows.ready(keys["process"])
    from file_jobs import JOBS, import_modules

    import_modules(job)
    out = Path(tempfile.mkdtemp(dir=Path(keys["export_path"]).parent))
    return lambda paths: [row for path in paths for row in JOBS[job](Path(path), out)]


def timed(task: str) -> str:
    job, recipe, batch = json.loads(task)
    work = ready(job, recipe)
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    rows = work(batch)
    return json.dumps({"rows": rows, "wall_s": time.perf_counter() - wall, "cpu_s": sum(os.times()[:4]) - cpu})


def mapped(tasks: list[str], cores: int, engine: str, *address: str) -> list[str]:
    if engine == "ray":
        data = join_ray(*address).from_items(tasks, override_num_blocks=len(tasks))
        return [row["item"] for row in data.map(lambda row: {"item": run_task(row["item"])}).take_all()]
    if engine == "daft":
        import daft

        frame = daft.from_pydict({"task": tasks}).into_batches(1)
        done = daft.func(run_task, return_dtype=daft.DataType.string())(frame["task"])
        return list(frame.select(done.alias("done")).to_pydict()["done"])
    if cores == 1:
        return list(map(timed, tasks))
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(cores) as pool:
        return list(pool.map(timed, tasks))


def run_task(task: str) -> str:
    """Through the module, so that a worker keeps what `ready` has made."""
    import on_engine

    return on_engine.timed(task)


def main(job: str, recipe_path: str, engine: str = "", *address: str) -> None:
    text = Path(recipe_path).read_text()
    recipe = json.loads(text)
    if job in SQL:
        return records(job, recipe, engine, *address)
    files, cores = sorted(Path(recipe["dataset_path"]).iterdir()), recipe["np"]
    items = files[0].read_text().splitlines() if job == "text" else list(map(str, files))
    size = min(LARGEST_BATCH, -(-len(items) // (BATCHES_A_CORE * cores)))
    tasks = [json.dumps([job, text, items[start : start + size]]) for start in range(0, len(items), size)]
    results = [json.loads(result) for result in mapped(tasks, cores, engine, *address)]
    rows = {row.get("key", id(row)): row for result in results for row in result["rows"]}
    Path(recipe["export_path"]).write_text("".join(json.dumps(row) + "\n" for row in rows.values()))
    wall_s, cpu_s = (sum(result[clock] for result in results) for clock in ("wall_s", "cpu_s"))
    print(json.dumps({"wall_s": wall_s / min(cores, len(tasks)), "cpu_s": cpu_s}))


if __name__ == "__main__":
    main(*sys.argv[1:])
