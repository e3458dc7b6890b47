"""With py-data-juicer installed, in the environment that `scripts/test` makes for it."""

import inspect
import json
import os
import subprocess
from pathlib import Path

import conftest
import pytest
import texts
import videos
from tamis.datajuicer import OPERATORS, Fields, HashKeys, NestedDataset, load_ops
from tamis.datajuicer.utils import constant

PYTHON = os.environ.get("TAMIS_JUICER_PYTHON", "")
pytestmark = pytest.mark.skipif(not PYTHON, reason="TAMIS_JUICER_PYTHON names no Python that has py-data-juicer")

TEXTS = [
    "write to a@b.org  today",
    "tiny",
    "WRITE to c@d.org  today",
    "one two three four five six seven",
    "b\u3000c d e f",
]
ROWS = [{"id": place, "text": text, "meta": {"odd": place % 2}} for place, text in enumerate(TEXTS)]
TEXT_STEPS = [
    ("clean_email_mapper", {}),
    ("whitespace_normalization_mapper", {}),
    ("text_length_filter", {"min_len": 5}),
    ("document_deduplicator", {"lowercase": True}),
    ("topk_specified_field_selector", {"field_key": "__dj__stats__.text_len", "topk": 2}),
    ("text_chunk_mapper", {"max_len": 20, "split_pattern": None}),
]
NATIVE_STEPS = [
    ("video_duration_filter", {"min_duration": 2}),
    ("video_resolution_filter", {"min_width": 100}),
]


# Data-Juicer's own operators, in place of the native ones of their names.
THEIRS = """
import data_juicer.ops
from data_juicer.ops.base_op import OPERATORS

for name in {names}:
    OPERATORS.register_module(name)(type("Theirs", (OPERATORS.get(name),), {{"__module__": __name__}}))
"""
MIXED = [{"id": place, "text": text} for place, text in enumerate(texts.mixed(seed=1, count=400))]
MAPPERS = ["clean_copyright", "clean_email", "clean_links", "punctuation_normalization", "whitespace_normalization"]
PATTERN = {"pattern": r"r'(?<=\w)@(\w+)'", "repl": r"<\1>"}
OUTSIDE = {"reversed_range": True, "min_closed_interval": False}


@pytest.fixture(autouse=True)
def command(monkeypatch):
    monkeypatch.setattr(conftest, "TAMIS", [PYTHON, "-m", "tamis"])


@pytest.fixture(scope="module")
def video_rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    paths = [str(videos.make_video(folder / f"{len(shots)}.mp4", shots)) for shots in [(30, 40), (25,)]]
    return [{"text": "<__dj__video> a", "videos": [path]} for path in paths]


@pytest.fixture
def theirs(tmp_path):
    def write(*names):
        (tmp_path / "theirs.py").write_text(THEIRS.format(names=names))
        return "theirs.py"

    return write


@pytest.fixture(scope="module")
def text_recipes(tmp_path_factory):
    """Each filter drops some rows. The first recipe drops none, so that every statistic of every row is compared."""
    lists = texts.write_lists(tmp_path_factory.mktemp("lists"))
    groups = {"use_words_aug": True, "words_aug_group_sizes": [2, 3], "words_aug_join_char": " "}
    filters = {
        "alphanumeric": ({}, "ratio", 0.3, 0.7),
        "average_line_length": ({}, "len", 3, 300),
        "character_repetition": ({"rep_len": 3}, "ratio", 0, 0.3),
        "flagged_words": ({"flagged_words_dir": lists, "lang": "all", **groups}, "ratio", 0, 0.1),
        "maximum_line_length": ({}, "len", 10, 400),
        "special_characters": ({}, "ratio", 0.2, 0.5),
        "stopwords": ({"stopwords_dir": lists}, "ratio", 0.05, 1),
        "text_length": ({}, "len", 20, 900),
        "word_repetition": ({"rep_len": 2}, "ratio", 0, 0.5),
        "words_num": ({}, "num", 5, 100),
    }.items()
    measures = [(f"{name}_filter", own | {f"min_{it}": 0, f"max_{it}": 10**9}) for name, (own, it, *_) in filters]
    drops = [(f"{name}_filter", own | {f"min_{it}": low, f"max_{it}": high}) for name, (own, it, low, high) in filters]
    mappers = [(f"{name}_mapper", {}) for name in MAPPERS]
    others = [("clean_links_mapper", PATTERN), ("words_num_filter", {"min_num": 5, "max_num": 20, **OUTSIDE})]
    return [measures, mappers + drops, others, *([mapper] for mapper in mappers)]


