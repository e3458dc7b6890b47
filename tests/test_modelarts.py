"""Operators in ModelArts' form, in a run."""

import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from modelarts_operators import (  # noqa: F401
    ARROW,
    HEAD,
    MESSAGES,
    TEXT,
    VIDEO,
    cache,
    custom,
    operator,
    stage,
    tar_of,
    wheel,
    without_daft,
)
from videos import make_video

KEEP = stage("Filter", "return True")


@pytest.fixture
def apply(tmp_path, table, run):
    """Runs an operator made of `parts` on rows."""

    def call(rows, *parts, status=0, keys=None, **parameters):
        step = custom(operator(tmp_path / "op", *parts), **parameters)
        return run(step, status=status, dataset_path=table(*rows), **(keys or {}))

    return call


def test_three_stages_run_from_a_tar_with_a_wheel_and_weights(tmp_path, table, run):
    loading = """\
        def __init__(self, op_args, **kwargs):
            super().__init__(op_args, **kwargs)
            by_file = os.path.join(os.path.dirname(__file__), "weights", "limit.bin")
            self.limit = int(open(by_file).read()) + int(open("./weights/limit.bin").read())
    """
    enough = "return len(PreTrainText.from_dict(sample).text or '') >= self.op_args['least']"
    code = [
        HEAD + TEXT + ARROW + "import sizes\n",
        stage("Filter", enough, "PreProcess"),
        stage("Mapper", "return {'size': sizes.of(sample[TEXT], self.limit)}", more=loading, size="string()"),
        stage("BatchFilter", "return pa.array([it.as_py() == 'big' for it in sample.get('size')])", "PostProcess"),
    ]
    files = {"process.py": "".join(code), "weights/limit.bin": "2", "dependency/requirements.txt": "sizes==1.0"}
    files |= wheel("sizes", code="of = lambda text, limit: 'big' if len(text) > limit else 'small'")
    (tmp_path / "sizer.tar").write_bytes(tar_of({f"sizer/{name}": data for name, data in files.items()}))
    table({"text": "a"}, {"text": None}, {}, {"text": "abcd"}, {"text": "abcde", "n": 10**30})
    done = run(custom("sizer.tar", op_args={"least": 2}))
    assert done.rows == [{"text": "abcde", "n": 10**30, "size": "big"}]
    assert [it["operator"] for it in done.rejects] == ["sizer.PreProcess"] * 3 + ["sizer.PostProcess"]


def test_a_mapper_merges_only_what_it_declares(apply):
    body = """\
        sample["tags"].append("edited")
        sample["other"] = 1
        total = sum(len(it.content) for it in Messages.from_dict(sample).messages)
        return {"total": total, "id": total * 1.0}
    """
    mapper = stage("Mapper", body, "PreProcess", unset="bool()", total="string()", id="int32()")
    row = {"id": "x", "tags": [], "messages": [{"role": "user", "content": "hi"}, {"role": "bot", "content": "yes"}]}
    (made,) = apply([row], MESSAGES, mapper, stage("Filter", "return not sample['tags']")).rows
    assert list(made.items()) == list((row | {"id": 5, "unset": None, "total": "5"}).items())


@pytest.mark.parametrize(
    ("base", "result"),
    [("Mapper", "{'n': 6 / sample['d']}"), ("BatchMapper", "[6 / it.as_py() for it in sample['d']]")],
)
def test_an_exception_or_an_unfit_value_fails_its_row(apply, base, result):
    done = apply([{"d": it} for it in (3, 0, 4, 6)], stage(base, f"return {result}", n="int64()"), status=3)
    assert done.rows == [{"d": 3, "n": 2}, {"d": 6, "n": 1}]
    raised, unfit = done.rejects
    assert raised["operator"] == "op.Process"
    assert "ZeroDivisionError" in raised["reason"] and "process.py" in str(raised)
    assert "`n` is declared as int64, which cannot hold 1.5" in unfit["reason"]


