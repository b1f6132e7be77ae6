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
from paclearn.features.base import HAIR
from paclearn.features.encoder import Encoder
from paclearn.learners.grading import described, fitted_odds
from paclearn.model.error import Error
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.model.model import Model
from paclearn.model.provenance import Provenance
from paclearn.model.training import Training
from paclearn.model.unit import Unit
from paclearn.pipeline.cards import writing
from paclearn.pipeline.cards.lines import LineReader
from paclearn.pipeline.cards.ranges import partition
from paclearn.pipeline.cards.sheet import Entry, Sheet
from paclearn.pipeline.cards.words import unquoted
from paclearn.points.conditions import Between, Blank
from paclearn.points.intervals import Intervals
from paclearn.points.points import Points
from paclearn.points.risk import Risk
from paclearn.points.scoring import AnsweredError
from paclearn.points.terms import Amount
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, claim, issue
from paclearn.proof.evidence import Mistakes
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.version import __version__
from paclearn.wording import counted, listed, quoted

_SLACK = 1e-9
_MOST_BANDS = 26
_MOST_CHANGES = 12


def read_card(path: Path, table: Table, target: str | None = None) -> tuple[Model, Model | None]:
    """Give the card as a model whose certificate promises nothing, and its original, if any."""
    sheet = Sheet.of(path)
    original = sheet.original()
    entry = sheet.required(writing.TARGET, "repaid")
    with sheet.reading(entry):
        named = unquoted(entry.when)
        table.find(target := target or named)
    sheet.check()
    assert target is not None
    encoder = original.encoder if original else Encoder()
    reader = LineReader(
        sheet, encoder.read(table), target, encoder, _parts(original) if original else None
    )
    hypothesis = _hypothesis(reader, original.hypothesis if original else None)
    if not hypothesis.columns and not (original and not original.hypothesis.columns):
        raise InputError(f"{sheet.name} gives no points. Add lines such as: age,65 or more,1")

    encoder = reader.encoder.narrowed(hypothesis.columns, named)
    loss: Loss[Any] = Error(named)
    unit, promises = Unit(), list[Claim]()
    if original is not None:
        unit, labels = original.unit, getattr(hypothesis, "labels", None)
        if original.target == named and getattr(original.hypothesis, "labels", None) == labels:
            loss = loss if isinstance(original.loss, AnsweredError) else original.loss
            promises = [one for one in original.certificate.all_claims if one.limit is not None]
        elif labels is None:
            raise InputError(f"{sheet.name} has intervals for {original.target}. Keep that target.")
    # The original's limits are kept, with no evidence, so that they are tested again.
    limits = [(loss.quantity(unit.rows), None), *((one, one.limit) for one in promises)]
    parts = Share(0.05).split([("a promise", 1 / len(limits))] * len(limits))
    certificate = issue(
        [
            claim(one, Mistakes(1, 1), at, limit)
            for (one, limit), at in zip(limits, parts, strict=True)
        ],
        confidence=0.95,
        unit=unit.noun,
        procedure="not tested",
        assumptions=original.certificate.assumptions if original else (),
        subject=(encoder, hypothesis, loss),
    )
    made = Provenance(
        command="certify",
        data=table.name,
        data_digest="",
        seed=0,
        options=original.provenance.options if original else {},
        version=__version__,
        sketches=original.provenance.sketches if original else (),
    )
    model = Model(
        task=original.task if original else "classification",
        rows=len(table),
        target=named,
        columns=tuple(
            dict.fromkeys((*(original.columns if original else ()), *hypothesis.columns))
        ),
        unit=unit,
        encoder=encoder,
        hypothesis=hypothesis,
        loss=loss,
        certificate=certificate,
        training=Training(0),
        remarks=(),
        notes=(),
        provenance=made,
    )
    return replace(model, remarks=tuple(_changes(sheet, model, original))), original


def _parts(model: Model) -> list[Amount | Between | Blank]:
    """The slopes and conditions of a model that read a feature."""
    card = model.hypothesis
    sums = (card.centre,) if isinstance(card, Intervals) else getattr(card, "sums", ())
    terms = [term for total in sums for term in total.terms]
    parts = [*terms, *(one for term in terms for one in getattr(term, "conditions", ()))]
    return [part for part in parts if isinstance(part, Amount | Between | Blank)]


