"""Semi-supervised learning: any classifier's learner, helped by rows that have no label.

Rows are linked by scaled columns and TF-IDF words. A row's class is guessed from the labels that
reach it, outright or in the labelled rows' proportions, whichever cross-validates better. That
costs up to eleven more fits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.features.encoder import Inputs
from paclearn.learners.neighbours import Graph, likeliest, proportioned
from paclearn.model.hypothesis import Classifier
from paclearn.model.learner import Fit, Learner
from paclearn.tables import Labels, Table
from paclearn.wording import counted

MOST_ROWS = 2_000
"""The most labelled rows that may be helped, and the most unlabelled ones that help them."""
_FEWEST_LABELS = 10
_FOLDS = 5
_TRIAL_ROWS = 400  # Each fold learns from fewer guesses than the final model, to save time.

_Guess = Callable[[Floats, Ints], Ints]


@dataclass(frozen=True)
class FewLabelsLearner:
    """Guesses labels from each row's neighbours, and lets ``learner`` learn from those too.

    It does so only where cross-validation on the labelled rows says that it helps.

    Parameters
    ----------
    learner
        Makes the model, either way.
    extended
        Gives the training rows, followed by the unlabelled rows that may be used beside them.
    """

    learner: Learner[Labels]
    extended: Callable[[Table], Table]

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        """Learn with the unlabelled rows or without; a note says which, and why."""
        plain, n = self.learner.fit(inputs, y, rng), len(y)
        table = self.extended(inputs.table)
        spare = len(table) - n
        if not _FEWEST_LABELS <= n <= MOST_ROWS or spare < n / 2:
            return _noted(
                plain,
                f"Unlabelled rows were not used. They are tried with {_FEWEST_LABELS} to "
                f"{MOST_ROWS:,} labelled training rows and at least half as many usable ones "
                f"without labels; here there are {n:,} and {spare:,}.",
            )
        rows = np.append(np.arange(n), n + rng.permutation(spare)[:MOST_ROWS])
        study = _Study.of(self.learner, Inputs(table.take(rows), inputs.encoder), y, rng)
        alone = study.mistakes(study.fit_alone)
        guess = min((likeliest, proportioned), key=lambda one: study.price(study.misguessed(one)))
        # The guesses are cheap to check, and a model of them is rarely better than they are.
        if study.price(study.misguessed(guess)) < study.price(alone):
            helped = study.mistakes(partial(study.fit_helped, guess, max(_TRIAL_ROWS, n)))
            noise = math.sqrt(np.square(y.weights[alone != helped]).sum())
            if study.price(helped) < study.price(alone) - noise:
                fit = study.fit_helped(guess, MOST_ROWS, np.ones(n, dtype=bool))
                return _noted(
                    # The learner's own curve is about guessed labels, so it is dropped.
                    replace(fit, cv_mistakes=int(helped.sum()), curve=(), used_unlabelled=True),
                    f"Learnt from {counted(len(rows) - n, 'unlabelled row')} too, with labels "
                    f"guessed from their neighbours: cross-validation mistakes fell from "
                    f"{alone.sum():,} to {helped.sum():,} of {n:,}.",
                )
        return _noted(
            plain, "Unlabelled rows were not used: cross-validation showed no clear gain."
        )


@dataclass(frozen=True, eq=False)
class _Study:
    """Cross-validation over the labelled rows, which come first in ``inputs``."""

    learner: Learner[Labels]
    inputs: Inputs
    y: Labels
    graph: Graph
    folds: tuple[Bools, ...]
    rng: np.random.Generator

    @classmethod
    def of(
        cls, learner: Learner[Labels], inputs: Inputs, y: Labels, rng: np.random.Generator
    ) -> "_Study":
        places = np.argsort(np.lexsort((rng.random(len(y)), y.codes))) % _FOLDS
        folds = tuple(places == fold for fold in range(_FOLDS))
        return cls(learner, inputs, y, Graph.of(inputs), folds, rng)

    def price(self, wrong: Bools) -> float:
        return float(self.y.weights[wrong].sum())

    def guesses(self, guess: _Guess, known: Bools) -> Ints:
        codes = self.y.codes[known]
        guesses = guess(self.graph.spread(np.flatnonzero(known), codes, len(self.y.names)), codes)
        guesses[np.flatnonzero(known)] = codes
        return guesses

    def misguessed(self, guess: _Guess) -> Bools:
        wrong = np.zeros(len(self.y), dtype=bool)
        for fold in self.folds:
            wrong[fold] = self.guesses(guess, ~fold)[: len(fold)][fold] != self.y.codes[fold]
        return wrong

    def fit_alone(self, known: Bools) -> Fit:
        rows = np.flatnonzero(known)
        return self.learner.fit(self.inputs.take(rows), self.y.take(rows), self.rng)

    def fit_helped(self, guess: _Guess, most: int, known: Bools) -> Fit:
        rows = np.append(np.flatnonzero(known), np.arange(len(known), len(self.inputs))[:most])
        guessed = replace(self.y, codes=self.guesses(guess, known)[rows].astype(np.int32))
        return self.learner.fit(self.inputs.take(rows), guessed, self.rng)

    def mistakes(self, fit: Callable[[Bools], Fit]) -> Bools:
        wrong = np.zeros(len(self.y), dtype=bool)
        for fold in self.folds:
            hypothesis = fit(~fold).hypothesis
            assert isinstance(hypothesis, Classifier)
            decided = hypothesis.decide(self.inputs.table.take(np.flatnonzero(fold)))
            wrong[fold] = decided != self.y.codes[fold]
        return wrong


def _noted(fit: Fit, note: str) -> Fit:
    return replace(fit, notes=(*fit.notes, note))