@pytest.fixture(scope="module")
def oracle(video_rows, text_recipes):
    cases = json.dumps([(ROWS, TEXT_STEPS), (video_rows, NATIVE_STEPS), *((MIXED, it) for it in text_recipes)])
    script = Path(__file__).with_name("juicer_oracle.py")
    return json.loads(
        subprocess.run([PYTHON, script], input=cases, stdout=subprocess.PIPE, text=True, check=True).stdout
    )


def test_native_text_operators_give_data_juicers_rows_and_statistics(run, table, oracle, text_recipes):
    table(*MIXED)
    for steps, expected in zip(text_recipes, oracle["results"][2:], strict=True):
        assert len(expected) > 50 and run(*steps).rows == expected


def test_what_needs_data_juicers_model_is_left_to_it(run, table):
    table(*ROWS)
    stderr = run(("words_num_filter", {"tokenization": True, "min_nun": 1}), status=2).stderr
    assert "did you mean `min_num`" in stderr and "`tamis ops" not in stderr


def test_the_docs_list_what_is_native():
    page = Path(__file__).parent.parent / "docs/datajuicer.md"
    table = subprocess.run([PYTHON, "-m", "tamis._juicer.table"], capture_output=True, text=True, check=True).stdout
    assert "`text_length_filter`" in table
    assert table in page.read_text(), "run `python -m tamis._juicer.table docs/datajuicer.md`"


def test_text_operators_run_between_native_ones(run, table, oracle, theirs):
    table(*ROWS, {"id": 9, "text": 5})
    keys = {"custom_operator_paths": theirs(*(name for name, _ in TEXT_STEPS[:-1]))}
    ran = run(("AddFields", {"first": 1}), *TEXT_STEPS, ("AddFields", {"last": 2}), status=3, **keys)
    expected = [{key: row[key] for key in row if key != HashKeys.hash} for row in oracle["results"][0]]
    assert len(expected) == 3 and ran.rows == [row | {"first": 1, "last": 2} for row in expected]
    assert sorted((reject["operator"], reject["status"]) for reject in ran.rejects) == [
        ("clean_email_mapper", "failed"),
        ("document_deduplicator", "dropped"),
        ("text_length_filter", "dropped"),
        ("topk_specified_field_selector", "dropped"),
    ]
    assert "INFO" not in ran.stderr and "%|" not in ran.stderr


def test_numbers_may_be_text_and_a_repeated_filter_measures_again(run, table, theirs):
    table({"text": "ab a@b.org"}, {"text": "!!!"})
    ratio = ("alphanumeric_filter", {"min_ratio": "1e-3", "tokenization": "false", "reversed_range": "no"})
    field = ("specified_numeric_field_filter", {"field_key": "__dj__stats__.alnum_ratio", "min_value": "0.6"})
    ran = run(ratio, field, "clean_email_mapper", ratio, field, np=1, custom_operator_paths=theirs(ratio[0]))
    assert [row[Fields.stats] for row in ran.rows] == [{"alnum_ratio": 2 / 3, "__dj__stats__.alnum_ratio": 2 / 3}]


