"""Writes the licence notices of what a wheel bundles: `notices.py FFMPEG_BUILD PACKAGE FOLDER`."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Every manylinux system has these, so no wheel carries them.
_OF_THE_SYSTEM = re.compile(r"(ld-linux-x86-64|lib(c|dl|gcc_s|m|mvec|pthread|rt|stdc\+\+|z))\.so")
_NOTICE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
_COMMON = Path("/usr/share/common-licenses")
_RULE = "\n\n" + "=" * 100 + "\n"


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def _ffmpeg(build: Path, folder: Path) -> None:
    if '"LGPL version 2.1 or later"' not in (build / "source/config.h").read_text():
        sys.exit("error: this FFmpeg is not under the LGPL 2.1")
    version, *options = (build / "recipe").read_text().splitlines()
    (folder / "ffmpeg").mkdir(exist_ok=True)
    for name in ("COPYING.LGPLv2.1", "LICENSE.md"):
        shutil.copy(build / "source" / name, folder / "ffmpeg")
    shutil.copy(build / "source/debian/copyright", folder / "ffmpeg")
    (folder / "ffmpeg/README").write_text(
        "The libraries in tamis/_ffmpeg are FFmpeg's, under the GNU LGPL 2.1 or later. You may replace them.\n"
        "They are based in part on the work of the Independent JPEG Group.\n"
        f"Their source is the distribution's package `ffmpeg` {version}, whose files accompany this wheel.\n"
        f"They were configured with:\n\n{' '.join(options)}\n"
    )


def _libraries(package: Path, folder: Path) -> None:
    """Those that auditwheel copies from the system, each with its package's notice and the licences that it cites."""
    needed = re.findall(r"=> (/\S+)", _output("ldd", *package.glob("**/*.so*")))
    for path in {Path(it).resolve() for it in needed if not _OF_THE_SYSTEM.match(Path(it).name)}:
        if not path.is_relative_to(package.resolve()):
            name = _output("dpkg-query", "--search", path.name).partition(":")[0]
            version = _output("dpkg-query", "--show", "--showformat", "${Version}", name)
            notice = Path("/usr/share/doc", name, "copyright").read_text()
            cited = [it.read_text() for it in sorted(_COMMON.iterdir()) if re.search(rf"{it}(?![\w-])", notice)]
            (folder / f"{name}.txt").write_text(_RULE.join([f"{name} {version}", notice, *cited]))


def _crates(folder: Path) -> None:
    """A crate may hold C libraries, whose notices lie deeper. A text that several crates have is given once."""
    tree = _output("cargo", "tree", "--quiet", "--package", "tamis-py", "--edges", "normal", "--prefix", "none")
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))
    host = _output("rustc", "--print", "host-tuple").strip()
    crates = json.loads(_output("cargo", "metadata", "--quiet", "--format-version", "1", "--filter-platform", host))
    lines: list[str] = []
    holders: dict[str, list[str]] = {}
    for crate in crates["packages"]:
        if crate["source"] and (crate["name"], crate["version"]) in linked:
            name = f"{crate['name']} {crate['version']}"
            facts = [crate["license"] or "see its text", *crate["authors"], crate["repository"]]
            lines.append(f"{name}: {'; '.join(filter(None, facts))}")
            for file in sorted(Path(crate["manifest_path"]).parent.rglob("*")):
                if _NOTICE.match(file.name) and file.suffix != ".rs" and file.is_file():
                    holders.setdefault(file.read_text(errors="replace").strip(), []).append(name)
    texts = (f"{', '.join(dict.fromkeys(names))}\n\n{text}" for text, names in holders.items())
    head = "The extension holds Rust's standard library (MIT OR Apache-2.0) and these crates.\n\n"
    (folder / "rust-crates.txt").write_text(_RULE.join([head + "\n".join(lines), *texts]) + "\n")


def main(ffmpeg: Path, package: Path, folder: Path) -> None:
    _ffmpeg(ffmpeg, folder)
    _libraries(package, folder)
    _crates(folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
