"""How recipes and flows name Python operators, and what native steps do around them."""

from importlib.util import find_spec
from pathlib import Path
from textwrap import dedent

import pytest
from videos import make_video, numbers

CUSTOM = """
    from modelarts.data.refiner.op.base_op import Generator

    class Process(Generator):
        def process(self, sample):
            return [{**sample, **self.op_args, "told": [self.content_type, self.input_columns]}]
"""
REGISTERING = """
    from tamis.datajuicer.ops.base_op import OPERATORS, Mapper

    @OPERATORS.register_module("stamp")
    @OPERATORS.register_module("video_duration_filter")
    class Stamp(Mapper):
        def __init__(self, mark="x", **options):
            super().__init__(**options)
            self.mark = mark
        def process_single(self, sample):
            return {**sample, "text": sample["text"] + self.mark}
"""
CLASSES = """
    import shutil, tempfile
    from smartetl.processor import Processor

    class Note(Processor):
        def on_data(self, data, *args):
            return {**data, "note": 1}
    class Copy(Processor):
        def on_data(self, data, *args):
            return {"copy": shutil.copy(data["videos"][0], tempfile.mkdtemp())}
"""


@pytest.fixture(autouse=True)
def operators(tmp_path):
    (tmp_path / "op").mkdir()
    for name, source in {"op/process.py": CUSTOM, "stamps.py": REGISTERING, "mine.py": CLASSES}.items():
        (tmp_path / name).write_text(dedent(source))


def test_options_reach_a_custom_operator(run, table, flow):
    options = ["--custom_operator.op_args", "{a: 2}", "--custom_operator.input_columns", "[text]"]
    wanted = [{"text": "t", "a": 2, "told": ["text", ["text"]]}]
    table({"text": "t"})
    given = {"path": "op", "op_args": {"a": 1}, "content_type": "text"}
    assert run(("custom_operator", given), arguments=options).rows == wanted
    assert flow("custom_operator(**given)", [{"text": "t"}], *options, consts={"given": given}).records == wanted
    assert "`batch_size` must be at least 1" in flow("custom_operator('op', batch_size=0)", status=2).stderr


def test_registered_operators_win_in_recipes_and_flows(run, table, flow):
    table({"text": "t"})
    ran = run("stamp", ("video_duration_filter", {"mark": "y"}), custom_operator_paths="stamps.py")
    assert ran.rows[0]["text"] == "txy"
    keys = {"custom_operator_paths": ["stamps.py"]}
    assert flow("Chain(stamp, video_duration_filter(mark='y'))", [{"text": "t"}], **keys).records[0]["text"] == "txy"
    assert "did you mean `stamp`?" in run("stapm", status=2, **keys).stderr


@pytest.mark.skipif(find_spec("data_juicer") is not None, reason="Data-Juicer is installed")
def test_an_operator_of_data_juicers_says_what_to_install(run, flow):
    assert "py-data-juicer" in run("perplexity_filter", status=2).stderr
    assert "py-data-juicer" in flow("Chain(perplexity_filter(max_ppl=1))", status=2).stderr
    assert "py-data-juicer" not in run("video_duraton_filter", status=2).stderr


def test_filters_and_columns_around_a_python_step(run, folder):
    make_video(folder / "a.mp4", shots=(20,))
    steps = [("video_motion_score_filter", {"min_score": 0}), "mine.Note", "video_duration_filter"]
    ran = run(*steps, export_columns=["note"], keep_stats_in_res_ds=False)
    assert ran.rows == [{"note": 1}]
    assert [step["name"] for step in ran.summary["operators"]][1:4] == [steps[0][0], "Note", steps[2]]


def test_a_writer_keeps_the_clips_that_python_made(flow, folder):
    make_video(folder / "a.mp4", shots=(30, 40))
    ran = flow("Chain(video_split_by_scene_mapper, mine.Copy)", [{"videos": ["in/a.mp4"]}])
    copies = [Path(record["copy"]) for record in ran.records]
    assert [(path.parent.name, len(numbers(path))) for path in copies] == [("result.jsonl.clips", n) for n in (30, 40)]
