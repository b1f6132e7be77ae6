"""Pictures of the models that add up no points. With rows, some show those as well."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from paclearn.arrays import Floats, Ints
from paclearn.features.base import Category
from paclearn.features.dates import Date
from paclearn.features.scaling import Scaling
from paclearn.model.model import Model
from paclearn.report.plots import (
    MOST_BARS,
    MOST_DOTS,
    Bars,
    Lines,
    Map,
    Picture,
    histogram,
    span_of,
)
from paclearn.report.point_charts import commonest, spread
from paclearn.tables import Table
from paclearn.verbs.bandit.policy import Policy
from paclearn.verbs.ratings.factors import Factors
from paclearn.verbs.regions.dense_region import Density
from paclearn.verbs.regions.detector import Anomalies
from paclearn.verbs.regions.groups import Groups
from paclearn.verbs.regions.mixture import MixtureRegion
from paclearn.verbs.skills.skills import Skills
from paclearn.verbs.tagger.tagger import Tagger
from paclearn.wording import quoted

_MOST_CENTRES = 30


def pictures(model: Model, rows: Table | None) -> Iterator[Picture]:
    """Draw what the model's file holds. With ``rows``, the maps show them too."""
    match hypothesis := model.hypothesis:
        case Tagger():
            yield _clues(hypothesis)
        case Groups():
            yield from _groups(hypothesis, rows)
        case MixtureRegion():
            yield from _mixture(hypothesis, rows)
        case Skills():
            yield from _skills(hypothesis)
        case Factors():
            yield _items(hypothesis)


def illustrations(model: Model, rows: Table) -> Iterator[Picture]:
    """Draw what the model says of some rows."""
    outputs = model.answers(rows)
    match hypothesis := model.hypothesis:
        case Factors():
            yield from spread("prediction", outputs["prediction"])
        case Anomalies():
            yield from spread("oddness", outputs["oddness"], hypothesis.cut)
        case Density():
            yield from spread("log density", outputs["log_density"], -hypothesis.cut)
        case Groups():
            yield commonest([f"Group {group}" for group in outputs["prediction"]])
        case Policy():
            yield commonest(hypothesis.explain(rows), "Which line decides")
        case _:
            yield commonest(outputs["prediction"].tolist())


def _clues(tagger: Tagger) -> Picture:
    bars = [
        (f"{quoted(tag)}: {tagger.clues[points.argmax()]}", points.max())
        for tag, points in zip(tagger.tags, tagger.points.T, strict=True)
    ]
    caption = "The points of a tag's best clue, for the tags with the highest."
    return Picture("The strongest clues", caption, Bars(bars, "{:+}".format))


def _plane(scaling: Scaling, centres: Floats, weights: Floats) -> tuple[list[int], list[str]]:
    """The two numeric axes, or fewer, along which the centres differ most, and their names."""
    names = {
        block.start: feature.amount_name if isinstance(feature, Date) else feature.columns[0]
        for feature, block in scaling.blocks()
        if not isinstance(feature, Category)
    }
    # Absolute gaps, so that one small and distant group does not choose the view.
    gaps = weights @ np.abs(centres - weights @ centres)
    axes = sorted(sorted(names, key=lambda axis: -gaps[axis])[:2])
    return axes, [names[axis] for axis in axes]


def _dots(scaling: Scaling, axes: list[int], rows: Table, codes: Ints) -> tuple[Floats, Ints]:
    """Place the rows that have both values; the farthest are drawn at the edge."""
    features = [feature for feature, block in scaling.blocks() if block.start in axes]
    points = np.column_stack([feature.values(rows) for feature in features])
    shown = np.flatnonzero(~np.isnan(points).any(axis=1))[:MOST_DOTS]
    if len(points := points[shown]):
        points = np.column_stack([values.clip(*span_of(values)) for values in points.T])
    return points, codes[shown]


