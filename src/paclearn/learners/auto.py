"""The default learner."""

import math
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.features.base import Category, Feature, Number
from paclearn.features.encoder import Inputs
from paclearn.features.transforms import Bit, bits_of
from paclearn.learners import concepts
from paclearn.learners.scorecard import ScorecardLearner
from paclearn.learners.scorecard.form import Form
from paclearn.model.learner import Fit, Learner
from paclearn.points.concept import MOST_RULES, Concept
from paclearn.tables import Labels
from paclearn.wording import listed, quoted

_ROWS_PER_CONDITION = 4
_SHORT = 3
_ENOUGH_FOR_A_CARD = 3
_BIT_ROWS = 1000
_FEWEST_VALUES = 8
_SURPRISE = 25.0  # A chi-square with three degrees of freedom exceeds it once in 65,000 times.
_SHARE = 0.08
_MOST_BIT_COLUMNS = 4


@dataclass(frozen=True)
class AutoLearner(Form):
    """A scorecard, over binary digits too where they hide a rule; or for free text, a text filter.

    Parameters
    ----------
    keeps_text
        Whether to read free text even where a card of the other columns does as well.
    textbook
        Whether to prefer a classic concept that fits every row. The other settings are those of
        `Form`; where they ask for more than a length, the model is always a card.
    """

    textbook: bool = False
    keeps_text: bool = False

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Pick the kind of model from these rows, and learn it."""
        card, texts = self._card(self.max_terms), listed(list(map(quoted, inputs.encoder.texts)))
        if texts and self._shapes_a_card:
            note = f"Left out as free text, which a card cannot read: {texts}."
            return replace(card.fit(inputs, y, rng), notes=(note,))
        if self._shapes_a_card:
            return card.fit(inputs, y, rng)
        if texts:
            return self._with_text(inputs, y, rng, texts)
        if self.textbook and (clean := self._clean_concept(inputs, y, rng)):
            return clean
        if self.textbook and _is_truth_table(inputs):
            rules = concepts.RulesLearner(min(self.max_terms or MOST_RULES, MOST_RULES))
            fit = rules.fit(inputs, y, rng)
            assert isinstance(fit.hypothesis, Concept)
            if np.array_equal(fit.hypothesis.decide(inputs.table), y.codes):
                return fit
        plain = card.fit(inputs, y, rng)
        if not (bits := telling_bits(inputs, y)):
            return plain
        best = self._clean_concept(_seen_through(inputs, *bits), y, rng)
        best = best or card.fit(_seen_through(inputs, *inputs.encoder.features, *bits), y, rng)
        if not _clearly_better(best, plain):
            return plain
        note = "Binary digits predict better than the numbers alone, so the model uses them."
        return replace(best, notes=(*best.notes, note))

    def rivals(self, y: Labels) -> tuple[Learner[Labels], ...]:
        """Learners of shorter models, which a bound that pays for length may prefer."""
        most = self.max_terms or 30
        shorter = [self._card(terms) for terms in (2, 4, 8) if terms < min(most, len(y) / 20)]
        if self._shapes_a_card:
            return tuple(shorter)
        singles = _one_rule(min(most, _SHORT))
        lists = map(concepts.RulesLearner, dict.fromkeys((min(most, 3), min(most, 30))))
        return (*(singles if len(y.names) == 2 else ()), *lists, *shorter)

    @property
    def _shapes_a_card(self) -> bool:
        limited = self.max_columns or self.max_conditions in {1, 2}
        return bool(limited or self.rising or self.falling)

    def _with_text(self, inputs: Inputs, y: Labels, rng: np.random.Generator, texts: str) -> Fit:
        """A filter has thousands of terms. Beside ordinary columns, it must beat their card."""
        from paclearn.learners.text import TextLearner

        text = TextLearner(self.max_terms).fit(inputs, y, rng)
        ordinary = {one.columns for one in inputs.encoder.features}
        if self.keeps_text or len(ordinary) < _ENOUGH_FOR_A_CARD or text.cv_mistakes is None:
            return text
        card = self._card(self.max_terms).fit(inputs, y, rng)
        mistakes = card.cv_mistakes or 0
        if not card.hypothesis.columns or text.cv_mistakes < mistakes - math.sqrt(mistakes + 1):
            return text
        note = f"Left out as free text, which saved few mistakes or none: {texts}. --use keeps it."
        return replace(card, notes=(*card.notes, note))

    def _card(self, max_terms: int | None) -> ScorecardLearner:
        return ScorecardLearner(
            max_terms, self.max_columns, self.max_conditions, self.rising, self.falling
        )

    def _clean_concept(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit | None:
        if len(y.names) != 2:
            return None
        most = min(self.max_terms or _SHORT, _SHORT, max(len(y) // _ROWS_PER_CONDITION, 1))
        for learner in _one_rule(most):
            fit = learner.fit(inputs, y, rng)
            if isinstance(fit.hypothesis, Concept) and fit.hypothesis.versions:
                return fit
        return None


def _one_rule(most: int) -> tuple[Learner[Labels], ...]:
    conjunction = concepts.ConjunctionLearner(most)
    return concepts.ThresholdLearner(), concepts.IntervalLearner(), conjunction


def _is_truth_table(inputs: Inputs) -> bool:
    """Whether the rows list each setting of some two-valued columns, as those of XOR do."""
    cells = np.array([inputs.table.cell_codes(name) for name in inputs.table.names])
    switches = 2 ** len(cells) <= len(inputs) and all(len(np.unique(one)) == 2 for one in cells)
    return switches and np.unique(cells, axis=1).shape[1] == 2 ** len(cells)


def _seen_through(inputs: Inputs, *features: Feature) -> Inputs:
    return replace(inputs, encoder=msgspec.structs.replace(inputs.encoder, features=features))


def _clearly_better(fit: Fit, plain: Fit) -> bool:
    """Whether it makes far fewer cross-validation mistakes, or as few with far fewer terms."""
    mistakes, before = fit.cv_mistakes or 0, plain.cv_mistakes or 0
    noise = math.sqrt(before + 1)
    shorter = 2 * fit.hypothesis.size <= plain.hypothesis.size
    return mistakes < before - 2 * noise or (shorter and mistakes <= before + noise)


def telling_bits(inputs: Inputs, y: Labels) -> list[Bit]:
    """Return the bits of the columns in which a pair of them explains what no smooth rule does."""
    rows = np.arange(0, len(y), len(y) // _BIT_ROWS + 1)
    table, wanted = inputs.table.take(rows), y.codes[rows] == y.counts.argmax()
    found = []
    words = {style.column for style in inputs.encoder.styles if not style.whole}
    for feature in inputs.encoder.features:
        if not isinstance(feature, Number | Category) or feature.codes or feature.column in words:
            continue
        values = table.numbers(feature.column)
        if bits := bits_of(feature.column, values):
            known = ~np.isnan(values)
            surprise = _surprise(values[known], wanted[known].astype(float), len(bits))
            if surprise > max(_SURPRISE, _SHARE * len(rows)):
                found.append((surprise, bits))
    found.sort(key=lambda one: -one[0])
    return [bit for _, bits in found[:_MOST_BIT_COLUMNS] for bit in bits]


def _surprise(values: Floats, wanted: Floats, width: int) -> float:
    """The largest chi-square of two well-mixed bits against what `_residuals` leaves."""
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) < _FEWEST_VALUES or counts.max() > len(values) / 4:
        return 0.0
    bits = (distinct.clip(-(2**62), 2**62).astype(np.int64)[:, None] >> np.arange(width) & 1) * 2.0
    signs = (bits - 1)[:, np.abs(counts @ (bits - 1)) < 0.6 * len(values)]
    residuals = _residuals(places, wanted - wanted.mean(), counts)
    totals = np.bincount(places, residuals)
    singles, pairs = totals @ signs, (signs.T * totals) @ signs
    squares = np.triu(singles[:, None] ** 2 + singles**2 + pairs**2, 1)
    return float(squares.max(initial=0) / (residuals @ residuals + 1))


def _residuals(places: Ints, centred: Floats, counts: Ints) -> Floats:
    """Take out a line in each of three stretches, which fits any threshold or interval exactly."""
    sums = np.bincount(places, centred).cumsum()
    ends = np.sort([sums.argmin(), sums.argmax()])
    stretch = np.searchsorted(ends, places)
    sizes = np.maximum(np.bincount(stretch), 1)
    ranks = (counts.cumsum() - counts / 2)[places]
    ranks = ranks - (np.bincount(stretch, ranks) / sizes)[stretch]
    centred = centred - (np.bincount(stretch, centred) / sizes)[stretch]
    slopes = np.bincount(stretch, ranks * centred) / (np.bincount(stretch, ranks**2) + 1)
    return np.asarray(centred - slopes[stretch] * ranks)
