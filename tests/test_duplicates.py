"""The de-duplicators of text, images and video."""

import hashlib
import random
import re
import shutil

import documents
import numpy as np
import pytest
import videos
from clusters import on
from PIL import Image

EXACT, MINHASH, SIMHASH = (f"document_{kind}deduplicator" for kind in ("", "minhash_", "simhash_"))


def ids(ran):
    return [row["id"] for row in ran.rows]


def duplicates(ran):
    """From the source of each dropped row to that of the kept one, without folders."""
    found = [(it["source"], it["reason"].partition("it is a duplicate of ")[2]) for it in ran.rejects]
    return dict([re.sub(r"[^ (]*/", "", name) for name in pair] for pair in found if pair[1])


def lines(ran):
    return {int(one.split(":")[1]) - 1: int(other.split(":")[1]) - 1 for one, other in duplicates(ran).items()}


@pytest.mark.parametrize("name", [EXACT, MINHASH, SIMHASH])
def test_short_empty_long_and_missing_texts(run, table, name):
    long = " ".join(documents.words(random.Random(1), 200_000))
    texts = ["a cat", "a dog", "", " a cat ", "  ", long, "猫", long, None, 5, *(f"n{n}" for n in range(3000))]
    table(*documents.rows(texts), {"id": -1})
    ran = run(name, status=3)
    assert ids(ran) == [0, 1, 2, 5, 6, *range(10, 3010)]
    assert lines(ran) == {3: 0, 4: 2, 7: 5}
    others = {it["reason"].split(";")[0]: it["status"] for it in ran.rejects if "duplicate" not in it["reason"]}
    failed = dict.fromkeys(["`text` is a number, not text", "the row has no `text`"], "failed")
    assert others == {"`text` is null": "dropped", **failed}


def test_minhash_decides_close_to_its_threshold(run, table):
    texts = documents.pairs(600, 200, 16)
    table(*documents.rows(texts))
    for threshold in (0.5, 0.7, 0.9):
        found = lines(run((MINHASH, {"jaccard_threshold": threshold})))
        assert all(copy % 2 and kept == copy - 1 for copy, kept in found.items())
        similarity = {copy: documents.jaccard(texts[copy - 1], texts[copy]) for copy in range(1, len(texts), 2)}
        wrong = [abs(it - threshold) for copy, it in similarity.items() if (it >= threshold) != (copy in found)]
        assert len(wrong) < 60 and max(wrong, default=0) < 0.1


def simhash(text):
    hashes = [int.from_bytes(hashlib.md5(word.encode()).digest()[:8]) for word in text.split()]
    return sum((2 * sum(it >> bit & 1 for it in hashes) > len(hashes)) << bit for bit in range(64))


@pytest.mark.parametrize("distance", [0, 4, 9])
def test_simhash_finds_the_groups_that_all_pairs_give(run, table, distance):
    chance, texts = random.Random(distance), []
    for _ in range(25):
        text = documents.words(chance, chance.choice([40, 101, 300]))
        texts += [" ".join(text := documents.edited(chance, text, chance.randrange(4))) for _ in range(8)]
    chance.shuffle(texts)
    table(*documents.rows(texts))
    first = documents.first_of_groups([simhash(text) for text in texts], distance)
    found = lines(run((SIMHASH, {"window_size": 1, "hamming_distance": distance})))
    assert len(found) > 20 and found == {place: kept for place, kept in enumerate(first) if kept != place}


def test_chinese_is_divided_into_words_or_refused(run, table):
    chance = random.Random(1)
    one, other = ("".join(documents.words(chance, 150, documents.CHINESE)) for _ in range(2))
    table(*documents.rows([one, other, f"{one[:100]}。忽然{one[100:]}", "你好", "再见"]))
    assert lines(run((MINHASH, {"lang": "zh"}))) == lines(run((MINHASH, {"tokenization": "character"}))) == {2: 0}
    assert "`lang: zh`" in run(SIMHASH, status=1).stderr


def test_mistakes_are_named(run, table):
    table({"text": "a"})
    wrong = {"window_size": 0, "ignore_pattern": "(", "jaccard_threshold": 2, "num_bands": 99, "num_rows_per_band": 9}
    steps = [(MINHASH, wrong), (SIMHASH, {"hamming_distance": 40}), ("image_deduplicator", {"method": "md5"})]
    said = run(*steps, status=2).stderr
    assert [key for key in [*list(wrong)[:4], "hamming_distance", "method"] if f"`{key}`" not in said] == []


def test_spilling_and_cores_change_nothing(run, table):
    texts = documents.pairs(4000, 40, 2) + ["one text that is there very often"] * 3000
    random.Random(1).shuffle(texts)
    table(*documents.rows(texts))
    steps = [(SIMHASH, {"window_size": 2}), (MINHASH, {}), (EXACT, {"ignore_non_character": True})]
    roomy = run(*steps, np=1, export="a.jsonl")
    tight = run(*steps, memory_limit="1MB", export="b.jsonl")
    assert tight.rows == roomy.rows and lines(tight) == lines(roomy)
    assert all(tight.step(name)["dropped"] and tight.step(name)["counters"]["spilled_bytes"] for name, _ in steps)


def picture(seed, size=(160, 120)):
    return Image.fromarray((videos.texture(*size, seed) * 120 + 128).astype(np.uint8)).convert("RGB")


