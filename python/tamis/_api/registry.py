"""The engine's registry as Python functions, with signatures and docstrings."""

from __future__ import annotations

import ast
import json
import re
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from inspect import Parameter, Signature
from os import PathLike
from typing import Any, Literal, NoReturn

from tamis import _native
from tamis.errors import UsageError

_WIDTH = 100
_PATH = "str | PathLike[str]"
_TYPES = {
    "text": "str",
    "a path": _PATH,
    "true or false": "bool",
    "a whole number": "int",
    "a whole number from 0": "int",
    "a number": "float",
    "a map": "Mapping[Any, object]",
    "a list": "Sequence[object]",
    "a function, or its name": "Callable[..., object] | Operator | str",
}
# The schema has these as text, by their names.
_TEXTS = {"^hf_|_(dir|paths|root)$": _PATH, "^(allow_failed|memory_limit)$": "str | int"}
_NONE_IS_A_CHOICE = ("sep", "compression", "mode")


def shown(value: object) -> str:
    """A function or a class by its name, and anything else as `repr` has it."""
    return getattr(value, "__qualname__", None) or repr(value)


def spelt(name: str, args: Iterable[object], kwargs: Mapping[str, object]) -> str:
    """A call as it would be written. Secrets are left out."""
    named = (f"{key}={'…' if _native.names_secret(key) else shown(value)}" for key, value in kwargs.items())
    return f"{name}({', '.join([*map(shown, args), *named])})"


@dataclass(frozen=True, repr=False)
class Operator:
    """An operator, a loader or a function, with its arguments. `tamis.ops` makes those that are built in."""

    name: str
    args: tuple[object, ...] = ()
    kwargs: dict[str, object] = field(default_factory=dict)

    @property
    def __tamis_call__(self) -> tuple[str, tuple[tuple[object, ...], dict[str, object]]]:
        return self.name, (self.args, self.kwargs)

    def __repr__(self) -> str:
        return spelt(self.name, self.args, self.kwargs)


def require_known(given: Iterable[str], known: Collection[str], owner: str) -> None:
    for name in given:
        if name not in known:
            hint = _native.did_you_mean(name, list(known)) or f"it has {', '.join(known) or 'none'}"
            raise UsageError(f"{owner} has no option `{name}`; {hint}")


@dataclass(frozen=True)
class Option:
    # With a star or two in front if it takes the rest.
    name: str
    takes: str
    default: Any
    # Empty if it is accepted without effect.
    meaning: str
    required: bool

    def annotation(self) -> str:
        """Its type as source code."""
        if one := re.fullmatch(r"(text|a path), or a list of them", self.takes):
            return f"{_TYPES[one[1]]} | Iterable[{_TYPES[one[1]]}]"
        parts = [self.takes] if self.takes in _TYPES else re.split(", | or ", self.takes)
        if all(re.fullmatch(r"[`']\w+[`']", part) for part in parts):
            return f"Literal[{', '.join(json.dumps(part[1:-1]) for part in parts)}]"
        if all(part in _TYPES for part in parts):
            text = next((kind for names, kind in _TEXTS.items() if re.search(names, self.name)), "str")
            return " | ".join(text if part == "text" else _TYPES[part] for part in parts)
        return "object"