def test_video_operators_run_between_native_ones(run, folder, tmp_path):
    videos.make_video(folder / "wide.mp4", (30, 40))
    videos.make_video(folder / "square.mp4", (30,), size=(96, 96))
    (tmp_path / "mine.py").write_text(
        "from data_juicer.ops.base_op import OPERATORS, Filter\n"
        "from data_juicer.ops.filter import VideoAspectRatioFilter\n"
        "from data_juicer.ops.mapper import VideoResizeResolutionMapper\n"
        "@OPERATORS.register_module('video_resize_resolution_mapper')\n"
        "class Small(VideoResizeResolutionMapper): ...\n"
        "@OPERATORS.register_module('video_nsfw_filter')\n"
        "class Wide(VideoAspectRatioFilter): ...\n"
    )
    steps = [("video_nsfw_filter", {"min_ratio": "3/2"}), ("video_resize_resolution_mapper", {"max_width": 96})]
    ran = run("video_split_by_scene_mapper", *steps, "video_resolution_filter", custom_operator_paths="mine.py", np=1)
    assert ran.spans == [(0, 30), (30, 70)]
    assert [videos.numbers(row["videos"][0]) for row in ran.rows] == [list(range(30)), list(range(30, 70))]
    assert (ran.stat("video_aspect_ratios"), ran.stat("video_width")) == ([2, 2], [96, 96])
    assert all(Path(row["videos"][0]).is_relative_to(f"{ran.export}.clips") for row in ran.rows)
    assert [reject[Fields.stats] for reject in ran.rejects] == [{"video_aspect_ratios": [1]}]
    assert sorted(os.listdir(folder)) == ["square.mp4", "wide.mp4"]


def test_a_path_in_a_csv_cell_stays_one_path(run, folder, tmp_path, theirs):
    videos.make_video(tmp_path / "a.mp4", (10,))
    (folder / "rows.csv").write_text("videos,text\n../a.mp4,a\n,none\ngone.mp4,b\n")
    name = "video_resize_resolution_mapper"
    ran = run((name, {"max_width": 96}), np=1, status=3, custom_operator_paths=theirs(name))
    assert videos.shown(ran.rows[0]["videos"]).shape[2] == 96
    assert [row["text"] for row in ran.rows] == ["a", "none"] and "gone.mp4" in ran.rejects[0]["reason"]


def test_mistakes_are_found_and_nothing_is_installed(run, table, tmp_path):
    table(*ROWS)
    (tmp_path / "mine.py").write_text(
        "import subprocess, sys\n"
        "from data_juicer.ops.base_op import OPERATORS, Mapper\n"
        "@OPERATORS.register_module('eager_mapper')\n"
        "class Eager(Mapper):\n"
        "    def __init__(self, **kwargs):\n"
        "        subprocess.run([sys.executable, '-m', 'pip', 'install', '--no-index', 'absent'])\n"
    )
    expected = {
        "sufix_filter": ({}, "did you mean `suffix_filter`?"),
        "remove_long_words_mapper": ({"min_length": 1}, "did you mean `min_len`?"),
        "remove_table_text_mapper": ({"min_col": "few"}, "`min_col` takes a whole number"),
        "audio_nmf_snr_filter": ({"any_or_all": "some"}, "Keep strategy [some] is not supported"),
        "ray_repartition_pipeline": ({}, "runs only on Ray"),
        "chinese_convert_mapper": ({}, "needs the package `opencc`"),
        "eager_mapper": ({}, "Tamis installs nothing"),
    }
    steps = [(name, params) for name, (params, _) in expected.items()]
    ran = run(*steps, custom_operator_paths="mine.py", status=2)
    assert [message for _, message in expected.values() if message not in ran.stderr] == []


def test_operators_are_listed_without_importing_them(oracle):
    script = "import sys, tamis._juicer as it; print(*it.installed(), 'data_juicer' in sys.modules)"
    listed = subprocess.run([PYTHON, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert sorted(listed) == sorted([*oracle["operators"], "False"])


def test_our_classes_and_names_are_data_juicers(oracle, video_rows):
    shared = OPERATORS.modules.keys() & oracle["operators"].keys()
    assert len(shared) >= 11
    for name, cls in ((name, OPERATORS.modules[name]) for name in shared):
        first = [it.name for it in inspect.signature(cls).parameters.values() if it.kind == it.POSITIONAL_OR_KEYWORD]
        assert [cls.__name__, first, cls._batched_op] == oracle["operators"][name]
    for name, keys in oracle["keys"].items():
        assert {key: getattr(getattr(constant, name), key) for key in keys} == keys
    operators = load_ops({name: params} for name, params in NATIVE_STEPS)
    assert NestedDataset.from_list(video_rows).process(operators).to_list() == oracle["results"][1]
