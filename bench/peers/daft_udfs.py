"""Runs one job of udfs.py as a Daft UDF, which is given only the columns that it uses: JOB FORM INPUT OUTPUT."""

import os
import sys
from pathlib import Path

os.environ |= {"DO_NOT_TRACK": "1", "DAFT_PROGRESS_BAR": "0", "PYTHONPATH": str(Path(__file__).parents[1])}
sys.path.insert(0, os.environ["PYTHONPATH"])

import daft
from udf_functions import describe, is_wanted, lengths

if __name__ == "__main__":
    job, form, source, output = sys.argv[1:]
    how = {"use_process": form == "processes"}
    kind, rows = daft.DataType, daft.read_json(source)
    if job == "Mapper":
        described = kind.struct({"size": kind.int64(), "level": kind.string()})
        rows = rows.select(
            "*", daft.func(describe, return_dtype=described, unnest=True, **how)(rows["title"], rows["content"])
        )
    elif job == "Filter":
        rows = rows.where(daft.func(is_wanted, return_dtype=kind.bool(), **how)(rows["lang"], rows["content"]))
    else:
        sizes = daft.func.batch(return_dtype=kind.int64(), **how)(lambda contents: lengths(contents.to_arrow()))
        rows = rows.with_column("size", sizes(rows["content"]))
    rows.write_json(output)
