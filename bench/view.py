"""Measure how soon the viewer shows a large run and answers a dragged threshold. It needs Playwright and Chromium."""

import argparse
import json
import random
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from machine import describe_machine
from playwright.sync_api import Page, sync_playwright
from report import Cell, Table

PROCESS = [
    {"text_length_filter": {"min_len": 60}},
    {"alphanumeric_filter": {"min_ratio": 0.7}},
    {"special_characters_filter": {"max_ratio": 0.3}},
    {"words_num_filter": {"min_num": 15}},
    {"maximum_line_length_filter": {"max_len": 500}},
]
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
DRAGS = 20
# Resolves with the seconds from the next event of a kind to the frame after which an element has been drawn anew.
TIMER = """([kind, id]) => { window.timed = new Promise((done) => addEventListener(kind, (event) =>
    new MutationObserver(() => requestAnimationFrame(() => done((performance.now() - event.timeStamp) / 1000)))
        .observe(document.getElementById(id), { childList: true }), { once: true, capture: true })); }"""


def write_rows(path: Path, count: int) -> None:
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(1, 9))) for _ in range(5000)] + ["--", "#1"] * 100
    with path.open("w") as file:
        for _ in range(count):
            file.write(f'{{"text": "{" ".join(chance.choices(words, k=int(chance.lognormvariate(3.4, 0.6))))}"}}\n')


def drags(page: Page) -> list[float]:
    """The rows beside a threshold are drawn after its counts and the histograms."""
    chart, seconds = page.locator(".u-over").first.bounding_box(), []
    assert chart
    page.mouse.move(chart["x"] + 0.1 * chart["width"], chart["y"] + 20)
    page.mouse.down()
    for step in range(DRAGS):
        page.wait_for_timeout(400)
        page.evaluate(TIMER, ["pointermove", "near"])
        page.mouse.move(chart["x"] + (0.15 + 0.5 * step / DRAGS) * chart["width"], chart["y"] + 20)
        seconds.append(page.evaluate("timed"))
    page.mouse.up()
    return seconds


def look(page: Page, command: list[str]) -> dict[str, Cell]:
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            page.goto(server.stdout.readline().strip())
            page.wait_for_function("() => ['#near .card', '#rows .card'].every((it) => document.querySelector(it))")
            first, dragged = time.perf_counter() - began, drags(page)
            page.wait_for_timeout(400)
            page.evaluate(TIMER, ["input", "rows"])
            page.get_by_role("searchbox").fill("toast")
            search, status = page.evaluate("timed"), Path(f"/proc/{server.pid}/status").read_text()
        finally:
            server.terminate()
    return {
        "First view s": first,
        "Drag, median s": statistics.median(dragged),
        "Drag, slowest s": max(dragged),
        "Search s": search,
        "Server MB": int(status.split("VmHWM:")[1].split()[0]) / 1024,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--records", type=int, default=1_000_000, metavar="N", help="default: %(default)s")
    parser.add_argument("--tamis", type=shlex.split, default=[sys.executable, "-m", "tamis"], metavar="COMMAND")
    parser.add_argument("--folder", type=Path, help="keeps the run there, and takes it from there the next time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = arguments.folder or Path(scratch)
        if not (folder / "out.jsonl").exists():
            folder.mkdir(parents=True, exist_ok=True)
            write_rows(folder / "in.jsonl", arguments.records)
            recipe = {"dataset_path": "in.jsonl", "export_path": "out.jsonl", "process": PROCESS}
            (folder / "recipe.yaml").write_text(json.dumps(recipe))
            subprocess.run([*arguments.tamis, "run", "recipe.yaml"], cwd=folder, check=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        row = look(page, [*arguments.tamis, "view", str(folder / "out.jsonl.run"), "--no_browser"])
    method = (
        f"{describe_machine()}. {arguments.records:,} rows with {len(PROCESS)} statistics, in headless Chromium. The "
        f"first view counts from the command's start; a drag, from the pointer's move to the new rows, {DRAGS} times."
    )
    print(Table("Viewer", method, [row]).markdown())


if __name__ == "__main__":
    main()
