"""Sets up a worker: the name `data_juicer`, and the user's files."""

import importlib
import importlib.util
import os
import pkgutil
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from tamis import datajuicer
from tamis._bridge import describe
from tamis._juicer import real, registered
from tamis._worker.contract import Fault, Home, Planner

_INSTALL = "install Tamis with its `datajuicer` extra, which brings py-data-juicer: `pip install 'tamis[datajuicer]'`"


def home(planner: Planner, paths: Sequence[str]) -> Home:
    paths = [os.path.abspath(os.path.expanduser(path)) for path in paths]
    folder = os.environ.get("DJ_PRODUCED_DATA_DIR") or planner.media_folder
    tokens = {"video": planner.video_token, "image": planner.image_token, "audio": planner.audio_token}
    tokens["eoc"] = planner.chunk_end_token
    return Home(" ".join(["Data-Juicer", *paths]), partial(_prepare, paths, folder, tokens))


def _prepare(paths: Sequence[str], folder: str, tokens: dict[str, str]) -> None:
    os.environ["DJ_PRODUCED_DATA_DIR"] = folder
    for name, token in tokens.items():
        os.environ[f"_DJ_SPECIAL_TOKEN_{name.upper()}"] = token
        setattr(datajuicer.SpecialTokens, name, token)
    if importlib.util.find_spec("data_juicer"):
        real.restrain()
    else:
        _stand_in()
    # A package comes before the files in it, which it may import itself.
    for path in sorted(map(Path, paths), key=lambda path: sum(map(path.is_relative_to, set(paths)))):
        _load(path)


def _stand_in() -> None:
    """Our modules answer to Data-Juicer's names."""
    for module in pkgutil.walk_packages(datajuicer.__path__, "tamis.datajuicer."):
        importlib.import_module(module.name)
    for name in [name for name in sys.modules if name.startswith("tamis.datajuicer")]:
        sys.modules[name.replace("tamis.datajuicer", "data_juicer")] = sys.modules[name]


def _load(path: Path) -> None:
    """Imports a file or a package under its own name."""
    file, name = (path / "__init__.py", path.name) if path.is_dir() else (path, path.stem)
    spec = importlib.util.spec_from_file_location(name, file) if file.is_file() else None
    if spec is None or spec.loader is None:
        hint = "give a `.py` file or a folder with `__init__.py`; a relative path starts at the working folder"
        raise Fault(f"{path} is not a Python file or package", hint)
    # Another of the files has imported it, perhaps under another name.
    if any(getattr(module, "__dict__", {}).get("__file__") == str(file) for module in [*sys.modules.values()]):
        return
    if name in sys.modules:
        raise Fault(f"{path} has the name of the module `{name}`, which is in use", "rename it")
    # So that it can import the files beside it, which hide no installed module.
    sys.path.append(str(path.parent))
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    with _naming_the_extra():
        spec.loader.exec_module(module)


@contextmanager
def _naming_the_extra() -> Iterator[None]:
    """Says what to install when an import fails for want of Data-Juicer, or inside it."""
    try:
        yield
    except ImportError as error:
        importers = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
        if any(name.partition(".")[0] == "data_juicer" for name in importers):
            raise Fault(f"py-data-juicer does not import: {error}", f"{_INSTALL} and what it needs") from error
        is_real = sys.modules.get("data_juicer") is not datajuicer
        if (error.name or "").startswith("tamis.datajuicer" if is_real else ("data_juicer", "tamis.datajuicer")):
            raise Fault(describe(error, error.__traceback__), f"{_INSTALL}, and import that from it") from error
        raise


def own_names() -> list[str]:
    return list(registered())


def find(name: str) -> Any:
    """The class of that name: the user's, or else Data-Juicer's."""
    with _naming_the_extra():
        found = registered().get(name) or importlib.import_module("data_juicer.ops").OPERATORS.get(name)
    if found is None:
        raise Fault(f"py-data-juicer has no operator `{name}`")
    return found
