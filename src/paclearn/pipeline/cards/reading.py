"""From a card file to a model that has yet to be tested.

Every total, the cut and the bands come from the file alone, so the rows that it is read beside
can still certify it. They give only how their columns are written, the probability where the file
has none, and the figures that are printed beside the lines and the bands. No claim rests on those.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from paclearn.errors import InputError, suggestion
from paclearn.features.base import HAIR, Number
from paclearn.features.encoder import Encoder
from paclearn.learners.grading import described, fitted_odds
from paclearn.model.error import Error
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.learner import Training
from paclearn.model.loss import Loss
from paclearn.model.model import Model, Provenance
from paclearn.model.unit import Unit
from paclearn.pipeline.cards import writing
from paclearn.pipeline.cards.lines import LineReader, partition
from paclearn.pipeline.cards.sheet import Sheet, SheetLine
from paclearn.pipeline.cards.words import unquoted
from paclearn.points.intervals import Intervals
from paclearn.points.points import Points
from paclearn.points.printing import line_rows
from paclearn.points.risk import Risk
from paclearn.points.scoring import AnsweredError
from paclearn.privacy import fewest_rows
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, claim, issue
from paclearn.proof.evidence import Mistakes
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.tables.numerals import is_missing
from paclearn.wording import listed, quoted

_SETTINGS = set(writing.KEYS) - {writing.START, writing.IF}
_TOTAL = Number("the total")
_SLACK = 1e-9
_MOST_BANDS = 26
_MOST_CHANGES = 12


def read_card(path: Path, table: Table, truth: str | None = None) -> tuple[Model, Model | None]:
    """Give the card as a model whose certificate promises nothing, and its original, if any."""
    sheet = Sheet.of(path)
    old, entry = sheet.original(), sheet.required(writing.TARGET, "repaid")
    with sheet.reading(entry):
        target = unquoted(entry.when)
        table.find(truth or target)
    sheet.check()
    encoder, before = (Encoder(), None) if old is None else (old.encoder, old.hypothesis)
    sums = (before.centre,) if isinstance(before, Intervals) else getattr(before, "sums", None)
    reader = LineReader(sheet, encoder.read(table), truth or target, encoder, sums)
    card = _hypothesis(reader, before)
    if old is None and not card.columns:
        raise InputError(f"{sheet.name} gives no points. Add lines such as: age,65 or more,1")

    encoder = reader.encoder.narrowed(card.columns, target)
    unit = Unit() if old is None else old.unit
    loss: Loss[Any] = Error(target)
    limits: list[Claim] = []
    if old is not None and (old.target, _labels(before)) == (target, _labels(card)):
        loss = loss if isinstance(old.loss, AnsweredError) else old.loss
        limits = [one for one in old.certificate.all_claims if one.limit is not None]
    elif old is not None and isinstance(card, Intervals):
        raise InputError(f"{sheet.name} has intervals for {old.target}. Keep that target.")
    # The original's limits are kept, with no evidence, so that they are tested again.
    shares = Share(0.05).split([("nothing", 1 / (len(limits) + 1))] * (len(limits) + 1))
    claims = [claim(loss.quantity(unit.rows), Mistakes(1, 1), shares.pop())]
    claims += [claim(one, Mistakes(1, 1), shares.pop(), one.limit) for one in limits]
    made = Provenance(command="certify", data="", data_digest="", seed=0, options={}, version="")
    model = Model(
        task=old.task if old is not None else "classification",
        rows=len(table),
        target=target,
        columns=tuple(dict.fromkeys((*(old.columns if old is not None else ()), *card.columns))),
        unit=unit,
        encoder=encoder,
        hypothesis=card,
        loss=loss,
        certificate=issue(
            claims,
            confidence=0.95,
            unit=unit.noun,
            procedure="not tested",
            assumptions=old.certificate.assumptions if old is not None else (),
            subject=(encoder, card, loss),
        ),
        training=Training(0),
        remarks=(),
        notes=(),
        provenance=replace(old.provenance, command="certify") if old is not None else made,
    )
    return replace(model, remarks=tuple(_changes(sheet, model, old))), old


def _labels(hypothesis: Hypothesis | None) -> tuple[Label, ...]:
    return hypothesis.labels if isinstance(hypothesis, Points) else ()


def _hypothesis(reader: LineReader, old: Hypothesis | None) -> Hypothesis:
    sheet = reader.sheet
    if isinstance(old, Intervals):
        sheet.multiplies = old.multiplies
        centre = reader.total(sheet.entries)
        sheet.check()
        return replace(old, centre=centre)
    own = [one for one in Labels.of(reader.table, reader.target).names if not is_missing(str(one))]
    known = _labels(old)
    names = {label_key(name): name for name in (*own, *known)}
    slack = old.slack if isinstance(old, Points) and old.slack else _SLACK

    def label(entry: SheetLine, words: str) -> Label:
        with sheet.reading(entry):
            if (key := label_key(unquoted(words))) in names:
                return names[key]
            nearest = suggestion(words, map(str, names.values()))
            raise InputError(f'{quoted(reader.target)} is never "{words}". {nearest}')
        return words

    if any(entry.label for entry in sheet.entries):
        lines: dict[Label, list[SheetLine]] = {}
        for entry in (one for one in sheet.entries if one.column not in _SETTINGS):
            lines.setdefault(label(entry, entry.label), []).append(entry)
        sums = tuple(map(reader.total, lines.values()))
        sheet.check()
        if len(lines) < 3:
            raise InputError(f"{sheet.name} has under three classes. Drop its column of classes.")
        risk = old.risk if isinstance(old, Points) else None
        return Points("card", tuple(lines), sums, slack=slack, risk=risk)

    entry = sheet.required(writing.POSITIVE, "no")
    positive, total = label(entry, entry.when), reader.total(sheet.entries)
    others = [name for name in (known if positive in known else names.values()) if name != positive]
    if len(others) != 1 and not sheet.problems:
        sheet.refuse(entry, f"it needs two classes, and {quoted(reader.target)} has {len(names)}")
    sheet.check()
    return _of_two(reader, Points("card", (others[0], positive), (total,), slack=slack))


def _of_two(reader: LineReader, card: Points) -> Points:
    """Give a card its cut, and then its odds and bands."""
    sheet, entry = reader.sheet, reader.sheet.required(writing.CUT, "2 or more")
    with sheet.reading(entry):
        typed = sheet.range(_TOTAL, entry.when)
        if typed.low != typed.high and math.isfinite(typed.high - typed.low):
            raise InputError('the cut has two ends. Give one, as in "2 or more" or "below 600"')
    sheet.check()
    turned = math.isinf(typed.low)
    cut = -typed.high if turned else typed.low
    if typed.includes_high if turned else not typed.excludes_low:
        cut = math.ceil(cut) - 1 if card.whole else round(cut - HAIR, 12)
    card = replace(card, cut=cut + 0.0, risk=Risk(1.0, turned=turned))
    card = replace(card, sums=(card.shown(card.sums[0]),))

    labels = Labels.of(reader.table, reader.target, card.labels)
    rows = np.flatnonzero(labels.codes >= 0)
    table, labels = reader.table.take(rows), labels.take(rows)
    if not len(rows):
        raise InputError(f"No row of {table.name} has one of the card's two classes.")
    odds, edges = _odds(sheet, card.sign), _edges(sheet, card, table)
    sheet.check()
    if odds is None:
        odds = fitted_odds(card.scores(table), labels.codes)
    card = replace(card, risk=Risk(*odds, turned=turned, edges=edges))
    weights = np.ones(len(rows))
    lines = line_rows(card.sums[0], table, labels.codes * 1.0, weights)
    fewest = fewest_rows(len(rows))
    tallies = tuple(one for one in lines if round(one.share * len(rows)) >= fewest)
    return replace(card, risk=described(card, table, labels, weights), tallies=tallies)


def _odds(sheet: Sheet, sign: int) -> tuple[float, float] | None:
    even, doubling = sheet.setting(writing.EVEN), sheet.setting(writing.DOUBLING)
    if even and doubling:
        with sheet.reading(doubling):
            if (points := sheet.points(doubling)) <= 0:
                raise InputError("the points that double the odds must be above 0")
            with sheet.reading(even):
                return (slope := math.log(2) / points), -slope * sign * sheet.points(even)
    elif lone := even or doubling:
        sheet.refuse(lone, f"give both {writing.EVEN} and {writing.DOUBLING}, or neither")
    return None


def _edges(sheet: Sheet, card: Points, table: Table) -> tuple[float, ...]:
    """Where the bands start. A card that names none has one on each side of its cut."""
    entries, typed = sheet.under(writing.BAND), []
    for entry in entries:
        with sheet.reading(entry):
            typed.append((entry, sheet.range(_TOTAL, entry.when)))
    for entry in entries[_MOST_BANDS:]:
        sheet.refuse(entry, f"a card has at most {_MOST_BANDS} bands. Join some")
    if not entries or len(typed) < len(entries):
        return (card.edge,)
    totals = card.shown_points(table).round(9)
    parts = partition(sheet, _TOTAL, typed, totals, card.whole)
    return tuple(low for _, low, _ in parts if low is not None)


def _changes(sheet: Sheet, model: Model, original: Model | None) -> list[str]:
    if original is None:
        return [f"{sheet.name} has no original, so rows that shaped it cannot be noticed."]
    old, new = (
        [", ".join(filter(None, row[:4])) for row in writing.card_rows(one)]
        for one in (original, model)
    )
    notes = []
    for verb, own, other in (("no longer has", old, new), ("now has", new, old)):
        if changed := [f'"{line}"' for line in own if line not in other]:
            more = [f"{len(changed) - _MOST_CHANGES} more"] * (len(changed) > _MOST_CHANGES)
            notes.append(f"The card {verb} {listed([*changed[:_MOST_CHANGES], *more])}.")
    if isinstance(card := original.hypothesis, Points) and card.rules_beyond():
        notes.append("A card answers every row with one class: it has no referrals and no sets.")
    return notes or ["The card is the same as its original."]
