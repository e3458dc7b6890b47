"""The results as Markdown tables."""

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


def _format(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell >= 100 else f"{cell:.2f}"
    return " ".join(str(cell).split()).replace("|", "\\|")
