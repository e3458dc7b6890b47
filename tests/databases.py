"""Database servers on loopback, each with its own Python client. Those that can, offer TLS."""

import base64
import glob
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import pytest
from stores import KEY, SECRET, free_port

# Some refuse to run as root.
USER = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}


def program(name):
    folders = [os.environ.get("TAMIS_SERVERS", "") + "/bin", os.environ["PATH"], "/usr/sbin"]
    return shutil.which(name, path=":".join(folders + glob.glob("/usr/lib/postgresql/*/bin"))) or pytest.skip(
        f"{name} is not installed"
    )


class Server:
    """`client` is Tamis's, and `create`, `rows` and `run` use the store's own."""

    user = None

    def __init__(self, home):
        self.home, self.port = home, free_port()
        self.authority, self.key = home / "certificate.pem", home / "key.pem"

    def call(self, *command):
        subprocess.run(command, check=True, capture_output=True, cwd=self.home, **(self.user or {}))

    def make_certificate(self):
        names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
        curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        self.call("openssl", "req", "-x509", *curve, "-nodes", *names, "-keyout", self.key, "-out", self.authority)

    def client(self, **options):
        options = {"host": "127.0.0.1", "port": self.port, **self.options, **options}
        return f"{self.name}({', '.join(f'{name}={value!r}' for name, value in options.items())})"

    def create(self, name, columns):
        pass

    @classmethod
    @contextmanager
    def running(cls):
        with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w+") as log:
            if cls.user:
                shutil.chown(folder, cls.user["user"])
            server, deadline = cls(Path(folder)), time.monotonic() + 300
            server.environment = {**os.environ, "HOME": folder}
            options = {"stdout": log, "stderr": log, "cwd": folder, "env": server.environment, **(cls.user or {})}
            with subprocess.Popen(server.command(), **options) as process:
                try:
                    while not server.is_ready():
                        assert process.poll() is None and time.monotonic() < deadline, Path(log.name).read_text()
                        time.sleep(0.1)
                    yield server
                finally:
                    process.terminate() if cls is Postgres else process.kill()

    def is_ready(self):
        try:
            socket.create_connection(("127.0.0.1", self.port)).close()
            self.own = self.connect()
        except Exception as error:
            print(error, file=sys.stderr)
            return False
        return True


class Sql(Server):
    quote = '"'

    def run(self, sql):
        cursor = self.own.cursor()
        cursor.execute(sql)
        names = [column[0] for column in cursor.description or []]
        return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()] if names else []

    def quoted(self, name):
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def create(self, name, columns):
        columns = ", ".join(f"{self.quoted(column)} {self.types[kind]}" for column, kind in columns.items())
        self.run(f"CREATE TABLE {self.quoted(name)} ({columns}){getattr(self, 'engine', '')}")

    def rows(self, name):
        return self.run(f"SELECT * FROM {self.quoted(name)} ORDER BY id")


TYPES = {"key": "BIGINT PRIMARY KEY", "text": "TEXT", "int": "BIGINT", "float": "DOUBLE PRECISION"}


class Sqlite(Sql):
    types = TYPES | {"big": "TEXT", "json": "TEXT", "int": "INTEGER CHECK (typeof(n) <> 'text')"}

    @classmethod
    @contextmanager
    def running(cls):
        with tempfile.TemporaryDirectory() as folder:
            server = cls(Path(folder))
            server.own = sqlite3.connect(server.home / "data.db", isolation_level=None)
            yield server

    def client(self, **options):
        return f"database.sqlite.SQLite({str(self.home / 'data.db')!r}, **{options!r})"


class Postgres(Sql):
    name, user = "database.postgres.PG", USER
    types = TYPES | {"big": "NUMERIC", "json": "JSONB"}
    options = {"username": KEY, "password": SECRET, "database": "postgres"}

    def command(self):
        self.make_certificate()
        (self.home / "password").write_text(SECRET)
        login = ["-U", KEY, "--pwfile", "password", "-A", "scram-sha-256"]
        self.call(program("initdb"), "-D", "data", "-E", "UTF8", "--no-locale", "--no-sync", *login)
        tls = ["-l", f"--ssl-cert-file={self.authority}", f"--ssl-key-file={self.key}"]
        return [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", *tls]

    def connect(self):
        import psycopg

        return psycopg.connect(f"postgresql://{KEY}:{SECRET}@127.0.0.1:{self.port}/postgres", autocommit=True)

    @classmethod
    @contextmanager
    def running(cls):
        with super().running() as server, server.own:
            yield server


class MariaDb(Sql):
    name, user, quote = "util.database.mysql.MySQL", USER, "`"
    types = TYPES | {"big": "DECIMAL(40)", "json": "JSON"}
    options = {"user": KEY, "password": SECRET, "database": "data"}

    def command(self):
        self.make_certificate()
        sql = f"CREATE DATABASE data CHARSET utf8mb4;\nGRANT ALL ON *.* TO '{KEY}' IDENTIFIED BY '{SECRET}';\n"
        (self.home / "init.sql").write_text(sql)
        common = ["--no-defaults", f"--datadir={self.home}/data", "--skip-name-resolve"]
        self.call(program("mariadb-install-db"), *common, "--skip-test-db")
        place = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.home}/socket"]
        tls = [f"--ssl-cert={self.authority}", f"--ssl-key={self.key}"]
        return [program("mariadbd"), *common, *place, *tls, f"--init-file={self.home}/init.sql"]

    def connect(self):
        import pymysql

        return pymysql.connect(host="127.0.0.1", port=self.port, autocommit=True, **self.options)


