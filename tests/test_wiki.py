"""Wikidata, Wikipedia and polls."""

import bz2
import json
import random
from html.parser import HTMLParser
from pathlib import Path
from xml.sax.saxutils import escape

import pytest


def snak(kind, value):
    return {"snaktype": "value", "hash": "h", "datavalue": {"type": kind, "value": value}}


def claim(name, kind, value, **more):
    return {"id": name, "mainsnak": snak(kind, value), **more}


CITY = {"id": "Q515"}
ENTITY = {
    "type": "item",
    "id": "Q8",
    "ns": 0,
    "labels": {"en": {"value": "Taipei"}, "zh-hk": {"value": "臺北"}},
    "descriptions": {"de": {"value": "Stadt"}},
    "aliases": {"en": [{"value": "TPE"}]},
    "sitelinks": {"enwiki": {"site": "enwiki", "title": "T"}, "zhwiki": {"site": "zhwiki", "title": "北"}},
    "claims": {
        "P31": [claim("a", "wikibase-entityid", CITY, qualifiers={"P1": [snak("wikibase-entityid", CITY)]})],
        "P2": [
            claim("b", "quantity", {"amount": "+5"}),
            claim("c", "monolingualtext", {"language": "en", "text": "t"}),
            claim("d", "globecoordinate", {"latitude": 25.0, "longitude": 121.5}),
            claim("e", "time", {"time": "+1884"}),
        ],
        "P3": [{"id": "f", "mainsnak": {"snaktype": "somevalue"}}],
    },
}
BARE = {"type": "property", "id": "P9", "labels": [], "claims": []}
PLAIN = "wikidata.Simplify, wikidata.SimplifyProps"


def test_entities_are_simplified_and_enriched(flow):
    names = "wikidata.ObjectNameInject({'Q515': '城鎮'}), wikidata.ItemAbstractInject({'zhwiki': {'北': '簡介'}})"
    city, bare = flow(f"Chain({PLAIN}, {PLAIN}, {names}, wikidata.ChineseSimple)", [ENTITY, BARE]).records
    claims, pointing = city.pop("claims"), {"datatype": "wikibase-entityid", "datavalue": "Q515"}
    texts = {"id": "Q8", "labels": "台北", "descriptions": "Stadt", "aliases": ["TPE"], "abstract": "简介"}
    assert city == texts | {"sitelinks": ENTITY["sitelinks"]["zhwiki"]} and list(claims) == ["P31", "P2"]
    qualifiers = {"P1": [{"hash": "h", **pointing, "labels": "城鎮"}]}
    assert claims["P31"] == [{"id": "a", **pointing, "qualifiers": qualifiers, "labels": "城镇"}]
    assert [it["datavalue"] for it in claims["P2"]] == ["+5", "en:t", [25.0, 121.5], "+1884"]
    assert bare == {"id": "P9", "labels": None, "claims": {}, "descriptions": None, "aliases": None}


def test_entities_become_records(flow, tmp_path):
    def records(*steps):
        return flow(f"Chain({', '.join(steps)})", [ENTITY, BARE]).records

    assert records("wikidata.IDNameMap") == [{"id": "Q8", "name": "臺北"}, {"id": "P9", "name": None}]
    [entity] = records("wikidata.Entity")
    assert list(entity.values()) == [8, "item", "Q8", "臺北", "Taipei", "Stadt", "Stadt", ["TPE"]]
    first, second, third, *_ = rows = records("wikidata.Property")
    assert (len(rows), first["qid"], second["ppid"], third["datavalue"]) == (6, "Q8", "P1", {"amount": "+5"})
    (tmp_path / "ids.csv").write_text("P31,instance of\nQ515,city\n")
    relation = {"_id": "a", "subject_id": "Q8", "subject_name": "臺北", "relation": "P31", "object_id": "Q515"}
    for choice in ["PropsFilter(props_set_file='ids.csv')", "ValuesFilter(['Q1'], 'ids.csv')"]:
        assert records(PLAIN, f"wikidata.{choice}", "wikidata.Relation") == [relation | {"object_name": None}]
    for steps, ids in [
        (["matcher.WikidataMatch(P31=['Q1', 'Q515'], P3=True, P4=False)"], ["Q8"]),
        (["Not(matcher.WikidataMatch({'P31': 'Q515'}))"], ["P9"]),
        ([PLAIN, "matcher.WikidataMatchNew(P31=['Q515'], P3=False)"], ["Q8"]),
    ]:
        assert records(*steps, "SelectVal('id')") == ids


