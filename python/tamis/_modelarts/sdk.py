"""The classes of ModelArts' SDK, as its documents describe them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

# The run's text column.
TEXT = "text"

_Self = TypeVar("_Self", bound="_Sample")
_new = object.__new__


class OP(ABC):
    _accelerator = "cpu"
    _max_concurrency: int | None = None

    def __init__(self, op_args: dict[str, Any], **kwargs: Any) -> None:
        self.op_args = op_args
        self.content_type = kwargs.get("content_type")
        self.input_columns = kwargs.get("input_columns")

    @abstractmethod
    def process(self, sample: dict[str, Any]) -> Any: ...


class Mapper(OP):
    """Gives a row's new or changed columns."""


class BatchMapper(OP):
    """Gives an array for a batch's new or changed column, or a struct array for several."""


class Filter(OP):
    """Says whether a row is kept."""


class BatchFilter(OP):
    """Says for each row of a batch whether it is kept."""


class Generator(OP):
    """Gives the whole rows that take a row's place."""


class _Sample:
    """Its attributes are the row's fields."""

    @classmethod
    def from_dict(cls: type[_Self], sample: Mapping[str, Any]) -> _Self:
        made = _new(cls)
        made.__dict__ = {**sample}
        return made

    def to_dict(self) -> dict[str, Any]:
        return {**self.__dict__}

    @classmethod
    def _plain_fields(cls, attributes: Iterable[str]) -> list[str] | None:
        names = list(attributes)
        return None if any(name.startswith("__") or hasattr(cls, name) for name in names) else names

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class PreTrainText(_Sample):
    def __init__(self, text: str | None = None, **others: Any) -> None:
        self.__dict__ = {TEXT: text, **others}

    @property
    def text(self) -> Any:
        return self.__dict__.get(TEXT)

    @text.setter
    def text(self, text: str | None) -> None:
        self.__dict__[TEXT] = text

    @classmethod
    def _fields_behind(cls, attributes: list[str]) -> list[str] | None:
        others = cls._plain_fields(name for name in attributes if name != "text")
        return None if others is None else [TEXT, *others]


class Message(_Sample):
    role: str | None = None
    content: Any = None

    def __init__(self, role: str | None = None, content: Any = None, **others: Any) -> None:
        self.__dict__ = {"role": role, "content": content, **others}


class Messages(_Sample):
    messages: list[Message] | None = None

    def __init__(self, messages: Iterable[Any] | None = None, **others: Any) -> None:
        self.__dict__ = {"messages": None if messages is None else _messages(messages), **others}

    @classmethod
    def from_dict(cls, sample: Mapping[str, Any]) -> "Messages":
        made = super().from_dict(sample)
        if made.messages is not None:
            made.messages = _messages(made.messages)
        return made

    def to_dict(self) -> dict[str, Any]:
        fields = super().to_dict()
        if self.messages is not None:
            fields["messages"] = [message.to_dict() for message in _messages(self.messages)]
        return fields

    @classmethod
    def _fields_behind(cls, attributes: list[str]) -> list[str] | None:
        others = cls._plain_fields(name for name in attributes if name != "messages")
        return None if others is None else ["messages", *others]


def _messages(messages: Iterable[Any]) -> list[Message]:
    try:
        return [it if isinstance(it, Message) else Message.from_dict(it) for it in messages]
    except TypeError:
        raise TypeError("`messages` must be a list of objects with `role` and `content`") from None


class Video(_Sample):
    file_path: str | None = None

    def __init__(self, file_path: str | None = None, **others: Any) -> None:
        self.__dict__ = {"file_path": file_path, **others}
