"""A module that is imported when it is first used. Unlike Data-Juicer's, it installs nothing."""

from importlib import import_module
from typing import Any


class LazyLoader:
    def __init__(self, module_name: str, *how_to_install: object, **options: object) -> None:
        self._module_name = module_name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name != "__version__":
            raise AttributeError(name)
        return getattr(import_module(self._module_name), name)