def test_the_example(tamis, tmp_path):
    (tmp_path / "dump.json").write_text(f"[\n{json.dumps(ENTITY)},\n{json.dumps(BARE)}\n]")
    tamis("run", Path(__file__).parent.parent / "examples/wikidata.yaml", "dump.json", "out")
    entity, relation = (json.loads((tmp_path / f"out/{name}.jsonl").read_text()) for name in ("entities", "relations"))
    assert (entity["name"], list(relation.values())) == ("台北", ["a", "Q8", "台北", "P31", "Q515"])


def test_a_dump_that_was_written_again(flow, tmp_path):
    entities = [ENTITY, {"id": "Q9"}]
    (tmp_path / "line.json.bz2").write_bytes(bz2.compress(json.dumps(entities).encode()))
    (tmp_path / "indented.json").write_text("\ufeff" + json.dumps(entities, indent=2))
    both = "MultiLoader(WikidataJsonDump('line.json.bz2'), WikidataJsonDump('indented.json'))"
    assert flow(loader=both).records == entities * 2


@pytest.mark.parametrize("streams", [1, 5])
def test_a_dump_is_unpacked_on_all_cores(flow, tmp_path, streams):
    seeded = random.Random(streams)
    entities = [{"id": f"Q{at}", "labels": seeded.randbytes(200).hex()} for at in range(2500)]
    text = ("[\n" + ",\r\n".join(map(json.dumps, entities)) + "\n]\n").encode()
    size = len(text) // streams + 1
    packed = b"".join(bz2.compress(text[at : at + size], 1) for at in [*range(0, len(text), size), len(text)])
    (tmp_path / "dump.json.bz2").write_bytes(packed)
    assert flow(loader="WikidataJsonDump('dump.json.bz2')").records == entities
    for at in [*seeded.sample(range(len(packed) // 2, len(packed) - 20), 3), len(packed) - 5]:
        for damaged in [packed[:at], packed[:at] + b"\0" * 9 + packed[at + 9 :]]:
            (tmp_path / "dump.json.bz2").write_bytes(damaged)
            ran = flow("Chain()", (), "--allow_failed", 1, loader="WikidataJsonDump('dump.json.bz2')")
            assert ran.records == entities[: len(ran.records)] and ran.failed


MARKUP = """{{Infobox|a={{b}}}}
'''Paris''' is in [[France|la ''France'']]<ref>x</ref> &amp; [[Europe]]. [[File:P.jpg|thumb|a [[b]]]]

== Life ==
* one
* [https://example.org/?a="b" two]
{|
! h
|-
| <script>c</script> || [[javascript:d]]
|}
[[Category:Cities]]"""


def page(title, text, namespace=0, more=""):
    revisions = f"<revision><text>old</text></revision><revision>{more}<text>{escape(text)}</text></revision>"
    return f"<page><title>{title}</title><ns>{namespace}</ns>{revisions}</page>"


def test_pages_and_their_abstracts(flow, tmp_path):
    pages = [page("A &amp; &#20013;", MARKUP), page("Talk:A", "t", 1), page("B", "#REDIRECT [[A]]", more="<redirect/>")]
    dump = f'<mediawiki xmlns="urn:x"><siteinfo/>{"".join(pages)}</mediawiki>'
    (tmp_path / "frwiki-1.xml.bz2").write_bytes(bz2.compress(dump.encode()))
    [found] = flow("Chain(wikipedia.Abstract, wikipedia.ToHTML)", loader="WikipediaDump('frwiki-1.xml.bz2')").records
    first = "Paris is in la France & Europe."
    assert (found["title"], found["content"], found["site"], found["abstract"]) == ("A & 中", MARKUP, "frwiki", first)
    assert found["text"] == f"{first}\n\nLife\n\none\ntwo\n\nh\n<script>c</script>\tjavascript:d"
    assert found["html"].startswith('<p><b>Paris</b> is in <a href="./France">la <i>France</i></a> &amp; <a href')
    assert '<li><a href="https://example.org/?a=&quot;b&quot;">two</a></li>' in found["html"]
    assert len(flow(loader="WikipediaDump('frwiki-1.xml.bz2', None, redirects=True)").records) == 3

    (tmp_path / "cut.xml").write_text(dump[:-40])
    ran = flow("Chain()", (), "--allow_failed", 1, loader="WikipediaDump('cut.xml', None)")
    assert len(ran.records) == 2 and "cut short" in ran.failed[0]["reason"]
    assert "<feed>" in flow(loader="WikipediaAbstracts('cut.xml')", status=1).stderr


def test_dumps_of_abstracts_and_of_changes(flow, tmp_path):
    entry = "<doc><title>Wikipedia：甲: 乙</title><url>u</url><abstract>a &lt; b</abstract><links/></doc>"
    (tmp_path / "zhwiki-abstract.xml").write_text(f"<feed>{entry}</feed>")
    expected = {"title": "甲: 乙", "abstract": "a < b", "url": "u", "site": "zhwiki"}
    assert flow(loader="WikipediaAbstracts('zhwiki-abstract.xml')").records == [expected]
    pages = page("Q8", json.dumps(ENTITY), more="<model>wikibase-item</model>") + page("Help", "text")
    (tmp_path / "changes.xml").write_text(f"<mediawiki>{pages}</mediawiki>")
    assert flow(loader="WikidataXmlIncr('changes.xml')").records == [ENTITY]
    assert flow("Map('gestata.wikipedia.get_abstract')", ["a\n\nb", "c"]).records == ["a", "c"]


def test_markup_that_hides_its_depth_ends_no_run(flow):
    text = "{{a|<!--}}-->" * 600_000 + "}}" * 600_000 + "b"
    assert flow("Map('gestata.wikipedia.to_html')", [text]).records == ["<p>b</p>\n"]


def test_any_markup_gives_harmless_and_balanced_html(flow):
    class Checker(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag not in ("script", "img") and [name for name, _ in attributes] == ["href"] * (tag == "a")
            assert all(value.startswith(("./", "http", "//")) for _, value in attributes)
            opened.extend([tag] * (tag not in ("br", "hr")))

        def handle_endtag(self, tag):
            assert opened.pop() == tag

    marks = (
        "[[ ]] {{ }} [http:// ] | '' ''' <b> </i> <ref> </ref> <script> <img onerror=x> \" & 中 javascript:x <nowiki>"
    )
    marks, seeded = [*marks.split(), " ", "\n", "\n\n", "\n* ", "\n{|", "\n|", "\n|}", "\n==", "==\n"], random.Random(1)
    texts = ["".join(seeded.choices(marks, k=seeded.randint(1, 25))) for _ in range(3000)]
    ran = flow("Map('gestata.wikipedia.to_html')", [*texts, "{{" * 100_000, "*" * 100_000], status=3)
    assert (len(ran.records), len(ran.failed)) == (3000, 2)
    for html in ran.records:
        opened = []
        Checker().feed(html)
        assert not opened, html


@pytest.mark.parametrize("step", ["web.polls.PollData('e', 'state')", "Map('gestata.polls.T', 'e', poll_key='state')"])
def test_polls(flow, step):
    row = {"id": "1", "start_date": "s", "end_date": "e", "pollster": "p", "sponsors": "", "population": "lv"}
    rows = [row | {"sample_size": "2,500", "candidate_name": f"A {name}", "pct": pct} for name, pct in ["B4", "Cx"]]
    [poll] = flow(f"Chain(Group('id'), {step})", rows).records
    assert (poll["_id"], poll["results"], poll["publish_time"]) == ("e_1", {"state": {"B": 4.0, "C": 0}}, "e")
    assert poll["source"]["stat_info"] == {"sample": 2500, "type": "lv"}
