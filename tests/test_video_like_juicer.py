"""The video operators that Data-Juicer also has give its statistics, rows and sizes."""

import json
import os
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from tamis.datajuicer import NestedDataset, load_ops
from tiny_models import make_clip_model, make_nsfw_model
from videos import H264, make_video, probe, shown

PYTHON = os.environ.get("TAMIS_JUICER_PYTHON", "")
# One that has PyTorch and transformers too.
TORCH_PYTHON = os.environ.get("TAMIS_JUICER_TORCH_PYTHON", "")
SIZES = [(192, 96), (64, 150), (100, 100), (250, 42)]


def theirs(python, cases):
    command = [python, Path(__file__).with_name("juicer_oracle.py")]
    done = subprocess.run(command, input=json.dumps(cases, default=str), stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])["results"]


def ours(rows, process):
    return NestedDataset.from_list(rows).process(load_ops({name: params} for name, params in process)).to_list()


@pytest.fixture
def paths(tmp_path):
    options = f"{H264} -g 4 -sc_threshold 0"
    return [str(make_video(tmp_path / f"{size[0]}.mp4", [3, 3, 3], options, size=size)) for size in SIZES]


def random_resizes(count):
    draw = random.Random(4)
    for _ in range(count):
        width, height = sorted(draw.sample(range(40, 260), 2)), sorted(draw.sample(range(40, 200), 2))
        bounds = dict(zip(["min_width", "max_width", "min_height", "max_height"], width + height, strict=True))
        yield (
            "video_resize_resolution_mapper",
            dict(draw.sample(sorted(bounds.items()), draw.randint(1, 4)))
            | {"force_original_aspect_ratio": draw.choice(["disable", "decrease", "increase"])}
            | {"force_divisible_by": draw.choice([2, 4, 8])},
        )


@pytest.mark.slow
@pytest.mark.skipif(not PYTHON, reason="TAMIS_JUICER_PYTHON names no Python that has py-data-juicer")
def test_shapes_sizes_and_filters(paths, tmp_path):
    rows, ratios = [{"text": "", "videos": paths}], {"min_ratio": "3:4", "max_ratio": 1.7}
    mappers = [
        *random_resizes(24),
        *(("video_resize_aspect_ratio_mapper", ratios | {"strategy": it}) for it in ("increase", "decrease")),
        ("video_resize_aspect_ratio_mapper", {}),
        ("video_ffmpeg_wrapped_mapper", {"filter_name": "scale", "filter_kwargs": {"width": 48, "height": -2}}),
        ("video_ffmpeg_wrapped_mapper", {"filter_name": "transpose", "filter_kwargs": {"dir": "clock"}}),
        ("video_ffmpeg_wrapped_mapper", {"filter_name": "trim", "filter_kwargs": {"end_frame": 2}}),
    ]
    cases = [(rows, [(name, params | {"save_dir": str(tmp_path / "made")})]) for name, params in mappers]
    shapes = [{"text": "", "videos": [path]} for path in paths], [("video_aspect_ratio_filter", {})]
    *results, kept = theirs(PYTHON, [*cases, shapes])
    assert len(kept) == 2 and ours(*shapes) == kept
    for case, [wanted] in zip(cases, results, strict=True):
        [found] = ours(*case)
        assert found["__dj__source_file__"] == paths
        for a, b in zip(found["videos"], wanted["videos"], strict=True):
            form = "stream=width,height,nb_frames,sample_aspect_ratio"
            assert (a in paths, probe(a, form)) == (b in paths, probe(b, form)), case
        assert np.abs(shown(a).astype(int) - shown(b)).mean() < 5


@pytest.mark.slow
@pytest.mark.skipif(not TORCH_PYTHON, reason="TAMIS_JUICER_TORCH_PYTHON names no Python with py-data-juicer and torch")
def test_model_scores(paths, tmp_path):
    clip, classifier = str(make_clip_model(tmp_path / "clip")), str(make_nsfw_model(tmp_path / "vit"))
    texts = ["<__dj__video> a cat", "<__dj__video>x<|__dj__eoc|>no video<|__dj__eoc|>a<__dj__video>b <__dj__video>"]
    rows = [{"text": texts[0], "videos": paths[:1]}, {"text": texts[1], "videos": paths[1:]}]
    rows += [{"text": f"<__dj__video> {'word ' * 40 * place}", "videos": [path]} for place, path in enumerate(paths)]
    similarity = "video_frames_text_similarity_filter", {"hf_clip": clip, "min_score": -1}
    watermark = "video_watermark_filter", {"hf_watermark_model": classifier}
    changes = [
        (similarity, {}),
        (similarity, {"horizontal_flip": True, "reduce_mode": "max", "frame_sampling_method": "uniform"}),
        (similarity, {"vertical_flip": True, "reduce_mode": "min"}),
        (watermark, {}),
        (watermark, {"reduce_mode": "max", "frame_sampling_method": "uniform", "frame_num": 2}),
    ]
    cases = [(rows, [(name, params | change)]) for (name, params), change in changes]
    for (name, params), bound in ((similarity, "min_score"), (watermark, "prob_threshold")):
        scores = [it for row in ours(rows, [(name, params)]) for it in next(iter(row["__dj__stats__"].values()))]
        cases.append((rows, [(name, params | {bound: (min(scores) + max(scores)) / 2, "any_or_all": "all"})]))
    results = theirs(TORCH_PYTHON, cases)
    assert all(0 < len(kept) < len(rows) for kept in results[-2:])
    for case, wanted in zip(cases, results, strict=True):
        for row in wanted:
            row["__dj__stats__"] = {name: pytest.approx(it, abs=0.003) for name, it in row["__dj__stats__"].items()}
        assert ours(*case) == wanted, case[1]
