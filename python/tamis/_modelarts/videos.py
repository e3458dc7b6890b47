"""Shows a row's video to an operator as `file_path`, and takes back the files that it names there."""

import os
from dataclasses import dataclass
from typing import Any

FILE = "file_path"
Row = dict[str, Any]


def returned(video: Any) -> Any:
    """A file in the operator's folder, which may be temporary, is named from there. The engine then copies it."""
    return os.fspath(video).removeprefix(os.getcwd() + os.sep) if isinstance(video, str | os.PathLike) else video


@dataclass(frozen=True)
class Videos:
    # The run's video column. A row without it may have a `file_path` of its own.
    key: str

    def file(self, row: Row) -> Any:
        """OpenCV would read a missing file as a video without frames, and say nothing."""
        path = self._named(row)
        if path and isinstance(path, str) and not os.path.isfile(path):
            raise FileNotFoundError(f"the row's video is missing: there is no file {path}")
        return path

    def _named(self, row: Row) -> Any:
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
        path = returned(path)
        return {it: [path] if isinstance(row.get(it), list) else path for it in (self.key, FILE) if row.get(it)}

    def changed(self, row: Row, fields: Row) -> Row:
        """A mapper's fields, with the video column following `file_path`."""
        if not fields.get(FILE) or self.key in fields:
            return fields
        return {**fields, **self.moved(row, fields[FILE]), FILE: returned(fields[FILE])}

    def child(self, parent: Row, row: Row) -> Row:
        """A row that a generator made. If it names a video, it is a clip and has its parent's fields."""
        path = row.pop(FILE, None)
        if path and str(path) != self._named(parent):
            return {**parent, **row, **(self.moved(parent, path) or {FILE: returned(path)})}
        if path and self.key not in row:
            return {**parent, **row}
        return {**row, FILE: parent[FILE]} if path and FILE in parent else row
