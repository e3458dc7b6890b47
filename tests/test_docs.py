"""The examples in the docs run as they stand."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import TAMIS

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"(?P<marked><!-- run -->\s*)?^```(?P<language>\w*)\n(?P<code>.*?)^```$", re.MULTILINE | re.DOTALL)


def statements(page):
    """The page as Python statements, each of which runs or writes one block."""
    text = page.read_text()
    for block in BLOCK.finditer(text):
        code = block["code"]
        if named := re.match(r"# file: (\S+)\n", code):
            yield f"_write({named[1]!r}, {code!r})"
        elif block["language"] == "python":
            # A traceback then gives the line in the page.
            placed = "\n" * text.count("\n", 0, block.start("code")) + code
            yield f"exec(compile({placed!r}, {str(page)!r}, 'exec'))"
        elif block["marked"]:
            for line in code.replace("\\\n", " ").splitlines():
                command, *arguments = shlex.split(line, comments=True)
                assert command == "tamis", f"{page.name}: only `tamis` can be run, not `{line}`"
                yield f"_run({[*TAMIS, *arguments]!r}, check=True)"


PRELUDE = """
from pathlib import Path as _Path
from subprocess import run as _run

def _write(name, text):
    _Path(name).parent.mkdir(parents=True, exist_ok=True)
    _Path(name).write_text(text)
"""
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if any(statements(page))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = tmp_path / "_page.py"
    script.write_text("\n".join([PRELUDE, *statements(page)]))
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
