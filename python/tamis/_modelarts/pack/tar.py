"""Chooses an operator's files, and writes them as a tar whose bytes depend on nothing else."""

import os
import re
import tarfile
from pathlib import Path

from tamis._modelarts.archive import ENTRY, MODIFIED, MOST_FILES, is_litter
from tamis._worker.contract import Fault

_CACHES = re.compile(r"__pycache__|Thumbs\.db|desktop\.ini|CVS|.*(\.py[co]|~)")
_SECRETS = re.compile(
    r"id_(rsa|dsa|ecdsa|ed25519)|(credentials|secrets?)(\.(csv|json|toml|txt|ya?ml))?|.+\.(env|p12|pfx)", re.IGNORECASE
)


def _is_private(path: Path) -> bool:
    if path.name.startswith("."):
        return True
    if path.is_dir():
        return (path / "pyvenv.cfg").exists() or (path / "conda-meta").is_dir()
    if path.suffix in ("", ".pem", ".key", ".json") and path.is_file():
        with path.open("rb") as file:
            if re.search(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----", file.read(1 << 14)):
                return True
    return bool(_SECRETS.fullmatch(path.name))


def _is_earlier_tar(path: Path, folder: Path) -> bool:
    """Whether it is this operator, packed from inside. Weights may come in a tar too."""
    if not (path.suffix.lower() == ".tar" and path.is_file()):
        return False
    try:
        with tarfile.open(path) as tar:
            return any(os.path.normpath(it.name) in (ENTRY, f"{folder.name}/{ENTRY}") for it in tar)
    except (tarfile.TarError, EOFError):
        return False


def listing(folder: Path, output: Path) -> tuple[dict[str, Path], list[str]]:
    """The files by their names in the tar, and the names that are left out and might be missed."""
    files: dict[str, Path] = {}
    left_out, output = [], output.resolve()

    def visit(place: Path, above: set[Path]) -> None:
        for path in sorted(place.iterdir()):
            name, real = path.relative_to(folder).as_posix(), Path(os.path.realpath(path))
            if is_litter(path.name) or _CACHES.fullmatch(path.name) or real == output:
                continue
            # ModelArts cannot follow a link out of the tar, so what it points to is packed in its place.
            if _is_private(path) or (path.is_symlink() and _is_private(real)) or _is_earlier_tar(path, folder):
                left_out.append(name)
            elif path.is_file():
                files[name] = path
            elif path.is_dir() and not any(it.is_relative_to(real) for it in above):
                visit(path, above | {real})
            else:
                raise Fault(
                    f"{name} cannot be packed: it is a broken or circular link, or no ordinary file", "remove it"
                )
            if len(files) > MOST_FILES // 2:
                raise Fault(f"it has more than {MOST_FILES // 2:,} files", "move out what the operator does not need")

    visit(folder, {folder})
    return files, left_out


def write(files: dict[str, Path], output: Path) -> None:
    def entry(name: str, kind: bytes, mode: int, size: int = 0) -> tarfile.TarInfo:
        info = tarfile.TarInfo(name)
        info.type, info.mode, info.size, info.mtime = kind, mode, size, MODIFIED
        return info

    with output.open("wb") as stream:
        with tarfile.open(fileobj=stream, mode="w", format=tarfile.GNU_FORMAT) as tar:
            for name in sorted({it.as_posix() for file in files for it in Path(file).parents} - {"."}):
                tar.addfile(entry(name, tarfile.DIRTYPE, 0o755))
            for name, path in files.items():
                with path.open("rb") as file:
                    stat = os.fstat(file.fileno())
                    tar.addfile(
                        entry(name, tarfile.REGTYPE, 0o755 if stat.st_mode & 0o100 else 0o644, stat.st_size), file
                    )
        stream.flush()
        os.fsync(stream.fileno())
