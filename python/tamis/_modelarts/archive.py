"""Finds an operator's folder, and unpacks it if it is a tar."""

import errno
import gzip
import lzma
import os
import shutil
import tarfile
import tempfile
import zlib
from pathlib import Path, PurePosixPath

from tamis._modelarts.cache import Cache
from tamis._worker.contract import Fault

# ModelArts' limit for a tar.
MOST_BYTES = 4 << 30
MOST_FILES = 100_000
ENTRY = "process.py"
# A fixed day that zip files can hold too, since pip builds wheels from what is unpacked.
MODIFIED = 1_577_836_800
_MOST_COPIED_BYTES = 64 << 20
_REPACK = "pack the operator's folder again with `tamis pack`"
# What the names in a tar can cause, as opposed to the disk.
_CLASHES = (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENOENT, errno.ENAMETOOLONG, errno.ELOOP)


def studio(sign: str) -> Fault:
    return Fault(
        f"this is an operator for ModelArts Studio, an older contract that Tamis does not run: {sign}",
        "derive its classes from those of `modelarts.data.refiner.op.base_op`; `tamis pack --new DIR` starts one",
    )


def is_litter(name: str) -> bool:
    """What macOS adds to folders and archives."""
    return name.startswith("._") or name in ("__MACOSX", ".DS_Store")


def folder_of(path: Path, cache: Cache, scratch: Path) -> Path:
    """The absolute path of the folder that holds `process.py`. A tar gets a new one in `scratch`, to write to."""
    if not path.is_file():
        return root_of(path)
    if path.suffix == ".py":
        raise Fault("this is a Python file, not an operator's folder or tar", f"name the folder that holds {ENTRY}")
    unpacked = cache.folder("operators", cache.digest(path), lambda folder: _unpack(path, folder), _is_untouched)
    scratch.mkdir(parents=True, exist_ok=True)
    return root_of(_copy(unpacked.absolute(), Path(tempfile.mkdtemp(prefix="operator-", dir=scratch))))


def _entries(folder: Path) -> list[Path]:
    """All but links, whose changes show in their folders."""
    found = (Path(top, name) for top, folders, files in os.walk(folder) for name in folders + files)
    return [folder, *(it for it in found if not it.is_symlink())]


def _is_untouched(folder: Path) -> bool:
    """An operator may have written through a link to one of the large files."""
    try:
        return all(it.stat().st_mtime == MODIFIED for it in _entries(folder))
    except FileNotFoundError:
        return False


def _copy(unpacked: Path, folder: Path) -> Path:
    """Copies the smallest files, and links to the rest."""
    files: list[tuple[str, str]] = []
    shutil.copytree(unpacked, folder, True, copy_function=lambda *pair: files.append(pair), dirs_exist_ok=True)
    total = 0
    for size, source, target in sorted((os.path.getsize(source), source, target) for source, target in files):
        total += size
        if total <= _MOST_COPIED_BYTES:
            shutil.copy(source, target)
        else:
            os.symlink(source, target)
    return folder


def root_of(folder: Path) -> Path:
    if not folder.is_dir():
        raise Fault("there is no such folder or tar", "a relative path starts at the current folder")
    if (folder / ENTRY).is_file():
        return folder.resolve()
    if any(folder.glob(f"program_package/{ENTRY}")) or any(folder.glob(f"*/program_package/{ENTRY}")):
        raise studio(f"its {ENTRY} is in program_package/")
    inside = [it for it in folder.iterdir() if it.is_dir() and not is_litter(it.name)]
    if len(inside) == 1 and (inside[0] / ENTRY).is_file():
        return inside[0].resolve()
    raise Fault(f"it has no {ENTRY}", "the file must have exactly that name, and stand at the top or in the one folder")


def _unpack(path: Path, folder: Path) -> None:
    try:
        with tarfile.open(path) as tar:
            _extract(tar, _members(tar), folder)
    except (tarfile.TarError, EOFError, ValueError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        cause = "" if "\n" in str(error) else f" ({error})"
        raise Fault(f"this is not a tar, or it is damaged{cause}", _REPACK) from None
    for entry in _entries(folder):
        os.utime(entry, (MODIFIED, MODIFIED))


def _refused(member: tarfile.TarInfo, reason: str) -> Fault:
    return Fault(f"the tar's entry `{member.name}` {reason}", _REPACK)


def _leaves(name: str) -> bool:
    return name.startswith("/") or ".." in name.split("/")


def _members(tar: tarfile.TarFile) -> list[tarfile.TarInfo]:
    """Looks at the whole tar before anything is written."""
    members, size = [], 0
    for count, member in enumerate(tar, 1):
        size += abs(member.size)
        if count > MOST_FILES or size > MOST_BYTES:
            limit = f"{MOST_FILES:,} files" if count > MOST_FILES else f"{MOST_BYTES >> 30} GB"
            raise Fault(f"the tar holds more than {limit}", "unpack it yourself, and name the folder")
        if _leaves(member.name) or member.linkname.startswith("/") or (member.islnk() and _leaves(member.linkname)):
            raise _refused(member, "leads out of the operator's folder")
        if not (member.isfile() or member.isdir() or member.issym() or member.islnk()):
            raise _refused(member, "is not a file, a folder or a link")
        if not any(map(is_litter, member.name.split("/"))):
            members.append(member)
    # `tarfile` takes a missing or broken header for the end. Reading on also makes gzip compare its checksum.
    tar.fileobj.seek(tar.offset)
    if tar.fileobj.read(1 << 20)[: tarfile.BLOCKSIZE] != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("it ends too soon")
    return members


def _extract(tar: tarfile.TarFile, members: list[tarfile.TarInfo], folder: Path) -> None:
    # Symbolic links come last, when every folder exists, so that nothing is ever written through one.
    links = [member for member in members if member.issym()]
    try:
        for member in members:
            target = folder / PurePosixPath(member.name)
            (target if member.isdir() else target.parent).mkdir(parents=True, exist_ok=True)
            if member.isdir() or member.issym():
                continue
            target.unlink(missing_ok=True)
            if member.islnk():
                os.link(folder / member.linkname, target)
            elif content := tar.extractfile(member):
                with content, target.open("xb") as file:
                    shutil.copyfileobj(content, file, 1 << 20)
                target.chmod(0o755 if member.mode & 0o100 else 0o644)
        for member in links:
            (folder / member.name).symlink_to(member.linkname)
        for member in links:
            if not Path(os.path.realpath(folder / member.name, strict=True)).is_relative_to(folder.resolve()):
                raise _refused(member, "leads out of the operator's folder")
    except OSError as error:
        if error.errno not in _CLASHES:
            raise
        raise _refused(member, f"cannot be unpacked: {error.strerror}") from None
