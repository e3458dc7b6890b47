"""Expressions in flows: what needs the interpreter, users' modules, edits, shared state and generators."""

import json
import textwrap

import pytest

RECORD = {"n": 7, "big": 10**30, "f": 2.675, "s": "Ünï code", "tags": ["b", "a"], "none": None}

ODD_OPERATIONS = [
    "r['big'] / 7",
    "round(r['n'] * 111, -2)",
    "r['s'].title() + r['s'].swapcase()",
    "f\"{r['n']:#06x} {r['f']:010,.1f} {r['f']:.2}\"",
    "'%5.3d %c %a' % (r['n'], 65, r['s'])",
    "r['s'].encode('utf-16').decode('utf-16')",
    "r['s'].encode().split()[1].upper().decode()",
    "int('0x1f', 0) + len(str(r['n'] ** 70000 % 1000))",
    "abs((-r['n']) ** 0.5)",
    "sorted(r.keys() & {'n', 'f', 'x'})",
    "[r.keys() == r.keys(), ('n', 7) in r.items(), range(9)[r['n']], list(range(9)[::-3]), str(r.values())]",
    "sorted([(1, None), (0, 'a'), (2, 3)], reverse=True)",
    "str(sorted([2.0, float('nan'), 1.0, 0.5]))",
    "list(zip((x for x in r['tags']), map(str.upper, r['tags']), strict=True))",
    "'{0.real} {x:{w}}'.format(r['n'], x=r['f'], w=9)",
    "[isinstance(range(2), range), isinstance(int, int), str(int), list(map(bytes.hex, [b'a']))]",
    "sum([0.1] * r['n'] + [0.1] * 3)",
]
OTHER_SYNTAX = [
    "[y for x in r['tags'] if (y := x * 2)]",
    "[first for first, *_ in ['abc', r['s']]]",
    "[f() for f in [lambda: x for x in r['tags']]]",
    "[type(r['none']).__name__, r['n'].bit_length(), r['tags'] is r['tags'], f\"{r['n']=}\"]",
    "[r['big'] ** 20, -r['big'], (1, [2])]",
]