class Mongo(Server):
    name = "database.mongodb.MongoDB"
    options = {"username": KEY, "password": SECRET, "database": "data"}

    def command(self):
        self.make_certificate()
        (self.home / "both.pem").write_text(self.key.read_text() + self.authority.read_text())
        tls = ["--tlsMode=allowTLS", "--tlsCertificateKeyFile=both.pem", f"--tlsCAFile={self.authority}"]
        place = ["--bind_ip=127.0.0.1", f"--port={self.port}", "--nounixsocket", "--dbpath=."]
        return [program("mongod"), *place, *tls, "--tlsAllowConnectionsWithoutCertificates", "--auth"]

    def connect(self):
        import pymongo

        pymongo.MongoClient("127.0.0.1", self.port).admin.command("createUser", KEY, pwd=SECRET, roles=["root"])
        return pymongo.MongoClient("127.0.0.1", self.port, username=KEY, password=SECRET).data

    def rows(self, name):
        return sorted(self.own[name].find(), key=lambda row: row.get("id", row["_id"]))


class OpenSearch(Server):
    name, user, options = "database.elasticsearch.ES", USER, {}

    def command(self):
        found = Path(program("opensearch")).resolve().parent.parent
        # It writes in its own folder, and starts sooner with fewer modules.
        shutil.copytree(found, self.home / "own", ignore=lambda at, _: ["modules"] * (Path(at) == found))
        shutil.copytree(found / "modules/transport-netty4", self.home / "own/modules/transport-netty4")
        (self.home / "own/plugins").mkdir(exist_ok=True)
        java = Path(program("java")).resolve().parent.parent
        if subprocess.run(["test", "-x", java / "bin/java"], **USER).returncode:
            java = shutil.copytree(java, self.home / "java")
        subprocess.run(["chmod", "-R", "a+rwX", self.home], check=True)
        quick = os.environ.get("TAMIS_JAVA_OPTIONS", "-XX:TieredStopAtLevel=1")
        self.environment.update(OPENSEARCH_JAVA_HOME=str(java), OPENSEARCH_JAVA_OPTS=f"-Xms512m -Xmx512m {quick}")
        settings = ["network.host=127.0.0.1", f"http.port={self.port}", f"transport.port={free_port()}"]
        settings += ["discovery.type=single-node", "cluster.routing.allocation.disk.threshold_enabled=false"]
        return [self.home / "own/bin/opensearch", *(f"-E{setting}" for setting in settings)]

    def connect(self):
        import opensearchpy

        own = opensearchpy.OpenSearch(f"http://127.0.0.1:{self.port}", timeout=60)
        own.cluster.health(wait_for_status="yellow")
        return own

    def rows(self, name):
        from opensearchpy.helpers import scan

        self.own.indices.refresh(index=name)
        hits = [{"id": hit["_id"], **hit["_source"]} for hit in scan(self.own, index=name)]
        return sorted((hit | {"id": int(hit["id"])} if hit["id"].isdigit() else hit for hit in hits), key=str)


class Redis(Server):
    name, options = "database.redis.Redis", {"password": SECRET}

    def command(self):
        self.make_certificate()
        self.tls_port = free_port()
        tls = ["--tls-port", self.tls_port, "--tls-cert-file", self.authority, "--tls-key-file", self.key]
        place = ["--bind", "127.0.0.1", "--port", self.port, "--requirepass", SECRET]
        return list(map(str, [program("redis-server"), *place, *tls, "--tls-auth-clients", "no", "--save", ""]))

    def connect(self):
        import redis

        return redis.Redis("127.0.0.1", self.port, password=SECRET, decode_responses=True)


class Shim(Server):
    def command(self):
        return [sys.executable, Path(__file__).with_name("shims.py"), type(self).__name__.lower(), str(self.port)]


class ClickHouse(Shim, Sql):
    name, quote, engine = "database.clickhouse.CK", "`", " ENGINE = MergeTree ORDER BY id"
    options = {"username": KEY, "password": SECRET}
    types = {"key": "Int64", "text": "Nullable(String)", "int": "Nullable(Int64)", "float": "Nullable(Float64)"}
    types |= {"big": "Nullable(Int128)", "json": "Nullable(String)"}

    def connect(self):
        return None

    def run(self, sql):
        url = f"http://127.0.0.1:{self.port}/?default_format=JSONEachRow&output_format_json_quote_64bit_integers=0"
        login = {"Authorization": "Basic " + base64.b64encode(f"{KEY}:{SECRET}".encode()).decode()}
        with urllib.request.urlopen(urllib.request.Request(url, sql.encode(), login)) as reply:
            return [json.loads(line) for line in reply]


class Qdrant(Shim):
    name, options = "database.qdrant.Qdrant", {"api_key": SECRET}

    def connect(self):
        from qdrant_client import QdrantClient

        return QdrantClient(f"http://127.0.0.1:{self.port}", headers={"api-key": SECRET}, check_compatibility=False)

    def points(self, name):
        return self.own.scroll(name, limit=100_000, with_vectors=True)[0]


KINDS = {kind.__name__: kind for kind in (Sqlite, Postgres, MariaDb, Mongo, OpenSearch, Redis, ClickHouse, Qdrant)}


@pytest.fixture(scope="module")
def servers():
    """Gives the server of a kind, which is started when it is first asked for."""
    with ExitStack() as stack:
        yield cache(lambda kind: stack.enter_context(KINDS[kind].running()))
