"""`tamis completion`. Each shell's script asks this command what may come next, and offers files if nothing does."""

import argparse
import json
import os
import re
import subprocess
import sys

from tamis import _native
from tamis.__main__ import IN_PYTHON
from tamis._commands.schema import Json, choices

_SCRIPTS = {
    "bash": """\
_tamis() {
    mapfile -t COMPREPLY < <("${1/#\\~/$HOME}" completion --after "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _tamis tamis""",
    "zsh": """\
#compdef tamis
_tamis() {
    local -a found=(${(f)"$(${~words[1]} completion --after "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
    if (($#found)); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _tamis ]]; then _tamis; else compdef _tamis tamis; fi""",
    "fish": """\
function __tamis_next
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -g __tamis_found (tamis completion --after $words[2..] "$typed" 2>/dev/null)
    set -q __tamis_found[1]
end
complete -c tamis -n __tamis_next -f -a '$__tamis_found'""",
}
_TAKE_A_FILE = ("run", "check", "estimate")
_MOST_BYTES = 1 << 20


def _printed(pattern: str, *words: str) -> list[str]:
    """What the pattern finds in a page of the command's own manual."""
    # With `-m`, a file in the current folder would be imported in place of a module of that name.
    code = f"import sys; sys.path[:] = {sys.path!r}; from tamis.__main__ import main; main()"
    page = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True, errors="replace")
    return re.findall(pattern, page.stdout, re.MULTILINE)


def _options(*words: str) -> list[str]:
    return _printed(r"--[a-z_]+(?![\w.-])", *words, "--help")


def _text(file: str) -> str:
    """A pipe is not opened, since that could wait for ever."""
    file = os.path.expanduser(file)
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return ""
    with open(file, errors="replace") as opened:
        return opened.read(_MOST_BYTES)


def _overrides(text: str) -> dict[str, Json]:
    """The keys of a recipe or a flow, and the parameters of the operators that it names."""
    catalog, used = json.loads(_native.catalog()), set(re.findall(r"\w+(?:\.\w+)*", text))
    found = {it["name"]: it for it in catalog["keys"] if it["meaning"]}
    if re.search(r"^(loader|processor|nodes):", text, re.MULTILINE):
        keys = ["input", "json", *_printed(r"^  (\w+) \(", "ops", "flow")]
        found = {key: found.get(key, {"takes": ""}) for key in keys}
    for entry in catalog["entries"]:
        if entry["family"] == "operator" and entry["name"] in used:
            named = (it for it in entry["parameters"] if it["meaning"] and not it["name"].startswith("*"))
            found |= {f"{entry['name']}.{it['name']}": it for it in named}
    return {f"--{name}": it for name, it in found.items()}


def _candidates(before: list[str], is_option: bool) -> list[str]:
    match before:
        case []:
            return _options() if is_option else [*_printed(r"^  ([a-z]+)  ", "--help"), *IN_PYTHON]
        case [command, file, *rest] if command in _TAKE_A_FILE:
            overrides = _overrides(_text(file))
            if is_option:
                # Its own options are in backquotes, and the others there are only examples.
                return [*overrides, *_printed(r"`(--\w+)", command, "--help")]
            return choices(overrides[rest[-1]]) if rest and rest[-1] in overrides else []
        case [command, *_] if is_option and command.isalpha():
            return _options(command)
        case ["ops"]:
            entries = json.loads(_native.catalog())["entries"]
            return ["recipe", "flow", *(name for it in entries for name in (it["name"], *it["aliases"]))]
        case ["completion"]:
            return list(_SCRIPTS)
    return []


def main(words: list[str]) -> int:
    match words:
        case ["--after", *before, typed]:
            for word in sorted({it for it in _candidates(before, typed.startswith("-")) if it.startswith(typed)}):
                print(word)
            return 0
    parser = argparse.ArgumentParser(
        prog="tamis completion",
        description="Print the script that makes a shell complete commands, operators and options.",
        epilog="In bash or zsh: `source <(tamis completion SHELL)`. In fish: `tamis completion fish | source`.",
    )
    parser.add_argument("shell", choices=_SCRIPTS)
    print(_SCRIPTS[parser.parse_args(words).shell])
    return 0
