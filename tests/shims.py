"""Thin HTTP fronts for ClickHouse's engine (`chdb`) and for the local mode of Qdrant's client: `shims.py KIND PORT`."""

import base64
import json
import sys
import threading
from urllib.parse import parse_qsl, unquote, urlsplit

from stores import KEY, SECRET, serving


def clickhouse():
    from chdb.session import Session

    session = Session()

    def answer(method, path, query, headers, body):
        if headers.get("Authorization") != "Basic " + base64.b64encode(f"{KEY}:{SECRET}".encode()).decode():
            return 403, b"Code: 516. DB::Exception: Authentication failed"
        text = f"{query.pop('query')}\n{body.decode()}" if "query" in query else body.decode()
        form = query.pop("default_format", "TabSeparated")
        query.pop("wait_end_of_query", None)
        try:
            session.query(f"USE `{query.pop('database', 'default')}`")
            parameters = {name.removeprefix("param_"): it for name, it in query.items() if name.startswith("param_")}
            for name in query.keys() - {f"param_{name}" for name in parameters}:
                session.query(f"SET {name} = '{query[name]}'")
            return 200, session.query(text, form, params=parameters).bytes()
        except RuntimeError as error:
            return 500, str(error).encode()

    return answer


def qdrant():
    from qdrant_client import QdrantClient, models

    client = QdrantClient(":memory:")

    def call(method, name, action, body):
        match method, action:
            case "GET", "exists":
                return {"exists": client.collection_exists(name)}
            case "PUT", "":
                return client.create_collection(name, models.CreateCollection(**body).vectors)
            case "PUT", "points":
                points = models.PointsList(**body).points
                # The server checks this before it changes anything, and the local mode does not.
                size = client.get_collection(name).config.params.vectors.size
                if any(len(point.vector) != size for point in points):
                    raise ValueError(f"Vector dimension error: expected dim: {size}")
                return client.upsert(name, points).model_dump()
            case "POST", "points":
                return [point.model_dump() for point in client.retrieve(name, models.PointRequest(**body).ids)]
            case "POST", "points/scroll":
                it = models.ScrollRequest(**body)
                found, after = client.scroll(
                    name, it.filter, it.limit, None, it.offset, it.with_payload, it.with_vector
                )
                return {"points": [point.model_dump() for point in found], "next_page_offset": after}

    def answer(method, path, query, headers, body):
        if headers.get("api-key") != SECRET:
            return 401, b"Must provide an API key or an Authorization bearer token"
        name, _, action = path.removeprefix("/collections/").partition("/")
        try:
            result = call(method, unquote(name), action, json.loads(body or "{}"))
        except ValueError as error:
            return 404 if "not found" in str(error) else 400, json.dumps({"status": {"error": str(error)}}).encode()
        return 200, json.dumps({"result": result, "status": "ok"}).encode()

    return answer


if __name__ == "__main__":
    engine, lock = {"clickhouse": clickhouse, "qdrant": qdrant}[sys.argv[1]](), threading.Lock()

    def answer(method, target, headers, body):
        with lock:
            status, data = engine(method, urlsplit(target).path, dict(parse_qsl(urlsplit(target).query)), headers, body)
        return status, {"Content-Type": "application/json"}, data

    with serving(answer, int(sys.argv[2])):
        threading.Event().wait()
