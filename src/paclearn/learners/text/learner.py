"""The text learner: which fragments earn points, and how many."""

from dataclasses import dataclass

import msgspec
import numpy as np

from paclearn.arrays import Array, Floats, Ints
from paclearn.features.encoder import Inputs
from paclearn.features.fragments import Matches, matches_within, vocabulary
from paclearn.learners.grading import fitted_slope
from paclearn.learners.linear.design import (
    design_matrix,
    linear_terms,
    prices_of,
    round_digits,
    weighted_sum,
)
from paclearn.learners.text.machine import Design, Machine
from paclearn.model.learner import Fit
from paclearn.points.points import Points
from paclearn.points.risk import Risk
from paclearn.points.terms import Amount, Term
from paclearn.points.text import POINTS, Lexicon, TextFilter
from paclearn.tables import Labels

_FIRMNESS = (0.1, 0.25, 0.6, 1.5, 4.0, 10.0)
_FOLDS = 3
_ROUGH = 0.2  # Fits that only choose the firmness need not settle fully.
_ENOUGH_CHECKED = 3000
_MOST_VALIDATED = 24_000
_MOST_WEIGHTS = 2_000_000
_COLUMN_SCALE = 0.5  # Beside a whole text, whose row has a length of about one.
_SMALL_CLASS = 100
_UNSPACED = "\u0e00"  # Scripts without spaces start here.
_RANKED = 1500


