"""What ModelArts asks of an operator, beyond what Tamis needs to run it."""

import ast
import multiprocessing
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path

from packaging.requirements import Requirement
from packaging.tags import compatible_tags, cpython_tags

from tamis._modelarts import archive, home_of, requirements, stages
from tamis._modelarts.cache import Cache
from tamis._modelarts.dependencies import PROVIDED, Bundle, Machine
from tamis._modelarts.pack import modules
from tamis._worker.contract import Fault

_PYTHON = (3, 10)
_DOWNLOAD = (
    "pip download --dest dependency -r dependency/requirements.txt --only-binary :all: --python-version 3.10"
    " --platform manylinux2014_x86_64"
)


def check_size(size: int) -> None:
    if size > archive.MOST_BYTES:
        raise Fault(f"it is {size / 2**30:.2f} GB, and ModelArts takes at most 4 GB", "use smaller weights or packages")


def check_files(files: dict[str, Path], warn: Callable[[str], None]) -> None:
    check_size(sum(path.stat().st_size for path in files.values()))
    if foreign := [name for name in files if not (name.isascii() and name.isprintable())]:
        raise Fault(f"ModelArts takes only English file names, not {', '.join(foreign[:10])}", "rename them")
    importers: dict[str, str] = {}
    for name, path in files.items():
        if name.startswith("dependency/") and name.endswith(".txt"):
            if requirements.CREDENTIALS.search(requirements.text_of(path)):
                raise Fault(f"{name} has an address with a user name or a password", "remove it; nothing is downloaded")
        elif name.endswith(".py"):
            try:
                tree = ast.parse(path.read_bytes(), name, feature_version=_PYTHON)
            except (SyntaxError, ValueError) as error:
                raise Fault(f"{name} is not valid Python 3.10, which ModelArts runs: {error}") from None
            if name == archive.ENTRY and not any(map(_may_define_process, ast.walk(tree))):
                raise Fault(f"{name} defines no class `Process`", "`tamis pack --new DIR` starts an operator")
            for module in modules.imported(tree):
                importers.setdefault(module, name)
    for module in sorted(importers.keys() - modules.available(files)):
        warn(
            f"{importers[module]} imports `{module}`, which is not in Python 3.10, the operator or dependency/; "
            "bundle it, unless ModelArts has it"
        )


def _may_define_process(node: ast.AST) -> bool:
    return any(getattr(node, it, None) in ("Process", "*") for it in ("name", "asname", "id"))


def _machine(cpu: str) -> Machine:
    systems = [f"manylinux_2_{glibc}" for glibc in range(50, 4, -1)]
    platforms = [f"{it}_{cpu}" for it in (*systems, "manylinux2014", "manylinux2010", "manylinux1", "linux")]
    tags = [*cpython_tags(_PYTHON, ["cp310"], platforms), *compatible_tags(_PYTHON, "cp310", platforms)]
    markers = {"python_version": "3.10", "python_full_version": "3.10.99", "platform_machine": cpu}
    return Machine(f"ModelArts' (Python 3.10, Linux, {cpu})", tags, markers)


def check_packages(folder: Path, cache: Cache, warn: Callable[[str], None]) -> None:
    bundle = Bundle(folder / "dependency", cache)
    problems = []
    # The CPU is chosen in ModelArts' console.
    for machine in map(_machine, ("x86_64", "aarch64")):
        needed, _ = bundle.choose(machine, bundle.listed)
        unlisted = [name for name in bundle.unlisted() if name not in needed]
        _, gaps = bundle.choose(machine, [*bundle.listed, *map(Requirement, unlisted)])
        gaps = [gap for gap in gaps if gap.need.name in bundle.files or gap.need.name not in PROVIDED]
        problems.append([gap.problem for gap in gaps if gap.need.name in bundle.files or not gap.need.by])
        if not problems[-1]:
            for gap in gaps:
                warn(f"{gap.problem}; the operator runs on ModelArts only if that has it")
            for name in unlisted:
                warn(f"requirements.txt does not list `{name}`, so ModelArts may not install it")
            return
    fewest = min(problems, key=len)
    raise Fault("\n".join(dict.fromkeys(fewest)), f"`{_DOWNLOAD}` adds the right files")


def check_classes(packed: Path, cache: Cache) -> stages.Contents:
    folder = archive.folder_of(packed, cache, packed.parent)
    try:
        # The trial gives the warnings.
        home = home_of(folder, cache, "text", lambda _: None)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), home.prepare) as worker:
            contents = worker.submit(stages.contents).result()
    except Fault as fault:
        untried = "if it can run only on ModelArts, --no_run packs it untried"
        raise Fault(fault.message, f"{fault.hint}; {untried}" if fault.hint else None) from None
    except BrokenExecutor:
        raise Fault(f"Python crashed while it imported {archive.ENTRY}") from None
    if contents.breaches:
        raise Fault("ModelArts would refuse it:\n" + "\n".join(contents.breaches))
    return contents
