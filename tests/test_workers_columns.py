"""What a Python step sees of columns and state does not depend on where packets and workers end."""

import os

import pytest
from conftest import read_lines
from hosted import made_by, step, through
from modelarts_operators import ARROW, cache, custom, operator, stage  # noqa: F401

PADDING = "x" * 2000


@pytest.mark.parametrize("np", [1, 2])
def test_a_column_is_known_from_its_first_packet_on(tmp_path, np):
    records = [{"n": n, "pad": PADDING} | ({"lang": "en"} if n == 1000 else {}) for n in range(2000)]
    sees = step(lambda row: {"sees": "lang" in row}, gives="fields", fills_columns=True)
    reads = step(lambda row: {"read": row.get("lang", "unknown")}, gives="fields", fills_columns=True, name="reads")
    result = through(tmp_path, records, sees, reads, np=np)
    first = result.column("sees").index(True)
    assert 800 < first <= 1000 and all(result.column("sees")[first:])
    assert result.column("read") == ["unknown"] * first + [None] * (1000 - first) + ["en"] + [None] * 999
    assert [it["name"] for it in result.summary["operators"]][:3] == ["read", "under_test", "reads"]
    assert sum("lang" in row for row in result.rows) == 1


def test_a_batch_keeps_the_types_of_earlier_rows(tmp_path):
    def types(batch):
        return {"types": [str([str(batch[name].type) for name in ("text", "score", "tags")])] * len(batch["pad"])}

    records = [{"pad": "", "text": "a", "score": 2.5, "tags": ["a"]}] + [{"pad": PADDING, "score": 3, "tags": []}] * 600
    result = through(tmp_path, records, step(types, "arrow", "fields", batch_size=50))
    assert set(result.column("types")) == {str(["string", "double", "list<item: string>"])}
    assert b'"score":3,' in result.lines[-1].replace(b" ", b"")


def test_a_declared_type_reaches_the_next_stage(tmp_path, folder, run):
    (folder / "in.jsonl").write_text('{"text": "a"}\n')
    first = stage("Mapper", "return {'small': 1}", "PreProcess", lang="string()", small="int8()")
    second = stage("BatchMapper", "return [f\"{sample['lang'].type} {sample['small'].type}\"]", seen="string()")
    done = run(custom(operator(tmp_path / "op", ARROW, first, second)))
    assert read_lines(done.export)[0]["seen"] in ("string int8", "large_string int8")


def test_a_crash_leaves_the_state_of_another_step(tmp_path):
    def distinct():
        seen = set()
        return lambda row: row["key"] not in seen and not seen.add(row["key"])

    crash = step(lambda row: os._exit(1) if row["key"] == 7 else row, name="crash", workers=1)
    records = [{"key": n % 300, "pad": PADDING} for n in range(600)]
    result = through(tmp_path, records, made_by(distinct, gives="verdict", workers=1), crash)
    assert result.column("key") == [key for key in range(300) if key != 7]
    assert "without its state" in result.listed("failed")[8]


@pytest.mark.parametrize("wrapper", ["If({}, lambda r: r['n'] % 2)", "While({}, lambda r: r['n'] % 2)"])
def test_an_operator_inside_a_branch(flow, tmp_path, wrapper):
    operator(tmp_path / "op", stage("Mapper", "return {'n': sample['n'] + 1}", n="int64()"))
    ran = flow(wrapper.format("custom_operator(path='op')"), [{"n": n} for n in range(50)])
    assert ran.records == [{"n": n + n % 2} for n in range(50)]


def test_an_option_reaches_a_python_operator_as_a_number_or_a_flag(tmp_path, folder, run):
    (folder / "in.jsonl").write_text('{"text": "a"}\n')
    (tmp_path / "mine.py").write_text(
        "from tamis.datajuicer import OPERATORS, Mapper\n"
        "@OPERATORS.register_module('echo_mapper')\n"
        "class Echo(Mapper):\n"
        "    def __init__(self, a=None, b=None, c=None, **others):\n"
        "        super().__init__(**others)\n"
        "        self.given = [a, b, c]\n"
        "    def process_single(self, sample):\n"
        "        return sample | {'given': self.given}\n"
    )
    options = ["--echo_mapper.a", "false", "--echo_mapper.b", "0.1", "--echo_mapper.c", "a: b"]
    done = run("echo_mapper", arguments=options, custom_operator_paths=["mine.py"])
    assert done.rows[0]["given"] == [False, 0.1, "a: b"]
