"""What an operator's worker can import: the operator, its packages, and stand-ins for what is not installed."""

import json
import os
import site
import sys
from collections.abc import Sequence
from importlib import import_module, machinery
from importlib.abc import Loader
from types import CodeType, ModuleType
from typing import Any

from tamis._modelarts import datatypes, sdk
from tamis._modelarts.archive import studio
from tamis._worker.contract import Fault

SDK = "modelarts.data.refiner"
_VARIABLE = "_TAMIS_OPERATOR"
_DOCUMENTED = {
    "op.base_op": ("OP", "Mapper", "BatchMapper", "Filter", "BatchFilter", "Generator"),
    "dataset.dpt": ("PreTrainText", "TEXT"),
    "dataset.sft": ("Messages", "Message"),
    "dataset.video": ("Video",),
}
_DAFT = {
    "daft": ("DataType", "Schema", "TimeUnit"),
    "daft.datatype": ("DataType", "TimeUnit"),
    "daft.schema": ("Field", "Schema"),
}
_NAMES = {
    **dict.fromkeys(("modelarts", "modelarts.data", SDK, f"{SDK}.op", f"{SDK}.dataset"), ()),
    **{f"{SDK}.{module}": names for module, names in _DOCUMENTED.items()},
    **_DAFT,
}
_NEEDS_DAFT = "Daft is not installed, and its stand-in only names types; `pip install daft` adds the rest"


class _StandIns(Loader):
    """It is asked last, so it gives only what is not installed."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> machinery.ModuleSpec | None:
        # A real SDK or Daft is never mixed with stand-ins, but a `modelarts` that lacks this SDK is completed.
        parent = name.rpartition(".")[0]
        if name in _NAMES and (not parent or SDK.startswith(name) or _is_stand_in(parent)):
            return machinery.ModuleSpec(name, self, is_package=True)
        return None

    def exec_module(self, module: ModuleType) -> None:
        source = datatypes if module.__name__ in _DAFT else sdk
        vars(module).update({name: getattr(source, name) for name in _NAMES[module.__name__]})
        if module.__name__ == "daft":
            vars(module)["__getattr__"] = _lacks
            for name in _DAFT:
                import_module(name)


def _lacks(name: str) -> Any:
    raise AttributeError(f"there is no `daft.{name}`: {_NEEDS_DAFT}")


def _is_stand_in(name: str) -> bool:
    return isinstance(getattr(sys.modules.get(name), "__loader__", None), _StandIns)


class _Uncached(machinery.SourceFileLoader):
    """Bytecode would litter the user's folder, and hide an edit that keeps a file's size and second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def enter(folder: str, packages: str, text_key: str) -> None:
    """Makes this process the operator's own."""
    # Daft reports each import unless it is told not to.
    os.environ["DO_NOT_TRACK"] = "1"
    host = [os.path.abspath(it) for it in sys.path]
    sys.path[:] = host
    if packages:
        site.addsitedir(packages)
        os.environ["PATH"] = os.pathsep.join([os.path.join(packages, "bin"), *os.get_exec_path()])
    sys.path[:] = [folder, *sys.path[len(host) :], *host]
    # For the programs that the operator starts.
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    os.chdir(folder)
    os.environ[_VARIABLE] = json.dumps([folder, text_key])
    # A process that `multiprocessing` spawns first runs what it takes for its parent's main module.
    sys.modules["__main__"].__spec__ = machinery.ModuleSpec(f"{__package__}.spawned", None)
    add_finders()


def add_finders() -> None:
    folder, sdk.TEXT = json.loads(os.environ[_VARIABLE])

    def own_files(path: str) -> machinery.FileFinder:
        if not os.path.join(path, "").startswith(folder + os.sep) or "site-packages" in path or path in others:
            raise ImportError
        return machinery.FileFinder(
            path,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (_Uncached, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )

    others = set(sys.path) - {folder}
    sys.path_hooks.insert(0, own_files)
    sys.path_importer_cache.pop(folder, None)
    sys.meta_path.append(_StandIns())


def advice(error: ImportError) -> Fault | None:
    """What to say of an import that failed for a known reason."""
    name = error.name or ""
    top, said = name.partition(".")[0], str(error).removesuffix(" (unknown location)")
    if top in ("moxing", "ma_utils"):
        return studio(f"it imports `{top}`")
    if top == "modelarts" and (_is_stand_in(SDK) or _is_stand_in(name.rpartition(".")[0])):
        known = "; ".join(f"{module} ({', '.join(names)})" for module, names in _DOCUMENTED.items())
        return Fault(
            f"{said}: ModelArts' SDK is not installed, and Tamis stands in only for its documented parts",
            f"under `{SDK}` these are {known}",
        )
    if top == "daft" and _is_stand_in(top):
        return Fault(said, _NEEDS_DAFT)
    if name in ("numpy", "pandas", "pyarrow", "cv2") and isinstance(error, ModuleNotFoundError):
        return Fault(f"it needs `{name}`, which ModelArts provides", "`pip install 'tamis[modelarts]'` adds it here")
    return None