def _groups(groups: Groups, rows: Table | None) -> Iterator[Picture]:
    space, titles = groups.space, [f"Group {group + 1}" for group in range(groups.size)]
    if not isinstance(space, Scaling):
        pairs = zip(titles, groups.centres, strict=True)
        titles = [", ".join([title, *space.traits(centre)]) for title, centre in pairs]
    bars = Bars(list(zip(titles, groups.shares, strict=True)))
    yield Picture("The largest groups", "Each one's share of the training rows.", bars)
    if not isinstance(space, Scaling):
        return
    axes, names = _plane(space, groups.centres, np.array(groups.shares))
    if len(axes) < 2:
        return
    plot = Map(names[0], names[1], centres=space.restored(groups.centres)[:_MOST_CENTRES, axes])
    caption = "The centres, on the two numeric columns in which they differ most."
    if rows is not None:
        plot = plot._replace(dots=_dots(space, axes, rows, groups.predict(rows)["prediction"] - 1))
        caption += " The dots are rows, coloured by group, with the farthest at the edge."
    yield Picture("Where the groups lie", caption, plot, rows is not None)


def _mixture(region: MixtureRegion, rows: Table | None) -> Iterator[Picture]:
    scaling, mixture = region.scaling, region.mixture
    axes, names = _plane(scaling, mixture.means, mixture.weights)
    scales, means = np.array(scaling.scales)[axes], scaling.restored(mixture.means)[:, axes]
    if len(axes) == 1:
        spreads = mixture.spreads[:, axes] * scales
        x = np.sort((means + spreads * np.linspace(-4, 4, max(600 // len(means), 9))).ravel())
        bells = np.exp(-0.5 * ((x - means) / spreads) ** 2) / (spreads * np.sqrt(2 * np.pi))
        plot = Lines(names[0], "density", [("", x, mixture.weights @ bells)], filled=True)
        yield Picture("The fitted density", "Its shape is not certified.", plot)
    if len(axes) < 2:
        return
    turn = np.linspace(0, 2 * np.pi, 60)
    circle = 2 * np.column_stack([np.cos(turn), np.sin(turn)])
    outlines = [
        mean + circle @ np.linalg.cholesky(covariance[np.ix_(axes, axes)]).T * scales
        for mean, covariance in zip(means[:_MOST_CENTRES], mixture.covariances, strict=False)
    ]
    caption = "The main bell curves on two of the columns, drawn two standard deviations out."
    plane = Map(names[0], names[1], outlines=outlines)
    if rows is not None:
        dots = _dots(scaling, axes, rows, (~(region.scores(rows) <= region.cut)).astype(int))
        key = ("usual", "flagged") if isinstance(region, Anomalies) else ("inside", "not inside")
        plane = plane._replace(names=key, dots=dots)
        caption += " The dots are rows, judged on all the columns, with the farthest at the edge."
    yield Picture("Where rows lie", caption, plane, rows is not None)


def _skills(skills: Skills) -> Iterator[Picture]:
    traits = skills.estimates
    abilities, difficulties = traits.abilities[:-1, :-1].ravel(), traits.difficulties[:-1]
    span = (-4.0, 4.0)
    curves = [
        histogram("students' abilities", abilities, span),
        histogram("questions' difficulties", difficulties, span),
    ]
    yield Picture(
        "Ability against difficulty",
        "A question tells most about the students who are near it. These are estimates, and are "
        "not certified.",
        Lines("standard deviations of ability", "share", curves, shares=True, filled=True),
    )
    x, order = np.linspace(*span, 80), difficulties.argsort()
    curves = [
        (traits.questions[at], x, expit(traits.slopes[at] * (x - difficulties[at])))
        for at in dict.fromkeys(order[[0, len(order) // 2, -1]])
    ]
    yield Picture(
        "From easy to hard",
        "The easiest question, a middling one and the hardest, as the model sees them.",
        Lines("ability", "chance of a right answer", curves, shares=True),
    )


def _items(factors: Factors) -> Picture:
    items, half = factors.items, MOST_BARS // 2
    order = np.argsort(-items.offsets[:-1], kind="stable").tolist()
    titles = factors.titles or [""] * len(order)
    bars = [
        (titles[at] or f"{items.column} {items.names[at]}", float(items.offsets[at]))
        for at in dict.fromkeys(order[:half] + order[-half:])
    ]
    caption = "What each adds to a rating, before the match with the user's own taste."
    return Picture("The best and the least liked", caption, Bars(bars, "{:+.2f}".format, False))
