"""Every operator, loader and function, under the name that recipes and flows know it by."""

from tamis._api.registry import fill

fill(globals())
