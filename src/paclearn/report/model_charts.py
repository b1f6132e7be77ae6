"""Pictures of what a model file or a certificate holds. Some can show rows as well."""

from collections.abc import Iterator, Mapping

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.features.base import Category
from paclearn.features.dates import Date
from paclearn.features.scaling import Scaling
from paclearn.model.hypothesis import Classifier, Hypothesis
from paclearn.model.model import Model
from paclearn.points.concept import Concept
from paclearn.points.intervals import Intervals
from paclearn.points.points import Points
from paclearn.points.terms import Amount, Sum
from paclearn.points.text import TextFilter
from paclearn.proof.certificate import Certificate
from paclearn.report.plots import (
    MOST_BARS,
    Bar,
    Bars,
    Dots,
    Lines,
    Map,
    Picture,
    histogram,
    largest_first,
    span_of,
)
from paclearn.tables import Table
from paclearn.verbs.ratings.factors import Factors
from paclearn.verbs.regions.detector import Anomalies
from paclearn.verbs.regions.groups import Groups
from paclearn.verbs.regions.mixture import MixtureRegion
from paclearn.verbs.skills.skills import Skills, logistic
from paclearn.verbs.tagger.tagger import Tagger
from paclearn.wording import percent, quoted

MOST_DOTS = 1500
_MOST_CENTRES = 30


def model_pictures(model: Model, rows: Table | None) -> Iterator[Picture]:
    """Draw what the model's file holds. With ``rows``, the maps show them too."""
    hypothesis = model.hypothesis
    # Rows give the better picture of what counts, and a card's table has bars of its own.
    if rows is None and isinstance(hypothesis, Points) and not hypothesis.is_card:
        yield from _lines(hypothesis)
    match hypothesis:
        case TextFilter():
            yield from _fragments(hypothesis)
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
    if len(model.training.curve) > 1:
        yield _curve(model)


def candidate_pictures(best: Certificate, all_of: Mapping[str, Certificate]) -> Iterator[Picture]:
    """Set side by side the candidates' bounds, if there are several."""
    alike = {name: one for name, one in all_of.items() if one.loss == best.loss}
    if len(alike) > 1:
        bars = [Bar(name, one.bound, one.show(one.bound)) for name, one in alike.items()]
        caption = f"The {best.side} bound on the {best.loss} of each leading one."
        yield Picture("The candidates", caption, Bars(bars))


def sums_of(hypothesis: Hypothesis) -> tuple[Sum, ...]:
    """The sums whose points mean something by themselves, unlike those of an if/else list."""
    match hypothesis:
        case Concept():
            return ()
        case Points():
            return hypothesis.sums
        case TextFilter():
            return hypothesis.table.sums
        case Intervals():
            return (hypothesis.centre,)
    return ()


def _towards(hypothesis: Classifier) -> tuple[list[str], str]:
    """What to put before the lines of each sum, and what the colours mean."""
    classes = [quoted(name) for name in hypothesis.classes]
    if len(classes) == 2:
        return [""], f"Blue counts towards {classes[1]}, and red towards {classes[0]}."
    return [f"{name}: " for name in classes], "Blue counts for the class named, and red against."


def _lines(hypothesis: Points) -> Iterator[Picture]:
    sums, (leads, colours) = sums_of(hypothesis), _towards(hypothesis)
    bars = [
        Bar(f"{lead}{term}", points, f"{points:+.4g}")
        for lead, total in zip(leads, sums, strict=False)
        for term, points in zip(total.terms, total.points, strict=True)
    ]
    if len(bars) > 1:
        caption = f"The lines with the most points. {colours}"
        if any(isinstance(term, Amount) for total in sums for term in total.terms):
            caption += ' A "for each" line counts once for every step, so it may weigh much more.'
        yield Picture("What each line contributes", caption, largest_first(bars))


