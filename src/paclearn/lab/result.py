"""What an experiment gives: small tables, and a figure."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any, NamedTuple


class Comparison(NamedTuple):
    """A table of theory beside measurement, under a few sentences that say how to read it."""

    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def curves(self) -> list[tuple[str, Any, Any]]:
        """Each later column under its name, against the first."""
        first, *later = zip(*self.rows, strict=True)
        return [(name, first, y) for name, y in zip(self.columns[1:], later, strict=True)]

    def __str__(self) -> str:
        cells = [list(self.columns), *([_cell(value) for value in row] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        aligns = ["<" if isinstance(value, str) else ">" for value in self.rows[0]]
        lines = (map("{:{}{}}".format, row, aligns, widths) for row in cells)
        table = ("  " + "   ".join(line).rstrip() for line in lines)
        return "\n".join([fill(self.caption, 88), "", *table])


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.5f}" if abs(value) < 2 else f"{value:,.1f}"
    return "-" if value is None else value if isinstance(value, str) else f"{value:,}"


@dataclass(frozen=True, repr=False)
class Result:
    """The tables of an experiment, and the means to draw it."""

    tables: tuple[Comparison, ...]
    draw: Callable[[Any], Any]
    size: tuple[float, float] = (7, 4.2)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Draw the figure into a .png, .svg, .pdf or .gif file."""
        from paclearn.report.plots import save

        save(self.draw, self.size, path)

    def summary(self) -> dict[str, Any]:
        """The tables as plain data, as ``--json`` prints them."""
        from paclearn.stored import to_plain  # Help imports this module, and must stay light.

        return {"tables": [to_plain(table._asdict()) for table in self.tables]}

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.tables))
