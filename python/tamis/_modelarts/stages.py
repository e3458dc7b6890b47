"""Imports an operator's `process.py`, and says what it holds. This runs only in the operator's workers."""

import contextlib
import glob
import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tamis._modelarts import imports
from tamis._modelarts.archive import ENTRY, studio
from tamis._modelarts.datatypes import DataType, Schema
from tamis._worker.contract import Fault

HOOK = "__return_extend_columns_type__"
# A batch base comes first, in case a real SDK derives it from the other.
_BASES = ("BatchMapper", "BatchFilter", "Generator", "Mapper", "Filter")
_ALLOWED = {
    "PreProcess": ("Filter", "Mapper", "BatchMapper"),
    "Process": _BASES,
    "PostProcess": ("Filter", "BatchFilter", "Mapper"),
}


@dataclass(frozen=True)
class Stage:
    name: str
    base: str
    workers: int | None
    on_device: bool
    # The columns that a mapper declares.
    columns: dict[str, DataType] | None


@dataclass
class Contents:
    stages: list[Stage] = field(default_factory=list)
    # Which of the SDK's dataset modules it imports.
    datasets: set[str] = field(default_factory=set)
    # What runs here, and ModelArts would refuse.
    breaches: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@contextlib.contextmanager
def setting_up(what: str) -> Iterator[None]:
    """An exception here is a mistake in the operator, and not in a row."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, ImportError) and (fault := imports.advice(error)):
            raise fault from None
        plumbing = ("<", os.path.dirname(__file__), importlib.__file__, contextlib.__file__)
        frames = [it for it in traceback.extract_tb(error.__traceback__) if not it.filename.startswith(plumbing)]
        said = "".join(traceback.format_exception_only(error) + traceback.format_list(frames)).rstrip()
        hint = "put the package's wheel into dependency/, and its name into dependency/requirements.txt"
        message = f"{what}: {said.replace(os.getcwd() + os.sep, '').lstrip()}"
        raise Fault(message, hint if isinstance(error, ModuleNotFoundError) else None) from None


def module() -> Any:
    with setting_up(f"{ENTRY} cannot be imported"):
        return importlib.import_module("process")


def contents() -> Contents:
    operator, found = module(), Contents()
    with open(operator.__file__, errors="replace") as file:
        # The text shows an import that a function makes only when it is called.
        text = file.read()
    for name in ("dpt", "sft", "video"):
        if f"{imports.SDK}.dataset.{name}" in sys.modules or f"from {imports.SDK}.dataset.{name} " in text:
            found.datasets.add(name)
    if not hasattr(operator, "Process"):
        raise Fault(f"{ENTRY} defines no class `Process`", "the stages are `PreProcess`, `Process` and `PostProcess`")
    found.stages = [_stage(name, getattr(operator, name), found) for name in _ALLOWED if hasattr(operator, name)]
    for name in vars(operator):
        if name not in _ALLOWED and name.lower() in map(str.lower, _ALLOWED) and inspect.isclass(vars(operator)[name]):
            found.warnings.append(f"`{name}` is not run: the stages are `PreProcess`, `Process` and `PostProcess`")
    return found


def _stage(name: str, kind: Any, found: Contents) -> Stage:
    with setting_up("ModelArts' SDK cannot be imported"):
        bases = importlib.import_module(f"{imports.SDK}.op.base_op")
    base = next((it for it in _BASES if inspect.isclass(kind) and issubclass(kind, getattr(bases, it))), None)
    if base is None:
        if inspect.isclass(kind) and "__call__" in vars(kind):
            raise studio(f"`{name}` has no base class, and is called")
        hint = f"derive it from {', '.join(_ALLOWED[name])} of `{imports.SDK}.op.base_op`"
        raise Fault(f"`{name}` has none of ModelArts' base classes", hint)
    process = getattr(kind, "process", None)
    if not callable(process) or getattr(process, "__isabstractmethod__", False):
        raise Fault(f"`{name}` has no method `process`", "add `def process(self, sample):`")
    is_async = inspect.iscoroutinefunction(process) or inspect.isasyncgenfunction(process)
    if is_async or (inspect.isgeneratorfunction(process) and base != "Generator"):
        raise Fault(f"`{name}.process` must return its result", "write it without `async` and `yield`")
    if base.startswith("Batch"):
        with setting_up("PyArrow cannot be imported"):
            importlib.import_module("pyarrow")
    if base not in _ALLOWED[name]:
        found.breaches.append(f"`{name}` is a {base}, and may only be a {' or a '.join(_ALLOWED[name])}")

    accelerator, workers = getattr(kind, "_accelerator", "cpu"), getattr(kind, "_max_concurrency", None)
    if accelerator not in ("cpu", "npu"):
        found.breaches.append(f"`{name}._accelerator` is {accelerator!r}, and may only be 'cpu' or 'npu'")
    elif accelerator == "npu" and not glob.glob("/dev/davinci[0-9]*"):
        found.warnings.append(f"`{name}` asks for an NPU, and runs without one")
    if workers is not None and not (type(workers) is int and workers > 0):
        raise Fault(f"`{name}._max_concurrency` is {workers!r}", "make it a whole number above 0")

    columns = None
    if base.endswith("Mapper") and (columns := _columns(name, kind, getattr(bases, base))) is None:
        found.breaches.append(f"`{name}` does not declare its columns with `{HOOK}`")
    return Stage(name, base, workers, accelerator == "npu", columns)


def _columns(name: str, kind: type, base: type) -> dict[str, DataType] | None:
    if inspect.getattr_static(kind, HOOK, None) is inspect.getattr_static(base, HOOK, None):
        return None
    with setting_up(f"`{name}.{HOOK}`, which must be a static method, failed"):
        schema = getattr(kind, HOOK)()
        if not isinstance(schema, Schema) and hasattr(schema, "to_pyarrow_schema"):
            schema = Schema.from_pyarrow_schema(schema.to_pyarrow_schema())
    if not isinstance(schema, Schema):
        hint = "return `daft.schema.Schema.from_pydict({'name': daft.DataType.string()})`"
        raise Fault(f"`{name}.{HOOK}` returns {type(schema).__name__}, not a schema", hint)
    return schema.types
