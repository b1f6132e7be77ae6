"""From a model to the lines of its card."""

import csv
import io
import math
import zlib
from base64 import b64encode
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from paclearn.errors import InputError
from paclearn.features.base import Feature, Number
from paclearn.model.model import Model
from paclearn.pipeline.cards.words import (
    condition_words,
    number_words,
    range_words,
    slope_words,
    text_words,
)
from paclearn.points.blocks import REST, blocks_of
from paclearn.points.conditions import Among, Between, Blank
from paclearn.points.intervals import Intervals
from paclearn.points.points import Points
from paclearn.points.terms import Amount, Conjunction, Sum, Term
from paclearn.stored import to_plain
from paclearn.wording import number, quoted

TARGET, POSITIVE, CUT, START, IF = "(target)", "(positive)", "(cut)", "(start)", "(if)"
EVEN, DOUBLING, BAND, ORIGINAL = "(even odds)", "(doubling)", "(band)", "(original)"
KEYS = (TARGET, POSITIVE, CUT, START, IF, EVEN, DOUBLING, BAND, ORIGINAL)
TOTAL = Number("the total")
PACKED = "paclearn:"
_LONGEST_CELL = 30_000
"""Excel cuts a cell short at 32,767 characters."""


class CardRow(NamedTuple):
    """One row of the file. ``label`` is the class that it gives points to, among many."""

    column: str
    when: str = ""
    points: str = ""
    label: str = ""
    notes: str = ""


def card_text(model: Model) -> str:
    """The whole file. Its last rows hold the model itself, so that `read_card` knows its rows."""
    rows = [CardRow("column", "when", "points", "class", "notes"), *card_rows(model)]
    packed = b64encode(zlib.compress(msgspec.json.encode(to_plain(model)), 9)).decode()
    for start in range(0, len(packed), _LONGEST_CELL):
        part = PACKED + packed[start : start + _LONGEST_CELL]
        rows.append(CardRow(ORIGINAL, "keep this line as it is", notes=part))
    many = any(row.label for row in rows[1:])
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(
        row if many else (*row[:3], row.notes) for row in rows
    )
    text = file.getvalue().removesuffix("\n")
    # Without the mark, Excel does not read a file as UTF-8.
    return text if text.isascii() else f"\ufeff{text}"


def card_rows(model: Model) -> Iterator[CardRow]:
    """The rows that say what a model does."""
    hypothesis, target = model.hypothesis, text_words(model.target)
    if isinstance(hypothesis, Intervals):
        how = (
            "These points are factors, which multiply" if hypothesis.multiplies else "Points add up"
        )
        note = f"{how}. You can edit the prediction, but not the rule for its interval"
        yield CardRow(TARGET, target, notes=note)
        for row in _sum_rows(model, hypothesis.centre):
            yield row._replace(points=number(hypothesis.shown(float(row.points))))
    elif not isinstance(hypothesis, Points):
        raise InputError(f"A {hypothesis.kind} model has no card; only points tables do.")
    elif len(hypothesis.labels) != 2:
        yield CardRow(TARGET, target, notes="The class with most points wins, or the first of them")
        for label, total in zip(hypothesis.labels, hypothesis.sums, strict=True):
            yield from (row._replace(label=text_words(label)) for row in _sum_rows(model, total))
    else:
        yield CardRow(TARGET, target, notes="The column to predict")
        yield CardRow(POSITIVE, text_words(hypothesis.labels[1]), notes="The class to look for")
        yield CardRow(CUT, _cut_words(hypothesis), notes="The totals that predict that class")
        name = quoted(hypothesis.labels[1])
        seen = {
            one.line: f"{one.share:.0%} of rows, and {one.rate:.0%} of those are {name}"
            for one in hypothesis.tallies
        }
        yield from _sum_rows(model, hypothesis.shown(hypothesis.sums[0]), seen)
        yield from _risk_rows(hypothesis)


def _cut_words(card: Points) -> str:
    if card.first_positive is None and card.sign > 0:
        return f"more than {number_words(card.cut)}"
    ends = (card.edge, None)[:: card.sign]
    return range_words(
        TOTAL, ends[0], ends[1], whole=card.first_positive is not None and card.whole
    )


def _risk_rows(card: Points) -> Iterator[CardRow]:
    if (risk := card.risk) is None:
        return
    even, doubling = 0 - risk.sign * risk.intercept / risk.slope, math.log(2) / risk.slope
    again = "Delete this line and the one above to fit the probability afresh"
    yield CardRow(EVEN, points=f"{even:.9g}", notes="The total whose probability is a half")
    yield CardRow(DOUBLING, points=f"{doubling:.9g}", notes=f"Points that double the odds. {again}")
    ends = list(zip((None, *risk.edges), (*risk.edges, None), strict=True))[:: risk.sign]
    whole = card.whole and all(edge % 1 == 0 for edge in risk.edges)
    for name, (low, high) in zip(risk.names, ends if risk.edges else (), strict=False):
        yield CardRow(BAND, range_words(TOTAL, low, high, whole=whole), notes=f"Band {name}")


def _sum_rows(model: Model, total: Sum, seen: dict[str, str] | None = None) -> Iterator[CardRow]:
    yield CardRow(START, points=number(total.start), notes="Every row gets these points")
    for block in blocks_of(total):
        pairs = list(zip(block.part.terms, block.part.points, strict=True))
        banded = [pair for pair in pairs if _is_banded(pair[0], model)]
        for term, points in (pair for pair in pairs if pair not in banded):
            note = (seen or {}).get(str(term), "")
            if isinstance(term, Amount):
                yield CardRow(name_words(term.feature), slope_words(term), number(points), "", note)
            elif isinstance(term, Conjunction):
                said = (
                    f"{one.feature.name} is {condition_words(one, in_block=False)}"
                    for one in term.conditions
                )
                yield CardRow(IF, " and ".join(said), number(points), notes=note)
        # Without the slopes, the other lines never overlap.
        for part in blocks_of(Sum(0, tuple(t for t, _ in banded), tuple(p for _, p in banded))):
            first = part.part.terms[0].conditions[0]  # type: ignore[attr-defined]
            name = (
                text_words(first.column) if isinstance(first, Among) else name_words(first.feature)
            )
            for line in part.lines:
                conditions = (one for term in line.terms for one in term.conditions)  # type: ignore[attr-defined]
                said = (
                    "blank" if isinstance(one, Blank) else condition_words(one, in_block=True)
                    for one in conditions
                )
                words = ", or ".join(said)
                note = (seen or {}).get(part.sentence(line), "")
                if words or line.points or len(banded) == len(pairs):
                    yield CardRow(name, words or REST, number(line.points), notes=note)


def _is_banded(term: Term, model: Model) -> bool:
    """Whether it can be one of a column's lines, of which each row finds just one."""
    match term:
        case Conjunction((Between(feature, low, high, includes_high=True),)):
            coded = (one for one in model.encoder.features if one.raw == feature)
            return low == high and any(low in one.codes for one in coded)
        case Conjunction((Blank(feature, negated),)):
            return not (negated or feature.codes)
    return isinstance(term, Conjunction) and len(term.conditions) == 1


def name_words(feature: Feature) -> str:
    """What the card calls a feature."""
    column = feature.columns[0]
    return text_words(column) if feature.name == quoted(column) else feature.name
