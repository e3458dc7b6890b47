"""Mappers and filters whose work the engine does."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import lru_cache
from inspect import Signature
from pathlib import Path
from typing import Any, ClassVar

from tamis import _native, _openvino
from tamis.datajuicer import _frames
from tamis.datajuicer._batches import Batch, Row, batch_of, rows_of
from tamis.datajuicer.ops.base_op import OP, Filter, Mapper
from tamis.datajuicer.utils.constant import Fields, MetaKeys
from tamis.datajuicer.utils.mm_utils import get_special_tokens

# The most operators that a process keeps open, with their models.
_KEPT_OPEN = 16


def _data(value: Any) -> Any:
    """A value without NumPy's arrays and path objects."""
    if isinstance(value, list | tuple):
        return [_data(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _data(item) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    return _data(value.tolist()) if hasattr(value, "tolist") else value


def _in_full(value: Any) -> Any:
    if isinstance(value, list):
        return [_in_full(item) for item in value]
    return str(Path(value.removeprefix("file://")).absolute()) if isinstance(value, str) else value


@lru_cache(_KEPT_OPEN)
def _slot(description: str) -> list[_native.Direct]:
    """Where equal operators share one engine. Ray unpickles an operator anew for each task."""
    return []


class _OwnSignature:
    """What `help` and `inspect` show for a native class, but not for a subclass with its own constructor."""

    def __get__(self, instance: object, cls: type[Native]) -> Signature | None:
        return cls._signature if instance is None and cls.__init__ is Native.__init__ else None


class Native(OP):
    """Its parameters are its attributes. It holds nothing else, so it pickles."""

    # Of the constructor, and what is given unless the caller says otherwise.
    _signature: ClassVar[Signature]
    _presets: ClassVar[dict[str, Any]]
    _native_name: ClassVar[str]
    __signature__ = _OwnSignature()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        known, general = self._signature.parameters, self._options()
        unknown = {name: value for name, value in kwargs.items() if name not in known and name not in general}
        given = self._signature.bind(*args, **{name: value for name, value in kwargs.items() if name in known})
        vars(self).update(self._presets | given.arguments)
        _native.Direct(*self._description(self._parameters() | unknown), None)

    def _parameters(self) -> dict[str, Any]:
        return {name: _data(value) for name, value in vars(self).items() if name in self._signature.parameters}

    def _description(self, parameters: dict[str, Any]) -> tuple[str, dict[str, Any], dict[str, Any], str]:
        # Ray tells each task its share of the cores in this variable.
        share = os.environ.get("OMP_NUM_THREADS", "")
        threads = self.num_proc if self.num_proc and self.num_proc > 0 else int(share) if share.isdecimal() else 0
        tokens = {f"{name}_special_token": token for name, token in get_special_tokens().items()}
        options = {"np": threads or None, **tokens}
        folder = os.path.abspath(os.environ.get("DJ_PRODUCED_DATA_DIR") or Fields.multimodal_data_output_dir)
        return self._native_name, parameters, options, os.path.join(folder, self._native_name)

    def _engine(self) -> _native.Direct:
        description = self._description(dict(sorted(self._parameters().items())))
        # A forked process has lost the threads of its parent's models.
        if not (slot := _slot(repr((description, os.getcwd(), os.getpid())))):
            slot.append(_native.Direct(*description, _openvino.libs()))
        return slot[0]

    def _inputs(self, row: Row) -> Row:
        """The fields that it may read or remove. The others, which may be whole videos, are not copied."""
        named = (value for value in self._parameters().values() if isinstance(value, str))
        media = (self.video_key, self.image_key, self.audio_key, MetaKeys.video_frames)
        keys = {self.text_key, Fields.stats, Fields.meta, *media, *named}
        inputs = {key: _data(value) for key, value in row.items() if key in keys}
        if "video_key" not in vars(self):
            column = _frames.video_column(inputs.get(getattr(self, "frame_field", "")))
            inputs |= {self.video_key: _data(row[column])} if column in row else {}
        return inputs

    def _output(self, row: Row, inputs: Row, made: Row) -> Row:
        """`row`, with what the engine changed in its `inputs`."""
        changed = {
            key: value
            for key, value in made.items()
            if key not in inputs or (value != inputs[key] and (key == self.text_key or value != _in_full(inputs[key])))
        }
        if self.video_key != OP.video_key and (field := getattr(self, "frame_field", None)) in changed:
            changed[field] = _frames.marked(changed[field], self.video_key)
        return {key: value for key, value in row.items() if key in made or key not in inputs} | changed

    def _call(self, rows: list[Row]) -> list[list[Row]]:
        """The rows that each gives way to."""
        inputs = [self._inputs(row) for row in rows]
        try:
            results = self._engine().call(inputs)
        except BaseException:
            # The engine remembers that it was stopped, or that a model did not load.
            _slot.cache_clear()
            raise
        for place, (_, failures) in enumerate(results):
            for failure in failures:
                self._fail(f"{self._source(rows[place], place)}: {failure}")
        return [
            [self._output(row, given, made) for made in parts]
            for row, given, (parts, _) in zip(rows, inputs, results, strict=True)
        ]

    def _source(self, row: Row, place: int) -> str:
        videos = _data(row.get(self.video_key))
        paths = [it for it in (videos if isinstance(videos, list) else [videos]) if isinstance(it, str)]
        # A URL may hold a secret.
        return ", ".join([f"row {place} of the batch", *(path[:300] for path in paths if "://" not in path)])

    def _fail(self, message: str) -> None:
        if not self.skip_op_error:
            raise ValueError(f"{self._name}: {message}")
        self._report(message)


class NativeMapper(Native, Mapper):
    def process_single(self, sample: Row, context: bool = False, rank: int | None = None) -> Row:
        [rows] = self._call([sample])
        if len(rows) != 1:
            raise ValueError(f"{self._name} gives {len(rows)} rows for this one, so it must be called on a batch")
        return rows[0]

    def process_batched(self, samples: Batch, *args: Any, **kwargs: Any) -> Batch:
        if type(self).process_single is not NativeMapper.process_single:
            return super().process_batched(samples, *args, **kwargs)
        return batch_of((row for rows in self._call(rows_of(samples)) for row in rows), samples)


class NativeFilter(Native, Filter):
    """With `skip_op_error`, a row that cannot be measured has `None` for its statistics, and is never kept."""

    def _measured(self, rows: list[Row]) -> list[Row]:
        unknown = dict.fromkeys(self._engine().stats)
        return [
            made[0] if made else row | {Fields.stats: (row.get(Fields.stats) or {}) | unknown}
            for row, made in zip(rows, self._call(rows), strict=True)
        ]

    def compute_stats_single(self, sample: Row, context: bool = False, rank: int | None = None) -> Row:
        sample.update(self._measured([sample])[0])
        return sample

    def compute_stats_batched(self, samples: Batch, *args: Any, **kwargs: Any) -> Batch:
        if type(self).compute_stats_single is not NativeFilter.compute_stats_single:
            return super().compute_stats_batched(samples, *args, **kwargs)
        samples.update(batch_of(self._measured(rows_of(samples))))
        return samples

    def process_single(self, sample: Row) -> bool:
        engine, stats = self._engine(), sample.get(Fields.stats) or {}
        if any(name in stats and stats[name] is None for name in engine.stats):
            return False
        return engine.keeps({name: _data(stats[name]) for name in engine.stats if name in stats})
