"""Finds and reads the users' own Python files, without running them."""

import ast
import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path

_GATHERING = {"add", "append", "appendleft", "extend", "insert", "pop", "popleft", "setdefault", "update"}


def is_users(file: object) -> bool:
    if not isinstance(file, str) or file.startswith((os.path.dirname(os.__file__), os.path.dirname(__file__))):
        return False
    return (
        os.path.exists(file) and file != os.path.abspath(sys.argv[0]) and not re.search("/(site|dist)-packages/", file)
    )


def named(module: str, importer: str) -> list[str]:
    """The user's file or package that an import in the file `importer` may mean."""
    spec = PathFinder.find_spec(module.partition(".")[0] or "__init__", [os.path.dirname(importer), ".", *sys.path])
    # A folder without an `__init__.py` may be one of data that has the same name.
    found = (spec.submodule_search_locations or [spec.origin]) if spec and spec.origin else []
    return [os.path.abspath(path) for path in found if is_users(os.path.abspath(path))]


def _imports(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from [node.module or ""] if isinstance(node, ast.ImportFrom) else (it.name for it in node.names)


def reached(paths: list[str]) -> dict[Path, ast.AST]:
    """The Python files in `paths`, and those that they import, also inside functions."""
    trees: dict[Path, ast.AST] = {}
    pending, listed = [Path(path).absolute() for path in paths], set()
    while pending:
        if (path := pending.pop()) in listed:
            continue
        listed.add(path)
        if path.is_dir():
            pending += path.rglob("*.py")
        elif path.suffix == ".py":
            try:
                trees[path] = ast.parse(path.read_bytes())
            except (OSError, SyntaxError, ValueError):
                continue
            pending += [Path(found) for module in _imports(trees[path]) for found in named(module, str(path))]
    return trees


def _lasts(node: ast.AST | None, variables: set[str]) -> bool:
    """Whether it names something in an instance or in one of the module's `variables`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return isinstance(node, ast.Name) and node.id in {"self", "cls", *variables}


def _gathers(node: ast.AST, variables: set[str]) -> bool:
    match node:
        case ast.AugAssign(target=changed) | ast.Subscript(value=changed, ctx=ast.Store()):
            return _lasts(changed, variables)
        case ast.Assign(targets=[target], value=value) if _lasts(target, variables):
            return ast.unparse(target) in (ast.unparse(it) for it in ast.walk(value) if isinstance(it, type(target)))
        case ast.Call(func=ast.Attribute(value=changed, attr=method)) if method in _GATHERING:
            return _lasts(changed, variables)
        case ast.Call(func=ast.Name(id="next"), args=[changed, *_]):
            return _lasts(changed, variables)
    return False


def accumulates(tree: ast.AST) -> bool:
    """Whether a function evidently counts or collects across its calls, or draws from a seeded generator."""
    tops = [node for node in ast.iter_child_nodes(tree) if isinstance(node, ast.Assign | ast.AnnAssign)]
    names = (node for top in tops for node in ast.walk(top) if isinstance(node, ast.Name))
    variables = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    functions = [it for it in ast.walk(tree) if isinstance(it, ast.FunctionDef) and it.name != "__init__"]
    is_seeded = any(isinstance(it, ast.Attribute) and it.attr in ("seed", "manual_seed") for it in ast.walk(tree))
    return is_seeded or any(_gathers(node, variables) for function in functions for node in ast.walk(function))