def _fragments(model: TextFilter) -> Iterator[Picture]:
    leads, colours = _towards(model)
    signs = (1, -1) if len(leads) == 1 else (1,)
    most = max(MOST_BARS // (len(leads) * len(signs)), 1)
    bars = [
        Bar(lead + words, points, f"{points:+}")
        for lexicon in model.lexicons
        for line, lead in enumerate(leads)
        for points, words in lexicon.listing(line, signs, most)
    ]
    if bars:
        caption = f"Their points, with those of the fragments inside them. {colours}"
        yield Picture("Telling fragments of text", caption, largest_first(bars))


def _clues(tagger: Tagger) -> Picture:
    bars = [
        Bar(f"{quoted(tag)}: {tagger.clues[points.argmax()]}", points.max(), f"{points.max():+}")
        for tag, points in zip(tagger.tags, tagger.points.T, strict=True)
    ]
    caption = "The points of a tag's best clue, for the tags with the highest."
    return Picture("The strongest clues", caption, largest_first(bars))


def _curve(model: Model) -> Picture:
    curve = model.training.curve
    terms = np.array([point.terms for point in curve])
    curves = [
        ("cross-validated", terms, np.array([point.cv_error for point in curve])),
        ("on the rows fitted", terms, np.array([point.training_error for point in curve])),
    ]
    classifies = isinstance(model.hypothesis, Classifier)
    mark = ("this model", sum(len(total.terms) for total in sums_of(model.hypothesis)))
    alone = len(sums_of(model.hypothesis)) == 1
    return Picture(
        "Fit against simplicity",
        "Error by the size of the model, measured within the training rows. It is not certified.",
        Lines(
            "terms",
            "error" if classifies else "root mean squared error",
            curves,
            mark if alone else None,
            shares=classifies,
        ),
    )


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


def _dots(scaling: Scaling, axes: list[int], rows: Table, codes: Ints) -> Dots:
    """Place the rows that have both values; the farthest are drawn at the edge."""
    features = [feature for feature, block in scaling.blocks() if block.start in axes]
    points = np.column_stack([feature.values(rows) for feature in features])
    shown = np.flatnonzero(~np.isnan(points).any(axis=1))[:MOST_DOTS]
    if len(points := points[shown]):
        points = np.column_stack([values.clip(*span_of(values)) for values in points.T])
    return Dots(points, codes[shown])


def _groups(groups: Groups, rows: Table | None) -> Iterator[Picture]:
    space, numbers = groups.space, range(1, groups.size + 1)
    titles = [f"Group {group}" for group in numbers]
    if not isinstance(space, Scaling):
        pairs = zip(titles, groups.centres, strict=True)
        titles = [", ".join([title, *space.traits(centre)]) for title, centre in pairs]
    bars = list(map(Bar, titles, groups.shares, map(percent, groups.shares)))
    yield Picture("The largest groups", "Each one's share of the training rows.", Bars(bars))
    if not isinstance(space, Scaling):
        return
    axes, names = _plane(space, groups.centres, np.array(groups.shares))
    if len(axes) < 2:
        return
    places = space.restored(groups.centres)[:_MOST_CENTRES, axes]
    centres = dict(zip(map(str, numbers), places, strict=False))
    caption = "The centres, on the two numeric columns in which they differ most."
    plot = Map(names[0], names[1], centres=centres)
    if rows is not None:
        dots = _dots(space, axes, rows, groups.predict(rows)["prediction"] - 1)
        plot = Map(names[0], names[1], (), dots, centres=centres)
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
    dots = None
    key: tuple[str, ...] = ()
    if rows is not None:
        dots = _dots(scaling, axes, rows, (~(region.scores(rows) <= region.cut)).astype(int))
        key = ("usual", "flagged") if isinstance(region, Anomalies) else ("inside", "not inside")
        caption += " The dots are rows, judged on all the columns, with the farthest at the edge."
    plane = Map(names[0], names[1], key, dots, outlines=outlines)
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
        (traits.questions[at], x, logistic(traits.slopes[at] * (x - difficulties[at])))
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
    bars = [
        Bar(
            (factors.titles and factors.titles[at]) or f"{items.column} {items.names[at]}",
            float(items.offsets[at]),
            f"{items.offsets[at]:+.2f}",
        )
        for at in dict.fromkeys(order[:half] + order[-half:])
    ]
    caption = "What each adds to a rating, before the match with the user's own taste."
    return Picture("The best and the least liked", caption, Bars(bars))
