"""The text filters. `test_datajuicer_real.py` compares their statistics with Data-Juicer's."""

import json
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import tamis
import texts
from tamis.datajuicer import CharacterRepetitionFilter, Fields, TextLengthFilter, WordsNumFilter

CHINESE = "我们在上海的大学学习自然语言处理，共有 30 个 GPU。"
ENGLISH = "The cat (and the dog), 42 of them."
ANY_NUMBER = ("words_num_filter", {"min_num": 0})


def stats(ran):
    return [row[Fields.stats] for row in ran.rows]


def test_statistics_are_numbers_in_every_export(run, table, tmp_path):
    table({"text": ENGLISH}, {"text": "too short"}, {"text": ""})
    steps = ["text_length_filter", ("average_line_length_filter", {"min_len": 0.5}), ANY_NUMBER]
    expected = {"text_len": 34, "avg_line_length": 34.0, "num_words": 7}
    ran = run(*steps, keep_stats_in_res_ds=False)
    assert ran.rows == [{"text": ENGLISH}]
    assert (tmp_path / "out/rows_stats.jsonl").read_text().replace(" ", "").strip() == json.dumps(
        {Fields.stats: expected}, separators=(",", ":")
    )
    assert [reject["reason"] for reject in ran.rejects] == ["text_len is 9, below 10", "text_len is 0, below 10"]
    written = pq.read_table(run(*steps, export="out/rows.parquet").export)
    assert written.to_pylist() == [{"text": ENGLISH, **expected}]
    assert [str(kind) for kind in written.schema.types[1:]] == ["int64", "double", "int64"]


def test_chinese_is_segmented_and_other_text_keeps_its_words(run, table, tmp_path):
    table({"text": CHINESE}, {"text": ENGLISH}, {"text": "我们学习" * 3})
    stopwords = {"lang": "zh", "min_ratio": 0, "stopwords_dir": texts.write_lists(tmp_path)}
    repetition = ("word_repetition_filter", {"lang": "zh", "rep_len": 2, "max_ratio": 1})
    ran = run(("words_num_filter", {"lang": "zh", "min_num": 0}), ("stopwords_filter", stopwords), repetition)
    # 我们 在 上海 的 大学 学习 自然语言 处理 共有 个 GPU
    assert [list(it.values()) for it in stats(ran)] == [[11, 3 / 11, 0], [7, 0, 0], [6, 0.5, 1]]


def test_chinese_without_its_language_stops_the_run_but_a_stray_text_does_not(run, table):
    for count in (2, 5000):
        table(*[{"text": CHINESE}] * count, {"text": ENGLISH})
        ran = run("text_length_filter", "word_repetition_filter", status=1)
        assert "mostly Chinese" in ran.stderr and "`lang: zh`" in ran.stderr and not ran.export.exists()
    table({"text": CHINESE}, *[{"text": ENGLISH}, {"text": "これは日本語の文章です"}, {"text": "한국어 문장"}] * 3)
    ran = run(ANY_NUMBER)
    assert len(ran.rows) == 10 and '"chinese_texts_split_at_spaces": 1' in json.dumps(ran.summary)
    with pytest.raises(tamis.RunError, match="mostly Chinese"):
        WordsNumFilter(min_num=77).compute_stats({"text": [CHINESE]})


def test_only_the_inputs_statistics_are_reused(run, table):
    table(
        {"text": "a b a b", "title": "c"}, {"text": "a b http://x.org/y", "title": "c", Fields.stats: {"num_words": 9}}
    )
    ones, pairs = (("word_repetition_filter", {"rep_len": size, "max_ratio": 1}) for size in (1, 2))
    assert stats(run(ANY_NUMBER, ones, pairs)) == [
        {"num_words": 4, "word_rep_ratio": 2 / 3},
        {"num_words": 9, "word_rep_ratio": 0},
    ]
    again = run(ANY_NUMBER, ones, "clean_links_mapper", pairs, ANY_NUMBER)
    assert [list(it.values()) for it in stats(again)] == [[4, 2 / 3], [2, 0]]
    of_title = ("words_num_filter", {"min_num": 0, "text_key": "title"})
    assert [it["num_words"] for it in stats(run(ones, ANY_NUMBER, of_title))] == [1, 1]


def test_a_long_text_repeats_as_a_short_one_would():
    text = "".join(texts.mixed(2, 60)) * 90
    counts = sorted(Counter(text[at : at + 4] for at in range(len(text) - 3)).values(), reverse=True)
    assert len(text) > 2**20
    [found] = CharacterRepetitionFilter(4).compute_stats({"text": [text]})[Fields.stats]
    assert found == {"char_rep_ratio": sum(counts[: int(len(counts) ** 0.5)]) / sum(counts)}


def test_the_python_form_measures_and_then_judges():
    short = TextLengthFilter(0, 3)
    batch = short.compute_stats({"text": ["", "four", None]})
    assert batch[Fields.stats] == [{"text_len": 0}, {"text_len": 4}, {"text_len": None}]
    assert list(short.process(batch)) == [True, False, False]
    with pytest.raises(tamis.UsageError, match="only Data-Juicer's own"):
        WordsNumFilter(tokenization=True)


def test_mistakes_and_what_needs_data_juicer(run, table, tmp_path, monkeypatch):
    table({"text": ENGLISH})
    monkeypatch.setenv("DATA_JUICER_ASSETS_CACHE", str(tmp_path))
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/stopwords.json").write_text('["a"]')
    expected = [
        ("stopwords_filter", {}, "without `stopwords_dir`, the word list must be downloaded"),
        ("stopwords_filter", {"stopwords_dir": "in"}, "in has no JSON file with `stopwords` in its name"),
        ("stopwords_filter", {"stopwords_dir": "broken"}, "cannot read broken/stopwords.json"),
        ("alphanumeric_filter", {"tokenization": True}, "tokens of Pythia"),
        ("words_num_filter", {"tokenization": True}, "SentencePiece"),
        ("word_repetition_filter", {"rep_len": 0}, "`rep_len` must be at least 1"),
        ("text_length_filter", {"max_len": 5}, "`min_len` must be at most `max_len`"),
        ("language_id_score_filter", {}, "py-data-juicer"),
    ]
    stderr = run(*(step[:2] for step in expected), status=2).stderr
    assert [message for *_, message in expected if message not in stderr] == []
    texts.write_lists(tmp_path)
    assert stats(run("stopwords_filter")) == [{"stopwords_ratio": 4 / 7}]
    assert "they have: en, zh" in run(("stopwords_filter", {"lang": "fr"}), status=2).stderr


def test_the_example_gives_the_same_rows_on_any_number_of_cores(tamis, table):
    given = table(*({"text": text} for text in texts.mixed(3, 500) * 20))
    example = Path(__file__).parent.parent / "examples/text-cleaning.yaml"
    options = ["--dataset_path", given, "--export_path"]
    one, two = (tamis("run", example, *options, f"{n}.jsonl", "--np", n, export=f"{n}.jsonl").rows for n in (1, 2))
    assert len(one) > 100 and one == two
