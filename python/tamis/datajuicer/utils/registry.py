"""Classes by name."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

_Class = TypeVar("_Class", bound=type)


def is_stock(cls: type) -> bool:
    """Whether it comes with Tamis or with Data-Juicer."""
    return cls.__module__.startswith(("tamis.datajuicer.", "data_juicer."))


class Registry:
    def __init__(self, name: str) -> None:
        self.name = name
        self.modules: dict[str, Any] = {}

    def list(self) -> list[str]:
        return [*self.modules]

    def get(self, module_key: str) -> Any:
        return self.modules.get(module_key)

    @overload
    def register_module(self, module_name: str | None = None, *, force: bool = False) -> Callable[[_Class], _Class]: ...

    @overload
    def register_module(self, module_name: str | None, module_cls: _Class, force: bool = False) -> _Class: ...

    def register_module(self, module_name: str | None = None, module_cls: Any = None, force: bool = False) -> Any:
        """Registers a class, or returns a decorator that does. It may replace a native one, or an earlier self."""
        if not isinstance(module_name, str | None):
            raise TypeError("`register_module` takes a name: write `@OPERATORS.register_module('my_mapper')`")
        if module_cls is None:
            return lambda cls: self.register_module(module_name, cls, force)
        name = module_name or module_cls.__name__
        known = self.modules.get(name, module_cls)
        if not (force or is_stock(known) or repr(known) == repr(module_cls)):
            raise KeyError(f"`{name}` is already registered, by {known.__module__}.{known.__name__}")
        self.modules[name], module_cls._name = module_cls, name
        return module_cls
