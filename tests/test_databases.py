"""Writing and reading real databases, checked with their own clients."""

import json
import os
import socket
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path

import pytest
import tamis as api
from conftest import TAMIS
from stores import KEY, SECRET, free_port, serving
from tamis import ops
from test_web import EVENT, zipped

# The servers start once.
pytestmark = pytest.mark.xdist_group("databases")
EXAMPLES = Path(__file__).parent.parent / "examples"
SQL = ["Sqlite", "Postgres", "MariaDb"]
ODD = 'o`d"d; --'
COLUMNS = {"id": "key", "t": "text", "n": "int", "x": "float", "big": "big", "doc": "json", ODD: "text"}
TEXTS = ["中文 🎬", 'it\'s "so" `x`', "'); DROP TABLE t; --", "a\\b\\N\t\n\r%s ?", "", "NULL"]
AWKWARD = [
    {
        "id": at,
        "t": text,
        "n": 2**63 - 1 - at,
        "x": 0.1 + at,
        "big": 10**30 + at,
        "doc": {"a": [1, None, text]},
        ODD: text,
    }
    for at, text in enumerate(TEXTS)
] + [dict.fromkeys(COLUMNS) | {"id": 9}]


def fresh(server, columns=None):
    name = f"t{uuid.uuid4().hex[:10]}"
    server.create(name, columns or {"id": "key", "t": "text", "n": "int"})
    return name


def keyed(kind, rows):
    return [{"_id": row["id"], **row} for row in rows] if kind == "Mongo" else rows


def plain(row):
    """Without the differences that a store's types make."""
    row = {key: value for key, value in row.items() if key != "_id"}
    big = row["big"].to_decimal() if hasattr(row["big"], "to_decimal") else row["big"]
    doc = json.loads(row["doc"]) if isinstance(row["doc"], str) else row["doc"]
    return row | {"big": big and int(big), "doc": doc}


@pytest.mark.parametrize("kind", [*SQL, "Mongo", "OpenSearch", "ClickHouse"])
def test_awkward_values_come_back(servers, flow, kind):
    server = servers(kind)
    name, more = fresh(server, COLUMNS), {}
    if kind == "OpenSearch":
        more = {"index_config": {"mappings": {"dynamic": False}}, "auto_create": True}
    ran = flow(f"DatabaseWriter({server.client(table=name, **more)})", keyed(kind, AWKWARD))
    assert ran.records == keyed(kind, AWKWARD)
    assert sorted(map(plain, server.rows(name)), key=lambda row: row["id"]) == AWKWARD

    read = flow(loader=f"Function('gestata.dbops.scroll', {server.client()}, table={name!r}, batch_size=2)").records
    read = [{"id": int(row.get("_id", 0)), **row} for row in read]
    assert sorted(map(plain, read), key=lambda row: row["id"]) == AWKWARD


@pytest.mark.parametrize("kind", [*SQL, "Mongo", "OpenSearch", "ClickHouse"])
def test_a_refused_row_fails_alone_and_the_last_of_a_key_wins(servers, flow, kind):
    server = servers(kind)
    name, rows = fresh(server), [{"id": at % 700, "t": f"v{at}", "n": at} for at in range(1000)]
    rows[300]["n"] = rows[650]["n"] = "many"
    if kind == "Mongo":
        server.own.create_collection(name, validator={"n": {"$type": "number"}})
    ran = flow(f"Map('gestata.dbops.upsert', {server.client(table=name)})", [*keyed(kind, rows), 5], status=3)
    assert [reject["source"].split(":")[-1] for reject in ran.failed] == ["301", "651", "1001"]
    good = [row for row in rows if row["n"] != "many"]
    assert len(ran.records) == len(good)
    expected = good if kind == "ClickHouse" else {row["id"]: row for row in good}.values()
    assert sorted(row["t"] for row in server.rows(name)) == sorted(row["t"] for row in expected)


@pytest.mark.parametrize("kind", [*SQL, "Mongo", "OpenSearch", "ClickHouse"])
def test_distinct_by_a_database_passes_only_new_keys(servers, flow, kind):
    server = servers(kind)
    db = {"db": server.client(table=fresh(server))}
    steps = "Chain(DistinctByDatabase(db, key='id'), DatabaseWriter(db))"
    for given, new in [([1, 2, 1], [1, 2]), ([2, 3, 3, 1, 4], [3, 4])]:
        ran = flow(steps, keyed(kind, [{"id": key} for key in given]), nodes=db)
        assert [row["id"] for row in ran.records] == new


