"""Keeps the real Data-Juicer, inside a worker, from installing packages, hiding failures and filling the terminal."""

import importlib.metadata
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tamis._worker.contract import Fault
from tamis.datajuicer.utils.registry import is_stock

_INSTALLS = re.compile(r"\b(?:(?:pip3?|mim|conda|poetry|pipenv|setup\.py) (?:un)?install|git clone)\b")
_ERROR_LEVEL = 40

# The warnings and errors that Data-Juicer has logged, each with its level.
_logged: list[tuple[int, str]] = []


def restrain() -> None:
    """Imports nothing: a file that does without Data-Juicer should not wait for it."""
    os.environ.update(TQDM_DISABLE="1", HF_DATASETS_DISABLE_PROGRESS_BARS="1", HF_HUB_DISABLE_TELEMETRY="1")
    os.environ.update(DO_NOT_TRACK="1", RAY_USAGE_STATS_ENABLED="0", RAY_JOB="0")
    sys.addaudithook(_refuse_installers)
    sys.meta_path.insert(0, _Watcher())


@contextmanager
def listening() -> Iterator[list[str]]:
    """Gives the warnings that are logged meanwhile. An error that is only logged becomes an exception."""
    warnings: list[str] = []
    _logged.clear()
    yield warnings
    for level, message in _logged:
        if level >= _ERROR_LEVEL:
            raise RuntimeError(message)
        warnings.append(message)


def _refuse_installers(event: str, arguments: tuple[Any, ...]) -> None:
    """Some operators run an installer themselves."""
    if event == "subprocess.Popen":
        words = [os.fsdecode(word) for word in arguments[1]] if isinstance(arguments[1], list | tuple) else []
        if _INSTALLS.search(command := " ".join(words)):
            hint = "run that yourself; an operator that runs it even then cannot be used"
            raise Fault(f"the operator runs `{command}`, and Tamis installs nothing", hint)


def _require(package: str, pip_args: object = None) -> None:
    """In place of installing it. Data-Juicer asks for any package whose name it cannot import, even if it is there."""
    try:
        importlib.metadata.version(re.split(r"[^\w.-]", package)[0])
    except importlib.metadata.PackageNotFoundError:
        hint = f"run `pip install '{package}'`"
        raise Fault(f"the operator needs the package `{package}`, which is not installed", hint) from None


def _log(message: Any) -> None:
    record = message.record
    if not (record["name"] or "").startswith("data_juicer"):
        sys.stderr.write(message)
    elif record["level"].name not in ("INFO", "SUCCESS"):
        _logged.append((record["level"].no, record["message"]))


class _Watcher:
    """Adjusts the package as soon as it is imported, before any of its operators is."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != "data_juicer":
            return None
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        execute = spec.loader.exec_module

        def execute_and_adjust(package: ModuleType) -> None:
            execute(package)
            _adjust(package)

        spec.loader.exec_module = execute_and_adjust
        return spec  # type: ignore[no-any-return]


def _adjust(package: Any) -> None:
    from data_juicer.utils.lazy_loader import LazyLoader
    from data_juicer.utils.registry import Registry
    from loguru import logger

    LazyLoader._install_package = staticmethod(_require)
    logger.remove()
    logger.add(_log, level="INFO")
    register = Registry._register_module

    def register_over_stock(registry: Any, module_name: str, module_cls: type, force: bool = False) -> None:
        known = registry.get(module_name)
        register(registry, module_name, module_cls, force or (known is not None and is_stock(known)))

    Registry._register_module = register_over_stock
    package.core = sys.modules["data_juicer.core"] = _unopened("data_juicer.core")


def _unopened(name: str) -> ModuleType:
    """A package whose `__init__` runs only when it must.

    Every operator imports `core.data`, and `core` itself would import Ray, which no operator here needs.
    """
    spec: Any = importlib.util.find_spec(name)
    package = importlib.util.module_from_spec(spec)

    def attribute(wanted: str) -> Any:
        if wanted == "NestedDataset":
            return importlib.import_module(f"{name}.data").NestedDataset
        if not wanted[0].isupper():
            raise AttributeError(wanted)
        del vars(package)["__getattr__"]
        spec.loader.exec_module(package)
        return getattr(package, wanted)

    vars(package)["__getattr__"] = attribute
    return package
