"""Pickles code for a worker so that its tracebacks still show the user's files and lines."""

import io
import linecache
import marshal
from types import CodeType
from typing import Any

import cloudpickle


def _code(marshalled: bytes, source: Any) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    if source:
        linecache.cache[code.co_filename] = source
    return code


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        # Cloudpickle would forget the file's name. A notebook's cell is in no file, but in this cache.
        if isinstance(value, CodeType):
            source = linecache.cache.get(value.co_filename, ())
            return _code, (marshal.dumps(value), source if len(source) > 1 else None)
        return super().reducer_override(value)


def dumps(value: object) -> bytes:
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()
