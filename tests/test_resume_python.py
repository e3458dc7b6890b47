"""Users' code is given each row once, however many runs a job takes."""

import json

import pytest
from jobs import Job
from modelarts_operators import ARROW, cache, operator, stage  # noqa: F401
from videos import make_video

LOG = """
import os, time

def seen(n):
    with open(os.environ["LOG"], "a") as log:
        log.write(f"{n}\\n")
    time.sleep(0.003)
    if n % 100 == 50 and not os.path.exists(os.environ["LOG"] + ".mended"):
        raise ValueError("not yet")
    return n * 2
""".replace('os.environ["LOG"]', "LOG")
BATCH = ARROW + stage("BatchMapper", "return pa.array([seen(n) for n in sample['n'].to_pylist()])", m="int64()")
FORMS = {
    "mapper": "custom_operator('op')",
    "batch": "custom_operator('batch', batch_size=8)",
    "function": "Map('mine.seen', key='n', target_key='m')",
    "behind state": "Chain(Distinct('n'), custom_operator('op'), Sort(key='n'))",
}


@pytest.fixture
def job(tmp_path):
    code = f"LOG = {str(tmp_path / 'log')!r}\n{LOG}"
    (tmp_path / "log").touch()
    (tmp_path / "mine.py").write_text(code)
    operator(tmp_path / "op", code, stage("Mapper", "return {'m': seen(sample['n'])}", m="int64()"))
    operator(tmp_path / "batch", code, BATCH)
    (tmp_path / "in.jsonl").write_text("".join(json.dumps({"n": n}) + "\n" for n in range(300)))

    def make(processor):
        writers = "Fork(WriteJson('out/a.jsonl'), WriteParquet('out/a.parquet'))"
        return Job(tmp_path, {"loader": "JsonLine('in.jsonl')", "processor": f"Chain({processor}, {writers})"})

    return make


def calls(job):
    return [int(line) for line in (job.folder / "log").read_text().split()]


def doubled(job):
    return [json.loads(line)["m"] for line in (job.folder / "out/a.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("form", FORMS)
def test_a_kill_costs_only_the_rows_in_flight(job, form):
    job = job(FORMS[form])
    (job.folder / "log.mended").touch()
    assert job.stop_when(lambda: len(calls(job)) >= 150)
    job.run()
    assert doubled(job) == list(range(0, 600, 2))
    assert len(calls(job)) < 350
    (job.folder / "log").write_text("")
    job.run()
    assert len(calls(job)) == 300


@pytest.mark.parametrize("form", FORMS)
def test_only_failed_rows_are_retried(job, form):
    job = job(FORMS[form])
    job.run(status=3)
    (job.folder / "log").write_text("")
    (job.folder / "log.mended").touch()
    job.run("--retry_failed")
    assert sorted(calls(job)) == [50, 150, 250]
    assert doubled(job) == list(range(0, 600, 2))


@pytest.mark.parametrize(("form", "file"), [("mapper", "op/process.py"), ("function", "mine.py")])
def test_changed_code_is_noticed(job, form, file):
    job = job(FORMS[form])
    (job.folder / "log.mended").touch()
    assert job.stop_when(lambda: len(calls(job)) >= 150)
    (job.folder / file).write_text((job.folder / file).read_text().replace("n * 2", "n * 30"))
    assert "its code or its model has changed" in job.run()
    assert doubled(job) == list(range(0, 9000, 30))


@pytest.mark.parametrize(
    ("top", "counted", "more"),
    [
        ("ALL = []", "ALL.append(n) or len(ALL)", ""),
        ("ALL = {'n': []}", "ALL['n'].append(n) or len(ALL['n'])", ""),
        ("import itertools; N = itertools.count(1)", "next(N)", ""),
        ("N = 0\ndef one():\n global N; N += 1; return N", "one()", ""),
        ("def one(all=[]): all.append(0); return len(all)", "one()", ""),
        ("class It: n = 0\ndef one(): It.n += 1; return It.n", "one()", ""),
        ("", "lazy(n)\ndef lazy(n):\n from helper import count; return count(n)", ""),
        ("", "given[0].append(n) or len(given[0])", ", []"),
    ],
)
def test_a_function_with_state_is_given_every_row_again(job, top, counted, more):
    job = job(f"Map('mine.count'{more}, key='n', target_key='m')")
    (job.folder / "helper.py").write_text("def count(n, all=[]): return all.append(n) or len(all)")
    with (job.folder / "mine.py").open("a") as file:
        file.write(f"{top}\ndef count(n, *given):\n seen(1)\n return {counted}\n")
    assert job.stop_when(lambda: len(calls(job)) >= 100)
    job.run()
    assert doubled(job) == list(range(1, 301))


def test_an_operator_is_given_a_video_again_only_if_that_has_changed(job, tmp_path):
    for number in range(3):
        make_video(tmp_path / f"videos/{number}.mp4", [20])
    (tmp_path / "videos/3.mp4").touch()
    body = "seen(1); return {'m': 1 // bool(size := os.path.getsize(sample['videos'][0])) * size}"
    operator(tmp_path / "sizes", (tmp_path / "mine.py").read_text(), stage("Mapper", body, m="int64()"))
    keys = {"dataset_path": "videos", "export_path": "out/a.jsonl", "process": [{"custom_operator": {"path": "sizes"}}]}
    job = Job(tmp_path, keys)
    job.run(status=3)
    for number in (0, 3):
        make_video(tmp_path / f"videos/{number}.mp4", [40])
    job.run("--retry_failed")
    assert doubled(job) == [path.stat().st_size for path in sorted(tmp_path.glob("videos/*"))]
    assert len(calls(job)) == 6


def test_the_only_worker_is_given_every_row_again_if_it_counts(job, tmp_path):
    counting = stage("Mapper", "seen(1); self.n += 1; return {'m': self.n}", more="n = 0", m="int64()")
    job = job("custom_operator('counting')")
    operator(tmp_path / "counting", (tmp_path / "mine.py").read_text(), counting)
    job.arguments = ["--np", "1"]
    assert job.stop_when(lambda: len(calls(job)) >= 150)
    job.run()
    assert doubled(job) == list(range(1, 301))


@pytest.mark.parametrize(
    ("processor", "file"),
    [
        ("Map('mine.look_up', util.dicts.from_csv('table.csv'), key='n', target_key='m')", "table.csv"),
        ("Map(lambda n: mine.last(util.files.text('table.csv')), key='n', target_key='m')", "table.csv"),
        ("custom_operator('reading')", "reading/table.csv"),
        ("custom_operator('importing')", "helper.py"),
    ],
)
def test_a_change_to_what_the_code_uses_is_noticed(job, tmp_path, processor, file):
    job = job(processor)
    with (tmp_path / "mine.py").open("a") as mine:
        mine.write("def last(text): return seen(1) and int(text[-1])\ndef look_up(n, table): return last(table['k'])\n")
    code = (tmp_path / "mine.py").read_text()
    operator(tmp_path / "reading", code, stage("Mapper", "return {'m': last(open('table.csv').read())}", m="int64()"))
    importing = f"import sys; sys.path.append({str(tmp_path)!r}); import helper; return {{'m': last(str(helper.k))}}"
    operator(tmp_path / "importing", code, stage("Mapper", importing, m="int64()"))
    (tmp_path / file).write_text("k=1" if file.endswith(".py") else "k,1")
    assert job.stop_when(lambda: len(calls(job)) >= 150)
    (tmp_path / file).write_text("k = 2" if file.endswith(".py") else "k,2")
    assert "has changed" in job.run()
    assert doubled(job) == [2] * 300
