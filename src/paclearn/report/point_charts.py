"""Pictures of the models that add up points.

Rows only illustrate. The model may have learnt from them, so they prove nothing.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import astuple

from paclearn.arrays import Array, Floats, Ints
from paclearn.features.base import Number
from paclearn.model.model import Model
from paclearn.points.blocks import Block, blocks_of
from paclearn.points.concept import Concept
from paclearn.points.conditions import Between
from paclearn.points.intervals import Intervals
from paclearn.points.points import Points
from paclearn.points.reasons import column_points
from paclearn.points.scoring import Scoring
from paclearn.points.terms import Amount, Sum
from paclearn.points.text import TextFilter
from paclearn.report.plots import MOST_BARS, Bars, Lines, Map, Picture, histogram, span_of
from paclearn.tables import Labels, Table
from paclearn.tables.style import Style
from paclearn.wording import quoted

_MOST_SHAPES = 12
_MOST_SLICED_COLUMNS = 40
"""With more columns than this, two of them decide too little for a boundary to show."""
_GRID = 160
_FEW_VALUES = 25


def pictures(model: Model, rows: Table | None) -> Iterator[Picture]:
    """Draw what the model's file holds."""
    card, sums, curve = model.hypothesis, _sums(model), model.training.curve
    if chosen := model.training.chosen:
        caption = "The estimated share of other draws of the training rows that would keep it."
        yield Picture("How often each column is chosen", caption, Bars(chosen, most=30))
    # Rows give the better picture of what counts, and a card's table has bars of its own.
    if isinstance(card, TextFilter) or (
        isinstance(card, Points) and not card.is_card and rows is None
    ):
        yield from _heaviest(card)
    if len(curve) > 1:
        terms, fitted, tested = zip(*map(astuple, curve), strict=True)
        curves = [("cross-validated", terms, tested), ("on the rows fitted", terms, fitted)]
        mark = ("this model", len(sums[0].terms)) if len(sums) == 1 else None
        error = "root mean squared error" if isinstance(card, Intervals) else "error"
        yield Picture(
            "Fit against simplicity",
            "Error by the model's size, measured within the training rows. It is not certified.",
            Lines("terms", error, curves, mark, shares=error == "error"),
        )


def illustrations(model: Model[Any], rows: Table) -> Iterator[Picture]:
    """Draw what needs rows. What needs their labels too is left out if they have none."""
    card, sway = model.hypothesis, _sway(model, rows)
    target = model.target if model.target is not None and rows.has(model.target) else None
    if len(sway) > 1:
        yield Picture(
            "What each column contributes",
            "How far it moves the total from its average, on a typical row. A line that reads "
            "several columns is shared equally among them.",
            Bars(list(sway.items()), "{:.3g}".format),
        )
    if isinstance(card, Intervals):
        found = card.predict(rows)
        yield from (
            [_fit(target, rows, found)] if target else spread("prediction", found["prediction"])
        )
        return
    truth = None if target is None else Labels.of(rows, target, card.classes).codes
    if isinstance(card, Concept) and not card.cut:
        yield commonest(card.explain(rows), "Which line decides")
    elif truth is not None and len(card.classes) == 2 and {0, 1} <= set(truth.tolist()):
        yield _trade_off(card, card.scores(rows), truth)
    else:
        yield commonest([card.classes[code] for code in card.decide(rows)])
    if isinstance(card, Points) and len(card.columns) <= _MOST_SLICED_COLUMNS:
        # Numbers may be codes for categories, so it is the model that knows a column's kind.
        kinds = {one.column: one.kind for one in model.encoder.all_styles}
        numeric = {name: rows.numbers(name) for name in card.columns if kinds[name] == "number"}
        varied = (name for name, x in numeric.items() if np.fmin.reduce(x) < np.fmax.reduce(x))
        if axes := sorted(varied, key=lambda name: -sway.get(name, 0))[:2]:
            typical = {name: _typical(kinds[name], rows, name) for name in card.columns}
            yield _boundary(card, rows, typical, axes, truth)


def commonest(answers: list[Any], title: str = "What it answers") -> Picture:
    """The shares of some rows that get each answer."""
    shares = [(str(name), count / len(answers)) for name, count in Counter(answers).items()]
    return Picture(title, "The commonest, as shares of these rows.", Bars(shares))


