"""Semi-supervised learning: any classifier's learner, helped by rows that have no label.

Rows are linked by scaled columns and TF-IDF words. A row's class is guessed from the labels that
reach it, outright or in the labelled rows' proportions, whichever cross-validates better. That
costs up to eleven more fits.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array

from paclearn.arrays import Bools, Floats, Ints
from paclearn.errors import InputError
from paclearn.features.encoder import Inputs
from paclearn.features.scaling import Scaling
from paclearn.features.word_space import WordSpace
from paclearn.model.hypothesis import Classifier
from paclearn.model.learner import Fit, Learner
from paclearn.tables import Labels, Table
from paclearn.wording import counted

MOST_ROWS = 2_000
"""The most labelled rows that may be helped, and the most unlabelled ones that help them."""
_FEWEST_LABELS = 10
_FOLDS = 5
_TRIAL_ROWS = 400  # Each fold learns from fewer guesses than the final model, to save time.
NEIGHBOURS = 10
_CARRY = 0.9  # The share of a label that each step passes on.
_STEPS = 30
_FARTHEST = 3.0  # In standard deviations, so that one wild column does not decide who is near.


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
        prices, weights = y.weights, inputs.weights
        if weights is not None:  # A row with a guessed label counts as an average one.
            prices, weights = prices * weights, np.append(weights, np.ones(len(rows) - n))
        inputs = Inputs(table.take(rows), inputs.encoder, weights)
        links, places = _links(inputs), np.argsort(np.lexsort((rng.random(n), y.codes))) % _FOLDS

        def guesses(known: Ints, in_proportion: bool) -> Labels:
            return replace(y, codes=_spread(links, known, y.take(known), in_proportion))

        def taught(known: Ints, guessed: int, labels: Labels) -> Fit:
            rows = np.append(known, np.arange(n, len(inputs))[:guessed])
            return self.learner.fit(inputs.take(rows), labels.take(rows), rng)

        def decided(fit: Fit) -> Ints:
            assert isinstance(fit.hypothesis, Classifier)
            return fit.hypothesis.decide(inputs.table.take(np.arange(n)))

        def mistakes(answers: Callable[[Ints], Ints]) -> Bools:
            """Cross-validate a way to answer for the labelled rows, given some of them."""
            given = np.array([answers(np.flatnonzero(places != one))[:n] for one in range(_FOLDS)])
            return np.asarray(given[places, np.arange(n)] != y.codes)

        alone = mistakes(lambda known: decided(taught(known, 0, y)))
        outright = prices @ mistakes(lambda known: guesses(known, False).codes)
        shifted = prices @ mistakes(lambda known: guesses(known, True).codes)
        shift, most = bool(shifted < outright), max(_TRIAL_ROWS, n)
        # The guesses are cheap to check, and a model of them is rarely better than they are.
        if min(outright, shifted) < prices @ alone:
            helped = mistakes(lambda known: decided(taught(known, most, guesses(known, shift))))
            noise = math.sqrt(np.square(prices[alone != helped]).sum())
            if prices @ helped < prices @ alone - noise:
                fit = taught(np.arange(n), MOST_ROWS, guesses(np.arange(n), shift))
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


def _noted(fit: Fit, note: str) -> Fit:
    return replace(fit, notes=(*fit.notes, note))


def _links(inputs: Inputs) -> Any:
    """Join each row to its nearest, scaled as in label spreading (Zhou and others, 2003)."""
    n, distances = len(inputs), _squared_distances(inputs)
    np.fill_diagonal(distances, np.inf)
    count = min(NEIGHBOURS, n - 1)
    nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
    # Rows that share nothing are all equally far, and none of them is a neighbour.
    farthest = np.where(np.isinf(distances), 0, distances).max(axis=1, keepdims=True)
    near = np.take_along_axis(distances, nearest, axis=1) < farthest
    links = csr_array((1.0 * near.ravel(), nearest.ravel(), count * np.arange(n + 1)), (n, n))
    links = links + links.T
    scale = diags_array(np.maximum(links.sum(axis=1), 1) ** -0.5)
    return scale @ links @ scale


def _spread(links: Any, known: Ints, y: Labels, in_proportion: bool) -> Ints:
    """Give each row the class with the largest share of what reaches it from the known rows.

    ``in_proportion`` first shifts each class's shares until it is as common as among those.
    """
    reached = seeds = np.zeros((links.shape[0], len(y.names)))
    seeds[known, y.codes] = 1
    for _ in range(_STEPS):
        reached = _CARRY * (links @ reached) + seeds
    reached = reached + 1e-30 * y.counts  # A row out of reach gets the usual mix.
    shares = reached / reached.sum(axis=1, keepdims=True)
    shifts, step = np.zeros(len(y.names)), 1.5 * float(shares.std())
    for _ in range(60 * in_proportion):
        given = np.bincount((shares + shifts).argmax(axis=1), minlength=len(shifts)) / len(shares)
        shifts, step = shifts + step * (y.counts / len(y) - given), 0.95 * step
    guesses: Ints = (shares + shifts).argmax(axis=1).astype(np.int32)
    guesses[known] = y.codes
    return guesses


def _squared_distances(inputs: Inputs) -> Floats:
    """Columns and text each put two typical rows at a squared distance of about two."""
    table, encoder = inputs.table, inputs.encoder
    distances = np.zeros((len(table), len(table)), dtype=np.float32)
    if filled := [one for one in encoder.features if not np.isnan(one.values(table)).all()]:
        points = Scaling.fit(filled, table).points(table).clip(-_FARTHEST, _FARTHEST)
        # On a grid of 1/64 the products are exact, whatever order the threads add them in.
        points = np.round(64 * points)
        lengths = np.square(points).sum(axis=1)
        distances += (lengths[:, None] + lengths - 2 * (points @ points.T)) / max(lengths.mean(), 1)
    if encoder.texts:
        with suppress(InputError):  # Texts with no word in common say nothing about nearness.
            words = WordSpace.fit(encoder.texts, table).points(table)
            distances += 2 - 2 * (words @ words.T).toarray()
    return distances
