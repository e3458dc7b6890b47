"""`tamis examples`."""

import argparse
import os
import shutil
import sys
from pathlib import Path

_SHIPPED = Path(__file__).parent.with_name("examples")
_BROKE = 1


def _summary(file: Path) -> str:
    """The first line of its heading."""
    return file.read_text(encoding="utf-8").partition("\n")[0].strip('#" ')


def _copy(folder: Path) -> None:
    for file in sorted(it for it in _SHIPPED.rglob("*") if it.is_file() and it.parent.name != "__pycache__"):
        target = folder / file.relative_to(_SHIPPED)
        if not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        elif not target.is_file() or target.read_bytes() != file.read_bytes():
            print(f"warning: {target} differs from the example, and is left as it is", file=sys.stderr)


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="tamis examples", description="Copy the example recipes and flows to DIR.")
    about = "by default `examples`, which is where they look for each other; no file there is overwritten"
    parser.add_argument("folder", metavar="DIR", type=Path, nargs="?", default="examples", help=about)
    folder = parser.parse_args(words).folder
    try:
        _copy(folder)
    except OSError as error:
        print(f"error: cannot copy the examples to {folder}: {error}\nhint: name another folder", file=sys.stderr)
        return _BROKE
    for file in sorted(it for it in _SHIPPED.iterdir() if it.suffix in (".yaml", ".py")):
        print(f"{folder / file.name}\n    {_summary(file)}")
    return 0
