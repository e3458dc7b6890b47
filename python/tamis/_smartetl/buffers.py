"""The base classes that collect records and write them in batches."""

import gzip
import json
from datetime import date
from typing import IO, Any

from tamis._smartetl.bases import ReduceBase, unwrapped

__all__ = ["Buffer", "BufferedWriter", "WriteJson", "WriteText"]


class Buffer(ReduceBase):
    """Calls `commit` when `buffer` is full. It emits the batches, or with another `mode` each record."""

    def __init__(self, buffer_size: int = 100, mode: str | None = "batch") -> None:
        self.buffer_size = buffer_size
        self.buffer: list[Any] = []
        self.mode = mode

    def __process__(self, item: Any, *args: Any) -> Any:
        item, batch = unwrapped(item), None
        if item is not None:
            self.buffer.append(item)
        if self.buffer and (item is None or len(self.buffer) >= self.buffer_size):
            self.commit()
            batch, self.buffer = self.buffer, []
        return batch if self.mode == "batch" else item

    def commit(self) -> None:
        """Does something with `buffer`, before it is emptied."""

    def on_complete(self) -> None:
        if self.buffer:
            self.commit()
            self.buffer = []


class BufferedWriter(Buffer):
    """Calls `write_batch`, and passes each record on."""

    def __init__(self, buffer_size: int = 1000, mode: str = "single", **_: Any) -> None:
        super().__init__(buffer_size, mode)

    def commit(self) -> None:
        self.write_batch(self.buffer)

    def write_batch(self, data: list[Any]) -> None:
        """Writes the records."""


class WriteText(BufferedWriter):
    """Writes `header`, and then what `serialize` makes of each record."""

    def __init__(
        self,
        output_file: str,
        append: bool = False,
        encoding: str = "utf8",
        buffer_size: int = 1000,
        sep: str = "\n",
        mode: str | None = None,
    ) -> None:
        super().__init__(buffer_size)
        self.writer: IO[str] | None = None
        self.output_file = output_file.removesuffix(".gz") + ".gz" if mode == "gzip" else output_file
        self.append = append
        self.encoding = encoding
        self.sep = sep
        self.mode = mode

    def header(self) -> str | None:
        return None

    def serialize(self, item: Any) -> str:
        return str(item)

    def _opened(self) -> IO[str]:
        if self.writer is None:
            opener: Any = gzip.open if self.mode == "gzip" else open
            self.writer = opener(self.output_file, "at" if self.append else "wt", encoding=self.encoding)
            if header := self.header():
                self.writer.write(header + self.sep)
        return self.writer

    def write_batch(self, data: list[Any]) -> None:
        self._opened().writelines(self.serialize(item) + self.sep for item in data)
        self._opened().flush()

    def on_complete(self) -> None:
        super().on_complete()
        if self.writer:
            self.writer.close()


def _as_text(value: object) -> str:
    if isinstance(value, date | bytes):
        return "" if isinstance(value, bytes) else str(value)
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


class WriteJson(WriteText):
    """Writes a line of JSON for each record."""

    def serialize(self, item: Any) -> str:
        return json.dumps(item, ensure_ascii=False, default=_as_text)