def spread(name: str, values: Floats, cut: float | None = None) -> Iterator[Picture]:
    """A histogram of some rows' values, if they have any."""
    if len(values := values[np.isfinite(values)]):
        curves = [histogram("rows", values, span_of(values))]
        mark = None if cut is None else ("the cut", cut)
        plot = Lines(name, "share of rows", curves, mark, shares=True, filled=True)
        yield Picture(f"The spread of the {name}", "The ends take in the farthest rows.", plot)


def shapes(model: Model) -> list[Picture]:
    """The points of each numeric column, along its values."""
    card, sums, drawn = model.hypothesis, _sums(model), []
    styles = {one.column: one for one in model.encoder.all_styles}
    for total in sums if len(sums) == 1 else ():
        for block in blocks_of(card.shown(total) if isinstance(card, Points) else total):
            if (x := _steps(block, styles)) is not None:
                y, unit = (
                    block.part.totals(Table.from_columns({block.part.columns[0]: x})),
                    "points",
                )
                if isinstance(card, Intervals) and card.multiplies:
                    y, unit = np.exp(y), "times"
                drawn.append(Picture(block.name, "", Lines("", unit, [("", x, y)], small=True)))
    return drawn[:_MOST_SHAPES]


def _steps(block: Block, styles: dict[str, Style]) -> Floats | None:
    """The values at which to draw a block of numbers: each end, just before it, and beyond all."""
    ranges = [one for one in block.part.parts if isinstance(one, Between) and not one.includes_high]
    slopes = [one for one in block.part.parts if isinstance(one, Amount)]
    parts: list[Amount | Between] = [*slopes, *ranges]
    if block.is_combination or not parts or not isinstance(feature := parts[0].feature, Number):
        return None
    # A slope with an open end is drawn as far as the training rows went.
    style, given = styles[feature.column], {end for one in parts for end in (one.low, one.high)}
    given |= {style.low for one in slopes if one.low is None}
    given |= {style.high for one in slopes if one.high is None}
    ends = sorted(end for end in given if end is not None)
    if not ends or any(one.seen == "flag" for one in ranges):
        return None
    margin = max((ends[-1] - ends[0]) / 4 or abs(ends[0]) / 2 or 1, style.whole)
    low = max(ends[0] - margin, -np.inf if style.low is None else min(style.low, ends[0]))
    return np.unique([low, *ends, *np.nextafter(ends, -np.inf), ends[-1] + margin]).clip(low)


def _sums(model: Model) -> tuple[Sum, ...]:
    """The sums whose points mean something by themselves, unlike those of an if/else list."""
    if isinstance(card := model.hypothesis, Intervals):
        return (card.centre,)
    return card.card.sums if isinstance(card, Scoring) and not isinstance(card, Concept) else ()


