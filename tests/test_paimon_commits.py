"""Commits beside other jobs and over a network that fails, and the catalogs' credentials."""

import json
import subprocess
import sys
import time

import pyarrow as pa
import pytest
import tamis as api
from lakes import everywhere
from paimon_server import RestCatalog
from stores import free_port, relayed, serving

APPENDER = """
import json, sys, tamis
for number in range(15):
    rows = tamis.from_items([{"id": int(sys.argv[2]) * 15 + number}])
    rows.write("paimon://db.t", paimon_catalog=json.loads(sys.argv[1]), export_mode="append")
"""


def write(catalog, rows, mode="append", **options):
    api.from_items(rows).write("paimon://db.t", paimon_catalog=catalog, export_mode=mode, **options)


def ids(catalog):
    return sorted(row["id"] for row in api.read("paimon://db.t", paimon_catalog=catalog))


@everywhere
def test_four_processes_that_append_at_once_lose_no_commit(lake):
    jobs = [subprocess.Popen([sys.executable, "-c", APPENDER, json.dumps(lake.catalog), str(job)]) for job in range(4)]
    assert [job.wait() for job in jobs] == [0] * 4
    assert lake.column("db.t", "id") == list(range(60))
    assert lake.describe("db.t")["snapshot"] == 60


@pytest.mark.parametrize(
    ("options", "message"),
    [({"mode": "overwrite"}, "would lose that commit"), ({"incremental": True}, "may have processed the same sources")],
)
def test_a_commit_that_came_during_the_run_is_not_undone(lake, options, message):
    def rows():
        yield {"id": 1}
        write(lake.catalog, [{"id": 2}], incremental=True)

    lake.write("db.t", pa.table({"id": [0]}))
    with pytest.raises(api.Error, match=f"another job committed snapshot 2 during the run.*{message}"):
        write(lake.catalog, rows(), **options)
    assert (lake.column("db.t", "id"), len(lake.files("db.t", "*.parquet"))) == ([0, 2], 2)


def test_a_commit_that_comes_at_the_last_moment_is_not_undone(bucket):
    catalog, came = {"warehouse": bucket.url, **bucket.options}, []
    write(catalog, [{"id": 0}])

    def meddle(method, target, headers, forward):
        if method == "PUT" and target.endswith("/snapshot/snapshot-2") and not came:
            came.append(write(catalog, [{"id": 1}]))
        return forward()

    with relayed(bucket, meddle) as options, pytest.raises(api.Error, match="would lose that commit"):
        write(catalog | options, [{"id": 2}], "overwrite")
    assert ids(catalog) == [0, 1]


def test_a_commit_whose_answer_is_lost_counts_once_in_a_store(bucket):
    def meddle(method, target, headers, forward):
        reply = forward()
        return None if (method, reply[0]) == ("PUT", 200) and target.endswith("/snapshot/snapshot-1") else reply

    with relayed(bucket, meddle) as options:
        write({"warehouse": bucket.url, **options}, [{"id": 1}])
    assert ids({"warehouse": bucket.url, **bucket.options}) == [1]


@pytest.mark.parametrize("lake", ["rest"], indirect=True)
def test_a_commit_whose_answer_is_lost_counts_once_in_a_catalog(lake):
    lake.server.replies_to_lose = 1
    write(lake.catalog, [{"id": 1}])
    assert lake.read("db.t") == [{"id": 1}]


def test_a_store_that_cannot_refuse_to_replace_takes_one_writer(oss):
    catalog = {"warehouse": "oss://media/lake", **oss.options}
    write(catalog, [{"id": 1}])
    oss.forbids_overwrite = False
    with pytest.raises(api.Error, match="could lose each other's commits"):
        write(catalog, [{"id": 2}])
    write(catalog | {"single-writer": True}, [{"id": 3}])
    assert ids(catalog) == [1, 3]


@pytest.mark.parametrize(
    ("lake", "change", "message"),
    [
        ("s3", {"fs.s3.accessKeySecret": "wrong"}, "the store refuses the credentials"),
        ("rest", {"token": "wrong"}, "the catalog refuses the credentials"),
        ("rest", {"uri": "DOWN"}, "check `uri`"),
    ],
    indirect=["lake"],
)
def test_wrong_credentials_stop_the_run_before_any_work(lake, into, table, change, message):
    table({"id": 1})
    catalog = json.loads(json.dumps(lake.catalog | change).replace("DOWN", f"http://127.0.0.1:{free_port()}"))
    assert message in into(paimon_catalog=catalog, status=1).stderr


def test_dlf_signs_as_pypaimon_does_and_lends_keys_for_oss(pypaimon, oss):
    def is_signed(method, path, query, body, headers):
        given = {name.lower(): value for name, value in headers.items()}
        return given["authorization"] == pypaimon(
            "dlf_signature", method, path, query, body, given, ("id", "dlf-secret")
        )

    def slowly():
        yield {"id": 2}
        # From here on, only keys that were lent anew are good.
        oss.secret = server.lent["fs.oss.accessKeySecret"] = "renewed"
        renewed = server.loans + 2
        while server.loans < renewed:
            time.sleep(0.05)

    lent = {key: str(value) for key, value in oss.options.items()} | {"fs.oss.endpoint": "http://127.0.0.1:1"}
    server = RestCatalog("oss://media", oss.objects.__setitem__, is_signed, lent)
    with serving(server) as port:
        catalog = {"metastore": "rest", "uri": f"http://127.0.0.1:{port}", "warehouse": "my_catalog"}
        catalog |= {
            "token.provider": "dlf",
            "dlf.region": "cn-hangzhou",
            "dlf.oss-endpoint": oss.options["fs.oss.endpoint"],
        }
        catalog |= {"dlf.access-key-id": "id", "dlf.access-key-secret": "dlf-secret"}
        write(catalog, [{"id": 1}])
        server.loan_seconds = 0
        write(catalog, slowly())
        assert ids(catalog) == [1, 2]
        with pytest.raises(api.UsageError, match="the catalog refuses the credentials"):
            ids(catalog | {"dlf.access-key-secret": "wrong"})
