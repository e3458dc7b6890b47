"""SmartETL's modules where it is not installed, and the places in which a flow's names are looked for."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

from tamis._bridge import resolve

# Each revision's package, and its module of processors.
PACKAGES = {"smartetl": "processor", "wikidata_filter": "iterator"}
_PROCESSORS = ["", ".base", ".mapper", ".filter", ".buffer", ".aggregation", ".aggs", ".flow_control", ".file"]
_MODULES = {"", "loader", "loader.base", "loader.file"} | {a + b for a in PACKAGES.values() for b in _PROCESSORS}
_ADVICE = "Tamis has only SmartETL's base classes; for more, put SmartETL on PYTHONPATH"


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name[0].isupper():
            raise ImportError(f"`{self.__name__}` has no `{name}`: {_ADVICE}")
        raise AttributeError(name)


class _Finder:
    """It is asked last, so a real SmartETL always wins."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        if package in PACKAGES and rest in _MODULES:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if isinstance(sys.modules.get(package), _StandIn):
            raise ModuleNotFoundError(f"No module named '{name}': {_ADVICE}", name=name)
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        bases, buffers = import_module("tamis._smartetl.bases"), import_module("tamis._smartetl.buffers")
        vars(module).update({name: getattr(source, name) for source in (bases, buffers) for name in source.__all__})
        if module.__name__.startswith("wikidata_filter"):
            vars(module)["Flat"] = bases.EarlierFlat


_FINDER = _Finder()


def install() -> None:
    if _FINDER not in sys.meta_path:
        sys.meta_path.append(_FINDER)


def _spellings(name: str, is_loader: bool) -> list[tuple[str, str]]:
    """Each as a package and a name in it. SmartETL has users' modules among its own; here they may be anywhere."""
    package, _, rest = name.partition(".")
    name = rest if package in PACKAGES and rest else name
    top, _, rest = name.partition(".")
    short = rest if top in ("loader", *PACKAGES.values()) and rest else name
    found = [("", name), ("", short)]
    for package in (it for it in PACKAGES if (spec := find_spec(it)) and spec.loader is not _FINDER):  # type: ignore[comparison-overlap]
        modules = ["loader", PACKAGES[package]][:: 1 if is_loader or top == "loader" else -1]
        found += [(f"{package}.{module}.", short) for module in modules]
        found += [(f"{package}.", name)] if "." in name else []
    return found


def spelling(name: str, is_loader: bool = False) -> str | None:
    """The full name of what a flow calls `name`; or else one whose import shows best what is wrong."""
    install()
    nearest = None
    for package, rest in _spellings(name, is_loader):
        try:
            missing = resolve(package + rest)[1]
        except Exception:
            return package + rest
        if not missing:
            return package + rest
        if len(missing) <= rest.count("."):
            nearest = nearest or package + rest
    return nearest


def is_standard(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names


def function(given: object) -> object:
    """What a function's dotted name stands for. Anything else stands for itself."""
    if not isinstance(given, str):
        return given
    found, missing = resolve(spelling(given) or given)
    if missing:
        raise ImportError(f"there is no function `{given}` on the Python path")
    return found