@pytest.mark.parametrize("kind", [*SQL, "Mongo", "OpenSearch"])
def test_an_insert_never_replaces(servers, flow, kind):
    server = servers(kind)
    name, rows = fresh(server), keyed(kind, [{"id": 1, "t": "a"}, {"id": 1, "t": "b"}, {"id": 2, "t": "c"}])
    ran = flow(f"DatabaseWriter({server.client(table=name)}, write_mode='insert')", rows, status=3)
    assert (len(ran.failed), [row["t"] for row in server.rows(name)]) == (1, ["a", "c"])


@pytest.mark.parametrize("kind", SQL)
def test_columns_keep_their_defaults_and_unknown_ones_fail(servers, flow, kind):
    server, name = servers(kind), f"t{uuid.uuid4().hex[:10]}"
    setup = f"CREATE TABLE IF NOT EXISTS {name} (id INT PRIMARY KEY, t VARCHAR(9) DEFAULT 'd', n INT)"
    rows = [{"id": 1}, {"T": None, "ID": 2, "n": 5}, {"id": 3, "tt": "x"}, {"n": 6, "id": 4, "t": "e"}]
    writer = f"Chain(Buffer(3), Map('database.upsert', db, setup={setup!r}))"
    ran = flow(writer, rows, status=3, nodes={"db": server.client(table=name)})
    assert "record 3 of the list: the table has no column 'tt'" in ran.failed[0]["reason"]
    assert [tuple(row.values()) for row in server.rows(name)] == [(1, "d", None), (2, None, 5), (4, "e", 6)]
    chosen = server.client(table=name, select="id, n", where="n > 0", sortby="id", limit=1)
    assert flow(loader=chosen).records == [{"id": 4, "n": 6}]


def test_the_types_of_postgresql(servers, flow):
    server = servers("Postgres")
    columns = "id int PRIMARY KEY, tags text[], grid int[][], raw bytea, doc json, at date, price numeric, ok boolean"
    server.run(f'CREATE SCHEMA "S"; CREATE TABLE "S"."T" ({columns})')
    row = {"id": 1, "tags": ['a"b', "c\\,d", None, "NULL"], "grid": [[1, 2], [3, 4]], "raw": "é", "doc": "plain"}
    row |= {"at": "2024-02-29", "price": "0.10000000000000000001", "ok": True}
    flow(server.client(table="S.T"), [row])
    [stored] = server.run('SELECT * FROM "S"."T"')
    assert stored == row | {"raw": "é".encode(), "at": stored["at"], "price": Decimal(row["price"])}
    assert flow("MapMulti(lambda raw: raw.decode(), 'raw')", loader=server.client(table="S.T")).records == [row]


def test_numbers_that_a_store_would_change_are_refused(servers, flow):
    for kind in ["Sqlite", "ClickHouse"]:
        name = fresh(servers(kind))
        rows = [{"id": 1, "n": 2**63}, {"id": 2, "n": -(2**63)}]
        ran = flow(servers(kind).client(table=name), rows, "--allow_failed", 1)
        assert (len(ran.failed), [row["n"] for row in servers(kind).rows(name)]) == (1, [-(2**63)])


def test_a_file_of_sqlite_is_read_while_it_is_written(servers, flow):
    server = servers("Sqlite")
    old, new = fresh(server), fresh(server)
    numbers = "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 200000) SELECT i, 'a', i FROM c"
    server.run(f"INSERT INTO {old} {numbers}")
    flow(f"Chain({server.client(table=new, retries=0)}, TakeN(1))", loader=server.client(table=old))
    assert server.run(f"SELECT count(*) AS n FROM {new}") == [{"n": 200_000}]


def test_mongodb_sets_fields_and_takes_no_name_for_an_operator(servers, flow):
    server = servers("Mongo")
    rows = [{"_id": 1, "a": 1}, {"_id": 1, "b.c": "$a", "$inc": {"a": 1}}, {"_id": 1, "d": 2}]
    flow(server.client(collection="set").replace("mongodb.MongoDB", "MongoWriter"), rows)
    assert server.rows("set") == [{"_id": 1, "a": 1, "b.c": "$a", "$inc": {"a": 1}, "d": 2}]
    flow(server.client(collection="alike"), [{"id": 1}, {"id": 1}, {"id": 2}])
    found = flow(loader=server.client(collection="alike", query={"id": {"$lt": 2}})).records
    assert [row["id"] for row in found] == [1, 1] and len({row["_id"] for row in found}) == 2


