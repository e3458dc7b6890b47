"""Column types, under Daft's names. They stand in for Daft's own where it is not installed, and need no PyArrow."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
FLOATS = ("float16", "float32", "float64")
# The types without parameters, each with PyArrow's name for it.
_PLAIN = {name: name for name in (*INTEGERS, *FLOATS, "null")} | {
    "bool": "bool_",
    "string": "large_string",
    "binary": "large_binary",
    "date": "date32",
}
_FROM_ARROW = {"halffloat": "float16", "float": "float32", "double": "float64", "date32[day]": "date"}


class TimeUnit:
    s, ms, us, ns = (staticmethod(lambda unit=unit: unit) for unit in ("s", "ms", "us", "ns"))
    from_str = staticmethod(str.lower)


def _constructor(name: str, *parameters: str) -> Any:
    def make(*values: Any, **named: Any) -> DataType:
        given = dict(zip(parameters, values, strict=False)) | named
        if len(values) > len(parameters) or not given.keys() <= set(parameters):
            raise TypeError(f"DataType.{name} takes ({', '.join(parameters)})")
        return DataType(name, tuple(given.get(parameter) for parameter in parameters))

    return staticmethod(make)


@dataclass(frozen=True)
class DataType:
    name: str
    parameters: tuple[Any, ...] = ()

    decimal128 = _constructor("decimal128", "precision", "scale")
    duration = _constructor("duration", "timeunit")
    embedding = _constructor("embedding", "dtype", "size")
    extension = _constructor("extension", "name", "storage_dtype", "metadata")
    file = _constructor("file", "media_type")
    fixed_size_binary = _constructor("fixed_size_binary", "size")
    fixed_size_list = _constructor("fixed_size_list", "dtype", "size")
    image = _constructor("image", "mode", "height", "width")
    list = _constructor("list", "dtype")
    map = _constructor("map", "key_type", "value_type")
    sparse_tensor = _constructor("sparse_tensor", "dtype", "shape", "use_offset_indices")
    struct = _constructor("struct", "fields")
    tensor = _constructor("tensor", "dtype", "shape")
    time = _constructor("time", "timeunit")
    timestamp = _constructor("timestamp", "timeunit", "timezone")

    def __call__(self) -> DataType:
        """Daft has both `DataType.int64` and `DataType.int64()`."""
        return self

    def __repr__(self) -> str:
        given = ", ".join(str(it) for it in self.parameters if it is not None)
        return f"{self.name}({given})" if given else self.name

    @staticmethod
    def from_arrow_type(arrow_type: Any) -> DataType:
        import pyarrow as pa

        convert, kind = DataType.from_arrow_type, arrow_type
        name = _FROM_ARROW.get(str(kind), str(kind).removeprefix("large_"))
        parameters: tuple[Any, ...] = ()
        match kind:
            case pa.MapType():
                name, parameters = "map", (convert(kind.key_type), convert(kind.item_type))
            case pa.ListType() | pa.LargeListType():
                name, parameters = "list", (convert(kind.value_type),)
            case pa.FixedSizeListType():
                name, parameters = "fixed_size_list", (convert(kind.value_type), kind.list_size)
            case pa.StructType():
                name, parameters = "struct", ({field.name: convert(field.type) for field in kind},)
            case pa.Decimal128Type():
                name, parameters = "decimal128", (kind.precision, kind.scale)
            case pa.FixedSizeBinaryType():
                name, parameters = "fixed_size_binary", (kind.byte_width,)
            case pa.TimestampType():
                name, parameters = "timestamp", (kind.unit, kind.tz)
            case pa.Time32Type() | pa.Time64Type():
                name, parameters = "time", (kind.unit,)
            case pa.DurationType():
                name, parameters = "duration", (kind.unit,)
            case pa.ExtensionType() if b'"Embedding"' in kind.__arrow_ext_serialize__():
                name, parameters = "embedding", convert(kind.storage_type).parameters
            case _ if name not in _PLAIN:
                name = "python"
        return DataType(name, parameters)

    def to_arrow_dtype(self) -> Any:
        import pyarrow as pa

        parts = [it.to_arrow_dtype() if isinstance(it, DataType) else it for it in self.parameters]
        match self.name:
            case "struct":
                return pa.struct({name: kind.to_arrow_dtype() for name, kind in parts[0].items()})
            case "list":
                return pa.large_list(*parts)
            case "fixed_size_list" | "embedding":
                return pa.list_(*parts)
            case "map":
                return pa.map_(*parts)
            case "fixed_size_binary":
                return pa.binary(*parts)
            case "time":
                return pa.time64(*parts)
            case "decimal128" | "timestamp" | "duration":
                return getattr(pa, self.name)(*parts)
            case name if name in _PLAIN:
                return getattr(pa, _PLAIN[name])()
        raise TypeError(f"the Arrow form of {self} needs Daft itself: `pip install daft`")


for _name in (*_PLAIN, "python", "uuid", "interval"):
    setattr(DataType, _name, DataType(_name))


@dataclass(frozen=True)
class Field:
    name: str
    dtype: DataType


@dataclass(frozen=True)
class Schema:
    types: dict[str, DataType]

    @staticmethod
    def from_pydict(fields: Mapping[str, DataType]) -> Schema:
        for name, kind in fields.items():
            if not isinstance(kind, DataType):
                raise TypeError(f"the type of `{name}` must be a daft.DataType, not {kind!r}")
        return Schema(dict(fields))

    @staticmethod
    def from_field_name_and_types(fields: list[tuple[str, DataType]]) -> Schema:
        return Schema.from_pydict(dict(fields))

    @staticmethod
    def from_pyarrow_schema(pa_schema: Any) -> Schema:
        return Schema({field.name: DataType.from_arrow_type(field.type) for field in pa_schema})

    def to_pyarrow_schema(self) -> Any:
        import pyarrow as pa

        return pa.schema({name: kind.to_arrow_dtype() for name, kind in self.types.items()})

    def column_names(self) -> list[str]:
        return list(self.types)

    def __getitem__(self, name: str) -> Field:
        return Field(name, self.types[name])

    def __iter__(self) -> Iterator[Field]:
        return (self[name] for name in self.types)

    def __len__(self) -> int:
        return len(self.types)
