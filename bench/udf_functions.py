"""The functions that Tamis and Daft both run. Each takes the values of the columns that it uses."""

from typing import Any


def describe(title: str | None, content: str) -> dict[str, Any]:
    size = len(title or "") + len(content)
    return {"size": size, "level": "long" if size > 800 else "medium" if size > 300 else "short"}


def is_wanted(lang: str, content: str) -> bool:
    return lang != "es" and len(content.strip()) > 200


def lengths(contents: Any) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    return pc.utf8_length(contents).cast(pa.int64())
