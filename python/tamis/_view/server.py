"""Serves the page, its answers, and a run's media by the number of their row."""

import contextlib
import json
import re
import socketserver
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs

from tamis._view.page import page
from tamis._view.run import Run

# Any port, since a tunnel may have another.
_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
_MEDIA = re.compile(r"/(thumbnail|picture|clip)/([0-9]{1,10})/([0-9]{1,3})")
_QUESTION = re.compile(r"/api/([a-z]+)")
_SIDES = {"thumbnail": 480, "picture": 1600}
_TEXT = "text/plain; charset=utf-8"
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def _answer(self) -> tuple[HTTPStatus, str, bytes]:
        run, (path, _, query) = self.server.run, self.path.partition("?")
        # Another name for this address would let another site's pages read it.
        if not _HOST.fullmatch(self.headers.get("Host", "")):
            return HTTPStatus.FORBIDDEN, _TEXT, b"the viewer answers only as 127.0.0.1 or localhost"
        if path == "/":
            return HTTPStatus.OK, "text/html; charset=utf-8", page().encode()
        if found := _QUESTION.fullmatch(path):
            asked = json.loads(parse_qs(query).get("q", ["{}"])[0])
            if not isinstance(asked, dict):
                raise ValueError("a query is a JSON object")
            return HTTPStatus.OK, "application/json", json.dumps(run.answer(found[1], asked)).encode()
        if found := _MEDIA.fullmatch(path):
            row, place = int(found[2]), int(found[3])
            if found[1] == "clip":
                return HTTPStatus.OK, "video/mp4", run.index.clip(row, place)
            return HTTPStatus.OK, "image/jpeg", run.index.picture(row, place, _SIDES[found[1]])
        return HTTPStatus.NOT_FOUND, _TEXT, b"there is no such page"

    def do_GET(self) -> None:
        try:
            status, kind, body = self._answer()
        except (ValueError, RecursionError) as error:
            status, kind, body = HTTPStatus.BAD_REQUEST, _TEXT, str(error).encode(errors="replace")
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": kind, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass


# `HTTPServer` would look its own name up.
class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, run: Run, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.run, self.url = run, f"http://127.0.0.1:{self.server_address[1]}/"
