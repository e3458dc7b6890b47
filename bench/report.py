"""The results as Markdown tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

Cell = str | int | float


@dataclass(frozen=True)
class Table:
    title: str
    method: str
    rows: list[dict[str, Cell]]

    def markdown(self) -> str:
        columns = list(self.rows[0])
        lines = [
            columns,
            ["---" if isinstance(self.rows[0][column], str) else "---:" for column in columns],
            *([_format(row[column]) for column in columns] for row in self.rows),
        ]
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"## {self.title}\n\n{self.method}\n\n{table}\n"


def compared(job: str, tamis_s: float, peer: str, peer_s: float) -> dict[str, Cell]:
    return {"Job": job, "Tamis s": tamis_s, "Peer s": peer_s, "Ratio": peer_s / tamis_s, "Peer": peer}


def comparisons(markdown: str) -> Iterator[dict[str, Cell]]:
    """The rows of the tables that have `Tamis s`, then a peer's seconds, and `Ratio`, in the form of `compared`."""
    for table in re.findall(r"(?m)(?:^\|.*\n)+", markdown):
        columns, _, *rows = (line[2:-2].split(" | ") for line in table.splitlines())
        if {"Tamis s", "Ratio"} <= set(columns):
            at = columns.index("Tamis s")
            for row in rows:
                cells = dict(zip(columns, row, strict=True))
                peer = cells.get("Peer", columns[at + 1].removesuffix(" s"))
                times: dict[str, Cell] = {"Tamis s": float(row[at]), "Peer s": float(row[at + 1])}
                yield {"Job": ", ".join(row[:at]), **times, "Ratio": float(cells["Ratio"]), "Peer": peer}


def _format(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell >= 100 else f"{cell:.2f}"
    return " ".join(str(cell).split()).replace("|", "\\|")