@dataclass(frozen=True)
class Entry:
    name: str
    aliases: list[str]
    family: Literal["operator", "loader", "function"]
    # It is in Data-Juicer's form, whose parameters are plain data given by name.
    by_name: bool
    summary: str
    description: str
    parameters: list[Option]

    def source_parameters(self) -> list[Parameter]:
        """Their annotations are source code."""
        kind: Any = Parameter.KEYWORD_ONLY if self.by_name else Parameter.POSITIONAL_OR_KEYWORD
        found: list[Parameter] = []
        for option in self.parameters:
            name, annotation = option.name.lstrip("*"), option.annotation()
            if option.name.startswith("*"):
                rest = Parameter.VAR_KEYWORD if option.name.startswith("**") else Parameter.VAR_POSITIONAL
                found.append(Parameter(name, rest, annotation=annotation))
                kind = Parameter.KEYWORD_ONLY
                continue
            default = option.default if self.by_name or option.default is None else ast.literal_eval(option.default)
            # Python allows no parameter without a default after one that has it.
            if option.required and (kind == Parameter.KEYWORD_ONLY or all(it.default is it.empty for it in found)):
                default = Parameter.empty
            elif annotation != "object" and (default is None or name in _NONE_IS_A_CHOICE):
                annotation += " | None"
            found.append(Parameter(name, kind, default=default, annotation=annotation))
        return found

    def signature(self) -> Signature:
        parameters = [it.replace(annotation=_evaluated(it.annotation)) for it in self.source_parameters()]
        return Signature(parameters, return_annotation=Operator)

    def doc(self) -> str:
        fill = partial(textwrap.fill, width=_WIDTH)
        paragraphs = list(map(fill, self.description.split("\n\n")))
        item = partial(fill, initial_indent=" " * 4, subsequent_indent=" " * 8)
        if meanings := [item(f"{it.name}: {it.meaning}") for it in self.parameters if it.meaning]:
            paragraphs.append("\n".join(["Args:", *meanings]))
        if idle := [it.name for it in self.parameters if not it.meaning]:
            paragraphs.append(fill(f"Accepted, without effect: {', '.join(idle)}."))
        return "\n\n".join(paragraphs)

    def __call__(self, /, *args: object, **kwargs: object) -> Operator:
        if not any(it.name.startswith("**") for it in self.parameters):
            require_known(kwargs, [it.name.lstrip("*") for it in self.parameters], f"`{self.name}`")
        if args and self.by_name:
            raise UsageError(f"the options of `{self.name}` go by name; write `option=value`")
        return Operator(self.name, args, kwargs)


@cache
def _evaluated(annotation: str) -> object:
    kinds: list[Any] = [Any, Callable, Iterable, Literal, Mapping, Operator, PathLike, Sequence]
    return eval(annotation, {kind.__name__: kind for kind in kinds})


@cache
def entries() -> dict[str, Entry]:
    """By name. Where an operator and a loader share one, it is the operator's."""
    found: dict[str, Entry] = {}
    for entry in json.loads(_native.catalog())["entries"]:
        found.setdefault(entry["name"], Entry(**entry | {"parameters": [Option(**it) for it in entry["parameters"]]}))
    return found


@cache
def recipe_keys() -> dict[str, Option]:
    return {key["name"]: Option(**key) for key in json.loads(_native.recipe_keys())}


Tree = dict[str, "Entry | Tree"]


@cache
def tree() -> Tree:
    """The entries by the parts of their names. One whose name has a dot is also there under its plain aliases."""
    root: Any = {}
    for entry in entries().values():
        *groups, last = entry.name.split(".")
        node = root
        for group in groups:
            node = node.setdefault(group, {})
        node[last] = entry
    aliases = {alias: entry for entry in entries().values() for alias in entry.aliases if "." not in alias}
    return dict(sorted((aliases | root).items()))


@cache
def _function(name: str) -> Callable[..., Operator]:
    entry = entries()[name]

    def make(*args: object, **kwargs: object) -> Operator:
        return entry(*args, **kwargs)

    make.__module__, make.__qualname__, make.__name__ = "tamis.ops", entry.name, entry.name.rpartition(".")[2]
    make.__doc__ = entry.doc()
    vars(make).update(__signature__=entry.signature(), __tamis_call__=(entry.name, None))
    return make


def _missing(prefix: str, known: list[str], name: str) -> NoReturn:
    hint = _native.did_you_mean(name, known) or "`tamis ops` lists what there is"
    if not prefix and "_" in name.strip("_"):
        hint = f"Data-Juicer's other operators go by name, as in `.apply('{name}', …)`; {hint}"
    raise AttributeError(f"there is no `tamis.ops.{prefix}{name}`; {hint}")


def _member(name: str, node: Entry | Tree) -> object:
    if isinstance(node, Entry):
        return _function(node.name)
    missing = {"__getattr__": lambda _, typed: _missing(f"{name}.", list(node), typed)}
    members = {part: _member(f"{name}.{part}", inner) for part, inner in node.items()}
    return type("Group", (type,), missing)(name, (), members | {"__module__": "tamis.ops"})


@cache
def member(name: str) -> object:
    """A function of `tamis.ops`, or a group of them. Each is made when it is first used."""
    return _member(name, tree()[name]) if name in tree() else _missing("", list(tree()), name)