@pytest.mark.parametrize("method", ["phash", "dhash", "whash", "ahash"])
def test_images_are_compared_as_they_are_shown(run, table, folder, method):
    turned = Image.Exif()
    turned[0x0112] = 6
    picture(1).save(folder / "a.png")
    picture(1).save(folder / "a.bmp")
    picture(1).rotate(90, expand=True).save(folder / "turned.png", exif=turned)
    picture(2).save(folder / "b.png")
    (folder / "bad.png").write_bytes((folder / "b.png").read_bytes()[:200])
    listed = [["a.png"], ["b.png"], ["a.bmp"], ["turned.png"], [], [], ["a.png", "b.png"], ["bad.png"]]
    path = table(*({"id": place, "text": "ab"[place == 2], "images": it} for place, it in enumerate(listed)))
    ran = run(("image_deduplicator", {"method": method}), dataset_path=path, allow_failed=1)
    assert ids(ran) == [0, 1, 4, 5, 6] and lines(ran) == {2: 0, 3: 0} and ran.summary["failed"] == 1
    if method == "phash":
        ran = run(("ray_image_deduplicator", {"consider_text": True}), dataset_path=path, allow_failed=1)
        assert ids(ran) == [0, 1, 2, 4, 6]


def scene(seed, length, tint=(0, 0, 0), speed=1):
    ground = videos.texture(160, 96, seed)[..., None] * 70 + 128 + np.array(tint)
    return np.stack([np.roll(ground, number * speed, axis=1) for number in range(length)]).astype(np.uint8)


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    first = videos.write_video(folder / "a.mp4", scene(1, 50), sound=2)
    shutil.copy(first, folder / "b_copy.mp4")
    videos.ffmpeg("-i", first, "-an", "-c", "copy", folder / "c_silent.mkv")
    videos.ffmpeg("-i", first, "-an", "-vf", "scale=106:64,fps=30", "-c:v", "mpeg4", "-q:v", 6, folder / "d_small.avi")
    videos.write_video(folder / "e_other.mp4", scene(2, 50))
    videos.write_video(folder / "f_red.mp4", scene(1, 50, tint=(55, -25, 0)))
    videos.write_video(folder / "g_still.mp4", scene(1, 50, speed=0))
    visited = scene(1, 50, speed=0)
    visited[10:, 4:18, 6:20] //= 2
    videos.write_video(folder / "g_visited.mp4", visited)
    videos.write_video(folder / "h_frame.mp4", scene(3, 1))
    shutil.copy(folder / "h_frame.mp4", folder / "i_frame.mp4")
    (folder / "j_broken.mp4").write_bytes(first.read_bytes()[:900])
    return folder


def test_videos_with_the_same_packets_or_the_same_look(run, footage):
    same = {"b_copy.mp4": "a.mp4", "c_silent.mkv": "a.mp4", "i_frame.mp4": "h_frame.mp4"}
    for name, expected in [("video_deduplicator", same), ("video_near_deduplicator", same | {"d_small.avi": "a.mp4"})]:
        ran = run(name, dataset_path=footage, allow_failed=1)
        assert duplicates(ran) == expected and len(ran.rows) == 10 - len(expected) and ran.summary["failed"] == 1


def test_shared_scenes_are_found_and_the_kept_clips_are_written(run, folder):
    shots = [scene(seed, 25 + 5 * seed, tint) for seed, tint in enumerate([(50, 0, -50), (-50, 50, 0), (0, -50, 50)])]
    videos.write_video(folder / "a.mp4", np.concatenate(shots[:2]))
    videos.write_video(folder / "b.mp4", np.concatenate(shots[:0:-1]), f"{videos.H264} -s 240x144")
    ran = run("video_split_by_scene_mapper", "video_deduplicator", "video_near_deduplicator")
    assert duplicates(ran) == {"b.mp4, frames 35..65": "a.mp4, frames 25..55"}
    assert [len(videos.shown(row["videos"][0])) for row in ran.rows] == [25, 30, 35]


@on("daft", slow=["ray"])
def test_a_cluster_gives_the_same(run, table, tamis, footage, executor):
    files = sorted(map(str, footage.iterdir()))
    rows = documents.rows([*documents.pairs(200, 60, 3), None, 5])
    table(*(row | {"videos": files[row["id"] // 2 :][: 1 - row["id"] % 2]} for row in [*rows, *rows[:9]]))
    steps = ["video_near_deduplicator", "ray_document_deduplicator", "ray_bts_minhash_deduplicator"]
    steps.append(("random_selector", {"select_ratio": 0.9}))
    here, there = run(*steps, status=3, export="a.jsonl"), run(*steps, status=3, export="b.jsonl", **executor)
    assert there.rows == here.rows and sorted(map(str, there.rejects)) == sorted(map(str, here.rejects))
    counts = [
        [
            [step[key] for key in ("name", "rows_in", "rows_out", "dropped", "failed")]
            for step in it.summary["operators"]
        ]
        for it in (here, there)
    ]
    assert counts[0] == counts[1] and all(step[3] for step in counts[0][1:5]) and "warning" not in there.stderr
    assert re.search(rf"on the workers\n.*{MINHASH}", tamis("check", "recipe.yaml").stdout)
