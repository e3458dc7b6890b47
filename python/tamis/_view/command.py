"""`tamis view`."""

import argparse
import contextlib
import os
import sys
import threading
import webbrowser
from pathlib import Path

from tamis._view.report import report
from tamis._view.run import Run, ViewError
from tamis._view.server import Server

_BROKE, _MISTAKE = 1, 2


def _port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 1 << 16):
        raise argparse.ArgumentTypeError(f"it takes a number from 0 to 65535, not `{text}`")
    return int(text)


def _serve(run: Run, port: int, opens_browser: bool) -> None:
    try:
        server = Server(run, port)
    except OSError as cause:
        raise ViewError(f"cannot listen on port {port}: {cause.strerror}", "choose another `--port`") from None
    with server, contextlib.suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        print("open that address in a browser; Ctrl-C ends the viewer", file=sys.stderr)
        if opens_browser:
            threading.Thread(target=_open, args=[server.url], daemon=True).start()
        server.serve_forever()


def _open(url: str) -> None:
    with contextlib.suppress(webbrowser.Error):
        # A browser for the terminal would take it over, and could not show the page.
        if type(browser := webbrowser.get()) is not webbrowser.GenericBrowser or "BROWSER" in os.environ:
            browser.open(url)


def main(words: list[str]) -> int:
    about = "See in the browser what a run kept and dropped, and choose thresholds."
    parser = argparse.ArgumentParser(prog="tamis view", description=about, allow_abbrev=False)
    parser.add_argument("work_dir", metavar="WORK_DIR", help="the run's work folder, or its export")
    parser.add_argument("--port", type=_port, default=0, help="the port on 127.0.0.1; by default a free one")
    parser.add_argument("--no_browser", "--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--html", metavar="FILE", type=Path, help="write a report to share, and serve nothing")
    options = parser.parse_args(words)
    try:
        run = Run(options.work_dir)
        if options.html is None:
            _serve(run, options.port, not options.no_browser)
        else:
            text = report(run)
            options.html.parent.mkdir(parents=True, exist_ok=True)
            options.html.write_text(text, encoding="utf-8")
            print(f"wrote {options.html}", file=sys.stderr)
    except ViewError as error:
        print("error: {}\nhint: {}".format(*error.args), file=sys.stderr)
        return _MISTAKE
    except (OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return _BROKE
    return 0
