"""A plain loop on a store's usual driver, in batches of 1,000: `write_rows.py KIND FILE TABLE OPTIONS`."""

import json
import sys
from collections.abc import Callable
from itertools import islice
from typing import Any

Rows = list[dict[str, Any]]


def sql(connection: Any, statement: str) -> Callable[[Rows], object]:
    def write(rows: Rows) -> None:
        cells = [[json.dumps(it) if isinstance(it, list) else it for it in row.values()] for row in rows]
        connection.cursor().executemany(statement, cells)
        connection.commit()

    return write


def writer(kind: str, table: str, port: int, user: str, password: str, path: str) -> Callable[[Rows], object]:
    host, marks = "127.0.0.1", ",".join(["%s"] * 6)
    if kind == "Sqlite":
        import sqlite3

        return sql(sqlite3.connect(path), f"REPLACE INTO {table} VALUES ({marks.replace('%s', '?')})")
    if kind == "MariaDb":
        import pymysql

        maria = pymysql.connect(host=host, port=port, user=user, password=password, database="data")
        return sql(maria, f"REPLACE INTO {table} VALUES ({marks})")
    if kind == "Postgres":
        import psycopg

        postgres = psycopg.connect(f"postgresql://{user}:{password}@{host}:{port}/postgres")
        return sql(postgres, f"INSERT INTO {table} VALUES ({marks}) ON CONFLICT (id) DO UPDATE SET n = excluded.n")
    if kind == "Mongo":
        import pymongo

        collection: Any = pymongo.MongoClient(host, port, username=user, password=password).data[table]
        update = pymongo.UpdateOne
        return lambda rows: collection.bulk_write([update({"_id": it["id"]}, {"$set": it}, True) for it in rows])
    if kind == "OpenSearch":
        from opensearchpy import OpenSearch, helpers

        search = OpenSearch(f"http://{host}:{port}", timeout=60)
        return lambda rows: helpers.bulk(
            search, ({"_index": table, "_id": it.pop("id"), **it} for it in rows), chunk_size=1000
        )
    if kind == "MinIO":
        from pyarrow import fs

        store = fs.S3FileSystem(
            access_key=user, secret_key=password, endpoint_override=f"http://{host}:{port}", region="us-east-1"
        )

        def put(rows: Rows) -> None:
            for row in rows:
                with store.open_output_stream(f"bench/{table}{row['id']}") as out:
                    out.write(row["text"].encode())

        return put
    import requests

    session = requests.Session()
    if kind == "Qdrant":
        url, headers = f"http://{host}:{port}/collections/{table}", {"api-key": password}
        session.put(url, json={"vectors": {"size": 384, "distance": "Cosine"}}, headers=headers)
        return lambda rows: session.put(
            f"{url}/points?wait=true",
            json={"points": [{"id": it.pop("id"), "vector": it.pop("vector"), "payload": it} for it in rows]},
            headers=headers,
        ).raise_for_status()
    return lambda rows: session.post(
        f"http://{host}:{port}/?query=INSERT INTO {table} FORMAT JSONEachRow",
        "\n".join(map(json.dumps, rows)).encode(),
        auth=(user, password),
    ).raise_for_status()


if __name__ == "__main__":
    write = writer(sys.argv[1], sys.argv[3], **json.loads(sys.argv[4]))
    with open(sys.argv[2]) as lines:
        while rows := list(map(json.loads, islice(lines, 1000))):
            write(rows)
