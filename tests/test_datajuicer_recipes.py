"""Users' operators in Data-Juicer's form, where the real package is not installed."""

import os

import pytest
import videos

HEAD = """
from data_juicer.ops.base_op import OPERATORS, Aggregator, Deduplicator, Filter, Grouper, Mapper, Selector
from data_juicer.utils.constant import Fields, HashKeys, StatsKeys
from data_juicer.utils.lazy_loader import LazyLoader
"""

OPERATORS = """
@OPERATORS.register_module("suffix_mapper")
class Suffix(Mapper):
    def __init__(self, suffix="!", times: int = 1, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.suffix = suffix * times + kwargs.get("last", "")

    def process_single(self, sample):
        sample[self.text_key] += self.suffix
        return sample

@OPERATORS.register_module("words_mapper")
class Words(Mapper):
    _batched_op = True

    def process_batched(self, samples):
        return {"text": [word for text in samples["text"] for word in text.split()]}

@OPERATORS.register_module("upper_mapper")
class Upper(Mapper):
    _batched_op = True

    def process_batched(self, samples):
        return {"upper": [text.upper() for text in samples[self.text_key]]}

@OPERATORS.register_module("length_filter")
class Length(Filter):
    def __init__(self, min_len: int = 0, **kwargs):
        super().__init__(**kwargs)
        self.min_len = min_len

    def compute_stats_single(self, sample):
        if StatsKeys.text_len not in sample[Fields.stats]:
            sample[Fields.stats][StatsKeys.text_len] = len(sample[self.text_key])
        return sample

    def process_single(self, sample):
        return self.get_keep_boolean(sample[Fields.stats][StatsKeys.text_len], self.min_len)

@OPERATORS.register_module("case_deduplicator")
class Case(Deduplicator):
    def compute_hash(self, sample):
        sample[HashKeys.hash] = sample["text"].lower()
        return sample

    def process(self, dataset, show_num=0):
        seen = set()
        return dataset.filter(lambda it: not (it[HashKeys.hash] in seen or seen.add(it[HashKeys.hash]))), {}

@OPERATORS.register_module("last_selector")
class Last(Selector):
    def process(self, dataset):
        return [dataset[-1], dataset[-2]]

@OPERATORS.register_module("all_grouper")
class All(Grouper):
    def process(self, dataset):
        return [{"text": dataset["text"]}]

@OPERATORS.register_module("join_aggregator")
class Join(Aggregator):
    def process_single(self, sample):
        sample[Fields.batch_meta]["joined"] = "+".join(sample["text"])
        return sample

@OPERATORS.register_module("settings_mapper")
class Settings(Mapper):
    def __init__(self, a: float = 0, b: "int | None" = None, c: bool = True, d=0.5, e=True, f=1, g: str = 1, h="", **k):
        super().__init__(**k)
        self.given = repr([a, b, c, d, e, f, g, h, self.batch_size])

    def process_single(self, sample):
        return {"text": self.given}

@OPERATORS.register_module("ratio_filter")
class Ratio(Filter):
    def compute_stats_single(self, sample):
        stats = sample[Fields.stats]
        if stats.get("ratio") is None and sample["text"] != "skip!":
            stats.setdefault("ratio", len(sample["text"]) / stats.get("text_len"))
        return sample

    def process_single(self, sample):
        return True

@OPERATORS.register_module("ragged_mapper")
class Ragged(Words):
    def process_batched(self, samples):
        return samples | super().process_batched(samples)

@OPERATORS.register_module("only_words_mapper")
class OnlyWords(Words):
    def process_batched(self, samples):
        del samples["id"]
        return super().process_batched(samples)

@OPERATORS.register_module("unmarked_mapper")
class Unmarked(Words):
    _batched_op = False

@OPERATORS.register_module("silent_filter")
class Silent(Length):
    def process_single(self, sample):
        if sample["text"] == "a":
            return True

@OPERATORS.register_module("silent_selector")
class SilentSelector(Selector):
    def process(self, dataset):
        dataset.select([0])

video_utils = LazyLoader("data_juicer.utils.video_utils")

@OPERATORS.register_module("frames_mapper")
class Frames(Mapper):
    def process_single(self, sample):
        sample[Fields.meta]["frames"] = video_utils.create_video_reader(sample[self.video_key][0]).metadata.num_frames
        return sample
"""


@pytest.fixture
def custom(run, tmp_path):
    (tmp_path / "mine.py").write_text(HEAD + OPERATORS)
    return lambda *steps, **keys: run(*steps, **{"custom_operator_paths": ["mine.py"]} | keys)


def texts(*texts):
    return [{"text": text} for text in texts]