@pytest.fixture
def module(tmp_path):
    def write(source, name="mine.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(source).lstrip())

    return write


def causes(ran):
    return [json.dumps(reject, ensure_ascii=False) for reject in ran.failed]


@pytest.mark.parametrize("bodies", [ODD_OPERATIONS, OTHER_SYNTAX])
def test_what_is_not_native_has_pythons_result(flow, bodies):
    steps = [f"Map(lambda w: (lambda r: {body})(w['r']), target_key='{place}')" for place, body in enumerate(bodies)]
    (found,) = flow(f"Chain({', '.join(steps)})", [{"r": RECORD}]).records
    for place, body in enumerate(bodies):
        assert found[str(place)] == json.loads(json.dumps(eval(body, {"r": RECORD}))), body


def test_the_top_level_mixes_native_parts_and_python(flow):
    nodes = {"limit": "=int(math.sqrt(9)) + len(ascii('é')) - 6", "pattern": "=re.compile('[a-z]+')"}
    chain = "Chain(Filter(lambda r: r['n'] > limit), Map(lambda s: pattern.findall(s), key='s'))"
    records = [{"n": 3, "s": "a"}, {"n": 4, "s": "ab 1 c"}]
    assert flow(chain, records, nodes=nodes).records == [{"n": 4, "s": ["ab", "c"]}]


def test_a_call_at_the_top_level_happens_once(flow, module):
    module("def loud(x):\n    print('called')\n    return x")
    ran = flow("AddFields(a=round(mine.loud(1234), -2), b=(mine.loud(-4) ** 0.5).imag)", [{}])
    assert (ran.records, ran.stdout.count("called")) == ([{"a": 1200, "b": 2.0}], 2)


@pytest.mark.parametrize(
    "step",
    [
        "Map('pack.tools.double', key='n')",
        "Map('pack.tools.Scale.twice', key='n')",
        "Map(pack.tools.double, key='n')",
        "Map(pack.tools.Scale(2), key='n')",
        "Map(lambda n: pack.tools.apply(lambda x: x * 2, n), key='n')",
        "Map(lambda n: pack.tools.apply(native, n), key='n')",
        "Map(lambda n, f: f(n), pack.tools.double, key='n')",
    ],
)
def test_functions_come_from_the_current_folder(flow, module, step):
    module(
        """
        def double(n): return n * 2
        def apply(f, n): return f(n)
        class Scale:
            def __init__(self, by): self.by = by
            def __call__(self, n): return n * self.by
            @staticmethod
            def twice(n): return n * 2
        """,
        "pack/tools.py",
    )
    assert flow(step, [{"n": 21}], nodes={"native": "=lambda n: n + n"}).records == [{"n": 42}]


@pytest.mark.parametrize(
    ("source", "step", "message"),
    [
        ("import no_such_package", "Map('mine.f')", "No module named 'no_such_package' (mine.py, line 1)"),
        ("def f(:", "Map('mine.f')", "SyntaxError"),
        ("def double(n): pass", "Map('mine.duoble')", "did you mean `double`?"),
        ("", "Map(lambda r: r.pop(nothing))", "`nothing` is not defined"),
        ("", "Map(lambda r: r[)", "column 17"),
    ],
)
def test_mistakes_are_found_before_the_run(flow, module, source, step, message):
    module(source)
    assert message in flow(step, [{}], status=2).stderr


def test_an_exception_fails_its_record_and_names_the_line(flow, module):
    module("import json\n\ndef check(r):\n    return json.loads(r['text'])")
    ran = flow("Filter('mine.check')", [{"text": "1"}, {"text": "{"}, {}], status=3)
    assert ran.records == [{"text": "1"}]
    assert "JSONDecodeError" in causes(ran)[0]
    assert "KeyError: 'text' (mine.py, line 4)" in causes(ran)[1]


def test_python_catches_what_a_native_lambda_raises(flow, module):
    module("def fails(f, r):\n    try:\n        f(r)\n    except KeyError:\n        return True")
    ran = flow("Filter(lambda r: mine.fails(get, r))", [{"a": 1}, {"b": 2}], nodes={"get": "=lambda r: r['a']"})
    assert ran.records == [{"b": 2}]


@pytest.mark.parametrize("body", ["sys.exit(0)", "[0] * 10**15", "list(range(10**15))"])
def test_an_exit_or_a_lack_of_memory_stops_the_run(flow, tmp_path, body):
    assert "Python code stopped the run" in flow(f"Map(lambda r: {body})", [{}], status=1).stderr
    assert not (tmp_path / "result.jsonl").exists()


def test_values_that_cannot_cross_fail_their_record(flow, module):
    module(
        """
        def make(r):
            ring = []
            ring += [ring, ring]
            return [{'kind': [ring, '\\ud800', 'fine'][r['n']]}]
        """
    )
    ran = flow("FlatMap('mine.make')", [{"n": 0}, {"n": 1}, {"n": 2}], status=3)
    assert ran.records == [{"kind": "fine"}]
    assert "holds itself" in causes(ran)[0]
    assert "surrogates" in causes(ran)[1]


def test_subclasses_and_numpy_numbers_come_back_as_data(flow, module):
    module(
        """
        import collections, numpy
        def make(r):
            out = collections.OrderedDict(last=collections.Counter('aab'), int=numpy.int64(3))
            out.update(float=numpy.float32(0.5), flag=numpy.True_, text=numpy.str_('x'))
            out.move_to_end('last')
            return out
        """
    )
    (record,) = flow("Map('mine.make')", [{}]).records
    assert json.dumps(record) == '{"int": 3, "float": 0.5, "flag": true, "text": "x", "last": {"a": 2, "b": 1}}'


def test_other_objects_pass_between_steps(flow):
    steps = [
        "Map(lambda s: datetime.date.fromisoformat(s), key='d')",
        "Filter(lambda r: r['d'] and r['d'] == max(r['d'], r['d']))",
        "Map(lambda d: f'{d:%d.%m.} {d}', key='d')",
    ]
    assert flow(f"Chain({', '.join(steps)})", [{"d": "2024-02-29"}]).records == [{"d": "29.02. 2024-02-29"}]


@pytest.mark.parametrize(
    "step",
    [
        "Filter(lambda r: r.pop('a'))",
        "Map(lambda r: r.pop('a') and r)",
        "Map(lambda r, f: f(r) and r, lambda r: r.pop('a'))",
        "Filter((lambda f: lambda r: f(r))(lambda r: r.pop('a')))",
    ],
)
def test_edits_in_place_are_kept(flow, step):
    assert flow(step, [{"a": 1, "b": 2}]).records == [{"b": 2}]


@pytest.mark.parametrize(
    ("chain", "keys"),
    [
        ("Filter(lambda n: n not in seen and not seen.add(n))", {"nodes": {"seen": "=set()"}}),
        ("Chain(Filter(lambda n: n not in seen), Filter(lambda n: not seen.append(n)))", {"consts": {"seen": []}}),
        (
            "Chain(Filter(lambda n, s=seen: n not in s), Filter(lambda n, s=seen: not s.add(n)))",
            {"nodes": {"seen": "=set()"}},
        ),
        ("Filter(lambda n: not (c[n].append(n) or c[n][1:]))", {"nodes": {"c": "=collections.defaultdict(list)"}}),
        ("Chain(Filter(lambda n: n not in mine.SEEN), Filter(lambda n: not mine.SEEN.add(n)))", {}),
        ("Map(lambda n, seen: (x for x in [n] if x not in seen and not seen.append(x)), [])", {}),
    ],
)
def test_state_is_shared_and_sees_records_in_order(flow, module, chain, keys):
    module("SEEN = set()")
    numbers = [place * place % 1009 for place in range(5000)]
    assert flow(chain, numbers, "--np", "2", **keys).records == list(dict.fromkeys(numbers))


def test_a_const_that_python_reads_is_still_a_parameter(flow):
    chain = (
        "Chain(Map(lambda r: {**r, 'a': json.dumps(fields)}), Select(*fields), RenameFields(**names), Select(fields))"
    )
    consts = {"fields": ["a", "c"], "names": {"c": "a2"}}
    assert flow(chain, [{"b": 1, "c": 2}], consts=consts).records[0]["a"] == '["a", "c"]'


@pytest.mark.parametrize(
    "step",
    [
        "FlatMap(lambda n: (i for i in range(n)))",
        "FlatMap(lambda n: (i.real for i in range(n)))",
        "FlatMap('mine.upto')",
        "Chain(Map(lambda n: [(i for i in range(n))]), FlatMap(lambda r: list(itertools.chain(r[0]))))",
    ],
)
def test_generators_give_records(flow, module, step):
    module("def upto(n):\n    yield from range(n)")
    assert flow(step, [2, 0, 3]).records == [0, 1, 0, 1, 2]


def test_prints_come_in_order(flow):
    ran = flow("Chain(Filter(lambda n: not print('python', end=' ')), Print())", [1, 2])
    assert ran.stdout.splitlines() == ["python 1", "python 2"]
