"""Loaders of CSV, workbooks and Parquet."""

import decimal
import gzip
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from files import Xml, parquet, workbook, write, zipped

ROWS = [{"id": "1", "name": "中, x"}, {"id": "2", "name": ""}]
LONG = "a cell that is too long to be held inline"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('id,name\n1,"中, x"\n2,', ""),
        ('\ufeff"id","name"\r\n\r\n1,"中, x"\r\n,\r\n  \r\n2,""\r\n', ""),
        ('id,name\r1,"中, x"\r2,\r', ""),
        ("id;name\n1;中, x\n2;\n", ""),
        ("id\tname\n1\t中, x\n2\t\n".encode("utf-16"), ""),
        ("sep=|\nid|name\n1|中, x\n2|\n", ""),
        ("id||name\n1||中, x\n2||\n", ", '||'"),
        ('Report\nid,name\n1,"中, x"\n2,\n', ""),
        ("Report, 2024;\n;\nid;name\n1;中, x\n2;\n", ""),
        ('a,b\n\nid,name\n1,"中, x"\n2,\n', ", skip_rows=2"),
        ('id,name,\n1,"中, x"\n2,\n'.encode("gbk"), ", encoding='gbk'"),
        ('id,name\n1,"中, x",\n2,,,\n', ""),
    ],
)
def test_csv_as_people_save_it(flow, tmp_path, text, options):
    write(tmp_path, {"a.csv": text})
    assert flow(loader=f"CSV('a.csv'{options})").records == ROWS


@pytest.mark.parametrize(
    ("text", "options", "records", "note"),
    [
        (f'a,b\n"x\r\n""{LONG}""",{LONG}\n5" disk', "", [{"a": f'x\r\n"{LONG}"', "b": LONG}, {"a": '5" disk'}], None),
        ("a,b\n1\n", ", header=False", [["a", "b"], ["1"]], None),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", "", [{"id": "1", "tags": "a;b;c"}, {"id": "2", "tags": "d;e;f"}], None),
        ("a;b\n1,5;2,5\n3,5;4,5\n", "", [{"a": "1,5", "b": "2,5"}, {"a": "3,5", "b": "4,5"}], None),
        ("a;b\n1;2\n", ", sep=','", [{"a;b": "1;2"}], None),
        (",v\nx,1\ny,2\n", "", [{"": "x", "v": "1"}, {"": "y", "v": "2"}], None),
        ('v\n""\nx\n', "", [{"v": ""}, {"v": "x"}], None),
        ("a,b\n", "", [], None),
        ("a,a,,\n1,2,3,4\n", "", [{"a": "1", "a_2": "2", "": "3", "column_4": "4"}], "a.csv:1: two columns are named"),
        ("a,b\n1,2,3\n", "", [{"a": "1", "b": "2"}], "a.csv:2: the row has 3 cells and the header 2"),
        ("Title\na,b\n1,2\n", "", [{"a": "1", "b": "2"}], "a.csv:2: this row is taken for the header"),
        ("name\nSmith; John\nDoe; Jane\n", "", [{"name": "Smith; John"}, {"name": "Doe; Jane"}], None),
        ("n;Preis, EUR\nA;1,5\n", "", [{"n": "A", "Preis, EUR": "1,5"}], None),
        (
            "Sales, Q1\na,b,c\nx,2,3\n",
            "",
            [{"a": "x", "b": "2", "c": "3"}],
            "a.csv:2: this row is taken for the header",
        ),
        ("id,,\n1,x,y\n2,z,w\n", "", [{"id": n, "": a, "column_3": b} for n, a, b in ("1xy", "2zw")], None),
        ("t\nx,y\nz,w\n", ", skip_rows=0", [{"t": "x"}, {"t": "z"}], "a.csv:3: the row has 2 cells"),
    ],
)
def test_csv_loses_nothing_silently(flow, tmp_path, text, options, records, note):
    write(tmp_path, {"a.csv": text})
    ran = flow(loader=f"CSV('a.csv'{options})")
    assert ran.records == records
    assert note in ran.stderr if note else "a.csv:" not in ran.stderr


def test_a_csv_that_may_be_one_column_or_have_a_title_is_not_guessed_at(flow, tmp_path):
    write(tmp_path, {"a.csv": "a\nx;y\nz;w\n"})
    assert "one column, or a title" in flow(loader="CSV('a.csv')", status=1).stderr
    assert flow(loader="CSV('a.csv', sep=',')").records == [{"a": "x;y"}, {"a": "z;w"}]
    assert flow(loader="CSV('a.csv', sep=';')").records == [{"x": "z", "y": "w"}]


def test_a_broken_csv_row_fails_alone(flow, tmp_path):
    write(tmp_path, {"a.csv": b'n,t\n1,"two\nlines"\n2,"open\n3,"x"\n4,\xd6\xd0\n5,"open\n6,y\n'})
    ran = flow("SelectVal('n')", loader="CSV('a.csv')", status=3)
    assert ran.records == ["1", "3", "6"]
    assert [it["source"] for it in ran.failed] == ["a.csv:4", "a.csv:6", "a.csv:7"]


def test_a_header_in_another_encoding_stops_the_run(flow, tmp_path):
    write(tmp_path, {"a.csv": "名,b\n1,2\n".encode("gbk")})
    assert "give the file's `encoding`" in flow(loader="CSV('a.csv')", status=1).stderr