def test_batches_may_come_back_in_many_forms(apply):
    forms = """\
        import numpy as np, pandas as pd
        n = sample["n"]
        assert type(n) is pa.Int64Array and len(n) <= 2
        return [
            pa.StructArray.from_arrays([n, n.cast(pa.int8())], ["b", "a"]),
            [{"a": it, "b": it} for it in n.to_pylist()],
            {"a": n.to_numpy(), "b": pa.chunked_array([n])},
            pa.table({"a": n, "b": n}),
            pd.DataFrame({"a": n.to_numpy() * 1.0, "b": n.to_pylist()}),
        ][n[0].as_py() // 4]
    """
    vectors = "import numpy as np\nreturn np.outer(sample['n'], [1, 2])"
    parts = (
        stage("BatchMapper", vectors, "PreProcess", v="embedding(T.float32(), 2)"),
        stage("BatchMapper", forms, a="int64()", b="string()", c="bool()"),
        stage("BatchFilter", "return [it or None for it in sample['a'].to_pylist()]", "PostProcess"),
    )
    rows = apply([{"n": n} for n in range(20)], ARROW, *parts, batch_size=2).rows
    assert rows == [{"n": n, "v": [n, 2 * n], "a": n, "b": str(n), "c": None} for n in range(1, 20)]


def test_a_generator_gives_whole_rows(apply):
    body = "return [PreTrainText(text=it).to_dict() for it in sample[TEXT].split()] or None"
    done = apply([{"body": "a b", "id": 1}, {"body": ""}], TEXT, stage("Generator", body), keys={"text_keys": "body"})
    assert done.rows == [{"body": "a"}, {"body": "b"}]


def test_each_use_has_its_own_parameters_and_state(tmp_path, table, run):
    building = """\
        _max_concurrency = 1
        _accelerator = "npu"
        def __init__(self, op_args, **kwargs):
            super().__init__(op_args, **kwargs)
            global NAME
            NAME, self.seen = op_args.pop("name"), 0
    """
    body = "self.seen += 1\nreturn {NAME: [self.seen, self.content_type, *self.input_columns]}"
    folder = operator(tmp_path / "op", stage("Mapper", body, more=building))
    table(*[{}] * 3000)
    given = {"content_type": "other", "input_columns": ["x", "y"]}
    done = run(custom(folder, op_args={"name": "a"}), custom(folder, op_args={"name": "b"}, **given))
    assert done.rows == [{"a": [n, "text", "text"], "b": [n, "other", "x", "y"]} for n in range(1, 3001)]
    assert "does not declare its columns" in done.stderr
    assert ("asks for an NPU" in done.stderr) != any(Path("/dev").glob("davinci[0-9]*"))


def test_a_forbidden_stage_runs_with_a_warning(apply):
    done = apply([{"n": 1}], stage("Generator", "return [sample, sample]", "PreProcess"), KEEP)
    assert done.rows == [{"n": 1}] * 2
    assert "`PreProcess` is a Generator" in done.stderr and "ModelArts would refuse" in done.stderr


EARLY = "mask = []\nfor it in sample['n']:\n    mask.append(True)\n    return pa.array(mask)"


@pytest.mark.parametrize(
    ("code", "said"),
    [
        (stage("BatchFilter", EARLY), "inside the loop"),
        (stage("BatchMapper", EARLY, a="bool()"), "inside the loop"),
        (stage("Mapper", "return {'b': 1}", a="int8()"), "undeclared column `b`"),
        (stage("Mapper", "return sample", a="int8()"), "not the whole sample"),
        (stage("BatchMapper", "return sample['n']", a="int8()", b="int8()"), "pa.StructArray"),
        (stage("Filter", "import sys\nsys.modules['cv2'] = None\nimport cv2"), "tamis[modelarts]"),
    ],
    ids=range(6),
)
def test_a_wrong_result_stops_the_run_and_names_its_cause(apply, code, said):
    done = apply([{"n": 1}, {"n": 2}], ARROW, code, status=1)
    assert said in done.stderr and not done.export.exists()


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("", "defines no class `Process`"),
        ("class Process(Mapper):\n    _accelerator = 'npu'", "has no method `process`"),
        ("class Process:\n    def process(self, sample): ...", "none of ModelArts' base classes"),
        ("class Process:\n    def __call__(self, df): ...", "ModelArts Studio"),
        ("import moxing", "ModelArts Studio"),
        ("class Process(Filter):\n    async def process(self, sample): ...", "without `async`"),
        (stage("Filter", "return 1", more="_max_concurrency = 0"), "`Process._max_concurrency` is 0"),
        ("from modelarts.data.refiner.dataset.image import Image", "only for its documented parts"),
        ("from modelarts.data.refiner.op.base_op import DatasetType", "only for its documented parts"),
        ("import sys\nsys.modules['cv2'] = None\nimport cv2", "tamis[modelarts]"),
        ("\n1 / 0", 'process.py", line 6'),
    ],
    ids=range(11),
)
def test_check_finds_mistakes_in_the_classes(tmp_path, tamis, code, said):
    operator(tmp_path / "op", code)
    (tmp_path / "recipe.yaml").write_text("process:\n  - custom_operator: {path: op}\n")
    assert said in tamis("check", "recipe.yaml", status=2).stderr