@pytest.mark.parametrize("batch_mode", [False, True])
def test_mappers_and_filters(custom, table, batch_mode):
    table({"text": "abc", "n": None}, {"text": "a"}, {"text": 5}, {"text": "abcd", "tags": {"a": 1}})
    steps = [("suffix_mapper", {"times": 2.0, "last": "?"}), ("length_filter", {"min_len": 5}), ("upper_mapper", {})]
    ran = custom(*[(name, params | {"batch_mode": batch_mode or None}) for name, params in steps], status=3)
    assert ran.rows == [
        {"text": "abc!!?", "n": None, "__dj__stats__": {"text_len": 6}, "upper": "ABC!!?"},
        {"text": "abcd!!?", "tags": {"a": 1}, "__dj__stats__": {"text_len": 7}, "upper": "ABCD!!?"},
    ]
    dropped, failed = sorted(ran.rejects, key=lambda reject: reject["status"])
    assert (dropped["reason"], dropped["__dj__stats__"]) == ("text_len is 4", {"text_len": 4})
    assert dropped["source"].endswith(":2") and failed["source"].endswith(":3")
    assert failed["operator"] == "suffix_mapper" and "TypeError" in failed["reason"] and "mine.py" in str(failed)


def test_keys_may_have_dots(custom, table):
    table({"text": "a b", "meta": {"by": "x"}}, {"text": "c d e"})
    ran = custom(("upper_mapper", {"text_key": "meta.by"}), status=3, export="other.jsonl")
    assert [row["upper"] for row in ran.rows] == ["X"]


def test_statistics_are_reused_from_the_input_but_not_from_an_earlier_step(custom, table):
    table({"text": "a", "__dj__stats__": {"text_len": 9}}, {"text": "abc"})
    assert len(custom(("length_filter", {"min_len": 5})).rows) == 1
    ran = custom("length_filter", ("suffix_mapper", {"times": 2}), ("length_filter", {"min_len": 5}))
    assert ran.rows == [{"text": "abc!!", "__dj__stats__": {"text_len": 5}}]


@pytest.mark.parametrize("batch_mode", [None, True])
def test_a_repeated_filter_measures_again_and_still_reads_other_statistics(custom, table, batch_mode):
    table(*texts("skip", "a", "ab"))
    ratio = ("ratio_filter", {"batch_mode": batch_mode})
    ran = custom("length_filter", ratio, "suffix_mapper", ratio, np=1)
    assert [row["__dj__stats__"] for row in ran.rows[1:]] == [
        {"text_len": 1, "ratio": 2},
        {"text_len": 2, "ratio": 1.5},
    ]


def test_text_is_read_as_the_parameter_wants(custom, table):
    table(*texts("a"))
    given = dict(zip("abcdefgh", ["1e-3", "1e3", "No", "1e-3", "false", "auto", "1", "1"], strict=True), batch_size="7")
    assert custom(("settings_mapper", given)).rows == texts("[0.001, 1000, False, 0.001, False, 'auto', '1', '1', 7]")
    assert custom(("length_filter", {"min_len": "5", "reversed_range": "false"}), export="other.jsonl").rows == []


@pytest.mark.parametrize("batch_size", [1, 1000])
def test_a_batch_that_changes_its_length_must_account_for_every_column(custom, table, batch_size):
    table({"id": 1, "text": "a"}, {"id": 2, "text": "b c"})
    size = {"batch_size": batch_size}
    assert "left out `id`;" in custom(("words_mapper", size), status=1).stderr
    assert "lists of one length" in custom(("ragged_mapper", size), status=1).stderr
    assert custom(("only_words_mapper", size)).rows == texts(*"abc")


@pytest.mark.parametrize("batch_mode", [None, True])
def test_a_verdict_of_none_fails_the_row(custom, table, batch_mode):
    table(*texts("a", "b"))
    ran = custom(("silent_filter", {"batch_mode": batch_mode}), status=3)
    assert [row["text"] for row in ran.rows] == ["a"] and "lacks a `return`" in ran.rejects[0]["reason"]


def test_a_selector_must_return_rows(custom, table):
    table(*texts("a"))
    assert "`process` must return a dataset" in custom("silent_selector", status=1).stderr


def test_operators_that_see_all_rows(custom, table):
    table(*texts("a", "A", "b"), {"text": "c", "n": 2**70}, {"text": "B", "n": "mixed"})
    ran = custom("case_deduplicator")
    assert ran.rows == [*texts("a", "b"), {"text": "c", "n": 2**70}]
    assert [(reject["status"], reject["reason"]) for reject in ran.rejects] == [("dropped", "it is a duplicate")] * 2
    assert [reject["source"][-2:] for reject in ran.rejects] == [":2", ":5"]
    ran = custom("case_deduplicator", "last_selector", "all_grouper", "join_aggregator")
    assert ran.rows == [{"text": ["c", "b"], "__dj__batch_meta__": {"joined": "c+b"}}]


