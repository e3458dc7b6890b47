"""The viewer's server for a work folder, and a browser that reaches nothing else."""

import contextlib
import http.client
import json
import shutil
import threading
from urllib.parse import quote

import pytest
from tamis._view.run import FATES, Run
from tamis._view.server import Server

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


class Viewer:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}/"

    def get(self, path, **headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", path, headers=headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def ask(self, question, **query):
        status, body = self.get(f"/api/{question}?q={quote(json.dumps(query))}")
        assert status == 200, body
        return json.loads(body)

    def totals(self, **query):
        return dict(zip(FATES, map(sum, zip(*self.ask("counts", **query)["stages"], strict=True)), strict=True))

    def rows(self, fate, **query):
        return self.ask("rows", **{"fate": fate, "limit": 200, **query})["rows"]


@pytest.fixture
def view():
    """Serves a work folder from this process."""
    with contextlib.ExitStack() as stack:

        def start(folder):
            server = stack.enter_context(Server(Run(str(folder)), 0))
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            viewer = Viewer(server.server_address[1])
            viewer.run = viewer.ask("run")
            return viewer

        yield start


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    flags = [*QUIET, "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser):
    """A page whose scripts may not fail, and that may ask for nothing from elsewhere."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 1000}), []
    own = ("http://127.0.0.1:", "blob:", "data:", "file:")
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    page.close()
    assert not faults