def test_the_stand_ins_give_way_to_what_is_installed(tmp_path, apply, monkeypatch):
    site = tmp_path / "site"
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(site), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]))
    monkeypatch.delenv("DO_NOT_TRACK", raising=False)
    daft = "import os\nDataType, QUIET = None, os.environ['DO_NOT_TRACK']"
    operator(site, files={"modelarts/__init__.py": "REAL = True", "daft.py": daft})
    body = "import modelarts\nreturn {'seen': [modelarts.REAL, daft.QUIET, Mapper.__module__]}"
    assert apply([{}], stage("Mapper", body)).rows == [{"seen": [True, "1", "tamis._modelarts.sdk"]}]

    bases = "".join(
        f"class {it}:\n    def __init__(self, op_args, **_): ...\n" for it in ("Mapper", "Filter", "Generator")
    )
    bases += "class BatchMapper(Mapper): ...\nclass BatchFilter(Filter): ...\n"
    operator(site, files={"modelarts/data/refiner/op/base_op.py": bases})
    assert apply([{}], stage("Mapper", body)).rows[0]["seen"][2] == "modelarts.data.refiner.op.base_op"


def test_it_works_in_a_flow_and_only_in_its_workers(tmp_path, flow):
    operator(tmp_path / "op", stage("Filter", "return sample['n'] > self.op_args['n']"))
    loaded = "Map(lambda r: {**r, 'loaded': {'modelarts', 'process'} & set(__import__('sys').modules) or None})"
    done = flow(f"Chain(custom_operator(path='op', op_args={{'n': 1}}), {loaded})", [{"n": 1}, {"n": 2}])
    assert done.records == [{"n": 2, "loaded": None}]


def test_untouched_columns_keep_their_types(tmp_path, folder, run):
    given = pa.table({"small": pa.array([1, 2], pa.int8()), "text": ["a", None]})
    pq.write_table(given, folder / "rows.parquet")
    mapper = stage("BatchMapper", "return sample['text'].is_valid()", has="bool()")
    done = run(custom(operator(tmp_path / "op", mapper)), export="out/rows.parquet")
    assert pq.read_table(done.export) == given.append_column("has", [[True, False]])


FRAMES = """\
import cv2
def frames(path):
    return int(cv2.VideoCapture(path).get(cv2.CAP_PROP_FRAME_COUNT))
"""


def test_file_path_is_the_rows_clip(tmp_path, folder, run):
    make_video(folder / "a.mp4", [40, 30])
    one = stage("Mapper", "return {'one': frames(Video.from_dict(sample).file_path)}", "PreProcess", one="int64()")
    many = stage("BatchMapper", "return [frames(it.as_py()) for it in sample['file_path']]", many="int64()")
    rows = run("video_split_by_scene_mapper", custom(operator(tmp_path / "op", VIDEO, FRAMES, one, many))).rows
    assert [(row["one"], row["many"], "file_path" in row) for row in rows] == [(40, 40, False), (30, 30, False)]


