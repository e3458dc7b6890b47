"""The classes that users' processors and loaders extend, as SmartETL defines them."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from types import GeneratorType
from typing import IO, Any

from tamis._smartetl.modules import function

__all__ = [
    "Chain",
    "DataProvider",
    "DictProcessorBase",
    "File",
    "Filter",
    "Flat",
    "Fork",
    "JsonIterator",
    "Loader",
    "Map",
    "Message",
    "Multiple",
    "Processor",
    "Reduce",
    "ReduceBase",
]


class Message:
    """A record in a wrapper, or the end of the input."""

    def __init__(self, msg_type: str, data: Any = None) -> None:
        self.msg_type = msg_type
        self.data = data

    @staticmethod
    def end() -> "Message":
        return Message("end")

    @staticmethod
    def normal(data: Any) -> "Message":
        return Message("normal", data)


def unwrapped(data: Any) -> Any:
    """The record in a message of any revision. The end is `None`."""
    if type(data).__name__ != "Message" or not hasattr(data, "msg_type"):
        return data
    return None if data.msg_type == "end" else data.data


def records(result: Any) -> list[Any]:
    """What a processor's result stands for."""
    given = map(unwrapped, result if isinstance(result, GeneratorType) else [result])
    return [record for record in given if record is not None]


class _Component:
    @property
    def name(self) -> str:
        return type(self).__name__

    def __str__(self) -> str:
        return self.name


class Processor(_Component):
    """Takes records one at a time."""

    def _set(self, **attributes: Any) -> "Processor":
        for name, value in attributes.items():
            setattr(self, name, value)
        return self

    def _get(self, key: str) -> Any:
        return getattr(self, key)

    def on_start(self) -> None:
        """Called before the first record."""

    def on_data(self, data: Any, *args: Any) -> Any:
        """Returns the record that goes on, or `None` to drop it, or yields any number."""

    def __process__(self, data: Any, *args: Any) -> Any:
        """Is given each record, and then the end of the input."""
        if isinstance(data, Message):
            return None if data.msg_type == "end" else Message(data.msg_type, self.on_data(data.data))
        return None if data is None else self.on_data(data)

    def on_complete(self) -> None:
        """Called after the last record."""


class DictProcessorBase(Processor):
    """Its `on_data` is given only dicts. Other records pass."""

    def __process__(self, data: Any, *args: Any) -> Any:
        return self.on_data(data) if isinstance(data, dict) else data


class ReduceBase(Processor):
    """Makes fewer records of many."""


class Reduce(ReduceBase):
    """Applies `func`, or itself, to the members of a group."""

    def __init__(self, func: Any = None, source_key: str = "values", target_key: str | None = None, **_: Any) -> None:
        self.func = func or self
        self.source_key = source_key
        self.target_key = target_key or source_key

    def on_data(self, data: Any, *args: Any) -> Any:
        if isinstance(data, dict) and self.source_key in data:
            data[self.target_key] = self.func(data[self.source_key])
        return data

    def __call__(self, items: list[Any]) -> Any:
        return items


class Map(Processor):
    """Applies `mapper` to the record or to its `key`. A subclass with `__call__` passes itself."""

    def __init__(self, mapper: Any, *args: Any, key: Any = None, **kwargs: Any) -> None:
        self.mapper: Any = function(mapper)
        self.key = key
        self.target_key = kwargs.pop("target_key", key)
        self.args = args
        self.kwargs = kwargs

    def on_data(self, data: Any, *args: Any) -> Any:
        key = self.key
        if (key or self.target_key) and not isinstance(data, dict):
            return data
        try:
            inputs = [data] if key is None else [data[it] for it in key] if type(key) in (list, tuple) else [data[key]]
        except KeyError:
            return data
        result = self.mapper(*inputs, *self.args, **self.kwargs)
        if not self.target_key:
            return result
        data[self.target_key] = result
        return data


