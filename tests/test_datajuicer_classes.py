import inspect
import io
import multiprocessing
import os
import pickle
import random
import signal
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import tamis
import tiny_models
import videos
from PIL import Image
from tamis import datajuicer
from tamis.datajuicer import (
    OPERATORS,
    Fields,
    Filter,
    Mapper,
    MetaKeys,
    NestedDataset,
    create_video_reader,
    filter_batch,
    load_ops,
)
from tamis.datajuicer.ops.filter import VideoDurationFilter, VideoMotionScoreFilter, VideoNSFWFilter
from tamis.datajuicer.ops.mapper import VideoExtractFramesMapper, VideoSplitByKeyFrameMapper, VideoSplitBySceneMapper

GOPS = f"{videos.H264} -g 50 -sc_threshold 0"


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """125 frames, with key frames at 0, 50 and 100 and a cut at 60."""
    return str(videos.make_video(tmp_path_factory.mktemp("long") / "long.mp4", (60, 65), GOPS, speed=1))


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    return str(
        videos.write_video(tmp_path_factory.mktemp("short") / "short.mp4", videos.numbered_frames([1]).repeat(25, 0))
    )


def numbers(clip):
    return [number for _, number in videos.timed_numbers(io.BytesIO(clip) if isinstance(clip, bytes) else clip)]


def test_every_native_mapper_and_filter_has_a_class(tamis):
    listed = [line.split()[0] for line in tamis("ops").stdout.splitlines() if line.strip()]
    names = [name for name in listed if name.endswith(("_mapper", "_filter"))]
    assert len(names) >= 12
    for name in names:
        cls = OPERATORS.modules[name]
        assert cls.__name__.lower() == name.replace("flagged_words", "flagged_word").replace("_", "")
        assert getattr(datajuicer, cls.__name__) is cls is pickle.loads(pickle.dumps(cls))
        assert getattr(sys.modules[f"{cls.__module__}.{name}"], cls.__name__) is cls
        assert issubclass(cls, Filter if name.endswith("filter") else Mapper)
        assert cls.__doc__ and "video_key" in inspect.signature(cls).parameters
    with pytest.raises(ImportError, match="import it from `data_juicer`"):
        from tamis.datajuicer.ops.filter import PerplexityFilter  # noqa: F401


def test_constructors_take_positions_and_refuse_mistakes():
    operator = VideoDurationFilter(2, sys.maxsize, video_key="clips", batch_mode=True, work_dir="w")
    assert (operator.min_duration, operator.any_or_all, operator.video_key) == (2, "any", "clips")
    assert operator.is_batched_op() and not VideoDurationFilter().is_batched_op()
    again = type(operator)(*operator._init_args, **operator._init_kwargs)
    assert vars(again) == vars(operator) == vars(pickle.loads(pickle.dumps(operator)))
    with pytest.raises(tamis.UsageError, match="did you mean `min_duration`"):
        VideoDurationFilter(min_duraton=2)
    with pytest.raises(tamis.UsageError, match="at most `max_duration`"):
        VideoDurationFilter(3, 2)


def test_a_filter_takes_rows_lists_arrays_and_tables(long, short):
    operator, paths = VideoDurationFilter(min_duration=2), [[long], [short], [], [short, long]]
    expected = [{"video_duration": seconds} for seconds in ([5.0], [1.0], [], [1.0, 5.0])]
    columns = {"id": [1, 2, 3, 4], "videos": paths}
    for batch in (dict(columns), pa.table(columns), columns | {Fields.stats: [{}] * 4}):
        assert operator(batch) == columns | {Fields.stats: expected}
    assert operator(pa.table(columns).to_pandas().to_dict("series"))[Fields.stats] == expected
    table = pa.table(operator(dict(columns)))
    assert operator.process(table) == [True, False, True, True]
    assert filter_batch(table, operator.process)["id"].to_pylist() == [1, 3, 4]
    assert filter_batch(table.slice(0, 0), operator.process).num_rows == 0
    assert operator(table.slice(0, 0))["id"] == []
    for row in ({"videos": [Path(short)]}, {"videos": [os.path.relpath(short)], "text": ""}):
        measured = operator.compute_stats(dict(row))
        assert measured == row | {Fields.stats: expected[1]} and operator.process(measured) is False


def test_verdicts_need_neither_videos_nor_the_model():
    operator = VideoNSFWFilter("no-such/model", max_score=0.5, any_or_all="all")
    scores = [[0.1], [0.9], [0.1, 0.9], [], np.array([0.5])]
    batch = {Fields.stats: [{"video_nsfw_score": score} for score in scores]}
    assert operator.process(batch) == [True, False, False, True, True]
    operator.max_score = 0.95
    assert all(operator.process(batch))
    for stats in ({}, {"video_nsfw_score": [None]}):
        with pytest.raises(ValueError, match="call `compute_stats` first"):
            operator.process({Fields.stats: [stats]})


