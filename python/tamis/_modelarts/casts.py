"""Casts what an operator returns to the types that it declares. A value that would lose something is refused."""

import datetime as dt
import math
import os
import reprlib
import struct
from collections.abc import Callable, Mapping
from decimal import Context, Decimal, Inexact, InvalidOperation
from enum import Enum
from typing import Any
from uuid import UUID

from tamis._modelarts.datatypes import FLOATS, INTEGERS, DataType

Cast = Callable[[Any], Any]
# What a cast raises when it refuses.
REFUSALS = (TypeError, ValueError, ArithmeticError)
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_BUILT_IN = {str, int, float, bool, bytes, list, dict, type(None)}


def refusal(column: str, kind: DataType, value: object, error: BaseException) -> ValueError:
    why = f": {error}" if isinstance(error, _Unfit) and error.args else ""
    return ValueError(f"the column `{column}` is declared as {kind}, which cannot hold {reprlib.repr(value)}{why}")


class _Unfit(ValueError):
    pass


def _require(condition: bool, *why: str) -> None:
    if not condition:
        raise _Unfit(*why)


def plain(value: Any) -> Any:
    """Python's own value for one of NumPy, Arrow, pandas or PyTorch."""
    if type(value) in _BUILT_IN:
        return value
    if isinstance(value, Enum):
        return plain(value.value)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if type(value).__name__ in ("datetime64", "timedelta64"):
        # In nanoseconds these would turn into integers.
        return value.astype(f"{type(value).__name__}[us]").item()
    for method in ("as_py", "to_pylist", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return value


def caster(kind: DataType) -> Cast:
    """The function that casts one value. Null stays null."""
    convert = _converter(kind)

    def cast(value: Any) -> Any:
        value = plain(value)
        return None if value is None else convert(value)

    # Most values already have their type, and must cost no more than this.
    if kind.name in INTEGERS:
        low, high = _bounds(kind.name)
        return lambda value: value if type(value) is int and low <= value <= high else cast(value)
    if exact := {"string": str, "float64": float, "bool": bool, "binary": bytes}.get(kind.name):
        return lambda value: value if type(value) is exact else cast(value)
    return cast


def _converter(kind: DataType) -> Cast:
    match kind.name, kind.parameters:
        case name, _ if name in INTEGERS:
            return _integer(*_bounds(name))
        case name, _ if name in FLOATS:
            return _float64 if name == "float64" else _narrow_float(struct.Struct("<f" if name == "float32" else "<e"))
        case "string" | "uuid", _:
            return _string
        case "bool", _:
            return _bool
        case "binary" | "fixed_size_binary", size:
            return _sized(lambda value: value.encode() if isinstance(value, str) else bytes(memoryview(value)), *size)
        case "list" | "fixed_size_list" | "embedding", (item, *size):
            return _sized(_list(caster(item)), *size)
        case "struct", (fields,):
            return _struct({name: caster(it) for name, it in fields.items()})
        case "map", (key, item):
            return _map(caster(key), caster(item))
        case "decimal128", (precision, scale):
            exact = Context(prec=precision, traps=[Inexact, InvalidOperation])
            return lambda value: _number(value).quantize(Decimal(1).scaleb(-scale), context=exact)
        case "date", _:
            return _date
        case "timestamp" | "time" | "duration" as name, (unit, *_):
            return _moment(name, _TICKS_A_SECOND[unit])
        case "null", _:
            return lambda value: _require(False)
    return lambda value: value


def _bounds(name: str) -> tuple[int, int]:
    count = 1 << int(name.partition("int")[2])
    return (0, count - 1) if name.startswith("u") else (-count // 2, count // 2 - 1)


def _number(value: Any) -> Decimal:
    number = Decimal(int(value) if isinstance(value, int) else str(value))
    _require(isinstance(value, int | float | str | Decimal) and number.is_finite())
    return number


def _integer(low: int, high: int) -> Cast:
    def convert(value: Any) -> int:
        number = value if isinstance(value, int | float) else _number(value)
        _require(low <= number <= high)
        _require(number == int(number), "it is not a whole number")
        return int(number)

    return convert


def _float64(value: Any) -> float:
    number = float(value)
    _require(not isinstance(value, int) or number == value, "it would lose digits")
    return number


def _narrow_float(form: struct.Struct) -> Cast:
    return lambda value: form.unpack(form.pack(float(value)))[0]


def _string(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    _require(isinstance(value, str | int | float | Decimal | UUID | dt.date | dt.time))
    # pandas marks a missing text so.
    _require(not (isinstance(value, float) and math.isnan(value)), "return None for a missing value")
    return str(value)


def _bool(value: Any) -> bool:
    value = {"true": True, "false": False}.get(value.lower()) if isinstance(value, str) else value
    _require(value in (0, 1))
    return bool(value)


def _sized(convert: Cast, size: int | None = None) -> Cast:
    def checked(value: Any) -> Any:
        value = convert(value)
        _require(len(value) == size, f"its length is {len(value)}")
        return value

    return convert if size is None else checked


def _list(cast: Cast) -> Cast:
    def convert(value: Any) -> list[Any]:
        _require(isinstance(value, list | tuple | range))
        return list(map(cast, value))

    return convert


def _struct(casts: dict[str, Cast]) -> Cast:
    def convert(value: Any) -> dict[str, Any]:
        value = value.to_dict() if hasattr(value, "to_dict") else value
        _require(isinstance(value, Mapping))
        if others := [name for name in value if name not in casts]:
            raise _Unfit(f"`{others[0]}` is not one of its fields")
        return {name: cast(value.get(name)) for name, cast in casts.items()}

    return convert


def _map(key: Cast, item: Cast) -> Cast:
    def convert(value: Any) -> dict[Any, Any]:
        _require(isinstance(value, Mapping | list))
        made = {key(name): item(it) for name, it in dict(value).items()}
        _require(len(made) == len(value), "a key is repeated")
        return made

    return convert


def _date(value: Any) -> dt.date:
    moment = _timestamp(value)
    _require(moment.time() == dt.time(), "it has a time of day")
    return moment.date()


def _timestamp(value: Any) -> dt.datetime:
    if isinstance(value, str):
        # Python 3.10 does not read the Z.
        return dt.datetime.fromisoformat(value.replace("Z", "+00:00"))
    return value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())


def _moment(name: str, ticks: int) -> Cast:
    def convert(value: Any) -> Any:
        if type(value) is int and name != "time":
            _require(value * 10**6 % ticks == 0, "it is finer than a microsecond")
            span = dt.timedelta(microseconds=value * 10**6 // ticks)
            return span if name == "duration" else dt.datetime(1970, 1, 1) + span
        if name == "timestamp":
            value = _timestamp(value)
        elif name == "time" and isinstance(value, str):
            value = dt.time.fromisoformat(value)
        _require(isinstance(value, {"timestamp": dt.datetime, "time": dt.time, "duration": dt.timedelta}[name]))
        fraction = value.microseconds if name == "duration" else value.microsecond
        _require(fraction * ticks % 10**6 == 0, "it is finer than that unit")
        return value

    return convert
