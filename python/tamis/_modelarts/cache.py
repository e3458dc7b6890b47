"""Folders that are made once and named by what they were made from."""

import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tamis._worker.contract import Fault

VARIABLE = "TAMIS_CACHE"
# A file this large has its digest remembered, once it is old enough that a change must show in its times.
_LARGE_BYTES = 64 << 20
_SETTLED_SECONDS = 3


def default_root() -> Path:
    named = os.environ.get
    return Path(named(VARIABLE) or Path(named("XDG_CACHE_HOME") or Path.home() / ".cache", "tamis")).absolute()


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class Cache:
    def __init__(self, root: Path) -> None:
        self.root = root

    def digest(self, file: Path) -> str:
        """Stands for the file's content."""
        stat = file.stat()
        note = self.root / "digests" / key_of(stat.st_dev, stat.st_ino, stat.st_size, stat.st_ctime_ns)
        with suppress(OSError):
            return os.readlink(note)
        is_settled = time.time() - stat.st_ctime > _SETTLED_SECONDS
        content = hashlib.sha256()
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                content.update(block)
        digest = content.hexdigest()[:32]
        if is_settled and stat.st_size >= _LARGE_BYTES:
            with suppress(OSError):
                note.parent.mkdir(0o700, parents=True, exist_ok=True)
                # Unlike a file, a link appears with its content in one step.
                note.symlink_to(digest)
        return digest

    def folder(
        self, kind: str, key: str, fill: Callable[[Path], object], is_whole: Callable[[Path], bool] = Path.is_dir
    ) -> Path:
        """The folder of that key. `fill` is called if it is not whole, and it appears only when that has returned."""
        shelf = self.root / kind
        if is_whole(shelf / key):
            return shelf / key
        try:
            shelf.mkdir(0o700, parents=True, exist_ok=True)
            lock = os.open(shelf, os.O_RDONLY)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not is_whole(shelf / key):
                    _make(shelf / key, fill)
            finally:
                os.close(lock)
        except OSError as error:
            hint = f"make room, or set {VARIABLE} to another folder"
            raise Fault(f"cannot write to the cache in {self.root}: {error.strerror or error}", hint) from None
        return shelf / key


def _make(folder: Path, fill: Callable[[Path], object]) -> None:
    # Under the lock, any partial folder is what a killed run left.
    for left in folder.parent.glob("partial-*"):
        shutil.rmtree(left, ignore_errors=True)
    partial = Path(tempfile.mkdtemp(prefix="partial-", dir=folder.parent))
    spoilt = partial.with_name(f"{partial.name}-spoilt")
    try:
        fill(partial)
        with suppress(FileNotFoundError):
            folder.rename(spoilt)
        partial.rename(folder)
    finally:
        for left in (partial, spoilt):
            shutil.rmtree(left, ignore_errors=True)
