"""The main reasons for each row's answer, in words that can be sent to whom it is about."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from paclearn.arrays import Floats, Ints
from paclearn.points.blocks import Block, blocks_of
from paclearn.points.conditions import Among
from paclearn.points.risk import Risk
from paclearn.points.terms import Amount, Sum, signed
from paclearn.tables import Table
from paclearn.wording import grouped, quoted

if TYPE_CHECKING:
    from paclearn.points.points import Points

MOST_REASONS = 4
_NO_REASON = "no column stands out"


def column_points(total: Sum, columns: tuple[str, ...], table: Table) -> Floats:
    """The points from each column (first axis) on each row. A combination's are shared equally."""
    earned = np.zeros((len(columns), len(table)))
    for term, points in total.pairs:
        places = list({columns.index(name) for name in term.columns})
        earned[places] += points / len(places) * term.values(table)
    return earned


def line_reasons(
    total: Sum, table: Table, ways: Floats, most: int = 3, *, factors: bool = False
) -> list[str]:
    """Name the lines that push each row's total furthest its way (+1 or -1).

    A line is given with the points that this row gets from it, or as the factor whose log they are.
    """
    places, pushes = _strongest(total.contributions(table).T * ways, most)
    said = pl.Series(list(map(str, total.terms)), dtype=pl.String).gather(places.ravel())
    worths = pl.Series((pushes * ways).ravel())
    worths = (worths.exp() if factors else worths).round_sig_figs(4)
    signs = pl.Series([" (times "] * 2 if factors else [" (", " (+"])
    start = f"the starting points ({signed(total.start)})"
    if factors:
        start = f"the starting amount ({grouped(float(f'{np.exp(total.start):.12g}'))})"
    said = said.set(pl.Series(pushes.ravel() <= 0), None)
    return _joined(said, signs.gather((ways > 0).astype(np.int8)), worths, start)


def column_reasons(card: "Points", risk: Risk, table: Table) -> list[str]:
    """Name the columns that put each row furthest from a typical good one, or from a runner-up."""
    earned = np.array([column_points(total, card.columns, table) for total in card.sums])
    totals, rows = card.scores(table), np.arange(len(table))
    if len(card.sums) > 1:
        first, second = np.argsort(-totals, axis=1, kind="stable")[:, :2].T
        gaps, ways = (earned[first, :, rows] - earned[second, :, rows]).T, np.ones(len(table))
    else:
        typical, adverse = dict(risk.typical), 1 - 2 * risk.good
        gaps = earned[0] - np.array([[typical.get(name, 0.0)] for name in card.columns])
        fails = (card.decisions(totals) != risk.good) | card.referred(totals)
        ways = np.where(fails | (adverse * gaps.sum(axis=0) > 0), adverse, -adverse)
    digits = 0 if risk.fine else 2 + int(np.log10(max(risk.slope, 1)))
    places, pushes = _strongest((gaps * ways).round(digits), MOST_REASONS)
    said = pl.Series(dtype=pl.String).extend_constant(None, places.size)
    blocks = [block for total in card.sums for block in blocks_of(total)]
    for place, name in enumerate(card.columns):
        if len(spots := np.flatnonzero((places == place) & (pushes > 0))):
            said.scatter(spots, _cells(name, blocks, table.take(spots % len(table))))
    signs = pl.Series([" (-", " (+"]).gather((ways * risk.sign > 0).astype(np.int8))
    return _joined(said, signs, pl.Series(pushes.ravel()), _NO_REASON)


def _strongest(pushes: Floats, most: int) -> tuple[Ints, Floats]:
    """The places and the sizes of each row's (second axis) largest pushes, from the largest."""
    places = np.argsort(-pushes, axis=0, kind="stable")[:most]
    return places, np.take_along_axis(pushes, places, axis=0)


def _joined(said: pl.Series, signs: pl.Series, worths: pl.Series, otherwise: str) -> list[str]:
    """Write out each row's reasons, given every row's first, then every row's second, and so on."""
    if not len(said):
        return [otherwise] * len(signs)
    ends = worths.cast(pl.String).str.strip_suffix(".0") + ")"
    ranks = (slice(start, start + len(signs)) for start in range(0, len(said), len(signs)))
    reasons = [pl.concat_str(said[rank], signs, ends[rank]) for rank in ranks]
    joined = pl.concat_str(reasons, separator="; ", ignore_nulls=True).replace("", otherwise)
    return pl.select(joined).to_series().to_list()


def _cells(column: str, blocks: list[Block], table: Table) -> pl.Series:
    """What to say of each cell: its band on the card if that alone counts, and else its value."""
    block, *others = (block for block in blocks if column in block.part.columns)
    if not others and _is_banded(block):
        sentences = [block.sentence(line).removesuffix(", or blank") for line in block.lines]
        said = pl.Series(sentences).gather(block.covers(table).argmax(axis=0))
    else:
        # Cut long decimals short, and leave the rest as it was written.
        distinct = (texts := table.texts(column)).unique()
        short = distinct.str.replace(r"^(-?\d+)\.0$|^(-?\d*[.,]0*\d{3})\d{3,}$", "$1$2")
        said = texts.replace_strict(distinct, f"{quoted(column)} is " + short)
    return said.set(pl.Series(table.blanks(column)), f"{quoted(column)} is blank")


def _is_banded(block: Block) -> bool:
    ranged = not any(isinstance(part, Amount | Among) for part in block.part.parts)
    alone = len(block.part.columns) == 1 and not block.is_combination
    return ranged and alone and all(line.terms for line in block.lines)
