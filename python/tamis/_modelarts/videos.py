"""Shows a row's video to an operator as `file_path`, and takes back the files that it names there."""

import os
from dataclasses import dataclass
from typing import Any

FILE = "file_path"
Row = dict[str, Any]


@dataclass(frozen=True)
class Videos:
    # The run's video column. A row without it may have a `file_path` of its own.
    key: str

    def file(self, row: Row) -> Any:
        held = row.get(self.key) or row.get(FILE)
        if not isinstance(held, list):
            return held
        if len(held) > 1:
            raise ValueError(f"the row has {len(held)} videos, and a `Video` is one; give each a row of its own")
        return held[0] if held else None

    def shown(self, row: Row) -> Row:
        return {**row, FILE: self.file(row)}

    def moved(self, row: Row, path: Any) -> Row:
        """The fields that give the row this file for its video."""
        # A relative path starts at the operator's folder, which only this process knows.
        path = os.path.abspath(path)
        return {it: [path] if isinstance(row.get(it), list) else path for it in (self.key, FILE) if row.get(it)}

    def changed(self, row: Row, fields: Row) -> Row:
        """A mapper's fields, with the video column following `file_path`."""
        if not fields.get(FILE) or self.key in fields:
            return fields
        return {**fields, **self.moved(row, fields[FILE]), FILE: os.path.abspath(fields[FILE])}

    def child(self, parent: Row, row: Row) -> Row:
        """A row that a generator made. If it names a video, it is a clip and has its parent's fields."""
        path = row.pop(FILE, None)
        if path and os.path.abspath(path) != self.file(parent):
            return {**parent, **row, **(self.moved(parent, path) or {FILE: os.path.abspath(path)})}
        if path and self.key not in row:
            return {**parent, **row}
        return {**row, FILE: parent[FILE]} if path and FILE in parent else row
