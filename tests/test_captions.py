"""The captioners through each runtime, and the whole pipeline."""

import base64
import io
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from tiny_models import make_aesthetics_model, make_chat_model, make_nsfw_model, make_video_blip
from videos import H264, frame_number, make_video, numbers, write_video

EXAMPLES = Path(__file__).parent.parent / "examples"
VLM = "video_captioning_from_vlm_mapper"
BLIP = "video_captioning_from_video_mapper"
SCENE = "video_split_by_scene_mapper"


class Handler(BaseHTTPRequestHandler):
    """Answers with the prompt and the numbers of the frames that it was shown."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers["Authorization"], request))
        self.server.gate.wait()
        *images, prompt = request["messages"][-1]["content"]
        jpegs = [base64.b64decode(image["image_url"]["url"].split(",")[1]) for image in images]
        seen = [frame_number(np.asarray(Image.open(io.BytesIO(jpeg)))) for jpeg in jpegs]
        status = {"refuse": 400, "expire": 401}.get(prompt["text"], 200)
        choices = [{"message": {"content": f"{prompt['text']} {seen}"}, "finish_reason": "stop"}]
        body = json.dumps({"choices": choices} if status == 200 else {"error": {"message": "no"}}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.gate = [], threading.Barrier(1)
        server.step = lambda **options: (
            VLM,
            {"api_base": f"http://127.0.0.1:{server.server_port}/v1", "api_key": "sk-secret", "prompt": "See"}
            | options,
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_server_is_asked_side_by_side_and_order_is_kept(run, folder, server):
    make_video(folder / "a.mp4", [20] * 8)
    server.gate = threading.Barrier(4, timeout=30)
    result = run(SCENE, server.step(frame_sampling_method="uniform", frame_num=2, hf_model="mine"), np=1)
    assert [row["caption"] for row in result.rows] == [f"See [{start}, {start + 19}]" for start in range(0, 160, 20)]
    assert {(key, request["model"]) for key, request in server.requests} == {("Bearer sk-secret", "mine")}


@pytest.mark.parametrize(
    ("strategy", "texts"),
    [
        (None, ["Title", "See [0]", "See [0]"]),
        ("rewrite", ["See [0]"] * 3),
        ("keep_origin", ["Title", "<__dj__video>", None]),
    ],
)
def test_a_title_is_kept_unless_it_is_to_be_rewritten(run, folder, table, server, strategy, texts):
    make_video(folder / "a.mp4")
    dataset = table(*[{"videos": ["a.mp4"], "text": text} for text in ("Title", "<__dj__video>", None)])
    rows = run(server.step(text_update_strategy=strategy), dataset_path=dataset).rows
    assert [(row["text"], row["caption"]) for row in rows] == [(text, "See [0]") for text in texts]


def test_prompts_from_rows_refusals_and_an_expired_key(run, folder, table, server):
    make_video(folder / "a.mp4")
    step = server.step(prompt_key="ask", caption_field="said")
    result = run(
        step, dataset_path=table(*[{"videos": "a.mp4", "ask": ask} for ask in ("Own", "refuse", "")]), status=3
    )
    assert ([row["said"] for row in result.rows], len(result.rejects)) == (["Own [0]", "See [0]"], 1)
    broken = run(step, dataset_path=table({"videos": "a.mp4", "ask": "expire"}), status=1)
    assert "sk-secret" not in broken.stderr + json.dumps(broken.summary)
    assert len(broken.rows) == 2


def test_rows_of_several_clips_get_lists_and_keep_their_original(run, folder, server):
    make_video(folder / "a.mp4", [20, 20])
    original, captioned = run((SCENE, {"explode": False}), server.step()).rows
    assert ("caption" in original, original["videos"]) == (False, captioned["videos"])
    assert captioned["caption"] == ["See [0]", "See [20]"]
    assert captioned["text"] == "<__dj__video>See [0] <__dj__video>See [20]<|__dj__eoc|>"


def test_many_frames_are_thinned_and_can_be_mirrored(run, folder, server):
    make_video(folder / "a.mp4", [31])
    assert (
        run(server.step(frame_sampling_method="all_frames", max_frames=4)).rows[0]["caption"] == "See [0, 10, 20, 30]"
    )
    # Frame 15 lights block 3 of 12. Mirrored, that is block 8, the Gray code of 511.
    mirrored = server.step(frame_sampling_method="all_frames", max_frames=3, horizontal_flip=True)
    assert run(mirrored).rows[0]["caption"].startswith("See [0, 511,")


def test_video_blip_candidates_are_seeded_from_the_row(run, folder, table, tmp_path):
    make_video(folder / "a.mp4")
    options = {"hf_video_blip": make_video_blip(tmp_path / "blip"), "caption_num": 3}
    options["sampling_params"] = {"max_new_tokens": 12, "temperature": 20}
    every = run((BLIP, options | {"keep_candidate_mode": "all"}), dataset_path=table({"videos": "a.mp4"})).rows
    captions = [row["caption"] for row in every]
    assert len(captions) == 3
    assert len(set(captions)) > 1
    nearest = BLIP, options | {"keep_candidate_mode": "similar_one_simhash"}
    [row] = run(nearest, dataset_path=table({"videos": "a.mp4", "text": captions[2]})).rows
    assert row["caption"].lower().split() == captions[2].lower().split()


def test_other_chat_models_run_on_pytorch(run, folder, tmp_path):
    make_video(folder / "a.mp4", [20, 20])
    step = VLM, {"hf_model": make_chat_model(tmp_path / "chat"), "sampling_params": {"max_tokens": 12}}
    first, second = (row["caption"] for row in run(SCENE, step).rows)
    assert first != second


def test_the_seven_steps_with_only_their_models(run, tamis, folder, table, tmp_path):
    make_video(folder / "a.mp4", [150, 200, 150], f"{H264} -g 250 -sc_threshold 0")
    models = {
        "video_nsfw_filter": {"hf_nsfw_model": make_nsfw_model(tmp_path / "nsfw")},
        "video_aesthetics_filter": {"hf_scorer_model": make_aesthetics_model(tmp_path / "aesthetics-predictor")},
        BLIP: {"hf_video_blip": make_video_blip(tmp_path / "blip")},
    }
    names = [SCENE, "video_duration_filter", "video_extract_frames_mapper", "video_nsfw_filter"]
    names += ["video_motion_score_filter", "video_aesthetics_filter", BLIP]
    dataset = table({"videos": ["a.mp4"], "text": "My title"})
    result = run(*[(name, models.get(name)) for name in names], dataset_path=dataset)
    assert result.spans == [(0, 150), (150, 350), (350, 500)]
    for row in result.rows:
        assert (row["text"], bool(row["caption"])) == ("My title", True)
        assert numbers(row["videos"][0]) == list(range(row["clip_start_frame"], row["clip_end_frame"]))

    options = [f"--{step}.{key}={model}" for step, given in models.items() for key, model in given.items()]
    tamis("run", EXAMPLES / "video-curation.yaml", "--dataset_path", dataset, *options)
    written = pq.read_table(tmp_path / "outputs/video-curation/clips.parquet")
    assert written["id"].to_pylist() == [row["clip_id"] for row in result.rows]
    assert all(column.null_count == 0 for column in written.columns)


def test_the_quickstart_describes_a_clip_without_pytorch(tamis, folder, tmp_path):
    frames = np.full((60, 240, 320, 3), 255, np.uint8)
    for number, frame in enumerate(frames):
        frame[np.hypot(*np.ogrid[-120:120, -100 - 2 * number : 220 - 2 * number]) < 70] = (220, 20, 20)
    write_video(folder / "a.mp4", frames)
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nsys.modules['torch'] = sys.modules['transformers'] = None\n"
    )
    without_torch = {"env": os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), os.getenv("PYTHONPATH", "")])}}

    options = ["--dataset_path", folder, "--export_path", "out/rows.jsonl", "--video_prompt_score_filter.min_score", 0]
    [row] = tamis("run", EXAMPLES / "quickstart.yaml", *options, **without_torch).rows
    assert "red" in row["caption"].lower()
    (tmp_path / "blip.yaml").write_text(f"process: [{BLIP}]")
    assert "`torch` extra" in tamis("run", "blip.yaml", "--dataset_path", folder, status=1, **without_torch).stderr
