"""Reasons that can be sent to the person whom a row is about: at most one for each column."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from paclearn.arrays import Floats
from paclearn.points.blocks import REST, Block, blocks_of
from paclearn.points.conditions import Among
from paclearn.points.risk import Risk
from paclearn.points.terms import Conjunction, Sum
from paclearn.tables import Table
from paclearn.wording import quoted

MOST_REASONS = 4
_NO_REASON = "no column stands out"


def column_points(total: Sum, columns: Sequence[str], table: Table) -> Floats:
    """The points from each column (first axis) on each row. A combination's are shared equally."""
    earned = np.zeros((len(columns), len(table)))
    for term, points in zip(total.terms, total.points, strict=True):
        places = list({columns.index(name) for name in term.columns})
        earned[places] += points / len(places) * term.values(table)
    return earned


def column_reasons(
    sums: Sequence[Sum],
    columns: Sequence[str],
    table: Table,
    gaps: Floats,
    ways: Floats,
    risk: Risk,
) -> list[str]:
    """Word each row's widest ``gaps`` (one for each column) that go its way, which is +1 or -1."""
    gaps = gaps.round(0 if risk.fine else 2 + int(np.log10(max(risk.slope, 1))))
    blocks = [block for total in sums for block in blocks_of(total)]
    said = pl.concat([_cells(name, blocks, table) for name in columns])
    rows, reasons = np.arange(len(table)), []
    for places in np.argsort(-gaps * ways, axis=0, kind="stable")[:MOST_REASONS]:
        gap = gaps[places, rows]
        sign = pl.Series([" (", " (+"]).gather((gap > 0).astype(np.int8))
        points = pl.Series(gap).cast(pl.String).str.strip_suffix(".0")
        reason = said.gather(places * len(table) + rows) + sign + points + ")"
        reasons.append(pl.when(pl.Series(gap * ways > 0)).then(reason))
    joined = pl.concat_str(reasons, separator="; ", ignore_nulls=True).replace("", _NO_REASON)
    return pl.select(joined).to_series().to_list()


def _cells(column: str, blocks: Sequence[Block], table: Table) -> pl.Series:
    """What to say of each cell: its band on the card if that alone counts, and else its value."""
    own = [block for block in blocks if column in block.columns]
    if len(own) == 1 and _is_banded(own[0]):
        sentences = [own[0].sentence(line).removesuffix(", or blank") for line in own[0].lines]
        said = pl.Series(sentences).gather(own[0].covers(table).argmax(axis=0))
    else:
        # Long decimals are cut short, and the rest stays as it was written.
        value = table.texts(column).str.replace(r"^(-?\d*[.,]0*\d{1,3})\d{3,}$", "${1}")
        said = f"{quoted(column)} is " + value.str.replace(r"^(-?\d+)\.0$", "${1}")
    return said.set(pl.Series(table.blanks(column)), f"{quoted(column)} is blank")


def _is_banded(block: Block) -> bool:
    terms = block.part.terms
    plain = all(
        isinstance(one, Conjunction) and not isinstance(one.conditions[0], Among) for one in terms
    )
    return plain and not block.is_combination and all(line.words != REST for line in block.lines)