def test_a_scroll_of_opensearch_goes_past_ten_thousand(servers, flow):
    server = servers("OpenSearch")
    flow(server.client(index="many").replace("elasticsearch.ES", "ESWriter"), [{"n": at % 2} for at in range(10_500)])
    server.own.indices.refresh(index="many")
    assert len(flow(loader=server.client(index="many")).records) == 10_500
    assert len(flow(loader=server.client(index="many", query={"term": {"n": 1}})).records) == 5250


def test_qdrant_gets_points(servers, flow):
    server, known = servers("Qdrant"), str(uuid.uuid4())
    rows = [{"id": 7, "t": text, "doc": {"a": [None, 2**64 - 1]}, "vector": [1, 0]} for text in TEXTS[:2]]
    rows += [{"_id": known, "vector": [0, 1]}, {"id": "Q5", "vector": [0, 2]}, {"t": "new", "vector": [3, 0]}]
    rows += [{"t": "no vector"}, {"id": 8, "vector": [1, 2, 3]}]
    ran = flow(server.client(collection="c", auto_create=True, distance="Dot"), rows, status=3)
    assert ["dimension" in reject["reason"] for reject in ran.failed] == [True]
    points = {point.id: (point.vector, point.payload) for point in server.points("c")}
    assert (points.pop(7), points.pop(known)) == (([1, 0], {"t": TEXTS[1], "doc": rows[0]["doc"]}), ([0, 1], {}))
    assert sorted(points.values(), key=str) == [([0, 2], {"id": "Q5"}), ([3, 0], {"t": "new"})]
    read = flow(loader=server.client(collection="c", with_vector=True, batch_size=3)).records
    assert len(read) == 4 and rows[1] in read
    ran = flow(f"DistinctByDatabase({server.client(collection='c')}, 'id')", [{"id": it} for it in ["Q5", 7, "Q6"]])
    assert ran.records == [{"id": "Q6"}]


def test_minio_gets_an_object_for_each_record(bucket, flow, tmp_path):
    def client(kind, name):
        keys = f"access_key={KEY!r}, secret_key={SECRET!r}"
        return f"database.minio.{kind}('127.0.0.1', {bucket.port}, {keys}, bucket={name!r})"

    rows = [
        {"_id": "中 文/a%b?.txt", "_value": TEXTS[1]},
        {"_id": "doc", "_value": AWKWARD[0]},
        {"_id": "../x", "_value": 1},
    ]
    assert "cannot name an object" in flow(client("MinIO", bucket.name), rows, status=3).failed[0]["reason"]
    assert (bucket.get(rows[0]["_id"]).decode(), json.loads(bucket.get("doc"))) == (TEXTS[1], AWKWARD[0])
    read = f"Function('gestata.dbops.scroll', {client('MinIO', bucket.name)}, return_data=True, prefix='中')"
    [found] = flow("Map(lambda data: data.decode(), key='data')", loader=read).records
    assert found == {"name": rows[0]["_id"], "size": len(TEXTS[1]), "data": TEXTS[1]}
    assert flow(f"DistinctByDatabase({client('MinIO', bucket.name)})", ["doc", "other"]).records == ["other"]

    files = {"small": b"ab", "large": os.urandom(3 << 20)}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    bucket.name += "-new"
    flow(client("Write", bucket.name), [{"_id": name, "_value": name} for name in files])
    assert {name: bucket.get(name) for name in bucket.listed()} == files


def test_redis_has_a_key_only_once_its_row_is_published(servers, flow):
    server = servers("Redis")
    steps = f"Chain(DistinctByDatabase({server.client(table='seen')}, key='a.k'), Map(lambda r: 1 / r['n'] and r))"
    rows = [{"a": {"k": key}, "n": n} for key, n in [("中", 1), ("b", 0), ("b", 1), (3, 1)]]
    flow(steps, rows, status=1, skip_op_error=False)
    assert not server.own.smembers("seen")
    assert flow(steps, rows, status=3).records == [rows[0], rows[3]]
    assert server.own.smembers("seen") == {"中", "3"}
    assert flow(steps, rows[2:]).records == [rows[2]]


