"""Every operator, loader and function, under the name that recipes and flows know it by."""

from tamis._api import registry as _registry

__all__ = list(_registry.tree())
__getattr__ = _registry.member


def __dir__() -> list[str]:
    return __all__
