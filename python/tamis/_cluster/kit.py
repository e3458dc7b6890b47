"""What a worker needs of the driver's process: the pipeline, the users' code, and some of the environment."""

import io
import os
import re
import sys
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tamis import _user_files
from tamis._worker import shipping
from tamis._worker.contract import Fault

# More than this, such as an operator's large weights, must be at the same path on every node.
_MOST_BYTES = 1 << 28
# Credentials and settings that a worker gets unless it has its own.
_DEFAULTS = ("AWS_", "OSS_", "ALIBABA_", "OPENAI_", "HF_TOKEN", "HF_ENDPOINT")
_OF_A_KEY = re.compile("SECRET|TOKEN")


def _stamp(file: str) -> tuple[int, int] | None:
    return ((found := os.stat(file)).st_size, found.st_mtime_ns) if os.path.isfile(file) else None


def _files(code: list[str]) -> list[str]:
    """All that is in `code`, and the users' modules that are imported or that it may import."""
    paths = [Path(path).expanduser().absolute() for path in code]
    modules = [vars(it).get("__file__") for it in list(sys.modules.values()) if hasattr(it, "__dict__")]
    imported = _user_files.reached([*map(str, paths), *map(str, filter(_user_files.is_users, modules))])
    inside = (file for path in paths for file in [path, *path.rglob("*")] if "__pycache__" not in file.parts)
    return sorted({os.path.abspath(file) for file in [*imported, *inside] if file.is_file()})


@dataclass(frozen=True)
class Kit:
    pipeline: bytes | None
    folder: str
    import_paths: list[str]
    # As the plan names them, and in full.
    code: dict[str, str]
    stamps: dict[str, tuple[int, int] | None]
    tar: bytes | None
    variables: dict[str, str]
    defaults: dict[str, str]

    @classmethod
    def of(cls, text: str, job: Any, code: list[str]) -> "Kit":
        try:
            pipeline = job and shipping.dumps(job)
        except Exception as error:
            hint = "make a lock, a connection or the like inside the function, or in a class's `__init__`"
            raise Fault(f"the pipeline cannot be sent to the workers: {error}", hint) from error
        stamps, tar = {file: _stamp(file) for file in _files(code)}, io.BytesIO()
        if is_small := sum(stamp[0] for stamp in stamps.values() if stamp) <= _MOST_BYTES:
            with tarfile.open(fileobj=tar, mode="w", dereference=True) as archive:
                for file in stamps:
                    archive.add(file)
        named = re.findall(r"\$\{?(\w+)", text + repr(job and job.options))
        paths = map(os.path.abspath, [".", *sys.path])
        return cls(
            pipeline,
            os.getcwd(),
            [path for path in paths if any(file.startswith(path + os.sep) for file in stamps)],
            {path: os.path.abspath(os.path.expanduser(path)) for path in code},
            stamps,
            tar.getvalue() if is_small else None,
            {name: os.environ[name] for name in named if name in os.environ},
            {name: value for name, value in os.environ.items() if name.startswith(_DEFAULTS)},
        )

    def environment(self, own: Mapping[str, str]) -> dict[str, str]:
        """That of a worker which has `own`. Its key is never mixed with the driver's secret or token."""
        has_key = tuple(name.removesuffix("ACCESS_KEY_ID") for name in own if name.endswith("_ACCESS_KEY_ID"))
        lent = {
            name: it for name, it in self.defaults.items() if not (name.startswith(has_key) and _OF_A_KEY.search(name))
        }
        return {**lent, **own, **self.variables}

    def unpack(self, scratch: str) -> dict[str, str]:
        """Makes this process like the driver's. Gives where the plan's code is."""
        root = ""
        if self.tar and any(_stamp(file) != stamp for file, stamp in self.stamps.items()):
            root = os.path.join(scratch, "code")
            with tarfile.open(fileobj=io.BytesIO(self.tar)) as archive:
                archive.extractall(root, filter="data")
        if os.path.isdir(self.folder):
            os.chdir(self.folder)
        sys.path[:0] = [root + path for path in self.import_paths]
        return {named: root + path for named, path in self.code.items()}