@pytest.mark.parametrize(("column", "held"), [("videos", ["a.mp4"]), ("videos", "a.mp4"), ("file_path", "a.mp4")])
def test_a_generators_clips_are_rows_with_ids(tmp_path, folder, apply, column, held):
    make_video(folder / "a.mp4", [20])
    cutting = """\
        import subprocess
        for count in (5, 8):
            path = f"{self.op_args['to']}/{count}.mp4"
            cut = ["ffmpeg", "-v", "error", "-i", Video.from_dict(sample).file_path, "-frames:v", str(count), path]
            subprocess.run(cut, check=True)
            yield Video.to_dict(Video(file_path=os.path.relpath(path)))
    """
    count = stage("Mapper", "return {'n': frames(Video.from_dict(sample).file_path)}", "PostProcess", n="int64()")
    parts = VIDEO, FRAMES, stage("Generator", cutting), count
    rows = apply([{"title": "kite", column: held}], *parts, op_args={"to": str(tmp_path)}).rows
    assert [(row["title"], row["n"]) for row in rows] == [("kite", 5), ("kite", 8)]
    assert len({row["clip_id"] for row in rows}) == 2
    for row in rows:
        assert {"videos", "file_path"} & row.keys() == {column}
        assert Path(row[column][0] if isinstance(row[column], list) else row[column]).is_file()


def test_a_row_with_several_videos_fails(folder, apply):
    make_video(folder / "a.mp4", [5])
    done = apply([{"videos": ["a.mp4", "a.mp4"]}], VIDEO, KEEP, status=3)
    assert "the row has 2 videos" in done.rejects[0]["reason"]


COPY = """\
import shutil, uuid
def copy(path):
    return shutil.copy(path, os.path.join(os.path.dirname(__file__), f"{uuid.uuid4()}.mp4"))
"""


@pytest.mark.parametrize(
    "changer",
    [
        stage("Mapper", "return {'file_path': copy(sample['file_path'])}", file_path="string()"),
        stage("BatchMapper", "return [copy(it.as_py()) for it in sample['file_path']]", file_path="string()"),
        stage("Generator", "return [Video.from_dict({**sample, 'file_path': copy(sample['file_path'])})]"),
    ],
    ids=["Mapper", "BatchMapper", "Generator"],
)
def test_a_new_file_replaces_the_video_and_leaves_the_operators_folder(tmp_path, folder, apply, changer):
    make_video(folder / "a.mp4", [5])
    (row,) = apply([{"videos": ["a.mp4"]}], VIDEO, COPY, changer).rows
    (video,) = map(Path, row["videos"])
    assert video.parent == tmp_path / "out/rows.jsonl.clips"
    assert video.read_bytes() == (folder / "a.mp4").read_bytes()
    assert Path(row.get("file_path", video)).parent == video.parent


def test_a_generator_that_gives_its_clip_back_changes_nothing(tmp_path, folder, run):
    make_video(folder / "a.mp4", [40, 30])
    same = stage("Generator", "return [Video.from_dict(sample).to_dict()]")
    split = run("video_split_by_scene_mapper").rows
    assert run("video_split_by_scene_mapper", custom(operator(tmp_path / "op", VIDEO, same))).rows == split


@pytest.mark.parametrize(
    "reader",
    [
        stage("Mapper", "return {'has': sample['file_path'] is not None}", has="bool()"),
        stage("BatchMapper", "return sample['file_path'].is_valid()", has="bool()"),
    ],
    ids=["Mapper", "BatchMapper"],
)
def test_a_missing_video_fails_its_row(folder, apply, reader):
    make_video(folder / "a.mp4", [5])
    done = apply([{"videos": ["a.mp4"]}, {"videos": ["nope.mp4"]}, {"videos": []}], VIDEO, reader, status=3)
    assert [row["has"] for row in done.rows] == [True, False]
    assert "no file nope.mp4" in done.rejects[0]["reason"]


def test_a_run_does_not_see_what_an_earlier_one_wrote_into_a_tar(tmp_path, table, run):
    body = "for name in ('old', 'new'): print(end='x', file=open(name, 'a'))\n"
    body += "return {'seen': open('old').read() + open('new').read()}"
    code = HEAD + stage("Mapper", body, seen="string()")
    (tmp_path / "op.tar").write_bytes(tar_of({"process.py": code, "old": "tar"}))
    table({"text": "a"})
    assert [run(custom("op.tar")).rows[0]["seen"] for _ in range(2)] == ["tarxx"] * 2


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_an_operators_own_processes_import_it(apply, method):
    head = "import multiprocessing\ndef column(_): return TEXT\n"
    body = f"with multiprocessing.get_context({method!r}).Pool(1) as pool: return {{'key': pool.apply(column, [0])}}"
    assert (
        apply([{"text": "a"}], TEXT, head, stage("Mapper", body, key="string()"), timeout=60).rows[0]["key"] == "text"
    )