def test_clips_are_files_and_stay_clips(custom, folder):
    videos.make_video(folder / "a.mp4", (20, 30, 40))
    ran = custom("video_split_by_scene_mapper", "frames_mapper", "last_selector", "video_duration_filter")
    assert [row["__dj__meta__"]["frames"] for row in ran.rows] == [40, 30]
    assert [videos.numbers(row["videos"][0]) for row in ran.rows] == [list(range(50, 90)), list(range(20, 50))]
    assert ran.stat("video_duration") == [1.6, 1.2] and ran.rejects[0]["clip_end_frame"] == 20
    assert os.listdir(folder) == ["a.mp4"] and len(os.listdir(f"{ran.export}.clips")) == 2


@pytest.mark.parametrize("paths", ["pack", ["pack", "pack/inner.py"], ["pack/inner.py", "pack"]])
def test_a_package_may_replace_a_native_operator(run, table, tmp_path, paths):
    (tmp_path / "pack").mkdir()
    (tmp_path / "pack/__init__.py").write_text("from . import inner\n")
    source = HEAD.replace("data_juicer", "tamis.datajuicer") + OPERATORS.replace("length_", "video_duration_")
    (tmp_path / "pack/inner.py").write_text(source)
    table(*texts("a", "abc"))
    assert run(("video_duration_filter", {"min_len": 2}), custom_operator_paths=paths).rows[0]["text"] == "abc"


def test_flows_take_them_too(flow, tmp_path):
    (tmp_path / "mine.py").write_text(HEAD + OPERATORS)
    ran = flow("Chain(suffix_mapper(times=2), Select('text'))", texts("a"), custom_operator_paths=["mine.py"])
    assert ran.records == texts("a!!")


def test_the_api_takes_instances_and_classes():
    import tamis
    from tamis.datajuicer import Mapper, VideoDurationFilter

    class Times(Mapper):
        def __init__(self, times=2, **kwargs):
            super().__init__(**kwargs)
            self.times = times

        def process_single(self, sample):
            return {"text": sample["text"] * self.times}

    pipeline = tamis.from_items(texts("a")).apply(Times()).apply(Times, times=3).apply(VideoDurationFilter(1))
    assert list(pipeline) == [{"text": "a" * 6, "__dj__stats__": {"video_duration": []}}]
    tamis.datajuicer.OPERATORS.register_module("mine", Times)
    assert list(tamis.from_items(texts("a")).apply("mine", times=3)) == texts("aaa")


def test_check_shows_what_is_not_native(custom, table, tamis):
    table(*texts("a"))
    custom("video_duration_filter", "suffix_mapper")
    lines = tamis("check", "recipe.yaml").stdout.splitlines()
    assert ["Python" in line for line in lines if "_filter" in line or "_mapper" in line] == [False, True]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (("suffix_mapper", {"sufix": "?"}), "did you mean `suffix`?"),
        (("suffix_mapper", {"times": "twice"}), "`times` takes a whole number, not 'twice'"),
        (("suffix_mapper", {"index_key": "i"}), "`index_key` is not supported"),
        (("suffix_mapper", {"suffix": None}), "TypeError"),
        (("suffix_mapper", {"batch_size": -1}), "`batch_size` takes a whole number from 1, not -1"),
        (("suffix_mapper", {"batch_size": "a"}), "`batch_size` takes a whole number, not 'a'"),
        ("unmarked_mapper", "`_batched_op = True`"),
        ("sufix_mapper", "did you mean `suffix_mapper`?"),
        ("video_duraton_filter", "did you mean `video_duration_filter`?"),
        ("clean_ip_mapper", "py-data-juicer"),
    ],
)
def test_mistakes_in_a_step(custom, table, step, message):
    table(*texts("a"))
    assert message in custom(step, status=2).stderr


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "is not a Python file or package"),
        ("def broken(:", "SyntaxError"),
        ("from data_juicer.utils.model_utils import get_model", "`datajuicer` extra"),
        (HEAD + OPERATORS.replace("process_batched", "process"), "`Words` cannot define `process`"),
        (HEAD + OPERATORS.replace("words_mapper", "upper_mapper"), "`upper_mapper` is already registered"),
    ],
)
def test_mistakes_in_a_file(run, table, tmp_path, source, message):
    table(*texts("a"))
    if source:
        (tmp_path / "mine.py").write_text(source)
    assert message in run("suffix_mapper", custom_operator_paths=["mine.py"], status=2).stderr


def test_an_operator_is_told_the_recipes_special_tokens(run, table, tmp_path):
    (tmp_path / "mine.py").write_text(f"""{HEAD}
from data_juicer.utils.mm_utils import SpecialTokens

@OPERATORS.register_module("tokens_mapper")
class Tokens(Mapper):
    def process_single(self, sample):
        return {{"text": SpecialTokens.image + SpecialTokens.video + SpecialTokens.audio + SpecialTokens.eoc}}
""")
    table({"text": ""})
    tokens = {f"{kind}_special_token": f"<{kind}>" for kind in ("image", "video", "audio", "eoc")}
    [row] = run("tokens_mapper", custom_operator_paths="mine.py", **tokens).rows
    assert row["text"] == "<image><video><audio><eoc>"