def _heaviest(model: Points | TextFilter) -> Iterator[Picture]:
    """The fragments of a text filter, or the lines of a plane, that have the most points."""
    classes = list(map(quoted, model.classes))
    leads, signs = ([""], (1, -1)) if len(classes) == 2 else ([f"{one}: " for one in classes], (1,))
    colours = "Blue counts for the class named, and red against."
    if len(classes) == 2:
        colours = f"Blue counts towards {classes[1]}, and red towards {classes[0]}."
    if isinstance(model, TextFilter):
        most = max(MOST_BARS // (len(leads) * len(signs)), 1)
        bars: list[tuple[str, float]] = [
            (lead + words, points)
            for lexicon in model.lexicons
            for line, lead in enumerate(leads)
            for points, words in lexicon.listing(line, signs, most)
        ]
        if bars:
            caption = f"Their points, with those of the fragments inside them. {colours}"
            yield Picture("Telling fragments of text", caption, Bars(bars, "{:+}".format))
        return
    named = zip(leads, model.sums, strict=True)
    bars = [(f"{lead}{term}", points) for lead, total in named for term, points in total.pairs]
    if len(bars) > 1:
        caption = f"The lines with the most points. {colours}"
        if any(isinstance(term, Amount) for total in model.sums for term in total.terms):
            caption += ' A "for each" line counts once for every step, so it may weigh much more.'
        yield Picture("What each line contributes", caption, Bars(bars, "{:+.4g}".format))


def _sway(model: Model, rows: Table) -> dict[str, float]:
    """Each column's mean absolute effect on a sum, about its mean, averaged over the sums."""
    columns = model.hypothesis.columns
    earned = [column_points(total, columns, rows) for total in _sums(model)]
    moved = sum(np.abs(one.T - one.mean(axis=1)).mean(axis=0) / len(earned) for one in earned)
    sway = {name: float(one) for name, one in zip(columns, np.ravel(moved), strict=False) if one}
    if isinstance(model.hypothesis, TextFilter):
        for lexicon in model.hypothesis.lexicons:
            totals = lexicon.totals(rows)
            sway[lexicon.column] = float(np.abs(totals - totals.mean(axis=0)).mean())
    return sway


def _fit(target: str, rows: Table, outputs: dict[str, Array]) -> Picture:
    truth, guesses = rows.numbers(target), outputs["prediction"]
    outside = (truth < outputs["lower"]) | (truth > outputs["upper"])
    diagonal = np.array([[guesses.min()] * 2, [guesses.max()] * 2])
    dots = np.column_stack([guesses, truth]), outside.astype(int)
    plot = Map("prediction", target, ("in its interval", "outside it"), dots, outlines=[diagonal])
    return Picture("Prediction against truth", "A row on the line is predicted exactly.", plot)


def _trade_off(card: Scoring, scores: Floats, truth: Ints) -> Picture:
    cuts, mark = np.linspace(*span_of(scores), 300), ("this model", card.border)
    negative, positive = map(quoted, card.classes)
    below = [
        np.searchsorted(own := np.sort(scores[truth == code]), cuts, "right") / len(own)
        for code in (0, 1)
    ]
    curves = [(f"truly {positive}", cuts, below[1]), (f"truly {negative}", cuts, 1 - below[0])]
    return Picture(
        "The threshold trade-off",
        "The share of each class that would be answered wrongly at each cut. The certificate "
        "says nothing of other cuts.",
        Lines("cut, in points", "answered wrongly", curves, mark, shares=True),
    )


def _typical(kind: str, rows: Table, column: str) -> pl.Series:
    """One cell: the column's median, or its commonest category."""
    if kind == "category":
        return rows.texts(column).mode().sort().head(1)
    values = pl.Series(rows.days(column) if kind == "date" else rows.numbers(column))
    median = pl.Series([values.drop_nans().median()], dtype=pl.Float64)
    return median.floor().cast(pl.Int32).cast(pl.Date) if kind == "date" else median


def _boundary(
    card: Points, rows: Table, typical: dict[str, Any], axes: list[str], truth: Ints | None
) -> Picture:
    values, rng = [rows.numbers(name) for name in axes], np.random.default_rng(0)
    whole = [not np.nan_to_num(one % 1).any() for one in values]
    few = [w and len(np.unique(one)) < _FEW_VALUES for one, w in zip(values, whole, strict=True)]
    for place in np.flatnonzero(few):  # Or else their dots would hide one another.
        values[place] = values[place] + rng.uniform(-0.3, 0.3, len(rows))
    ticks = [np.linspace(*span_of(one), _GRID) for one in values]
    mesh = np.meshgrid(*ticks)
    grid = {name: cell.new_from_index(0, mesh[0].size) for name, cell in typical.items()}
    for name, is_whole, places in zip(axes, whole, mesh, strict=True):
        grid[name] = places.ravel().round() if is_whole else places.ravel()
    regions = card.decide(Table.from_columns(grid)).reshape(-1, _GRID)

    codes = card.decide(rows) if truth is None else truth
    caption = "The shading is the model's answer"
    if len(card.columns) > len(axes):
        caption += ", with the other columns at their median or commonest value"
    caption += f". The dots are rows, by their {'predicted' if truth is None else 'true'} class."
    caption += " Whole numbers are spread a little." * any(few)
    if len(axes) == 1:  # Each class gets a band of its own.
        values.append(codes + rng.uniform(-0.3, 0.3, len(rows)))
        ticks.append(np.array([-0.6, len(card.classes) - 0.4]))
    shown, names = codes >= 0, list(map(str, card.classes))
    if len(names) == 2:  # The positive class is blue in every picture.
        names, codes, regions = names[::-1], 1 - codes, 1 - regions
    dots = np.column_stack(values)[shown], codes[shown]
    plot = Map(axes[0], "".join(axes[1:]), names, dots, (ticks[0], ticks[1], regions))
    return Picture("The boundary", caption, plot)
