"""A REST catalog, with as much of Paimon's protocol as reading, writing and altering tables takes."""

import json
import threading
import time
import uuid
from urllib.parse import parse_qsl, urlsplit

AUDIT = {"owner": "test", "createdAt": 0, "createdBy": "test", "updatedAt": 0, "updatedBy": "test"}


class Refusal(Exception):
    pass


def altered(schema, changes):
    schema = json.loads(json.dumps(schema))
    fields = schema["fields"]

    def place(name):
        return [field["name"] for field in fields].index(name)

    for change in changes:
        match change["action"]:
            case "setOption":
                schema["options"][change["key"]] = change["value"]
            case "addColumn":
                schema["highestFieldId"] += 1
                field = {"id": schema["highestFieldId"], "name": change["fieldNames"][0], "type": change["dataType"]}
                fields.append(field | {"description": change.get("comment")})
            case "updateColumnComment":
                fields[place(change["fieldNames"][0])]["description"] = change["newComment"]
            case "dropColumn":
                del fields[place(change["fieldNames"][0])]
            case "updateColumnPosition":
                field, after = fields.pop(place(change["move"]["fieldName"])), change["move"].get("referenceFieldName")
                fields.insert(place(after) + 1 if after else 0, field)
    return schema | {"id": schema["id"] + 1}


class RestCatalog:
    """`save(path, data)` writes below `warehouse`. With `lent`, those keys are lent for each table's files."""

    def __init__(self, warehouse, save, is_allowed, lent=None):
        self.warehouse, self.save, self.is_allowed, self.lent = warehouse, save, is_allowed, lent
        self.databases, self.tables, self.lock = set(), {}, threading.Lock()
        self.loans, self.loan_seconds, self.replies_to_lose = 0, 7200, 0

    def __call__(self, method, target, headers, body):
        url = urlsplit(target)
        try:
            if not self.is_allowed(method, url.path, dict(parse_qsl(url.query)), body.decode(), headers):
                raise Refusal(401, None)
            with self.lock:
                reply = self.answer(method, url.path.split("/")[2:], json.loads(body or "{}"))
            return None if reply is None else (200, {"Content-Type": "application/json"}, json.dumps(reply).encode())
        except Refusal as refusal:
            code, kind = refusal.args
            return (
                code,
                {},
                json.dumps({"code": code, "resourceType": kind, "resourceName": "", "message": "no"}).encode(),
            )

    def keep_schema(self, table, schema):
        table["schema"] = schema
        self.save(f"{table['folder']}/schema/schema-{schema['id']}", json.dumps(schema).encode())
        return {}

    def answer(self, method, path, body):
        match method, path:
            case _, ["config"]:
                return {"defaults": {"prefix": "c", "data-token.enabled": str(bool(self.lent)).lower()}}
            case "POST", ["c", "databases"]:
                self.databases.add(body["name"])
                return {}
            case _, ["c", "databases", database, *_] if database not in self.databases:
                raise Refusal(404, "DATABASE")
            case "GET", ["c", "databases", database]:
                return {"id": database, "name": database, "location": self.warehouse, "options": {}, **AUDIT}
            case "GET", ["c", "databases", database, "tables"]:
                return {"tables": [name for _, name in self.tables]}
            case "POST", ["c", "databases", database, "tables"]:
                name, schema = body["identifier"]["object"], body["schema"]
                if (database, name) in self.tables:
                    raise Refusal(409, "TABLE")
                table = self.tables[database, name] = {"folder": f"t-{uuid.uuid4().hex}", "snapshot": None}
                more = {"version": 3, "id": 0, "highestFieldId": 100, "timeMillis": 0}
                return self.keep_schema(table, schema | more)
            case _, ["c", "databases", database, "tables", name, *action] if (database, name) in self.tables:
                return self.about(self.tables[database, name], database, name, (method, *action), body)
        raise Refusal(404, "TABLE")

    def about(self, table, database, name, action, body):
        match action:
            case ("GET",):
                place = {"id": table["folder"], "path": f"{self.warehouse}/{table['folder']}", "isExternal": False}
                schema = {"schemaId": table["schema"]["id"], "schema": table["schema"]}
                return {"database": database, "name": name, **place, **schema, **AUDIT}
            case ("POST",):
                return self.keep_schema(table, altered(table["schema"], body["changes"]))
            case ("GET", "token"):
                self.loans += 1
                return {"token": self.lent, "expiresAtMillis": int((time.time() + self.loan_seconds) * 1000)}
            case ("GET", "snapshot") if table["snapshot"]:
                counts = dict.fromkeys(["recordCount", "fileSizeInBytes", "fileCount", "lastFileCreationTime"], 0)
                return {"snapshot": {"snapshot": table["snapshot"], **counts}}
            case ("POST", "commit"):
                snapshot = body["snapshot"]
                if snapshot["id"] != (table["snapshot"] or {"id": 0})["id"] + 1:
                    return {"success": False}
                self.save(f"{table['folder']}/snapshot/snapshot-{snapshot['id']}", json.dumps(snapshot).encode())
                table["snapshot"] = snapshot
                self.replies_to_lose -= 1
                return None if self.replies_to_lose >= 0 else {"success": True}
        raise Refusal(404, "SNAPSHOT")