def _hypothesis(reader: LineReader, old: Hypothesis | None) -> Hypothesis:
    sheet = reader.sheet
    if isinstance(old, Intervals):
        centre = reader.total(sheet.entries)
        sheet.check()
        return replace(old, centre=centre)
    own = Labels.of(reader.table, reader.target).names
    known = old.labels if isinstance(old, Points) else ()
    names = {label_key(name): name for name in (*own, *known)}
    slack = old.slack if isinstance(old, Points) and old.slack else _SLACK

    def label(entry: Entry, words: str) -> Label:
        with sheet.reading(entry):
            if (key := label_key(unquoted(words))) in names:
                return names[key]
            nearest = suggestion(words, map(str, names.values()))
            raise InputError(f'{quoted(reader.target)} is never "{words}". {nearest}')
        return words

    if any(entry.label for entry in sheet.entries):
        lines: dict[Label, list[Entry]] = {}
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
        found = counted(len(others) + 1, "class").replace("1 class", "one class")
        sheet.refuse(
            entry, f"the card tells two classes apart, and {quoted(reader.target)} has {found}"
        )
    sheet.check()
    return _of_two(reader, Points("card", (others[0], positive), (total,), slack=slack), old)


_SETTINGS = set(writing.KEYS) - {writing.START, writing.IF}


def _of_two(reader: LineReader, card: Points, old: Hypothesis | None) -> Points:
    """Give a card its cut, and then its odds and bands."""
    sheet, entry = reader.sheet, reader.sheet.required(writing.CUT, "2 or more")
    with sheet.reading(entry):
        typed = sheet.phrases.range(writing.TOTAL, entry.when)
        if typed.low != typed.high and math.isfinite(typed.high - typed.low):
            raise InputError('the cut has two ends. Give one, as in "2 or more" or "below 600"')
    sheet.check()
    turned = math.isinf(typed.low)
    cut, inside = (
        (-typed.high, typed.includes_high) if turned else (typed.low, not typed.excludes_low)
    )
    if inside:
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
    return replace(card, risk=described(card, table, labels, np.ones(len(rows))))


def _odds(sheet: Sheet, sign: int) -> tuple[float, float] | None:
    even, doubling = sheet.setting(writing.EVEN), sheet.setting(writing.DOUBLING)
    if even and doubling:
        with sheet.reading(doubling):
            if (points := sheet.points(doubling)) <= 0:
                raise InputError("the points that double the odds must be above 0")
            with sheet.reading(even):
                return (slope := math.log(2) / points), -slope * sign * sheet.points(even)
    elif lone := even or doubling:
        sheet.refuse(
            lone, f"{writing.EVEN} and {writing.DOUBLING} go together. Give both or neither"
        )
    return None


def _edges(sheet: Sheet, card: Points, table: Table) -> tuple[float, ...]:
    """Where the bands start. A card that names none has one on each side of its cut."""
    entries, typed = sheet.under(writing.BAND), []
    for entry in entries:
        with sheet.reading(entry):
            typed.append((entry, sheet.phrases.range(writing.TOTAL, entry.when)))
    for entry in entries[_MOST_BANDS:]:
        sheet.refuse(entry, f"a card has at most {_MOST_BANDS} bands. Join some")
    if not entries or len(typed) < len(entries):
        cut = math.floor(card.cut + card.slack) + 0.0 if card.whole else card.cut
        return (-cut if card.sign < 0 else cut + (1 if card.whole else HAIR),)
    parts = partition(
        sheet,
        writing.TOTAL,
        typed,
        card.shown_points(table).round(9),
        whole=card.whole,
        has_rest=False,
    )
    return tuple(low for _, low, _ in parts if low is not None)


def _changes(sheet: Sheet, model: Model, original: Model | None) -> list[str]:
    if original is None:
        return [
            f"{sheet.name} does not say which rows it was made from, so they cannot be refused."
        ]
    old, new = (
        {" ".join(filter(None, row[:4])): None for row in writing.card_rows(one)}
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
