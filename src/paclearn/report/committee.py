"""What a committee asks of a card: its cut-offs and groups, and the plots of its risk."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from paclearn.features.base import Number
from paclearn.model.model import Model
from paclearn.model.rates import Cost
from paclearn.model.training import TestedRows
from paclearn.points.blocks import Block, blocks_of
from paclearn.points.conditions import Between
from paclearn.points.intervals import Intervals
from paclearn.points.points import Points
from paclearn.points.scoring import Scoring
from paclearn.points.terms import Amount, Conjunction
from paclearn.report.account import Grid
from paclearn.report.model_charts import sums_of
from paclearn.report.plots import Bar, Bars, Lines, Picture
from paclearn.tables import Table
from paclearn.wording import number, percent, quoted

_MOST_SHAPES = 12


def grids(model: Model[Any], outcomes: TestedRows, source: str) -> Iterator[Grid]:
    """The cut-offs, and any groups. ``source`` names the rows that were counted."""
    card: Scoring = model.hypothesis
    assert card.card.risk is not None
    risk = replace(card.card.risk, edges=outcomes.edges)
    good, bad = (quoted(card.classes[code]) for code in (risk.good, 1 - risk.good))
    costs = model.loss.costs if isinstance(model.loss, Cost) else None
    lead = (
        f"Counted on {source}, and not certified. A row is good if {quoted(model.target)} is "
        f"{good} and bad if it is {bad}; it is approved if the model predicts {good}."
    )
    headings = ["Approved", "Bad among approved", "Bad that are missed", "Good that are refused"]
    headings.append("Cost per row" if costs else "Wrong")

    def figures(rows: Any, wrong: Any) -> list[str]:
        """From the counts of each class, and of the mistakes on each."""
        missed, refused = wrong[1 - risk.good], wrong[risk.good]
        approved = rows[risk.good] - refused + missed
        parts = [(approved, sum(rows)), (missed, approved), (missed, rows[1 - risk.good])]
        parts += [(refused, rows[risk.good]), (sum(wrong), sum(rows))]
        shares = [f"{part / whole:.1%}" if whole else "–" for part, whole in parts]
        return [*shares[:-1], f"{np.dot(wrong, costs) / sum(rows):.3g}"] if costs else shares

    below = np.cumsum(outcomes.rows, axis=0)
    edges = outcomes.edges[:: risk.sign]
    lines = [
        [
            replace(risk, edges=(edge,)).ranges(whole=card.whole)[risk.good],
            *figures(below[-1], (below[-1, 0] - own[0], own[1])),
        ]
        for edge, own in zip(edges, below, strict=False)
    ]
    marked = edges.index(card.edge) if card.edge in edges else None
    if marked is not None and risk.sign > 0 and card.edge == card.border:  # A tie is below.
        lines[marked][0] = f"{('up to', 'more than')[risk.good]} {number(card.border)}"
    caption = f"{lead} The certificate says nothing of the error at any cut but the model's own"
    caption += "." if marked is None else ", which is marked."
    if lines:
        yield Grid("Cut-offs", caption, ["Approve points", *headings], lines, marked)
    lines = [
        [one.category or "(blank)", f"{sum(one.rows):,}", *figures(one.rows, one.wrong)]
        for one in outcomes.groups
    ]
    if lines:
        caption = f"{lead} Small groups scatter widely: each one's bound is among the claims."
        yield Grid(f"By {outcomes.by}", caption, [str(outcomes.by), "Rows", *headings], lines)


def risk_pictures(model: Model[Any], outcomes: TestedRows, source: str) -> Iterator[Picture]:
    """The ROC curve, and the probabilities against what happened."""
    rows, positive = np.array(outcomes.rows), quoted(model.hypothesis.classes[1])
    flagged = np.vstack([[0, 0], np.cumsum(rows[::-1], axis=0) / rows.sum(axis=0)])
    curve = ("", flagged[:, 0], flagged[:, 1])
    plot = Lines("1 − specificity", "sensitivity", [curve], shares=True, diagonal=True)
    caption = f"Each dot is a cut-off, on {source}. Guessing would follow the diagonal."
    yield Picture("ROC curve", caption, plot)
    curve = ("", np.array(outcomes.chances), rows[:, 1] / rows.sum(axis=1).clip(1))
    yield Picture(
        "Calibration",
        f"Each dot is a step of points, on {source}. True probabilities lie near the diagonal.",
        Lines(
            "mean probability", f"share that are {positive}", [curve], shares=True, diagonal=True
        ),
    )


def stability(model: Model[Any]) -> Iterator[Picture]:
    """How often each column earns its place on other rows."""
    chosen = sorted(model.training.chosen, key=lambda pair: -pair[1])
    bars = [Bar(name, one, percent(one)) for name, one in chosen]
    if bars:
        caption = "The estimated share of other draws of the training rows that would keep it."
        yield Picture("How often each column is chosen", caption, Bars(bars, most=30))


def shapes(model: Model[Any]) -> list[Picture]:
    """The points of each numeric column, along its values."""
    card, sums = model.hypothesis, sums_of(model.hypothesis)
    if len(sums) != 1:
        return []
    blocks = blocks_of(card.shown(sums[0]) if isinstance(card, Points) else sums[0])
    return list(filter(None, (_shape(block, model) for block in blocks)))[:_MOST_SHAPES]


def _shape(block: Block, model: Model[Any]) -> Picture | None:
    parts = [
        part
        for term in block.part.terms
        for part in (term.conditions if isinstance(term, Conjunction) else (term,))
        if isinstance(part, Amount) or (isinstance(part, Between) and not part.includes_high)
    ]
    ends = sorted({end for part in parts for end in (part.low, part.high) if end is not None})
    if block.is_combination or not parts or not isinstance(parts[0].feature, Number):
        return None
    style = next(one for one in model.encoder.all_styles if one.column == block.part.columns[0])
    if any(isinstance(part, Between) and part.seen == "flag" for part in parts):
        return None
    # A slope with an open end is drawn as far as the training rows went.
    for side in ("low", "high"):
        if any(isinstance(one, Amount) and getattr(one, side) is None for one in parts):
            ends = sorted({*ends, getattr(style, side)} - {None})
    if not ends:
        return None
    margin = max((ends[-1] - ends[0]) / 4 or abs(ends[0]) / 2 or 1, style.whole)
    low = max(ends[0] - margin, -np.inf if style.low is None else min(style.low, ends[0]))
    x = np.unique([low, *ends, *np.nextafter(ends, -np.inf), ends[-1] + margin]).clip(low)
    y = block.part.totals(Table.from_columns({block.part.columns[0]: x}))
    if isinstance(model.hypothesis, Intervals) and model.hypothesis.multiplies:
        return Picture(block.name, "", Lines("", "times", [("", x, np.exp(y))], small=True))
    return Picture(block.name, "", Lines("", "points", [("", x, y)], small=True))