@dataclass(frozen=True)
class TextLearner:
    """Points for words and fragments, and for any other columns, from a support vector machine.

    ``max_terms`` limits the fragments and other terms together; by default, all that earn points.
    """

    max_terms: int | None = None

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Choose the penalty by cross-validation, fit, and round to whole points."""
        table, columns = inputs.table, inputs.encoder.texts
        most = min(100_000, _MOST_WEIGHTS // len(y.names)) // len(columns)
        # Short runs matter to a short model, and to small classes, in which long ones are too rare.
        least = 1 if self.max_terms else 3 if len(y) < _SMALL_CLASS * len(y.names) else 4
        found = [vocabulary(table.texts(name), most, least) for name in columns]
        known, parts = zip(*found, strict=True)
        text, fragments = _side_by_side(parts), np.concatenate(known)
        sizes = np.strings.str_len(fragments)
        # Words stand alone, while each letter is in several runs.
        overlaps = np.where(sizes > 4, 1, np.where(fragments >= _UNSPACED, sizes, 3))
        terms, dense, centre, scale = _ordinary_columns(inputs)
        design = Design(text, overlaps, dense, prices_of(inputs, y))
        if self.max_terms is not None:
            design = _pruned(design, y, self.max_terms, rng)
        firmness, mistakes, risk = _cross_validate(design, y, rng)
        weights = POINTS * _fitted(design, y, firmness, rng)
        slopes = round_digits(weights[:, text.width + 1 :] / scale, 3)
        starts = np.round(weights[:, text.width] - slopes @ centre)
        sums = tuple(weighted_sum(terms, line) for line in np.column_stack([starts, slopes]))
        borders = np.cumsum(list(map(len, known)))[:-1]
        points = np.split(weights[:, : text.width], borders, axis=1)
        contrasts = np.split(_contrasts(text, y), borders, axis=1)
        lexicons = map(_lexicon, columns, known, points, contrasts)
        points_table = Points("text filter", y.names, sums, risk=risk)
        hypothesis = TextFilter(points_table, tuple(one for one in lexicons if one.fragments))
        if len(columns) == 1:  # These rows are scored next, and need not be searched again.
            totals = text.totals(np.round(points[0]).T)
            for lexicon in hypothesis.lexicons:
                table.remembered(lexicon.column, lexicon, totals.view)
        return Fit(hypothesis, cv_mistakes=mistakes)


def _side_by_side(parts: tuple[Matches, ...]) -> Matches:
    if len(parts) == 1:
        return parts[0]
    firsts = np.cumsum([0, *(part.width for part in parts)]).tolist()
    found = np.concatenate([part.found + first for part, first in zip(parts, firsts, strict=False)])
    order = np.argsort(np.concatenate([part.rows for part in parts]), kind="stable")
    return Matches(found[order], np.sum([part.ends for part in parts], axis=0), firsts[-1])


def _ordinary_columns(inputs: Inputs) -> tuple[list[Term], Floats, Floats, Floats]:
    """The terms; their scaled values after a column of ones; and their centres and scales."""
    terms = linear_terms(inputs)
    for index, term in enumerate(terms):
        if isinstance(term, Amount):
            values = term.feature.values(inputs.table)
            if 0 < np.isnan(values).sum() < len(values):
                middle = float(np.nanquantile(values, 0.5, method="lower"))
                terms[index] = msgspec.structs.replace(term, blank=middle)
    matrix = design_matrix(terms, inputs.table)
    amounts = np.array([isinstance(term, Amount) for term in terms], dtype=bool)
    centre = np.where(amounts, matrix.mean(axis=0), 0.0)
    scale = np.where(amounts & (np.ptp(matrix, axis=0) > 0), matrix.std(axis=0), 1.0)
    scale /= _COLUMN_SCALE
    dense = np.column_stack([np.ones(len(matrix)), (matrix - centre) / scale])
    return terms, dense, centre, scale


def _cross_validate(
    design: Design, y: Labels, rng: np.random.Generator
) -> tuple[float, int | None, Risk | None]:
    """Raise the firmness until a smoothed count of held-out mistakes stops falling.

    The odds come from the same folds, as a filter is far too sure of its own training rows.
    """
    if len(y) < 10 * _FOLDS:
        return _FIRMNESS[3], None, None
    rows = rng.permutation(len(y))[:_MOST_VALIDATED]
    # Many rows, or many classes, need fewer folds to show the best firmness.
    used = min(_FOLDS, -(-_ENOUGH_CHECKED * _FOLDS // (len(y) * -(-len(y.names) // 10))))
    trains = np.arange(len(rows)) % _FOLDS != np.arange(used)[:, None]
    machine, (folds, checked) = Machine(design, y, rows, trains), np.nonzero(~trains)
    codes, prices = y.codes[rows[checked]], design.prices[rows[checked]]
    best: tuple[float, float, Floats] = (np.inf, _FIRMNESS[0], np.zeros(len(prices)))
    patience = int(len(y.names) > 2)  # With many classes, the loss may be level before it falls.
    for firmness in _FIRMNESS:
        machine.fit(firmness, rng, _ROUGH)
        leads = _leads(machine.scores.reshape(used, -1, len(rows))[folds, :, checked], codes)
        loss = float(prices @ (1 - np.tanh(4 * leads / (np.abs(leads).mean() + 1e-12))))
        if loss <= best[0]:
            best = (loss, firmness, leads)
        elif (patience := patience - 1) < 0:
            break
    _, firmness, leads = best
    slope = fitted_slope(np.outer(leads, [POINTS, 0]), np.zeros(len(leads), int), prices)
    return firmness, round(np.mean(leads <= 0) * len(y)), Risk(slope)


def _leads(scores: Floats, codes: Ints) -> Floats:
    """How far the class of each row is ahead of its nearest rival."""
    if scores.shape[1] == 1:
        return np.asarray(scores[:, 0] * (2 * codes - 1))
    own = codes[:, None] == np.arange(scores.shape[1])
    return np.asarray(scores[own] - np.where(own, -np.inf, scores).max(axis=1))


def _fitted(design: Design, y: Labels, firmness: float, rng: np.random.Generator) -> Floats:
    machine = Machine(design, y, np.arange(len(y)), np.ones((1, len(y)), bool))
    machine.fit(firmness, rng)
    return machine.weights


def _contrasts(text: Matches, y: Labels) -> Floats:
    """For each line, how much commoner each fragment is in its class than in the others."""
    counts, members = text.tallies(np.arange(len(y)), y.codes, len(y.names)), y.counts[:, None]
    contrasts = counts / (members + 1) - (counts.sum(axis=0) - counts) / (len(y) - members + 1)
    return np.asarray(contrasts[int(len(y.names) == 2) :])


def _pruned(design: Design, y: Labels, most: int, rng: np.random.Generator) -> Design:
    """Drop the terms that move the scores least, refitting as they go, until few enough remain."""
    text, _, dense, _ = design
    kept = np.ones(text.width + dense.shape[1], dtype=bool)
    shares = np.bincount(text.found, minlength=text.width) / len(y)
    deviations = np.append(np.sqrt(shares * (1 - shares)), dense.std(axis=0))
    constant = text.width
    while (count := int(kept.sum()) - 1) > most:
        worth = np.linalg.norm(_fitted(design, y, 0.3, rng), axis=0) * deviations - ~kept
        worth[constant] = np.inf
        count = max(most, count // 2 if count > 4 * most else count * 4 // 5)
        kept[np.argsort(-worth, kind="stable")[count + 1 :]] = False
        # The fragments and columns that are dropped are emptied, so their weights stay at zero.
        left = np.flatnonzero(kept[:constant]).astype(np.int32)
        found, ends, _ = text.narrowed(left)
        emptied = Matches(left[found], ends, constant)
        design = design._replace(text=emptied, dense=dense * kept[constant:])
    return design


def _lexicon(column: str, known: Array, weights: Floats, contrasts: Floats) -> Lexicon:
    """Keep the fragments that earn points, with those that best tell the classes apart first."""
    points = np.round(weights).astype(np.int32)
    earns = np.flatnonzero(points.any(axis=0))
    fragments, points = known[earns], points[:, earns]
    # Whole words and phrases in unspaced script read best. Each is worth all that is inside it.
    sizes, spaced = np.strings.str_len(fragments), np.strings.startswith(fragments, " ")
    words = spaced & (np.strings.find(fragments, " ", 1) == sizes - 1)
    phrases = (fragments >= _UNSPACED) & (sizes > 1) & np.strings.isalpha(fragments)
    readable = np.flatnonzero(words | phrases)[:_RANKED]
    inside = matches_within(fragments[readable], fragments).totals(points.T)
    contrast, telling = contrasts[:, earns[readable]].T, np.zeros(len(earns))
    telling[readable] = (inside * np.sign(contrast) * np.abs(contrast) ** 0.5).max(axis=1)
    order: Ints = np.lexsort((-np.abs(points).max(axis=0), -telling))
    return Lexicon(column, tuple(fragments[order].tolist()), points[:, order])
