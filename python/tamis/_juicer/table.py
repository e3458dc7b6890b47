"""Lists which of py-data-juicer's operators are native: python -m tamis._juicer.table [PAGE]

It replaces the table in PAGE, or else prints it. The package must be installed.
"""

import sys
import textwrap
from pathlib import Path

from tamis._api.registry import Entry, entries
from tamis._juicer import installed

_START, _END = "<!-- Made by `python -m tamis._juicer.table docs/datajuicer.md` -->", "<!-- End of what is made -->"


def _rows(named: dict[str, Entry]) -> str:
    rows = (f"| `{name}` | {entry.summary} |" for name, entry in sorted(named.items()))
    return "\n".join(["| Operator | What it does |", "|---|---|", *rows])


def table() -> str:
    theirs = set(installed() or sys.exit("py-data-juicer is not installed"))
    ours = {name: it for it in entries().values() if it.by_name for name in (it.name, *it.aliases)}
    native = {name: entry for name, entry in ours.items() if name in theirs}
    extra = {name: entry for name, entry in ours.items() if name not in theirs and name == entry.name}
    others = textwrap.fill(", ".join(f"`{name}`" for name in sorted(theirs - set(native))) + ".", 120)
    parts = [
        _START,
        f"Of Data-Juicer's {len(theirs)} operators, these {len(native)} are native:",
        _rows(native),
        "These are Tamis's own, in the same form:",
        _rows(extra),
        "<details><summary>The others, which need the <code>datajuicer</code> extra</summary>",
        others,
        "</details>",
        _END,
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.stdout.write(table())
    else:
        page = Path(sys.argv[1])
        before, rest = page.read_text(encoding="utf-8").split(_START)
        page.write_text(before + table() + rest.split(f"{_END}\n")[1], encoding="utf-8")
