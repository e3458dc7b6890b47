"""Object stores on loopback: MinIO, a relay in front of it that can fail, and a small model of OSS."""

import base64
import hashlib
import hmac
import http.client
import os
import socket
import subprocess
import threading
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

import pytest
from pyarrow import fs

KEY, SECRET = "test-key", "test-secret-value"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """Its port."""
    if not os.environ.get("TAMIS_MINIO"):
        pytest.skip("TAMIS_MINIO names no MinIO server")
    port, home = free_port(), tmp_path_factory.mktemp("minio")
    settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}
    command = [os.environ["TAMIS_MINIO"], "server", "--quiet", "--address", f"127.0.0.1:{port}", home / "data"]
    with subprocess.Popen(command, env={**os.environ, **settings, "HOME": str(home)}) as server:
        try:
            while not is_ready(port):
                assert server.poll() is None
                time.sleep(0.1)
            yield port
        finally:
            server.kill()


def is_ready(port):
    try:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    except OSError:
        return False


@dataclass
class Bucket:
    name: str
    port: int
    client: fs.S3FileSystem

    @property
    def url(self):
        return f"s3://{self.name}"

    @property
    def options(self):
        keys = {"fs.s3.accessKeyId": KEY, "fs.s3.accessKeySecret": SECRET, "fs.s3.region": "us-east-1"}
        return {"fs.s3.endpoint": f"http://127.0.0.1:{self.port}", "fs.s3.path-style-access": "true", **keys}

    def put(self, key, data):
        with self.client.open_output_stream(f"{self.name}/{key}", compression=None) as out:
            out.write(data)
        return f"{self.url}/{key}"

    def get(self, key):
        with self.client.open_input_file(f"{self.name}/{key.removeprefix(self.url + '/')}") as file:
            return file.read()

    def listed(self):
        found = self.client.get_file_info(fs.FileSelector(self.name, recursive=True))
        return sorted(info.path.removeprefix(f"{self.name}/") for info in found if info.is_file)


@pytest.fixture
def bucket(minio):
    place = {"endpoint_override": f"http://127.0.0.1:{minio}", "region": "us-east-1", "allow_bucket_creation": True}
    made = Bucket(f"b{uuid.uuid4().hex[:12]}", minio, fs.S3FileSystem(access_key=KEY, secret_key=SECRET, **place))
    made.client.create_dir(made.name)
    return made


@contextmanager
def serving(answer, port=0):
    """Gives the port of a server whose replies are `answer(method, target, headers, body)`. None hangs up."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def reply(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answered = answer(self.command, self.path, self.headers, body)
            if answered is None:
                self.close_connection = True
                return
            status, headers, data = answered
            self.send_response_only(status)
            for name, value in {"Content-Length": len(data), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else data)

        def log_message(self, *_):
            pass

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = reply

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextmanager
def relayed(bucket, meddle):
    """Gives options that reach `bucket` through `meddle(method, target, headers, forward)`, which returns the reply."""

    def answer(method, target, headers, body):
        def forward():
            connection = http.client.HTTPConnection("127.0.0.1", bucket.port)
            connection.request(method, target, body, dict(headers))
            reply = connection.getresponse()
            kept = {name: value for name, value in reply.getheaders() if name != "Transfer-Encoding"}
            return reply.status, kept, reply.read()

        return meddle(method, target, headers, forward)

    with serving(answer) as port:
        yield bucket.options | {"fs.s3.endpoint": f"http://127.0.0.1:{port}"}


def _xml(tag, **fields):
    return f"<{tag}>{''.join(f'<{name}>{value}</{name}>' for name, value in fields.items())}</{tag}>"


class Oss:
    """One bucket, `media`, that checks signatures of version 1 and lists three objects on a page."""

    def __init__(self):
        self.objects, self.parts, self.forbids_overwrite, self.secret = {}, {}, True, SECRET

    def is_signed(self, method, path, query, headers):
        own = sorted(f"{name.lower()}:{value}" for name, value in headers.items() if name.lower().startswith("x-oss-"))
        signed = ("uploads", "uploadId", "partNumber", "continuation-token")
        names = "&".join(f"{name}={query[name]}".rstrip("=") for name in sorted(query) if name in signed)
        head = [method, *(headers.get(name, "") for name in ("Content-MD5", "Content-Type", "Date"))]
        text = "\n".join([*head, *own, path + (f"?{names}" if names else "")])
        signature = base64.b64encode(hmac.digest(self.secret.encode(), text.encode(), "sha1")).decode()
        return headers.get("Authorization") == f"OSS {KEY}:{signature}"

    def page(self, query):
        prefix, after = query.get("prefix", ""), query.get("continuation-token", "")
        below = [key[len(prefix) :] for key in self.objects if key.startswith(prefix)]
        names = {"".join(name.partition("/")[:2]) if query.get("delimiter") else name for name in below}
        keys = sorted(prefix + name for name in names if prefix + name > after)
        items = [
            _xml("CommonPrefixes", Prefix=escape(key))
            if key.endswith("/")
            else _xml(
                "Contents", Key=escape(key), Size=len(self.objects[key]), ETag="e", LastModified="2024-01-01T00:00:00Z"
            )
            for key in keys[:3]
        ]
        more = f"<NextContinuationToken>{escape(keys[2])}</NextContinuationToken>" if keys[3:] else ""
        truncated = f"<IsTruncated>{str(bool(more)).lower()}</IsTruncated>"
        return f"<ListBucketResult>{truncated}{more}{''.join(items)}</ListBucketResult>"

    def __call__(self, method, target, headers, body):
        path, query = unquote(urlsplit(target).path), dict(parse_qsl(urlsplit(target).query, keep_blank_values=True))
        key = path.removeprefix("/media/")
        if not self.is_signed(method, path, query, headers):
            return 403, {}, _xml("Error", Code="SignatureDoesNotMatch", Message="no").encode()
        if "list-type" in query:
            return 200, {}, self.page(query).encode()
        if "uploads" in query:
            return 200, {}, _xml("InitiateMultipartUploadResult", UploadId=uuid.uuid4().hex).encode()
        if "partNumber" in query:
            self.parts.setdefault(query["uploadId"], {})[int(query["partNumber"])] = body
            return 200, {"ETag": "part"}, b""
        if method in ("PUT", "POST"):
            if self.forbids_overwrite and headers.get("x-oss-forbid-overwrite") and key in self.objects:
                return 409, {}, _xml("Error", Code="FileAlreadyExists", Message="no").encode()
            parts = self.parts.pop(query["uploadId"]) if method == "POST" else {1: body}
            self.objects[key] = b"".join(parts[number] for number in sorted(parts))
            return 200, {}, b""
        if method == "DELETE":
            self.objects.pop(key, None)
            return 204, {}, b""
        if key not in self.objects:
            return 404, {}, _xml("Error", Code="NoSuchKey", Message="no").encode()
        data = self.objects[key]
        first, _, last = headers.get("Range", "bytes=0-")[6:].partition("-")
        tag = {"ETag": f'"{hashlib.md5(data).hexdigest()}"'}
        return 206 if "Range" in headers else 200, tag, data[int(first) : int(last or len(data)) + 1]


@pytest.fixture
def oss():
    store = Oss()
    with serving(store) as port:
        keys = {"fs.oss.accessKeyId": KEY, "fs.oss.accessKeySecret": SECRET, "fs.oss.path-style-access": True}
        store.options = {"fs.oss.endpoint": f"http://127.0.0.1:{port}", **keys}
        yield store