def test_our_bounds_are_the_engines():
    chance = random.Random(1)
    for _ in range(200):
        rule = {key: chance.random() < 0.5 for key in ("min_closed_interval", "max_closed_interval", "reversed_range")}
        low, high = sorted(chance.choices(range(4), k=2))
        operator, value = VideoDurationFilter(low, high, **rule), chance.randrange(4)
        keeps = operator.process_single({Fields.stats: {"video_duration": [value]}})
        assert keeps == operator.get_keep_boolean(value, low, high)


def test_a_splitter_gives_one_row_with_all_clips(long, tmp_path):
    batch = {"videos": [[long], []], "text": ["<__dj__video> a title", "none"]}
    made = VideoSplitBySceneMapper()(dict(batch))
    assert [numbers(clip) for clip in made["videos"][0]] == [list(range(60)), list(range(60, 125))]
    assert made["text"] == ["<__dj__video><__dj__video> a title", "none"]
    assert made[Fields.source_file][0] == [long, long]
    assert all(Path(clip).is_relative_to(tmp_path / "__dj__produced_data__") for clip in made["videos"][0])
    assert os.listdir(Path(long).parent) == ["long.mp4"]
    assert (
        VideoSplitBySceneMapper()({key: column[::-1] for key, column in batch.items()})["videos"]
        == made["videos"][::-1]
    )

    both = VideoSplitByKeyFrameMapper(save_dir="clips")({"videos": [[long]], "text": [""]})
    assert both["videos"][0] == [long] and [Path(clip).parent.name for clip in both["videos"][1]] == ["clips"] * 3


def test_videos_in_bytes_do_not_share_frame_files(long, short):
    operator = VideoExtractFramesMapper("uniform", frame_num=1, frame_dir="frames")
    files = [
        operator({"videos": [[Path(path).read_bytes()]]})[MetaKeys.video_frames][0][0][0] for path in (long, short)
    ]
    assert [videos.frame_number(np.array(Image.open(file))) for file in files] == [63, 0]


@pytest.mark.parametrize("form", ["bytes", "path"])
def test_a_pipeline_of_tables_and_pickled_operators(long, short, tmp_path, form):
    frames = {"frame_field": MetaKeys.video_frames, "batch_mode": True}
    split = VideoSplitByKeyFrameMapper(False, save_field="clips", output_format=form, video_key="video_bytes")
    extract = VideoExtractFramesMapper(output_format=form, video_key="clips", **frames)
    filters = [
        VideoNSFWFilter(tiny_models.make_nsfw_model(tmp_path / "vit"), max_score=1, frame_num=sys.maxsize, **frames),
        VideoMotionScoreFilter(0.25, sys.float_info.max, size=None, **frames),
    ]

    def apply(operator, table):
        table = pa.table(pickle.loads(pickle.dumps(operator))(table))
        keep = partial(filter_batch, filter_func=operator.process)
        return pickle.loads(pickle.dumps(keep))(table) if isinstance(operator, Filter) else table

    contents = [[Path(path).read_bytes()] for path in (long, short)]
    rows = apply(split, pa.table({"text": ["a", "b"], "video_bytes": contents})).to_pylist()
    assert [row["video_bytes"] for row in rows] == contents
    table = pa.Table.from_pylist([row | {"clips": [clip]} for row in rows for clip in row["clips"]])
    for operator in (VideoDurationFilter(min_duration=1, video_key="clips"), extract, *filters):
        table = apply(operator, table)
    # Each clip has one key frame, so motion is measured on the clip, and the still one is dropped.
    kept = table.to_pylist()
    assert [numbers(row["clips"][0])[0] for row in kept] == [0, 50, 100]
    assert all(set(row[Fields.stats]) == {"video_duration", "video_nsfw_score", "video_motion_score"} for row in kept)
    assert all(row[Fields.stats]["video_motion_score"][0] > 1 for row in kept)
    assert (tmp_path / "__dj__produced_data__").exists() == (form == "path")

    # The model was loaded once.
    (tmp_path / "vit/model.safetensors").unlink()
    assert apply(filters[0], table.drop_columns(Fields.stats)).num_rows == 3


def test_a_captioner_rewrites_the_text_from_frames_alone(short, tmp_path):
    frames = VideoExtractFramesMapper(output_format="bytes")({"videos": [[short]]})[MetaKeys.video_frames]
    model = tiny_models.make_video_blip(tmp_path / "blip")
    operator = datajuicer.VideoCaptioningFromVideoMapper(
        model, frame_field="shots", sampling_params={"max_new_tokens": 4}
    )
    made = operator({"text": ["old"], "shots": frames})
    assert made["text"] == ["old", f"<__dj__video>{made['caption'][1][0]}<|__dj__eoc|>"]
    assert made["shots"] == frames * 2


