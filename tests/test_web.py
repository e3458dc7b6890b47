"""Downloads and GDELT, from a server on loopback."""

import csv
import io
import json
import random
import threading
import zipfile

import pytest
from PIL import Image
from stores import serving

OPEN = "allow_private=['127.0.0.1']"


def png(side):
    out = io.BytesIO()
    Image.effect_noise((side, side), 60).save(out, "PNG")
    return out.getvalue()


def line(count, **cells):
    return "\t".join(cells.get(f"c{at}", "") for at in range(count)) + "\n"


EVENT = line(61, c0="7", c4="2024.5", c5="CHN", c6='"中"', c30="-2.0", c39="A2", c40="1.5", c59="20240101", c60="u")


def zipped(text):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("member.CSV", text)
    return out.getvalue()


@pytest.fixture
def site():
    requests, ended = [], threading.Event()
    pages = {
        "/text": (200, {"Content-Type": "text/html"}, '<meta charset="gbk">中文'.encode("gbk")),
        "/%E4%B8%AD%20a": (200, {}, b'{"a": [1]}'),
        "/moved": (302, {"Location": "/text"}, b""),
        "/loop": (302, {"Location": "/loop"}, b""),
        "/file": (302, {"Location": "file:///nowhere"}, b""),
        "/big.png": (200, {}, png(64)),
        "/small.png": (200, {}, png(4)),
        "/cut.png": (200, {}, png(64)[:300]),
        "/1.export.CSV.zip": (200, {}, zipped(EVENT * 20_000)),
    }

    def answer(method, target, headers, body):
        requests.append((method, target, headers, body))
        if target == "/slow":
            ended.wait(20)
            return None
        if target == "/elsewhere":
            return 302, {"Location": f"http://localhost:{port}/text"}, b""
        if target == "/flaky" and len(requests) == 1:
            return 503, {"Retry-After": "0"}, b""
        return pages.get(target.replace("flaky", "text"), (200, {}, b"null") if "?" in target else (404, {}, b""))

    with serving(answer) as port:
        yield f"http://127.0.0.1:{port}", requests
        ended.set()


def test_each_form_of_reply(flow, site):
    base, requests = site
    ran = flow(f"Map('util.http.text', key='u', {OPEN})", [{"u": f"{base}/flaky"}])
    assert ran.records == [{"u": '<meta charset="gbk">中文'}]
    assert flow(f"Chain(Map('util.http.content', {OPEN}), Map(len))", [f"{base}/moved"]).records == [24]
    # An address that the flow itself gives needs no leave.
    assert flow(loader=f"Function('util.http.json', '{base}/中 a')").records == [{"a": [1]}]
    more = "params={'q': 'a&b'}, json={'k': 1}, headers={'X-Key': 's'}"
    flow(f"Map('util.http.json', 'post', {more}, {OPEN})", [f"{base}/api"])
    method, target, headers, body = requests[-1]
    assert (method, target, headers["X-Key"], json.loads(body)) == ("POST", "/api?q=a%26b", "s", {"k": 1})


def test_an_address_from_data_stays_out_of_this_machine(flow, site, tmp_path):
    base, requests = site
    port, secret = base.rpartition(":")[2], tmp_path / "secret"
    secret.write_text("secret")
    hosts = ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]
    urls = [*(f"http://{host}:{port}/text" for host in hosts), f"file://{secret}", str(secret)]
    ran = flow("Map('util.http.text', key='u', ignore_error=True)", [{"u": url} for url in urls], status=3)
    assert (ran.records, requests) == ([{"u": None}] * len(urls), [])
    assert ["allow_private" in reject["reason"] for reject in ran.failed] == [True] * 5 + [False] * 2

    ran = flow(f"Map('util.http.text', {OPEN})", [f"{base}/elsewhere", f"{base}/file"], "--allow_failed", 2)
    assert (ran.records, sorted(request[1] for request in requests)) == ([], ["/elsewhere", "/file"])
    flow("Map('util.http.text', allow_private=True, headers={'X-Key': 's'})", [f"{base}/elsewhere"])
    assert [request[2]["X-Key"] for request in requests[-2:]] == ["s", None]


def test_limits_and_failures(flow, site):
    urls = [f"{site[0]}/{path}" for path in ["slow", "big.png", "loop", "missing?", "missing"]]
    step = f"Map('util.http.content', timeout=0.5, max_bytes=1000, most_times=1, {OPEN}"
    reasons = [reject["reason"] for reject in flow(f"{step})", urls, status=3).failed]
    for reason, expected in zip(reasons, ["timeout", "limit of 1000 bytes", "redirects", "404"], strict=True):
        assert expected in reason
    assert flow(f"Chain({step}, ignore_error=True), Map(len))", urls[-1:]).records == [0]


def test_files_stay_in_their_folder(flow, site, tmp_path):
    names = ["a/b.png", "../out.png", str(tmp_path / "out.png"), str(tmp_path / "kept/c.png")]
    step = f"Map('util.http.download', key=('u', 'f'), target_key='ok', save_path='kept', {OPEN})"
    ran = flow(step, [{"u": f"{site[0]}/small.png", "f": name} for name in names], status=3)
    assert [row["ok"] for row in ran.records] == [True, None, None, True]
    saved = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.suffix == ".png")
    assert saved == ["kept/a/b.png", "kept/c.png"] and Image.open(tmp_path / saved[0]).size == (4, 4)