def test_redis_gets_no_key_of_a_row_that_was_dropped(servers, flow):
    step = f"Chain(DistinctByDatabase({servers('Redis').client(table='taken')}), Fork(TakeN(0), Chain(TakeN(2), out)))"
    for new in [[0, 1], [2, 3]]:
        assert flow(step, range(5), nodes={"out": "WriteJson('new.jsonl')"}).lines("new.jsonl") == new


def test_redis_gets_only_the_keys_that_a_recipe_exports(servers, run, tmp_path):
    server = servers("Redis")
    (tmp_path / "in.jsonl").write_text('{"text": "a"}\n{"text": "long"}\n')
    distinct = f"DistinctByDatabase({server.client(table='exported')}, key='text')"
    run(dataset_path=tmp_path / "in.jsonl", process=[distinct, {"text_length_filter": {"min_len": 2}}])
    assert server.own.smembers("exported") == {"long"}


def test_a_table_records_keys_when_asked(servers, flow):
    server = servers("Sqlite")
    step = f"DistinctByDatabase({server.client(table=fresh(server))}, key='k', record=True)"
    assert [len(flow(step, [{"k": 1}, {"k": last}]).records) for last in (2, 3)] == [2, 1]
    exists = f"Map('gestata.dbops.exists', {server.client(table=fresh(server))}, key='k', target_key='is')"
    assert flow(exists, [{"k": 1}]).records == [{"k": 1, "is": False}]


def test_recording_a_key_leaves_the_row_that_a_writer_stored(servers, flow):
    server = servers("Sqlite")
    name, rows = fresh(server), [{"id": "a", "t": "kept", "n": 1}]
    db = server.client(table=name)
    flow(f"Chain(DistinctByDatabase({db}, key='id', record=True), DatabaseWriter({db}))", rows)
    assert flow(loader=db).records == rows


@contextmanager
def cutting(port, cuts, then_refuses):
    """A relay that hangs up in place of some replies, by their numbers."""
    replies, listener = iter(range(sys.maxsize)), socket.create_server(("127.0.0.1", 0))
    state = {"port": listener.getsockname()[1], "is_up": True, "cuts": 0}

    def pump(source, sink, counts):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if counts and next(replies) in cuts:
                    state.update(is_up=not then_refuses, cuts=state["cuts"] + 1)
                if counts and (state["cuts"] > counts[0] or not state["is_up"]):
                    break
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def accept():
        with suppress(OSError):
            while client := listener.accept()[0]:
                server = socket.create_connection(("127.0.0.1", port))
                for ends in [(client, server, None), (server, client, [state["cuts"]])]:
                    ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with listener:
        threading.Thread(target=accept, daemon=True).start()
        yield state


@pytest.mark.parametrize("kind", ["Postgres", "MariaDb", "Mongo"])
@pytest.mark.parametrize("stays_away", [False, True])
def test_rows_are_there_once_after_a_server_goes_away(servers, flow, kind, stays_away):
    server = servers(kind)
    name, rows = fresh(server), [{"id": at, "t": "x" * 300} for at in range(4000)]
    with cutting(server.port, {30} if stays_away else {20, 41, 62}, stays_away) as relay:
        client = server.client(table=name, port=relay["port"], retries=1, timeout=2, buffer_size=50)
        step = f"DatabaseWriter({client}, write_mode='insert')"
        if stays_away:
            assert "check that the server is up" in flow(step, rows, status=1).stderr
            assert 0 < len(server.rows(name)) < len(rows)
            relay["is_up"] = True
        ran = flow(step, rows, loader="JsonLine('in.jsonl')" if stays_away else None)
    assert relay["cuts"] and ran.records == rows
    assert [row["id"] for row in server.rows(name)] == list(range(4000))


@pytest.mark.parametrize("kind", ["Postgres", "MariaDb", "Mongo", "Redis"])
def test_tls_is_checked(servers, flow, kind, monkeypatch):
    server = servers(kind)
    options = {"table": fresh(server), "secure": True, "retries": 0, "timeout": 1}
    options |= {"port": getattr(server, "tls_port", server.port)}
    assert "certificate" in flow(server.client(**options), [{"id": 1}], status=1).stderr
    if kind == "Redis":
        monkeypatch.setenv("SSL_CERT_FILE", str(server.authority))
    else:
        options["ca_file"] = str(server.authority)
    assert flow(server.client(**options), [{"id": 1}]).records == [{"id": 1}]


