"""The files of a new operator."""

from pathlib import Path

from tamis._worker.contract import Fault

_PROCESS = '''\
"""A custom operator. Its stages run in turn: PreProcess, Process and PostProcess. Only Process is required."""

from typing import Any

import daft
from modelarts.data.refiner.dataset.dpt import PreTrainText
from modelarts.data.refiner.op.base_op import Filter, Mapper


class PreProcess(Filter):
    """Keeps the rows that have enough text."""

    def __init__(self, op_args: dict[str, Any], **kwargs):
        super().__init__(op_args, **kwargs)
        self.min_length = op_args.get("min_length", 1)

    def process(self, sample: dict[str, Any]) -> bool:
        return len(PreTrainText.from_dict(sample).text or "") >= self.min_length


class Process(Mapper):
    """Adds the text's length. Load a model in `__init__`, from `./weights/`."""

    def process(self, sample: dict[str, Any]) -> dict[str, Any]:
        # Only the new or changed columns, each of which is declared below.
        return {"text_length": len(PreTrainText.from_dict(sample).text or "")}

    @staticmethod
    def __return_extend_columns_type__() -> daft.schema.Schema:
        return daft.schema.Schema.from_pydict({"text_length": daft.DataType.int64()})
'''
_REQUIREMENTS = """\
# One package on each line, such as jieba==0.42.1. Put its .whl or .tar.gz, for Python 3.10, into this folder.
# Daft, PyArrow, pandas, NumPy and OpenCV are there already.
"""


def write(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and all(it.name.startswith(".") for it in folder.iterdir())):
        raise Fault("something is there already, and stays as it is", "name a new or empty folder")
    for name in ("dependency", "weights"):
        (folder / name).mkdir(parents=True)
    (folder / "process.py").write_text(_PROCESS)
    (folder / "dependency/requirements.txt").write_text(_REQUIREMENTS)
