"""De-duplicators and selectors beside the real Data-Juicer's."""

import json
import os
import random
import subprocess
from pathlib import Path

import documents
import pytest
import videos
from test_duplicates import EXACT, MINHASH, SIMHASH, ids, picture, scene
from test_selectors import RANDOM, RANGE, TOP

PYTHON = os.environ.get("TAMIS_JUICER_PYTHON", "")
pytestmark = [
    pytest.mark.skipif(not PYTHON, reason="TAMIS_JUICER_PYTHON names no Python that has py-data-juicer"),
    pytest.mark.slow,
]


def theirs(rows, steps, needs="json"):
    """The rows that each step keeps."""
    if subprocess.run([PYTHON, "-c", f"import {needs}"], capture_output=True).returncode:
        pytest.skip(f"Data-Juicer's Python lacks `{needs}`")
    command, cases = [PYTHON, Path(__file__).with_name("juicer_oracle.py")], [(rows, [step]) for step in steps]
    done = subprocess.run(command, input=json.dumps(cases), stdout=subprocess.PIPE, text=True, check=True)
    return [[row["id"] for row in kept] for kept in json.loads(done.stdout)["results"]]


@pytest.fixture
def compare(run, table):
    def call(rows, steps, needs="json"):
        path = table(*rows)
        for step, expected in zip(steps, theirs(rows, steps, needs), strict=True):
            assert len(expected) < len(rows) and ids(run(step, dataset_path=path)) == expected, step

    return call


def test_exact_texts_and_selectors(compare):
    chance, letters = random.Random(1), "aAΣ\u03c3ςİß1٣² \t\n\x1c\x85\xa0\u200b.。_猫"
    rows = documents.rows("".join(chance.choices(letters, k=chance.randrange(4))) for _ in range(3000))
    for row in rows:
        scores = [chance.randrange(9) for _ in range(chance.randrange(3))]
        row.update(n=chance.randrange(30), word=chance.choice("xyé"), m={"x": chance.random(), "list": scores})
    steps = [(EXACT, {"lowercase": a, "ignore_non_character": b}) for a in (False, True) for b in (False, True)]
    for key in ("n", "word", "m.x", "m.list"):
        steps.append((TOP, {"field_key": key, "top_ratio": 0.83, "topk": 2900}))
        steps.append((TOP, {"field_key": key, "top_ratio": 0.9, "topk": 77, "reverse": False}))
    for key in ("n", "m.x", "m.list"):
        steps.append((RANGE, {"field_key": key, "lower_percentile": 0.21, "upper_percentile": 0.77}))
        steps.append((RANGE, {"field_key": key, "lower_rank": 99, "upper_rank": 999, "upper_percentile": 0.5}))
    compare(rows, [*steps, (RANDOM, {"select_ratio": 0.37}), (RANDOM, {"select_ratio": 0.5, "select_num": 11})])


def test_simhash(compare):
    texts = [text.replace("7 ", "7, É\n").replace("3 ", "3。  ") for text in documents.pairs(300, 150, 3)]
    options = [
        {},
        {"tokenization": "character", "window_size": 4, "num_blocks": 10, "hamming_distance": 8},
        {"tokenization": "punctuation", "window_size": 2, "lowercase": False},
        {"ignore_pattern": r"\p{P}", "window_size": 3},
    ]
    compare(documents.rows(texts), [(SIMHASH, it) for it in options], "simhash")


def test_minhash_has_at_least_its_recall_and_precision(run, table):
    texts, thresholds = documents.pairs(3000, 200, 20), (0.5, 0.7, 0.8, 0.9)
    steps = [(MINHASH, {"jaccard_threshold": threshold}) for threshold in thresholds]
    similarity = {copy: documents.jaccard(texts[copy - 1], texts[copy]) for copy in range(1, len(texts), 2)}
    table(*documents.rows(texts))
    for threshold, step, kept in zip(thresholds, steps, theirs(documents.rows(texts), steps, "scipy"), strict=True):
        true = {copy for copy, it in similarity.items() if it >= threshold}
        dropped = [set(range(len(texts))) - set(it) for it in (ids(run(step)), kept)]
        recall, precision = [len(it & true) / len(true) for it in dropped], [len(it & true) / len(it) for it in dropped]
        print(f"{threshold}: recall {recall}, precision {precision}")
        assert recall[0] >= recall[1] and precision[0] >= precision[1]


def test_images(compare, tmp_path):
    """Resized copies have the same hash only some of the time, so which are kept depends on every bit."""
    paths = [tmp_path / f"{number}.png" for number in range(120)]
    for number, path in enumerate(paths):
        picture(number // 4).resize((160 - number % 4 * 31, 120 - number % 4 * 17)).save(path)
    rows = [{"id": place, "text": str(place % 2), "images": [str(path)]} for place, path in enumerate(paths)]
    steps = [{"method": method} for method in ("phash", "dhash", "whash", "ahash")] + [{"consider_text": True}]
    compare(rows, [("image_deduplicator", it) for it in steps], "imagededup")


def test_videos(compare, tmp_path):
    one, other = (str(videos.write_video(tmp_path / f"{seed}.mp4", scene(seed, 20), sound=1)) for seed in (1, 2))
    videos.ffmpeg("-i", one, "-an", "-c", "copy", copy := str(tmp_path / "copy.mkv"))
    listed = [[one], [other], [copy], [], [], [one, other], [copy, other], [other, one], [one]]
    rows = [{"id": place, "text": "ab"[place > 5], "videos": it} for place, it in enumerate(listed)]
    compare(rows, [("video_deduplicator", {"consider_text": it}) for it in (False, True)])
