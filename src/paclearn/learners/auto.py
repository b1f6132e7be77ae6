"""The default learner."""

import math
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from paclearn.features.base import Feature
from paclearn.features.encoder import Inputs
from paclearn.learners.concepts import (
    ConjunctionLearner,
    IntervalLearner,
    RulesLearner,
    ThresholdLearner,
)
from paclearn.learners.hidden_bits import telling_bits
from paclearn.learners.scorecard import ScorecardLearner
from paclearn.learners.scorecard.form import Form
from paclearn.model.learner import Fit, Learner
from paclearn.points.concept import MOST_RULES, Concept
from paclearn.tables import Labels
from paclearn.wording import listed, quoted

_ROWS_PER_CONDITION = 4
_SHORT = 3
_ENOUGH_FOR_A_CARD = 3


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
        if self._shapes_a_card:
            fit = self._card(self.max_terms).fit(inputs, y, rng)
            note = "Left out as free text, which a card cannot read: {}."
            texts = listed([quoted(name) for name in inputs.encoder.texts])
            return replace(fit, notes=(note.format(texts),)) if texts else fit
        if inputs.encoder.texts:
            return self._with_text(inputs, y, rng)
        if self.textbook:
            if clean := self._clean_concept(inputs, y, rng):
                return clean
            if _is_truth_table(inputs):
                rules = RulesLearner(min(self.max_terms or MOST_RULES, MOST_RULES)).fit(
                    inputs, y, rng
                )
                if isinstance(rules.hypothesis, Concept) and np.array_equal(
                    rules.hypothesis.decide(inputs.table), y.codes
                ):
                    return rules
        scorecard = self._card(self.max_terms)
        plain = scorecard.fit(inputs, y, rng)
        if not (bits := telling_bits(inputs, y)):
            return plain
        best = self._clean_concept(_seen_through(inputs, *bits), y, rng) or scorecard.fit(
            _seen_through(inputs, *inputs.encoder.features, *bits), y, rng
        )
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
        singles = [ThresholdLearner(), IntervalLearner(), ConjunctionLearner(min(most, _SHORT))]
        lists = [RulesLearner(rules) for rules in dict.fromkeys((min(most, 3), min(most, 30)))]
        return (*(singles if len(y.names) == 2 else ()), *lists, *shorter)

    @property
    def _shapes_a_card(self) -> bool:
        return bool(self.max_columns or self.rising or self.falling) or self.max_conditions in {
            1,
            2,
        }

    def _with_text(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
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
        texts = listed([quoted(name) for name in inputs.encoder.texts])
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
        for learner in (ThresholdLearner(), IntervalLearner(), ConjunctionLearner(most)):
            fit = learner.fit(inputs, y, rng)
            if isinstance(fit.hypothesis, Concept) and fit.hypothesis.versions:
                return fit
        return None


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
