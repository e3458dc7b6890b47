"""Makes the files that the loaders read."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.parquet as pq

COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def as_bytes(contents):
    return contents.encode() if isinstance(contents, str) else contents


def write(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(contents))


def zipped(members):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return out.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, contents in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(as_bytes(contents))
            archive.addfile(member, io.BytesIO(as_bytes(contents)))
    return out.getvalue()


def parquet(columns, **options):
    pq.write_table(pa.table(columns), out := io.BytesIO(), **options)
    return out.getvalue()


class Xml(str):
    """What follows a cell's reference in a sheet. Style 1 is a date, 2 a time and 3 a duration."""


def cell_xml(cell):
    if isinstance(cell, Xml):
        return cell
    if isinstance(cell, str):
        return f't="inlineStr"><is><t>{escape(cell)}</t></is>'
    return f't="b"><v>{cell:d}</v>' if isinstance(cell, bool) else f"><v>{cell}</v>"


def sheet_xml(rows):
    def row_xml(number, row):
        cells = (f'<c r="{chr(65 + n)}{number}" {cell_xml(it)}</c>' for n, it in enumerate(row) if it is not None)
        return f'<row r="{number}">{"".join(cells)}</row>'

    body = "".join(row_xml(number, row) for number, row in enumerate(rows, 1))
    last = f"{chr(64 + max(map(len, rows), default=1))}{len(rows) or 1}"
    return f'<worksheet><dimension ref="A1:{last}"/><sheetData>{body}</sheetData></worksheet>'


def workbook(**sheets):
    """An xlsx file with a list of rows for each sheet."""
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    numbers = range(1, len(sheets) + 1)
    names = "".join(f'<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>' for n, name in enumerate(sheets, 1))
    links = "".join(f'<Relationship Id="r{n}" Type="{kinds}/worksheet" Target="worksheets/{n}.xml"/>' for n in numbers)
    root = f'<Relationship Id="r0" Type="{kinds}/officeDocument" Target="xl/workbook.xml"/>'
    styles = "".join(f'<xf numFmtId="{number}"/>' for number in (0, 22, 21, 46))
    return zipped(
        {
            "_rels/.rels": f"<Relationships>{root}</Relationships>",
            "xl/workbook.xml": f'<workbook xmlns:r="{kinds}"><sheets>{names}</sheets></workbook>',
            "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
            "xl/styles.xml": f"<styleSheet><cellXfs>{styles}</cellXfs></styleSheet>",
            **{f"xl/worksheets/{n}.xml": sheet_xml(rows) for n, rows in enumerate(sheets.values(), 1)},
        }
    )