class Filter(Processor):
    """Keeps the records for which `matcher`, or its own `__call__`, is true of the record or of its `key`."""

    def __init__(self, matcher: Any = None, key: str | None = None, **kwargs: Any) -> None:
        self.matcher: Any = function(matcher) or self
        self.key = key
        self.kwargs = kwargs

    def on_data(self, data: Any, *args: Any) -> Any:
        if self.key and not (isinstance(data, dict) and self.key in data):
            return None
        return data if self.matcher(data[self.key] if self.key else data) else None

    def __call__(self, val: Any, *args: Any, **kwargs: Any) -> Any:
        return self.matcher is self or self.matcher(val, *args, **kwargs)


class Flat(Processor):
    """Gives the parts of what `transform` makes of the record or of its `key`."""

    def __init__(
        self, key: str | None = None, target_key: str | None = None, flat_mode: str = "kv", inherit_props: bool = False
    ) -> None:
        if inherit_props and key is None:
            raise ValueError("`inherit_props` needs `key`")
        self.key = key
        self.target_key = target_key or key
        self.flat_mode = flat_mode
        self.inherit_props = inherit_props

    def transform(self, data: Any) -> Any:
        return data

    def new_item(self, data: dict[Any, Any], item: Any) -> Any:
        return {**data, self.target_key: item}

    def on_data(self, data: Any, *args: Any) -> Any:
        if self.key and not isinstance(data, dict):
            return
        whole = self.transform(data.get(self.key) if self.key else data)
        if isinstance(whole, list | tuple | set):
            inherits = self.inherit_props and isinstance(data, dict)
            yield from (self.new_item(data, item) for item in whole) if inherits else whole
        elif isinstance(whole, dict):
            for key, value in whole.items():
                if self.flat_mode == "value" and isinstance(value, dict):
                    value["_key"] = key
                yield {"kv": (key, value), "key": key, "value": value}[self.flat_mode]


class EarlierFlat(Flat):
    """The `Flat` of `wikidata_filter`, in which a part that is a dict takes its parent's fields itself."""

    def __init__(self, key: str | None = None, flat_mode: str = "kv", inherit_props: bool = False) -> None:
        super().__init__(key, None, flat_mode, inherit_props)

    def new_item(self, data: dict[Any, Any], item: Any) -> Any:
        if not isinstance(item, dict):
            return {**data, self.key: item}
        item.update((name, value) for name, value in data.items() if name != self.key)
        return item


class Multiple(Processor):
    """Starts and completes the processors in it."""

    def __init__(self, *nodes: Processor) -> None:
        self.nodes = list(nodes)

    def add(self, iterator: Processor) -> "Multiple":
        self.nodes.append(iterator)
        return self

    def on_start(self) -> None:
        for node in self.nodes:
            node.on_start()

    def on_complete(self) -> None:
        for node in reversed(self.nodes):
            node.on_complete()


class Chain(Multiple):
    """Passes records through its processors, one after another."""

    def __process__(self, data: Any, *args: Any) -> Iterator[Any]:
        queue = records(data)
        end = [] if queue else [None]
        for node in self.nodes:
            queue = [record for given in queue + end for record in records(node.__process__(given))]
        yield from queue


class Fork(Multiple):
    """Gives each record to each of its processors, and emits nothing."""

    def __init__(self, *nodes: Processor, copy_data: bool = False) -> None:
        super().__init__(*nodes)
        self.copy_data = copy_data

    def __process__(self, data: Any, *args: Any) -> None:
        for node in self.nodes:
            records(node.__process__(deepcopy(data) if self.copy_data else data))


class Loader(_Component):
    """Gives a flow its records."""

    def iter(self) -> Iterable[Any]:
        raise NotImplementedError(f"`{self.name}` has no `iter`")

    def __call__(self, *args: Any, **kwargs: Any) -> Iterable[Any]:
        return self.iter()

    def close(self) -> None:
        """Called after the last record."""


class File(Loader):
    """A loader that closes its `instream`."""

    instream: IO[Any] | None = None
    input_file: str | None = None

    def close(self) -> None:
        if self.instream:
            self.instream.close()
            self.instream = None


JsonIterator = Processor
DataProvider = Loader