@pytest.mark.parametrize("kind", ["Postgres", "MariaDb", "Mongo", "Redis", "ClickHouse", "Qdrant"])
def test_a_wrong_password_stops_the_run_and_is_not_shown(servers, flow, kind, tmp_path):
    client = servers(kind).client(table="t").replace(SECRET, "wrong-secret")
    ran = flow(client, [{"id": 1}], status=1)
    assert "`password`" in ran.stderr
    written = [path.read_text(errors="replace") for path in (tmp_path / "work").rglob("*") if path.is_file()]
    assert not any("wrong-secret" in text for text in [ran.stderr, *written])


def test_failures_inside_a_reply_of_200(flow):
    busy, replies = {"index": {"status": 429, "error": {"type": "rejected", "reason": "queue"}}}, []

    def answer(method, target, headers, body):
        if "_bulk" in target:
            replies.append(busy if not replies else {"index": {"status": 201}})
            return 200, {}, json.dumps({"items": replies[-1:]}).encode()
        return 200, {}, b'{"a": 1}\nCode: 241. DB::Exception: Memory limit exceeded' if "database" in target else b"{}"

    with serving(answer) as port:
        assert flow(f"database.ESWriter('127.0.0.1', {port}, index='i')", [{"id": 1}]).records and len(replies) == 2
        assert "Memory limit" in flow(loader=f"database.CK('127.0.0.1', {port}, table='t')", status=1).stderr


def test_mistakes_are_found_without_a_server(flow, tmp_path):
    place = f"'127.0.0.1', {free_port()}"
    for step, message in [
        (f"database.postgres.PG({place}, tabel='t')", "did you mean `table`?"),
        (f"database.MongoWriter({place})", "`collection` is missing"),
        ("DatabaseWriter('db')", "takes a client"),
    ]:
        assert message in flow(step, status=2).stderr
    absent = f"database.postgres.PG({place}, table='t', retries=0)"
    assert "check that the server is up" in flow(absent, [{"id": 1}], status=1).stderr
    # An estimate writes nothing, so it needs none.
    subprocess.run([*TAMIS, "estimate", "flow.yaml"], cwd=tmp_path, check=True, capture_output=True)


def test_from_python_and_from_a_recipe(servers, run, table):
    server = servers("Sqlite")
    name = fresh(server)
    db = ops.database.sqlite.SQLite(server.home / "data.db", table=name)
    api.from_items([{"id": 1, "t": "a"}]).apply(ops.DatabaseWriter(db)).run()
    table({"id": 2, "t": "b"})
    run(process=[f"DatabaseWriter({server.client(table=name)})"])
    assert [row["t"] for row in api.read(db)] == ["a", "b"]


def test_the_example_of_gdelt(servers, tamis, tmp_path, monkeypatch):
    server = servers("ClickHouse")
    (tmp_path / "1.export.CSV.zip").write_bytes(zipped(EVENT))
    (tmp_path / "files.txt").write_text("1.export.CSV.zip\n\n")
    monkeypatch.setenv("CLICKHOUSE_PASSWORD", SECRET)
    place = ["--consts.host", "127.0.0.1", "--consts.port", server.port, "--consts.user", KEY]
    tamis("run", EXAMPLES / "gdelt.yaml", "files.txt", *place)
    [event] = server.run("SELECT GlobalEventID, Actor1Name, GoldsteinScale, AvgTone FROM events")
    assert list(event.values()) == [7, '"中"', -2, None]


def test_the_example_of_vectors(servers, tamis, folder, monkeypatch):
    server = servers("Qdrant")
    (folder / "a.md").write_text("A kitten naps on the rug. " * 20 + "\nShares fell after the bank raised its rates.")
    (folder / "b.txt").write_text("The stock market dropped.")
    monkeypatch.setenv("QDRANT_API_KEY", SECRET)
    for _ in range(2):
        tamis("run", EXAMPLES / "vectors.yaml", folder, "--consts.host", "127.0.0.1", "--consts.port", server.port)
    kitten, shares, stock = (it.vector for it in sorted(server.points("chunks"), key=lambda it: it.payload["id"]))
    alike, unlike = (sum(a * b for a, b in zip(stock, other, strict=True)) for other in (shares, kitten))
    assert len(stock) == 384 and alike > 0.4 > unlike