def test_a_forked_process_can_use_an_open_operator(short, tmp_path):
    operator, row = VideoNSFWFilter(tiny_models.make_nsfw_model(tmp_path / "vit")), {"videos": [short]}
    expected = operator(dict(row))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(operator, [row]).get(timeout=120) == expected


def test_a_bad_row_raises_or_costs_only_itself(long, caplog):
    batch = {"videos": [[long], ["gone.mp4"], [b"not a video"]], "text": ["a", "b", "c"]}
    with pytest.raises(ValueError, match=r"row 1 of the batch, gone\.mp4: cannot read"):
        VideoDurationFilter()(dict(batch))
    operator = VideoDurationFilter(skip_op_error=True)
    measured = operator(dict(batch))
    assert [stats["video_duration"] for stats in measured[Fields.stats]] == [[5.0], None, None]
    assert operator.process(pa.table(measured)) == [True, False, False]
    assert VideoSplitBySceneMapper(skip_op_error=True)(batch)["text"] == ["a"]
    assert len(caplog.records) == 4 and "gone.mp4" in caplog.text


def test_a_model_that_does_not_load_is_not_a_bad_row(long, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(tamis.Error, match=r"config\.json"):
        VideoNSFWFilter(tmp_path / "empty", skip_op_error=True)({"videos": [[long]], "text": [""]})


def test_ctrl_c_stops_a_call_and_the_operator_still_works(long):
    operator = VideoMotionScoreFilter(sampling_fps=25)
    # The timer's thread can run only while the call has let go of the GIL.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        operator({"videos": [[long]] * 5000})
    assert operator.process(operator({"videos": [[long]]})) == [True]


class Halving(Mapper):
    _batched_op = True

    def process_single(self, sample):
        return sample | {"half": sample["n"] / 2}


class Padded(VideoDurationFilter):
    def compute_stats_single(self, sample, context=False):
        sample = super().compute_stats_single(sample)
        sample[Fields.stats]["video_duration"][0] += 10
        return sample


def test_subclasses(short, caplog):
    assert Halving()(pa.table({"n": [2, 4]})) == {"n": [2, 4], "half": [1, 2]}
    with pytest.raises(TypeError):
        Halving()({"n": [2, None, 6]})
    assert Halving(skip_op_error=True)({"n": [2, None, 6]}) == {"n": [2, 6], "half": [1, 3]}
    assert "Halving failed on a row: TypeError" in caplog.text
    operator = Padded(min_duration=10)
    assert operator.process(operator({"videos": [[short], [short]]})) == [True, True]


def test_a_dataset_runs_operators(long, short):
    dataset = NestedDataset.from_list([{"videos": [long], "n": 2}, {"videos": [short], "n": 4}])
    kept = dataset.process([*load_ops([{"video_duration_filter": {"max_duration": 2}}]), Halving()])
    assert kept.to_list() == [{"videos": [short], "n": 4, Fields.stats: {"video_duration": [1.0]}, "half": 2}]
    assert dataset.sort("n", reverse=True)["n"] == [4, 2] and dataset.column_names == ["videos", "n"]


def test_run_takes_data_juicers_keywords():
    from tamis.datajuicer.core.data import dj_dataset

    dataset = dj_dataset.NestedDataset.from_dict({"n": [2], "videos": [[]]})
    for operator in (Halving(), VideoDurationFilter()):
        dataset = operator.run(dataset=dataset, exporter=None, tracer=None)
    assert dataset.select_columns(["n", "half"]).to_list() == [{"n": 2, "half": 1}]


def test_a_forgotten_return_is_no_verdict():
    class Silent(VideoDurationFilter):
        def process_single(self, sample): ...

    for call in (Silent().process, lambda row: Silent().run([row])):
        with pytest.raises(TypeError, match="lacks a `return`"):
            call({"videos": [], "text": ""})


def test_the_video_reader(long, tmp_path):
    def shown(frames):
        return [videos.frame_number(frame) for frame in frames]

    for source in (long, Path(long), Path(long).read_bytes(), io.BytesIO(Path(long).read_bytes())):
        with create_video_reader(video_source=source, backend="ffmpeg") as reader:
            keys = reader.extract_keyframes()
            assert shown(keys.frames) == keys.indices == [0, 50, 100] and keys.pts_time == [0, 2, 4]
    reader = create_video_reader(long)
    assert vars(reader.metadata) == {"height": 96, "width": 192, "fps": 25, "num_frames": 125, "duration": 5}
    assert shown(reader.extract_frames(1, 2)) == list(range(25, 50))
    assert shown(reader.extract_frames_uniformly(3)) == [0, 63, 124]
    assert numbers(reader.extract_clip(1, 3, str(tmp_path / "cut.mp4")).path) == list(range(25, 75))
    assert numbers(reader.extract_clip(4, to_numpy=False).encoded_data) == list(range(100, 125))
    with pytest.raises(ValueError, match="not a video"):
        create_video_reader(b"not a video")
