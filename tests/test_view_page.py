"""The viewer's page and its report, in Chromium."""

import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
from playwright.sync_api import expect
from tiny_models import make_nsfw_model
from videos import make_video
from viewers import browser, page, view  # noqa: F401

# ruff: noqa: F811

MARKUP = "</script><img src=x onerror=\"document.title='run'\"> & <b>bold</b>"
expect.set_options(timeout=30_000)


def totals(page):
    """Once they are those of the thresholds on the page."""
    page.wait_for_selector("#totals[data-thresholds]")
    expect(page.locator("#totals")).to_have_attribute(
        "data-thresholds", page.evaluate("JSON.stringify(state.thresholds)")
    )
    return {it.get_attribute("id")[6:]: int(it.text_content()) for it in page.locator("#totals strong").all()}


def test_a_dragged_threshold_gives_a_recipe_that_keeps_what_the_page_said(run, folder, view, page, tamis, tmp_path):
    make_video(folder / "a.mp4", [20, 30, 40, 50, 60, 70])
    make_video(folder / "<i>b.avi", [22, 55], "-c:v mpeg4 -q:v 2")
    steps = [("video_motion_score_filter", {"min_score": 0}), ("video_duration_filter", {"min_duration": 1})]
    page.goto(view(run("video_split_by_scene_mapper", *steps).export).url)
    assert totals(page) == {"kept": 6, "dropped": 2, "failed": 0}
    expect(page.locator("#funnel tbody tr", has_text="bottleneck")).to_have_count(1)

    handle = page.get_by_role("slider", name="Lowest video_duration")
    handle.press("Home")
    assert totals(page) == {"kept": 6, "dropped": 0, "failed": 0, "unknown": 2}
    chart = page.locator("[data-statistic=video_duration] .u-over").bounding_box()
    handle.hover()
    page.mouse.down()
    page.mouse.move(chart["x"] + 0.47 * chart["width"], chart["y"] + 20, steps=5)
    page.mouse.up()
    dragged = float(handle.get_attribute("aria-valuenow"))
    handle.press("ArrowRight")
    assert 1.6 < dragged < float(handle.get_attribute("aria-valuenow")) < 2
    shown = totals(page)
    assert shown == {"kept": 4, "dropped": 4, "failed": 0}
    expect(page.locator("[data-side=below] strong")).to_have_text(["1.6", "1.2", "0.88", "0.8"])
    expect(page.locator("[data-side=above] strong")).to_have_text(["2", "2.2", "2.4", "2.8"])
    expect(page.locator("#near img")).to_have_count(8)

    # A clip that the run dropped, from a file that no browser plays.
    page.locator("[data-side=below] .card", has_text="<i>b.avi").press("Enter")
    video = page.locator("dialog video")
    played = (
        "it => new Promise(done => it.ontimeupdate = () => it.currentTime > 0.2 && done([it.videoWidth, it.duration]))"
    )
    assert video.evaluate(played) == [192, 0.88]
    page.get_by_role("button", name="0:00.8 to 0:03.0, kept").click()
    expect(video).to_have_js_property("duration", 2.2)
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Get the recipe").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as(tmp_path / "tuned.yaml")
    assert len(tamis("run", "tuned.yaml").rows) == shown["kept"]

    # The page follows the new run, whose source then goes.
    (folder / "a.mp4").rename(tmp_path / "a.mp4")
    page.reload()
    expect(page.locator("#rows .card", has_text="moved or deleted")).to_have_count(3)
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", light)


def test_what_has_not_passed_a_safety_filter_is_blurred_and_not_shared(run, folder, table, view, page, tamis, tmp_path):
    for name, frames in {"long": 50, "short": 10}.items():
        make_video(folder / f"{name}.mp4", [frames])
    # The filter takes the scores that a row has.
    cases = [
        (MARKUP, "long", [0.1]),
        ("unfit", "long", [0.9]),
        ("unscreened", "short", [0.1]),
        ("half", "long", [0.1, 0.9]),
    ]
    rows = [
        {"caption": caption, "videos": [f"{name}.mp4"] * len(scores), "__dj__stats__": {"video_nsfw_score": scores}}
        for caption, name, scores in cases
    ]
    safety = ("video_nsfw_filter", {"hf_nsfw_model": make_nsfw_model(tmp_path / "model")})
    export = run(("video_duration_filter", {"min_duration": 1}), safety, dataset_path=table(*rows)).export
    page.goto(view(export).url)
    cards = page.locator("#rows .card")
    expect(cards.locator(".words")).to_have_text([MARKUP, "half"])
    expect(page.locator("#rows .veiled .words")).to_have_text(["half"])
    page.get_by_role("button", name="Dropped 2", exact=True).click()
    expect(page.locator("#rows .veiled")).to_have_count(2)
    page.get_by_role("searchbox").fill("UNFIT")
    expect(cards).to_have_count(1)
    expect(cards.locator("img")).to_have_css("filter", re.compile("blur"))
    cards.click()
    expect(cards.locator("img")).to_have_css("filter", "none")

    tamis("view", export, "--html", "report.html")
    assert not re.search('unfit|unscreened|"half', (tmp_path / "report.html").read_text())
    page.goto((tmp_path / "report.html").as_uri())
    assert totals(page) == {"kept": 2, "dropped": 2, "failed": 0}
    expect(cards.locator(".words")).to_have_text([MARKUP])
    expect(cards.locator("img")).to_have_js_property("naturalWidth", 192)
    expect(page.locator("canvas")).to_have_count(2)
    assert page.title().endswith("Tamis")


def test_a_flow_shows_records_before_and_after_each_step(flow, view, page, tmp_path):
    records = [{"n": number, "note": MARKUP} for number in range(300)]
    flow("Chain(Filter(lambda row: row['n'] % 2), RenameFields(n='odd'))", records)
    page.goto(view(tmp_path / "work").url)
    assert totals(page) == {"read": 300, "dropped": 150, "failed": 0}
    renaming = page.locator("details", has_text="RenameFields")
    renaming.locator("summary").press("Enter")
    shown = [json.loads(text) for text in renaming.locator("pre").all_inner_texts()]
    assert shown == [{key: number, "note": MARKUP} for key in ("n", "odd") for number in (1, 3, 5)]
    expect(page.locator("#rows .card").first).to_contain_text("in.jsonl:1")

    (tmp_path / "work/summary.json").unlink()
    expect(page.locator("#notes")).to_contain_text("ended before it had finished")


def test_records_are_shown_without_decoding_a_large_column(flow, view, page, tmp_path):
    columns = {"n": range(2000), "large": [f"{number:10000}" for number in range(2000)], "word": ["a"] * 2000}
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    flow("Select('n')", loader="Parquet('in.parquet')")
    page.goto(view(tmp_path / "work").url)
    selecting = page.locator("details", has_text="Select")
    selecting.locator("summary").press("Enter")
    assert json.loads(selecting.locator("pre", has_text="word").first.text_content()) == {
        "n": 0,
        "large": "<large column>",
        "word": "a",
    }