def test_the_cells_of_a_workbook(flow, tmp_path):
    cells = {
        "whole": (3.0, 3),
        "half": (0.5, 0.5),
        "flag": (False, False),
        "code": ("007", "007"),
        "empty": (None, None),
        "day": (Xml('s="1"><v>45351</v>'), "2024-02-29 00:00"),
        "moment": (Xml(f's="1"><v>{45351.5 + 7 / 86400}</v>'), "2024-02-29 12:00:07"),
        "time": (Xml('s="2"><v>0.75</v>'), "18:00:00"),
        "span": (Xml('s="3"><v>1.5</v>'), "36:00:00"),
        "error": (Xml('t="e"><f>1/0</f><v>#DIV/0!</v>'), "#DIV/0!"),
        "sum": (Xml("><f>1+1</f><v>2</v>"), 2),
        "unsolved": (Xml("><f>1+1</f><v></v>"), "=1+1"),
    }
    write(tmp_path, {"a.xlsx": workbook(S=[list(cells), [cell for cell, _ in cells.values()]])})
    [record] = flow(loader="xls.ExcelStream('a.xlsx')").records
    assert repr(record) == repr({name: value for name, (_, value) in cells.items()} | {"_sheet": "S"})


def test_sheets_titles_and_unnamed_columns(flow, tmp_path):
    titled = [[None, "Report"], [], [None, "a", 2024, "a"], [None, 1, 2, 3], [], [None, 4, None, None, "aside"]]
    write(tmp_path, {"a.xlsx": workbook(One=titled, Empty=[], Two=[["n", "m"], *([n] for n in range(5000))])})
    one = [{"a": 1, "2024": 2, "a_4": 3}, {"a": 4, "2024": None, "a_4": None, "column_5": "aside"}]
    one, two = [row | {"_sheet": "One"} for row in one], [{"n": n, "m": None, "_sheet": "Two"} for n in range(5000)]
    assert flow(loader="xls.ExcelStream('a.xlsx')").records == one + two
    assert flow(loader="xls.Excel('a.xlsx', sheets=[-1, 'One'])").records == two + one
    bare = flow(loader="xls.ExcelStream('a.xlsx', ['Two'], with_header=False)").records
    assert bare[:2] == [["Two", ["n", "m"]], ["Two", [0, None]]]
    assert "did you mean `Two`?" in flow(loader="xls.ExcelStream('a.xlsx', ['two'])", status=1).stderr


def test_what_is_no_workbook_is_explained(flow, tmp_path):
    write(tmp_path, {"text.xls": "a\tb\n", "bomb.xlsx": zipped({"xl/sharedStrings.xml": bytes(400 << 20)})})
    assert "save it as `.xlsx`" in flow(loader="xls.ExcelStream('text.xls')", status=1).stderr
    assert "unpacks to more than the limit" in flow(loader="xls.ExcelStream('bomb.xlsx')", status=1).stderr


def articles(count):
    pick = random.Random(0)
    return [
        {
            "n": n,
            "text": pick.randbytes(100).hex(),
            "late": pick.choice([None, 0.5]),
            "tags": pick.choice([None, [], ["a", None]]),
            "source": pick.choice([None, {"name": "中", "geo": None}, {"name": None, "geo": {"rank": n}}]),
        }
        for n in range(count)
    ]


@pytest.mark.parametrize(("name", "group"), [("a.parquet", 999), ("a.parquet", 30_000), ("a.parquet.gz", 30_000)])
def test_parquet_rows_whichever_columns_are_read_and_when(flow, tmp_path, name, group):
    rows = articles(50_000)
    data = parquet(pa.Table.from_pylist(rows), row_group_size=group)
    write(tmp_path, {name: gzip.compress(data, 1) if name.endswith("gz") else data})
    assert flow(loader=f"parquet.Parquet('{name}')").records == rows
    some = flow("Filter(lambda r: r['n'] % 9973 == 9000)", (), "--np", "4", loader=f"parquet.Parquet('{name}')")
    assert some.records == rows[9000::9973]


def test_a_damaged_parquet_file_is_never_read_as_good(flow, tmp_path):
    table = pa.Table.from_pylist(articles(30_000))
    for name, group in {"small.parquet": 1000, "large.parquet": 30_000}.items():
        data = bytearray(parquet(table, row_group_size=group, compression="gzip"))
        data[len(data) // 2 : len(data) // 2 + 50] = bytes(50)
        write(tmp_path, {name: data})
    assert "the column `text` of large.parquet is damaged" in flow(loader="Parquet('large.parquet')", status=1).stderr
    ran = flow(loader="Parquet('small.parquet')", status=3)
    assert (len(ran.records), len(ran.failed)) == (29_000, 1000)


def test_file_reads_any_table_by_its_suffix(flow, tmp_path):
    write(tmp_path, {"a.TSV.gz": gzip.compress(b"k\tv\n1\t2\n"), "b": "k;v\n1;2\n"})
    for loader in ("File('a.TSV.gz')", "File('b', format='.csv')"):
        assert flow(loader=loader).records == [{"k": "1", "v": "2"}]


def test_decimals_in_parquet_are_numbers_unless_a_digit_would_be_lost(flow, tmp_path):
    columns = {
        "price": pa.array(map(decimal.Decimal, ["10.00", "-0.05", "9.10"]), pa.decimal128(38, 18)),
        "id": pa.array(map(decimal.Decimal, [10**30, 7, 0]), pa.decimal128(38, 0)),
        "fine": pa.array(map(decimal.Decimal, ["0.1234567890123456789"] * 3)),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    steps = "Chain(WriteParquet('b.parquet'), Sort(key='price'), Map(lambda r: [r['price'], r['id'] + 1, r['fine']]))"
    ran = flow(steps, loader="parquet.Parquet('a.parquet')")
    assert ran.records == [[*row, "0.1234567890123456789"] for row in [(-0.05, 8), (9.1, 1), (10.0, 10**30 + 1)]]
    assert pq.read_table(tmp_path / "b.parquet") == pa.table(columns)
