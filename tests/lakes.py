"""Paimon catalogs for tests, and pypaimon to read and write them."""

import os
import pickle
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pytest
from conftest import read_lines
from paimon_server import RestCatalog
from stores import serving

BLOB_OPTIONS = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
everywhere = pytest.mark.parametrize("lake", ["disk", "s3", "rest"], indirect=True)


@pytest.fixture(scope="session")
def pypaimon():
    """Calls a function of `paimon_oracle`."""
    if not os.environ.get("TAMIS_PAIMON_PYTHON"):
        pytest.skip("TAMIS_PAIMON_PYTHON names no Python that has pypaimon")
    command = [os.environ["TAMIS_PAIMON_PYTHON"], Path(__file__).with_name("paimon_oracle.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as oracle:

        def call(function, *arguments, **keywords):
            pickle.dump((function, arguments, keywords), oracle.stdin)
            oracle.stdin.flush()
            reply = pickle.load(oracle.stdout)
            if isinstance(reply, Exception):
                raise reply
            return reply

        yield call


@dataclass
class Lake:
    catalog: dict
    call: object
    folder: Path
    server: RestCatalog | None = None

    def create(self, name, schema, **how):
        self.call("create", self.catalog, name, pa.schema(schema).serialize().to_pybytes(), **how)

    def add(self, name, table, overwrite=False):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        self.call("write", self.catalog, name, sink.getvalue().to_pybytes(), overwrite)

    def write(self, name, table, **how):
        self.create(name, table.schema, **how)
        self.add(name, table)

    def read(self, name, **options):
        return self.call("read", self.catalog, name, **options)

    def column(self, name, column, **options):
        return sorted(row[column] for row in self.read(name, **options))

    def describe(self, name):
        return self.call("describe", self.catalog, name)

    def files(self, name, pattern="*"):
        """Of a table on disk."""
        found = (self.folder / name.replace(".", ".db/")).rglob(pattern)
        return sorted(path for path in found if path.is_file())


def saving_in(folder):
    def save(path, data):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)

    return save


@pytest.fixture
def lake(request, pypaimon, tmp_path):
    """A warehouse on disk, unless the test asks for `s3` or `rest`."""
    kind, folder = getattr(request, "param", "disk"), tmp_path / "lake"
    with ExitStack() as stack:
        made = Lake({"warehouse": str(folder)}, pypaimon, folder)
        if kind == "s3":
            bucket = request.getfixturevalue("bucket")
            made.catalog = {"warehouse": f"{bucket.url}/lake", **bucket.options}
        elif kind == "rest":
            made.server = RestCatalog(
                str(folder), saving_in(folder), lambda *it: it[4]["Authorization"] == "Bearer open"
            )
            uri = f"http://127.0.0.1:{stack.enter_context(serving(made.server))}"
            made.catalog = {
                "metastore": "rest",
                "uri": uri,
                "warehouse": "c",
                "token.provider": "bear",
                "token": "open",
            }
        yield made


@pytest.fixture
def into(run, lake, tmp_path):
    """Runs a recipe in the lake's catalog, by default into the table `db.out`."""

    def call(*steps, export="paimon://db.out", **keys):
        done = run(*steps, export=export, **{"paimon_catalog": lake.catalog, "work_dir": "work", **keys})
        rejects = read_lines(tmp_path / "work/rejects.jsonl") if done.status == 3 else []
        done.failed = [reject for reject in rejects if reject["status"] == "failed"]
        return done

    return call
