"""Pictures of a model at work on some rows. It may have learnt from them: they prove nothing."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats, Ints
from paclearn.errors import InputError
from paclearn.model.hypothesis import Classifier
from paclearn.model.model import Model
from paclearn.points.concept import Concept
from paclearn.points.intervals import Intervals
from paclearn.points.points import Points
from paclearn.points.reasons import column_points
from paclearn.points.text import TextFilter
from paclearn.report.model_charts import MOST_DOTS, sums_of
from paclearn.report.plots import Bar, Dots, Lines, Map, Picture, histogram, largest_first, span_of
from paclearn.tables import Labels, Table
from paclearn.verbs.bandit.policy import Policy
from paclearn.verbs.ratings.factors import Factors
from paclearn.verbs.regions.dense_region import Density
from paclearn.verbs.regions.detector import Anomalies
from paclearn.verbs.regions.groups import Groups
from paclearn.verbs.tagger.tagger import Tagger
from paclearn.wording import percent, quoted

_MOST_ROWS = 10_000
_MOST_SLICED_COLUMNS = 40
"""With more columns than this, two of them decide too little for a boundary to show."""
_GRID = 160
_FEW_VALUES = 25


def sample(model: Model, table: Table) -> Table:
    """Take enough rows to draw, in a random order unless the model reads them in theirs."""
    if not len(table):
        raise InputError(f"{table.name} has no rows. Give some, or leave it out.")
    if isinstance(model.hypothesis, Tagger):
        return table.take(np.arange(min(len(table), _MOST_ROWS)))
    size = min(len(table), _MOST_ROWS)
    return table.take(np.random.default_rng(0).choice(len(table), size, replace=False))


def illustrations(model: Model, rows: Table) -> Iterator[Picture]:
    """Draw what needs rows. What needs their labels too is left out if they have none."""
    hypothesis, outputs = model.hypothesis, model.answers(rows)
    target = model.target if model.target is not None and rows.has(model.target) else None
    sway = _sway(model, rows)
    if len(sway) > 1:
        yield Picture(
            "What each column contributes",
            "How far it moves the total from its average, on a typical row. A line that reads "
            "several columns is shared equally among them.",
            largest_first([Bar(name, value, f"{value:.3g}") for name, value in sway.items()]),
        )
    match hypothesis:
        case Points() | TextFilter():
            yield from _classifier(model, hypothesis, rows, target, sway)
        case Intervals() if target is not None:
            yield _fit(target, rows.numbers(target), outputs)
        case Intervals() | Factors():
            yield from _spread("prediction", outputs["prediction"])
        case Anomalies():
            yield from _spread("oddness", outputs["oddness"], hypothesis.cut)
        case Density():
            yield from _spread("log density", outputs["log_density"], -hypothesis.cut)
        case Groups():
            yield _shares("What it answers", [f"Group {n}" for n in outputs["prediction"]])
        case Policy():
            yield _shares("Which line decides", hypothesis.explain(rows))
        case _:
            yield _shares("What it answers", outputs["prediction"].tolist())


def _classifier(
    model: Model,
    hypothesis: Points | TextFilter,
    rows: Table,
    target: str | None,
    sway: dict[str, float],
) -> Iterator[Picture]:
    decided = hypothesis.decide(rows)
    truth = None if target is None else Labels.of(rows, target, hypothesis.classes).codes
    if isinstance(hypothesis, Concept) and not hypothesis.cut:
        yield _shares("Which line decides", hypothesis.explain(rows))
    elif truth is not None and len(hypothesis.classes) == 2 and {0, 1} <= set(truth.tolist()):
        cut = hypothesis.cut if isinstance(hypothesis, Points) else hypothesis.table.cut
        yield _trade_off(hypothesis, hypothesis.scores(rows), truth, cut)
    else:
        yield _shares("What it answers", [hypothesis.classes[code] for code in decided])
    if isinstance(hypothesis, Points) and len(hypothesis.columns) <= _MOST_SLICED_COLUMNS:
        numeric = [name for name in hypothesis.columns if _varies(model, rows, name)]
        if axes := sorted(numeric, key=lambda name: -sway.get(name, 0))[:2]:
            yield _boundary(model, hypothesis, rows, axes, truth)


def _sway(model: Model, rows: Table) -> dict[str, float]:
    """Each column's mean absolute effect on a sum, about its mean, averaged over the sums."""
    columns = model.hypothesis.columns
    earned = [column_points(total, columns, rows) for total in sums_of(model.hypothesis)]
    moved = sum(np.abs(one.T - one.mean(axis=1)).mean(axis=0) / len(earned) for one in earned)
    sway = {name: float(one) for name, one in zip(columns, np.ravel(moved), strict=False) if one}
    if isinstance(model.hypothesis, TextFilter):
        for lexicon in model.hypothesis.lexicons:
            totals = lexicon.totals(rows)
            sway[lexicon.column] = float(np.abs(totals - totals.mean(axis=0)).mean())
    return sway


