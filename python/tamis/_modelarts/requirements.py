"""Reads a requirements.txt as people save it."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from tamis._worker.contract import Fault

SUFFIXES = (".whl", ".tar.gz")
# A user name or a password in an address.
CREDENTIALS = re.compile(r"(?<=://)[^/\s]+@")


def name_and_version(file: str) -> tuple[str, Version]:
    """Raises `ValueError` if the file is not named as packages are."""
    return parse_wheel_filename(file)[:2] if file.endswith(".whl") else parse_sdist_filename(file)


def text_of(file: Path) -> str:
    data = file.read_bytes()
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # A comment may be in any encoding.
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def read(file: Path) -> list[Requirement]:
    return list(_read(file, {file.resolve()}))


def _read(file: Path, seen: set[Path]) -> Iterator[Requirement]:
    line = ""
    for number, text in enumerate([*re.split(r"\r\n?|\n", text_of(file)), ""], 1):
        line += re.sub(r"(^|\s)#.*", "", text).rstrip()
        if line.endswith("\\"):
            line = line[:-1]
            continue
        whole, line = line.strip(), ""
        try:
            if included := re.fullmatch(r"(?:-r|--requirement)[\s=]*(.+)", whole):
                other = (file.parent / included[1]).resolve(strict=True)
                if other not in seen:
                    seen.add(other)
                    yield from _read(other, seen)
            elif whole.startswith(("-e", "--editable")):
                raise InvalidRequirement
            elif whole and not whole.startswith("-"):
                # Other options say where to download from, and nothing is downloaded.
                yield _requirement(re.sub(r"\s--.*", "", whole))
        except (ValueError, OSError, RuntimeError):
            raise Fault(
                f"dependency/{file.name}, line {number}: cannot use `{CREDENTIALS.sub('', whole)[:200]}`",
                "write a name such as `jieba==0.42.1`, and put its .whl or .tar.gz into dependency/",
            ) from None


def _requirement(line: str) -> Requirement:
    # A path or an address stands for the bundled file of that name.
    if found := re.fullmatch(r"(?:\S*[/\\])?([^\s/\\@]+\.(?:whl|tar\.gz))(?:#\S*)?(\[.*\])?\s*(;.*)?", line):
        name, version = name_and_version(unquote(found[1]))
        line = f"{name}{found[2] or ''}=={version}{found[3] or ''}"
    return Requirement(line)