@pytest.mark.parametrize("head", ["web.image.Download(", "Map('util.http.image', min_size=100, "])
def test_images(flow, site, head):
    rows = [{"u": f"{site[0]}/{name}.png"} for name in ["big", "small", "cut", "none"]]
    step = f"Chain({head}key='u', target_key='b', {OPEN}), Map(lambda b: b and len(b), key='b'))"
    ran = flow(step, rows, status=3)
    assert ran.records[0]["b"] > 2000 and [row["b"] for row in ran.records[1:]] == [None] * 3 and len(ran.failed) == 2


def test_gdelt_in_each_version(flow, tmp_path):
    (tmp_path / "2.export.CSV").write_text(f"\ufeff{EVENT}\n{line(5, c0='1')}{line(61, c0='x')}{EVENT[:-1]}\r\n")
    (tmp_path / "1.EXPORT.csv.zip").write_bytes(zipped(line(58, c0="8", c39="3.5", c57="v")))
    (tmp_path / "2.mentions.CSV").write_text(line(16, c0="9", c4="site", c13="-1.25"))
    names = ["2.export.CSV", {"url": "1.EXPORT.csv.zip"}, "2.mentions.CSV", "2.gkg.csv.zip", "in.jsonl"]
    ran = flow("web.gdelt.Export", names, status=3)
    second, again, first, mention = ran.records
    assert second == again and [len(it) for it in (second, first, mention)] == [61, 58, 14]
    given = {"GlobalEventID": 7, "FractionDate": 2024.5, "Actor1Code": "CHN", "Actor1Name": '"中"'}
    given |= {"GoldsteinScale": -2.0, "Actor1Geo_ADM2Code": "A2", "Actor1Geo_Lat": 1.5, "DATEADDED": 20240101}
    assert {key: value for key, value in second.items() if value} == given | {"SOURCEURL": "u"}
    assert (second["Day"], second["EventCode"], first["Actor1Geo_Lat"], first["SOURCEURL"]) == (None, "", 3.5, "v")
    assert (mention["MentionSourceName"], mention["MentionDocTone"]) == ("site", -1.25)
    assert "line 3: it has 5 columns; line 4: GlobalEventID is 'x'" in ran.failed[0]["reason"] and len(ran.failed) == 2


def test_gdelt_as_a_spreadsheet_saves_it(flow, tmp_path):
    cells = EVENT.rstrip("\n").split("\t")
    cells[36] = "Paris, France"

    def saved(*above, row=cells, **dialect):
        csv.writer(out := io.StringIO(), **dialect).writerows([*above, row, [""] * 61, row])
        return out.getvalue()

    raw = "\t".join(cells)
    forms = [f"{raw}\n{raw}", f"{raw}\t\n{raw}\t\t\r\n", saved(), saved(delimiter="\t"), saved(row=[*cells, ""])]
    forms += [
        saved(["2024 events", *[""] * 60], []),
        saved(["Events"], ["GLOBALEVENTID", "Day"], quoting=csv.QUOTE_ALL),
    ]
    forms += [saved(row=[cell.replace(".", ",") for cell in cells], delimiter=";")]
    # A damaged first record is no title, nor is a file without records.
    damaged = [f"x{raw}\n{raw}", f"7\t8\n{raw}", "<html>Not found</html>"]
    names = [f"{number}.export.csv" for number in range(len(forms + damaged))]
    for name, text in zip(names, forms + damaged, strict=True):
        (tmp_path / name).write_text(text)
    ran = flow("web.gdelt.Export", names, status=3)
    assert ran.records == ran.records[:1] * (2 * len(forms) + 2) and ran.records[0]["Actor1Geo_Fullname"] == cells[36]
    assert ["1 line left out (line 1" in it["reason"] for it in ran.failed] == [True] * 3


def test_no_damage_to_gdelt_loses_the_other_lines(flow, tmp_path):
    chance, pieces = random.Random(1), ['"', '""', ",", ";", "\t", "7", "é", "\r", " "]
    damaged = ("".join(chance.choice([it] * 20 + pieces) for it in EVENT[:-1]) for _ in range(300))
    (tmp_path / "export.csv").write_text("".join(f"{line(61, c0='1', c60='whole')}{it}\n" for it in damaged))
    ran = flow("web.gdelt.Export", ["export.csv"], status=3)
    assert [it.get("SOURCEURL") for it in ran.records].count("whole") == 300 and len(ran.failed) == 1


def test_gdelt_from_the_web(flow, site, tmp_path):
    step = f"Chain(Map('gestata.gdelt.process_task', save_path='kept', {OPEN}), Select('SOURCEURL'))"
    assert flow(step, [{"url": f"{site[0]}/1.export.CSV.zip"}] * 2).records == [{"SOURCEURL": "u"}] * 40_000
    assert [path.name for path in (tmp_path / "kept").iterdir()] == ["1.export.CSV.zip"]
