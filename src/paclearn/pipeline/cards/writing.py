"""From a model to the lines of its card."""

import csv
import io
import math
import zlib
from base64 import b64encode
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from paclearn.errors import InputError
from paclearn.features.base import Feature
from paclearn.model.model import Model
from paclearn.pipeline.cards.words import part_words, safe_words, text_words
from paclearn.points.blocks import REST, blocks_of
from paclearn.points.conditions import Between, Blank
from paclearn.points.intervals import Intervals
from paclearn.points.points import Points
from paclearn.points.risk import Risk
from paclearn.points.terms import Amount, Conjunction, Sum, Term
from paclearn.stored import to_plain
from paclearn.wording import number, quoted

TARGET, POSITIVE, CUT, START, IF = "(target)", "(positive)", "(cut)", "(start)", "(if)"
EVEN, DOUBLING, BAND, ORIGINAL = "(even odds)", "(doubling)", "(band)", "(original)"
KEYS = (TARGET, POSITIVE, CUT, START, IF, EVEN, DOUBLING, BAND, ORIGINAL)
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
    card, target = model.hypothesis, text_words(model.target)
    if isinstance(card, Intervals):
        how = "These points are factors, which multiply" if card.multiplies else "Points add up"
        note = f"{how}. You can edit the prediction, but not the rule for its interval"
        yield CardRow(TARGET, target, notes=note)
        for row in _sum_rows(model, card.centre, {}):
            yield row._replace(points=number(card.shown(float(row.points))))
    elif not isinstance(card, Points):
        raise InputError(f"A {card.kind} model has no card; only points tables do.")
    elif len(card.labels) != 2:
        yield CardRow(TARGET, target, notes="The class with most points wins, or the first of them")
        for label, total in zip(map(text_words, card.labels), card.sums, strict=True):
            yield from (row._replace(label=label) for row in _sum_rows(model, total, {}))
    else:
        yield CardRow(TARGET, target, notes="The column to predict")
        yield CardRow(POSITIVE, text_words(card.labels[1]), notes="The class to look for")
        yield CardRow(CUT, safe_words(card.cut_words), notes="The totals that predict that class")
        name = quoted(card.labels[1])
        notes = {
            one.line: f"{one.share:.0%} of rows, and {one.rate:.0%} of those are {name}"
            for one in card.tallies
        }
        yield from _sum_rows(model, card.shown(card.sums[0]), notes)
        yield from () if card.risk is None else _risk_rows(card.risk, card.whole)


def _risk_rows(risk: Risk, whole: bool) -> Iterator[CardRow]:
    even, doubling = 0 - risk.sign * risk.intercept / risk.slope, math.log(2) / risk.slope
    again = "Delete this line and the one above to fit the probability afresh"
    yield CardRow(EVEN, points=f"{even:.9g}", notes="The total whose probability is a half")
    yield CardRow(DOUBLING, points=f"{doubling:.9g}", notes=f"Points that double the odds. {again}")
    for name, words in zip(risk.names, risk.ranges(whole=whole), strict=True) if risk.edges else ():
        yield CardRow(BAND, safe_words(words), notes=f"Band {name}")


def _sum_rows(model: Model, total: Sum, notes: dict[str, str]) -> Iterator[CardRow]:
    yield CardRow(START, points=number(total.start), notes="Every row gets these points")
    for block in blocks_of(total):
        banded = [pair for pair in block.part.pairs if _is_banded(pair[0], model)]
        others = [pair for pair in block.part.pairs if pair not in banded]
        name = name_words(block.part.parts[0].feature)
        for term, points in others:
            cells = (name, part_words(term)) if isinstance(term, Amount) else (IF, _sentence(term))
            yield CardRow(*cells, number(points), notes=notes.get(str(term), ""))
        # Without the others, these lines never overlap.
        for rest in blocks_of(Sum.of(banded)):
            for line in rest.lines:
                parts = (term.parts[0] for term in line.terms)
                said = ["blank" if isinstance(one, Blank) else part_words(one) for one in parts]
                if said or line.points or not others:
                    note = notes.get(rest.sentence(line), "")
                    yield CardRow(name, ", or ".join(said) or REST, number(line.points), notes=note)


def _sentence(term: Term) -> str:
    """Whole numbers leave gaps, as between "0 to 9" and 10, which only a block closes."""
    parts = (
        replace(one, seen=None) if isinstance(one, Between) and one.seen != "flag" else one
        for one in term.parts
    )
    said = (f"{one.feature.name} is {part_words(one).removeprefix('is ')}" for one in parts)
    return " and ".join(said)


def _is_banded(term: Term, model: Model) -> bool:
    """Whether it can be one of a column's lines, of which each row finds just one."""
    match term:
        case Conjunction((Between(feature, low, high, includes_high=True),)):
            coded = (one for one in model.encoder.features if one.raw == feature)
            return low == high and any(low in one.codes for one in coded)
        case Conjunction((Between(or_blank=True),)):
            return False
        case Conjunction((Blank(feature, negated),)):
            return not (negated or feature.codes)
    return isinstance(term, Conjunction) and len(term.conditions) == 1


def name_words(feature: Feature) -> str:
    """What the card calls a feature."""
    column = feature.columns[0]
    return text_words(column) if feature.name == quoted(column) else feature.name
