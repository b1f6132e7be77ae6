"""Reasons that can be sent to the person whom a row is about: at most one for each column."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from paclearn.arrays import Floats
from paclearn.points.blocks import Block, blocks_of
from paclearn.points.conditions import Among
from paclearn.points.risk import Risk
from paclearn.points.terms import Conjunction, Sum
from paclearn.tables import Table
from paclearn.wording import quoted

if TYPE_CHECKING:
    from paclearn.points.points import Points

MOST_REASONS = 4
_NO_REASON = "no column stands out"


def column_points(total: Sum, columns: tuple[str, ...], table: Table) -> Floats:
    """The points from each column (first axis) on each row. A combination's are shared equally."""
    earned = np.zeros((len(columns), len(table)))
    for term, points in zip(total.terms, total.points, strict=True):
        places = list({columns.index(name) for name in term.columns})
        earned[places] += points / len(places) * term.values(table)
    return earned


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
    pushes = (gaps * ways).round(0 if risk.fine else 2 + int(np.log10(max(risk.slope, 1))))
    places = np.argsort(-pushes, axis=0, kind="stable")[:MOST_REASONS]
    pushes = np.take_along_axis(pushes, places, axis=0)
    said = pl.Series(dtype=pl.String).extend_constant(None, places.size)
    blocks = [block for total in card.sums for block in blocks_of(total)]
    for place, name in enumerate(card.columns):
        if len(spots := np.flatnonzero((places == place) & (pushes > 0))):
            said.scatter(spots, _cells(name, blocks, table.take(spots % len(table))))
    signs = pl.Series([" (-", " (+"]).gather((ways * risk.sign > 0).astype(np.int8))
    reasons = [
        said.slice(rank * len(table), len(table)) + signs + _written(pl.Series(points)) + ")"
        for rank, points in enumerate(pushes)
    ]
    joined = pl.concat_str(reasons, separator="; ", ignore_nulls=True).replace("", _NO_REASON)
    return pl.select(joined).to_series().to_list()


def _cells(column: str, blocks: list[Block], table: Table) -> pl.Series:
    """What to say of each cell: its band on the card if that alone counts, and else its value."""
    block, *others = (block for block in blocks if column in block.columns)
    if not others and _is_banded(block):
        sentences = [block.sentence(line).removesuffix(", or blank") for line in block.lines]
        said = pl.Series(sentences).gather(block.covers(table).argmax(axis=0))
    else:
        said = f"{quoted(column)} is " + _written(table.texts(column))
    return said.set(pl.Series(table.blanks(column)), f"{quoted(column)} is blank")


def _written(values: pl.Series) -> pl.Series:
    """Cut long decimals short, and leave the rest as it was written."""
    return values.cast(pl.String).str.replace(r"^(-?\d+)\.0$|^(-?\d*[.,]0*\d{3})\d{3,}$", "$1$2")


def _is_banded(block: Block) -> bool:
    return (
        len(block.columns) == 1
        and not block.is_combination
        and all(line.terms for line in block.lines)
        and all(
            isinstance(term, Conjunction) and not isinstance(term.conditions[0], Among)
            for term in block.part.terms
        )
    )
