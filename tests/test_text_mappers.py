"""The text mappers, beside ftfy and Python's `regex`. `test_datajuicer_real.py` has them beside Data-Juicer."""

import html.entities
import random

import ftfy
import pytest
import regex
import tamis
import texts
from tamis.datajuicer import CleanEmailMapper, CleanLinksMapper, FixUnicodeMapper

PATTERNS = [
    (r"\d+$", "N"),
    (r"(?m)^\w+$", r"[\g<0>]"),
    (r"(?P<w>\w)(?P=w)", r"\g<w>\n\\\&"),
    (r"(a)|(b)", r"\2\1\x41\101"),
    (r"(?<![a-z])a.{,2}?\Z", ""),
    (r"[]a&&[~~^-]+|[\w-.]{3}|[^\W\d]\<\ \"", "-"),
    (r"(?ix) a \s+ [ b] # comment", "_"),
    (r"a*+a|(?>b+)b|x{|}|(?#note)c{2}", "_"),
    (r"\b[\u4e00-\u9fa5\b]+\B|\p{Lu}\0", "汉"),
    (r"a*", "-"),
    (r"(?=b)", "-"),
]


def mapped(mapper, given):
    return mapper({"text": list(given)})["text"]


def differences(mapper, oracle, given):
    return [(text, ours) for text, ours in zip(given, mapped(mapper, given), strict=True) if ours != oracle(text)][:5]


@pytest.mark.parametrize(("form", "count"), [("NFC", 8000), ("NFKC", 800), ("NFD", 800), ("NFKD", 800)])
def test_unicode_is_repaired_as_by_ftfy(form, count):
    given = texts.mojibake(form, count) + texts.SENTENCES
    assert differences(FixUnicodeMapper(form.lower()), lambda text: ftfy.fix_text(text, normalization=form), given) == []


def test_every_entity_and_width_is_repaired_as_by_ftfy():
    given = [f"&{name} &{name.upper()}" for name in html.entities.html5]
    given += [f"a{chr(code)}b &#{code};" for code in [*range(0x250), *range(0x2000, 0x2070), *range(0xFB00, 0x10000)]]
    assert differences(FixUnicodeMapper(), ftfy.fix_text, given) == []


def test_users_patterns_mean_what_they_do_in_python():
    chance = random.Random(0)
    given = ["".join(chance.choices('aaabbcA12 \n\n-.&[]^~<"{}x中\0\b', k=chance.randrange(90))) for _ in range(200)]
    for pattern, repl in PATTERNS:
        compiled = regex.compile(pattern, regex.DOTALL)
        assert differences(CleanEmailMapper(pattern, repl), lambda it: compiled.sub(repl, it), given) == [], pattern  # noqa: B023


def test_any_pattern_is_refused_or_means_what_it_does_in_python():
    chance, compared = random.Random(1), 0
    signs = [*"ab1 -^$.|[]()*+?{},\\&", "[", "]", r"\w", r"\b", r"\1", "(?:", "(?=", "(?<!", "(?i)", "{2}", "中"]
    given = ["".join(chance.choices("aAb1 -^$[]{},&\n中", k=12)) for _ in range(20)]
    for pattern in ("".join(chance.choices(signs, k=chance.randrange(1, 7))) for _ in range(600)):
        try:
            mapper, compiled = CleanLinksMapper(pattern, "_"), regex.compile(pattern, regex.DOTALL)
        except (tamis.UsageError, regex.error):
            continue
        compared += 1
        assert differences(mapper, lambda it: compiled.sub("_", it), given) == [], pattern  # noqa: B023
    assert compared > 150


def test_a_costly_text_fails_alone_and_long_ones_do_not(run, table):
    long = "word " * 220_000
    given = ["a" * 60, "&" + "amp;" * 100_000, long + "cafÃ© http://x.org/" + "(" * 50_000, "aab", None, 5]
    table(*({"text": text} for text in given), {"title": "no text"})
    costly = ("clean_email_mapper", {"pattern": r"(a+)+\1b", "repl": "!"})
    ran = run("fix_unicode_mapper", "clean_links_mapper", costly, status=3)
    assert [row["text"] for row in ran.rows] == [long + "café " + "(" * 50_000, "!"]
    reasons = ["takes too long", "hundreds of times", "`text` is null", "not text", "has no field `text`"]
    assert all(reason in reject["reason"] for reason, reject in zip(reasons, ran.rejects, strict=True))
    assert [reject["status"] for reject in ran.rejects].count("dropped") == 1


def test_mistakes(run, table):
    table({"text": "a"})
    expected = [
        ("fix_unicode_mapper", {"normalization": "NFX"}, "`normalization` must be `NFC`"),
        ("clean_email_mapper", {"pattern": "(a"}, "`pattern` is not a regular expression: a `(` is not closed"),
        ("clean_email_mapper", {"pattern": "a{9999}{9999}"}, "`pattern` is not a regular expression"),
        ("clean_email_mapper", {"repl": r"\1"}, "`repl` names the group `1`"),
        ("clean_links_mapper", {"pattern": "(?:cat){e<=1}"}, "fuzzy matching, so only Data-Juicer's own"),
    ]
    stderr = run(*(step[:2] for step in expected), status=2).stderr
    assert [message for *_, message in expected if message not in stderr] == []