def _shares(title: str, answers: list[Any]) -> Picture:
    shares = {str(name): count / len(answers) for name, count in Counter(answers).items()}
    bars = [Bar(name, share, percent(share)) for name, share in shares.items()]
    return Picture(title, "The commonest, as shares of these rows.", largest_first(bars))


def _spread(name: str, values: Floats, cut: float | None = None) -> Iterator[Picture]:
    if len(values := values[np.isfinite(values)]):
        curves, mark = [histogram("rows", values, span_of(values))], None
        if cut is not None:
            mark = ("the cut", cut)
        plot = Lines(name, "share of rows", curves, mark, shares=True, filled=True)
        yield Picture(f"The spread of the {name}", "The ends take in the farthest rows.", plot)


def _fit(target: str, truth: Floats, outputs: dict[str, Array]) -> Picture:
    outside = (truth < outputs["lower"]) | (truth > outputs["upper"])
    points = np.column_stack([outputs["prediction"], truth])[:MOST_DOTS]
    diagonal = np.array([[points[:, 0].min()] * 2, [points[:, 0].max()] * 2])
    dots = Dots(points, outside[:MOST_DOTS].astype(int))
    plot = Map("prediction", target, ("in its interval", "outside it"), dots, outlines=[diagonal])
    return Picture("Prediction against truth", "A row on the line is predicted exactly.", plot)


def _trade_off(hypothesis: Classifier, scores: Floats, truth: Ints, cut: float) -> Picture:
    cuts = np.linspace(*span_of(scores), 300)
    negative, positive = map(quoted, hypothesis.classes)
    below = [
        np.searchsorted(own := np.sort(scores[truth == code]), cuts, "right") / len(own)
        for code in (0, 1)
    ]
    curves = [(f"truly {positive}", cuts, below[1]), (f"truly {negative}", cuts, 1 - below[0])]
    return Picture(
        "The threshold trade-off",
        "The share of each class that would be answered wrongly at each cut. The certificate "
        "says nothing of other cuts.",
        Lines("cut, in points", "answered wrongly", curves, ("this model", cut), shares=True),
    )


def _kind(model: Model, column: str) -> str:
    """How the model reads a column: numbers may be codes for categories."""
    return next(one.kind for one in model.encoder.all_styles if one.column == column)


def _varies(model: Model, rows: Table, column: str) -> bool:
    if _kind(model, column) != "number":
        return False
    values = rows.numbers(column)
    return len(np.unique(values[~np.isnan(values)])) > 1


def _typical(model: Model, rows: Table, column: str) -> pl.Series:
    """One cell: the column's median, or its commonest category."""
    match _kind(model, column):
        case "number":
            return pl.Series(
                [pl.Series(rows.numbers(column)).drop_nans().median()], dtype=pl.Float64
            )
        case "date":
            day = pl.Series(rows.days(column)).drop_nans().median()
            return pl.Series([day], dtype=pl.Float64).floor().cast(pl.Int32).cast(pl.Date)
    return rows.texts(column).mode().sort().head(1)


def _boundary(
    model: Model, hypothesis: Points, rows: Table, axes: list[str], truth: Ints | None
) -> Picture:
    values, rng = [rows.numbers(name) for name in axes], np.random.default_rng(0)
    whole = [not np.nan_to_num(one % 1).any() for one in values]
    few = [w and len(np.unique(one)) < _FEW_VALUES for one, w in zip(values, whole, strict=True)]
    for place in np.flatnonzero(few):  # Or else their dots would hide one another.
        values[place] = values[place] + rng.uniform(-0.3, 0.3, len(rows))
    ticks = [np.linspace(*span_of(one), _GRID) for one in values]
    mesh = np.meshgrid(*ticks)
    grid: dict[str, Any] = {
        name: _typical(model, rows, name).new_from_index(0, mesh[0].size)
        for name in hypothesis.columns
    }
    for name, is_whole, places in zip(axes, whole, mesh, strict=True):
        grid[name] = places.ravel().round() if is_whole else places.ravel()
    regions = hypothesis.decide(Table.from_columns(grid)).reshape(-1, _GRID)

    codes = hypothesis.decide(rows) if truth is None else truth
    caption = "The shading is the model's answer"
    if len(hypothesis.columns) > len(axes):
        caption += ", with the other columns at their median or commonest value"
    caption += f". The dots are rows, by their {'predicted' if truth is None else 'true'} class."
    caption += " Whole numbers are spread a little." * any(few)
    if len(axes) == 1:  # Each class gets a band of its own.
        values.append(codes + rng.uniform(-0.3, 0.3, len(rows)))
        ticks.append(np.array([-0.6, len(hypothesis.classes) - 0.4]))
    shown = np.flatnonzero(codes >= 0)[:MOST_DOTS]
    names = list(map(str, hypothesis.classes))
    if len(names) == 2:  # The positive class is blue in every picture.
        names, codes, regions = names[::-1], 1 - codes, 1 - regions
    dots = Dots(np.column_stack(values)[shown], codes[shown])
    plot = Map(axes[0], "".join(axes[1:]), names, dots, (ticks[0], ticks[1], regions))
    return Picture("The boundary", caption, plot)
