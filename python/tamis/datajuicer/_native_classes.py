"""Makes a class for each of the registry's mappers and filters."""

import sys
from inspect import Parameter, Signature
from itertools import takewhile
from types import ModuleType, new_class
from typing import Any

from tamis._api.registry import entries
from tamis.datajuicer import _forms
from tamis.datajuicer._direct import Native, NativeFilter, NativeMapper
from tamis.datajuicer.ops.base_op import OPERATORS

_BASES = {"filter": NativeFilter, "mapper": NativeMapper}
# Where the Python forms differ from a recipe.
_PRESETS = {"explode": False, "text_update_strategy": "rewrite"}


def _class(name: str, kind: str) -> type[Native]:
    entry = entries()[name]
    base, parameters = _BASES[kind], dict(entry.signature().parameters)
    presets = {key: value for key, value in _PRESETS.items() if key in parameters}
    parameters |= {key: parameters[key].replace(default=value) for key, value in presets.items()}
    defaults = {key: it.default for key, it in parameters.items() if key not in base._options() or key == "prompt_key"}
    positions = takewhile(parameters.__contains__, _forms.POSITIONS.get(name, "").split())
    first = [parameters.pop(key).replace(kind=Parameter.POSITIONAL_OR_KEYWORD) for key in positions]
    namespace = defaults | {
        "__module__": f"tamis.datajuicer.ops.{kind}",
        "__doc__": entry.doc(),
        "_signature": Signature([*first, *parameters.values()]),
        "_presets": presets,
        "_native_name": name,
        # Callers choose by this between a row and a batch, and both are taken.
        "_batched_op": _forms.is_batched(name),
    }
    cls = new_class(_forms.title(name), (base,), exec_body=lambda body: body.update(namespace))
    return OPERATORS.register_module(name, cls)


def publish(namespace: dict[str, Any], kind: str) -> list[str]:
    """Puts the classes of one kind in their module, and returns their names."""
    classes = [_class(name, kind) for name in entries() if name.endswith(f"_{kind}")]
    for cls in classes:
        # Data-Juicer also has a module for each.
        module = ModuleType(f"{cls.__module__}.{cls._name}")
        vars(module).update({cls.__name__: cls, "OP_NAME": cls._name})
        namespace[cls.__name__], namespace[cls._name], sys.modules[module.__name__] = cls, module, module
    return [cls.__name__ for cls in classes]


def missing(module: str, name: str) -> Exception:
    """`from … import` would replace the message of an `AttributeError` with its own."""
    if not name.endswith(("Filter", "Mapper", "Deduplicator", "Selector", "Grouper", "Aggregator")):
        return AttributeError(f"module {module!r} has no attribute {name!r}")
    hint = "import it from `data_juicer`, or name it in a recipe; either needs `pip install 'tamis[datajuicer]'`"
    return ImportError(f"`{name}` is not a native operator; {hint}")
