"""Processors and loaders that a flow has named, and that are constructed only when it runs."""

import inspect
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from tamis._bridge import describe
from tamis._smartetl.modules import PACKAGES

DATA = (type(None), bool, int, float, str, bytes, list, tuple, dict, set, frozenset)
_serials = count()


def is_base(kind: type, *names: str) -> bool:
    """Whether it is one of these classes of SmartETL, in any revision, or its stand-in."""
    return kind.__name__ in names and kind.__module__.partition(".")[0] in ("tamis", *PACKAGES)


def extends(kind: type, *names: str) -> bool:
    return any(is_base(base, *names) for base in kind.__mro__)


def overrides(kind: type, method: str, *bases: str) -> bool:
    """Whether its `method` is another than that of these bases."""
    owner = next((base for base in kind.__mro__ if method in vars(base)), None)
    return owner is not None and not is_base(owner, *bases)


def within(value: object) -> Iterator[object]:
    """The value and all that is in it."""
    yield value
    if isinstance(value, Deferred):
        yield from within(value._arguments())
    elif isinstance(value, dict):
        yield from within([*value, *value.values()])
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from within(item)


def _is_native_node(value: Any) -> bool:
    """Of the engine's objects, only nodes have `_set`."""
    try:
        return type(value).__module__ == "tamis" and value._set() is not None
    except AttributeError:
        return False


def _made(value: Any) -> Any:
    """The value with the instances in place of the deferred ones. Any other container stays the one that it is."""
    if isinstance(value, Deferred):
        return value._instance()
    if type(value) not in (list, tuple, dict) or not any(isinstance(it, Deferred) for it in within(value)):
        return value
    return {key: _made(it) for key, it in value.items()} if type(value) is dict else type(value)(map(_made, value))


class Deferred:
    """A class with its arguments. Code that uses it as the instance has it constructed."""

    def __init__(self, kind: type, /, *args: object, **kwargs: object) -> None:
        self._kind, self._args, self._kwargs, self._serial = kind, args, kwargs, next(_serials)
        self._attributes: dict[str, object] = {}
        self._constructed: Any = None
        self._bind()
        if node := next(filter(_is_native_node, within(self)), None):
            raise TypeError(f"`{kind.__name__}` cannot be given {node}, which is native; put it beside it in a `Chain`")

    def _bind(self) -> inspect.BoundArguments:
        signature = inspect.signature(self._kind)
        try:
            return signature.bind(*self._args, **self._kwargs)
        except TypeError as error:
            takes = ", ".join(str(it.replace(annotation=it.empty)) for it in signature.parameters.values())
            raise TypeError(f"`{self._kind.__name__}({takes})`: {error}") from None

    def _arguments(self) -> tuple[tuple[object, ...], dict[str, object], dict[str, object]]:
        return self._args, self._kwargs, self._attributes

    def _instance(self) -> Any:
        if self._constructed is None:
            args, kwargs, attributes = _made(self._arguments())
            instance = self._kind(*args, **kwargs)
            self._constructed = instance._set(**attributes) if attributes else instance
        return self._constructed

    def _override(self, name: str, value: object) -> None:
        """Replaces an argument, from the command line."""
        self._attributes.pop(name, None)
        bound = self._bind()
        if name in bound.arguments:
            bound.arguments[name] = value
            self._args, self._kwargs = bound.args, bound.kwargs
        else:
            self._kwargs[name] = value
            self._bind()

    def _set(self, **attributes: object) -> Any:
        if self._constructed is not None:
            return self._constructed._set(**attributes)
        self._attributes.update(attributes)
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__process__":
            raise AttributeError(name)
        return getattr(self._instance(), name)

    def __call__(self, *args: object, **kwargs: object) -> Any:
        return self._instance()(*args, **kwargs)

    def __repr__(self) -> str:
        return f"{self._kind.__name__}(…)"


class Deferring:
    """Stands for a class in a flow's expressions."""

    def __init__(self, kind: type) -> None:
        self._kind = kind

    def __call__(self, /, *args: object, **kwargs: object) -> Deferred:
        return Deferred(self._kind, *args, **kwargs)

    def __repr__(self) -> str:
        return self._kind.__name__


def kind_of(value: object) -> type:
    """The class of an instance, made or not; or the class itself."""
    return value._kind if isinstance(value, Deferred | Deferring) else value if isinstance(value, type) else type(value)


def processor_name(value: object) -> str | None:
    return kind_of(value).__name__ if hasattr(kind_of(value), "__process__") else None


def is_loader(value: object) -> bool:
    return extends(kind_of(value), "Loader", "DataProvider")


def deferring(value: object) -> Deferring | None:
    return Deferring(value) if isinstance(value, type) and (processor_name(value) or is_loader(value)) else None


def node(value: object) -> Any:
    """A bare class is one without arguments."""
    return Deferred(kind_of(value)) if isinstance(value, type | Deferring) else value


def instance(value: object) -> Any:
    return value._instance() if isinstance(value, Deferred) else value


def as_loader(value: object) -> Callable[[], Iterator[object]] | None:
    """A generator function that gives a loader's records."""
    if not is_loader(value):
        return None
    given = node(value)

    def load() -> Iterator[object]:
        loader = instance(given)
        try:
            yield from loader.iter()
        finally:
            loader.close()

    return load


def as_function(value: object) -> Callable[..., object] | None:
    """A processor as the function of `Not(…)`, `Map(…)` and the like."""
    if not processor_name(value):
        return None
    given, kind = node(value), kind_of(value)
    if not overrides(kind, "__call__"):
        raise TypeError(f"`{kind.__name__}` cannot serve as a function, as it has no `__call__`")
    is_filter = extends(kind, "Filter")
    decides_in_on_data = overrides(kind, "on_data", "Filter") and not overrides(kind, "__call__", "Filter")

    def call(*args: Any, **kwargs: object) -> object:
        try:
            made = instance(given)
        except Exception as error:
            # No record is to blame.
            raise SystemExit(f"`{kind.__name__}`: {describe(error, error.__traceback__)}") from None
        if not is_filter:
            return made(*args, **kwargs)
        if decides_in_on_data:
            return made.on_data(*args) is not None
        # SmartETL forgets an inner filter's `key`. What is not a dict is the field, which an outer filter has picked.
        matcher, key = getattr(made, "matcher", made), getattr(made, "key", None)
        if key and isinstance(args[0], dict):
            return key in args[0] and matcher(args[0][key])
        return matcher(*args, **kwargs)

    return call
