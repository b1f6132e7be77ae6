"""The best linear rule that we can give: a smooth fit or a direct search, by cross-validation.

The search sharpens a sigmoid loss, and anneals on the count of mistakes. Weights keep four
significant digits, or more where rounding would add mistakes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from paclearn.arrays import Bools, Floats, Ints
from paclearn.learners.descent import minimise
from paclearn.learners.linear.design import beside
from paclearn.learners.linear.perceptron import answers_of
from paclearn.learners.linear.search_kernels import search_lines
from paclearn.learners.logistic import Outcome

_PENALTIES = (100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.001)
_CONSTANT = 10.0  # A large x0 spares its weight nearly all the penalty.
_MOST_ROTATED = 600  # With more columns, finding their axes costs more than it saves.
_MOVES_AT_ONCE = 200


@dataclass(frozen=True, eq=False)
class Rule:
    """Weights, the cross-validation mistakes of their method, and whether it was direct search."""

    weights: Floats
    cv_mistakes: int | None
    searched: bool


def best_rule(
    X: Floats,
    codes: Ints,
    classes: int,
    prices: Floats,
    rng: np.random.Generator,
    counts: Sequence[Any] = (),
) -> Rule:
    """Fit ridge logistic regression, then search for fewer mistakes if that helps on unseen rows.

    Cross-validation picks the penalty, and picks the search only when it wins by more than the
    standard error of the difference. ``prices`` gives the cost of a mistake on each row, 1 on
    average. Sparse ``counts`` of words follow the columns of ``X``; they are too many to search.
    """
    rows = _Rows.of(X, codes, classes, prices, counts)
    if len(X) < 2:
        return Rule(rows.unscaled(rows.smooth_fit(1.0)), None, False)
    # A large table needs fewer of the five folds to tell the methods apart.
    folds = rng.permutation(len(X)) % 5
    helds = [folds == fold for fold in range(min(5, len(X), 15_000 // len(X) + 1))]
    trains = [rows.take(np.flatnonzero(~held)) for held in helds]
    tests = [rows.take(np.flatnonzero(held)) for held in helds]

    fits = best_fits = [train.smooth_fit(_PENALTIES[0]) for train in trains]
    best_penalty, least, worse = 1.0, np.inf, 0
    for penalty in _PENALTIES:
        fits = [train.smooth_fit(penalty, fit) for train, fit in zip(trains, fits, strict=True)]
        loss = sum(test.validation_loss(fit) for test, fit in zip(tests, fits, strict=True))
        if loss < least:
            best_penalty, best_fits, least, worse = penalty, fits, loss, 0
        elif (worse := worse + 1) == 2:
            break

    def held_out(fits: list[Floats]) -> Bools:
        return np.concatenate([test.wrong(fit) for test, fit in zip(tests, fits, strict=True)])

    pairs = zip(trains, best_fits, strict=True)
    smooth = held_out(best_fits)
    direct = held_out(
        [fit if counts else one.search(fit, best_penalty, 1, rng) for one, fit in pairs]
    )
    gains = np.concatenate([test.prices for test in tests]) * (smooth.astype(float) - direct)
    searched = bool(gains.sum() > np.linalg.norm(gains))
    weights = rows.smooth_fit(best_penalty, np.mean(best_fits, axis=0))
    if searched:
        weights = rows.search(weights, best_penalty, 1, rng)
    cv_mistakes = round(len(X) * float((direct if searched else smooth).mean()))
    return Rule(rows.unscaled(weights), cv_mistakes, searched)


def fewest_mistakes(
    X: Floats, codes: Ints, classes: int = 2, *, rounds: int, rng: np.random.Generator
) -> Floats:
    """Search for the weights with the fewest training mistakes, in rounds of 200 line searches.

    The problem is NP-hard, so the result need not be the best; nor need it do well on new rows.
    """
    rows = _Rows.of(X, codes, classes, np.ones(len(codes)))
    return rows.unscaled(rows.search(rows.smooth_fit(0.1), 0.1, rounds, rng))


@dataclass(frozen=True, eq=False)
class _Rows:
    """Labelled rows, centred and scaled, with x0; and the axes and variances of their columns."""

    Z: Floats
    codes: Ints
    outcome: Outcome
    centre: Floats
    scale: Floats
    axes: Floats | None
    variances: Floats

    @classmethod
    def of(
        cls, X: Floats, codes: Ints, classes: int, prices: Floats, counts: Sequence[Any] = ()
    ) -> "_Rows":
        Z: Any = np.empty((len(X), X.shape[1] + 1))
        low, high = X.min(axis=0), X.max(axis=0)
        span = np.where(high > low, high - low, 1.0)
        Z[:, 0], cells = _CONSTANT, Z[:, 1:]
        np.divide(np.subtract(X, low, out=cells), span, out=cells)  # Squares cannot overflow now.
        means = cells.mean(axis=0)
        cells -= means
        # Halfway, in ratio, between the standard deviation and the range: by the first alone, a
        # rare category would look as important as a common one.
        spread = np.sqrt(0.4 * np.sqrt(np.einsum("ij,ij->j", cells, cells) / len(X))) + 1e-3
        cells /= spread
        Z = beside(Z, counts)  # They stay as they are, since centring would fill them.
        if counts or Z.shape[1] > _MOST_ROTATED:
            variances, axes = (Z**2).mean(axis=0), None
        else:
            variances, axes = np.linalg.eigh(Z.T @ Z / len(X))
        added = (0, Z.shape[1] - 1 - X.shape[1])
        frame = np.pad(low + means * span, added), np.pad(spread * span, added, constant_values=1)
        wanted = 1.0 * (codes == np.arange(int(classes == 2), classes)[:, None])
        return cls(Z, codes, Outcome(wanted, prices, "logit"), *frame, axes, abs(variances))

    @property
    def prices(self) -> Floats:
        return self.outcome.weights

    def take(self, rows: Ints) -> "_Rows":
        return replace(
            self, Z=self.Z[rows], codes=self.codes[rows], outcome=self.outcome.take(rows)
        )

    def unscaled(self, weights: Floats) -> Floats:
        slopes = weights[:, 1:] / self.scale
        return np.column_stack([_CONSTANT * weights[:, 0] - slopes @ self.centre, slopes])

    def wrong(self, weights: Floats) -> Bools:
        wrong: Bools = answers_of(self.Z @ weights.T) != self.codes
        return wrong

    def mistakes(self, weights: Floats) -> float:
        return float(self.prices @ self.wrong(weights))

    def validation_loss(self, weights: Floats) -> float:
        """Mistakes plus the Brier score, which steadies their count."""
        misses = self.outcome.evaluate(weights @ self.Z.T)[0] - self.outcome.y
        brier = np.square(misses).sum(axis=0) * (2 if len(weights) == 1 else 1)
        return self.mistakes(weights) + float(self.prices @ brier)

    def smooth_fit(
        self, penalty: float, start: Floats | None = None, *, bounded: bool = False
    ) -> Floats:
        """Minimise the logistic loss, or the ``bounded`` sigmoid loss, plus a ridge penalty."""
        outcome, lines = self.outcome, len(self.outcome.y)

        def doubts(chances: Floats) -> Floats:
            """The chance of any class but the label."""
            return np.asarray(np.abs(chances - outcome.y).sum(axis=0) / min(lines, 2))

        def objective(weights: Floats) -> tuple[float, Floats]:
            chances, deviance = outcome.evaluate(weights @ self.Z.T)
            loss, pulls, ridge = deviance / 2, outcome.residuals(chances), penalty * weights
            if bounded:
                doubt = doubts(chances)
                loss, pulls = float(self.prices @ doubt), pulls * (1 - doubt)
            return loss + float(np.vdot(ridge, weights)) / 2, ridge - pulls @ self.Z

        start = np.zeros((lines, self.Z.shape[1])) if start is None else start
        # A row's loss bends about as much as it is large, up to a quarter.
        bend = float(self.prices @ doubts(outcome.evaluate(start @ self.Z.T)[0]))
        inverse = 1 / (self.variances * min(bend, len(self.codes) / 2) / (2 * lines) + penalty)
        if self.axes is None:
            return minimise(objective, start, inverse.__mul__, steps=200, tolerance=1e-5)
        rotated = (self.axes * inverse) @ self.axes.T
        return minimise(objective, start, rotated.__rmatmul__, steps=200, tolerance=1e-5)

    def search(
        self, start: Floats, penalty: float, rounds: int, rng: np.random.Generator
    ) -> Floats:
        """Sharpen the sigmoid loss towards a count of mistakes, then anneal on the count itself."""
        best = weights = start
        for stage in range(1, min(rounds + 2, 7)):
            weights = self.smooth_fit(penalty / 4**stage, weights, bounded=True)
            best = min(best, weights, key=self.mistakes)
        weights, fewest = best.copy(), self.mistakes(best)
        columns = np.ascontiguousarray(self.Z.T)
        reach = 1 / np.sqrt(np.maximum(np.einsum("ij,ij->i", columns, columns) / len(self.Z), 0.01))
        for turn in range(rounds):
            if not (fewest and weights.any()):
                break
            line = turn % len(weights)
            signs, leads, prices = self._contest(weights, line)
            picks = rng.integers(len(columns), size=(_MOVES_AT_ONCE, 3))
            lengths = np.abs(leads).mean() * 10 ** rng.uniform(-2, 0, (_MOVES_AT_ONCE, 1))
            mixes = rng.normal(size=picks.shape) * reach[picks] * lengths
            mixes *= np.arange(3) <= rng.integers(3, size=(_MOVES_AT_ONCE, 1))
            temperature = 0.6 - 0.5 * (turn + 1) / rounds
            moved, pocketed = np.zeros(len(columns)), weights.copy()
            found = np.zeros(len(columns))
            draws = rng.random(_MOVES_AT_ONCE)
            search_lines(
                columns * signs, leads, prices, picks, mixes, draws, temperature, moved, found
            )
            weights[line] += moved
            pocketed[line] += found
            if (mistakes := self.mistakes(pocketed)) < fewest:
                best, fewest = pocketed, mistakes
            weights *= np.linalg.norm(best) / np.linalg.norm(weights)
        return best

    def _contest(self, weights: Floats, line: int) -> tuple[Floats, Floats, Floats]:
        """Pose one line against all the others as a yes/no problem: its signs, leads and prices."""
        scores = self.Z @ weights.T
        if len(weights) == 1:
            signs = 2.0 * self.codes - 1
            return signs, signs * scores[:, 0], self.prices
        own, ours = scores[:, line].copy(), self.codes == line
        scores[:, line] = -np.inf
        signs = 2.0 * ours - 1
        # A row that a third class has taken stays wrong whatever this line does.
        at_stake = ours | (scores.argmax(axis=1) == self.codes)
        return signs, signs * (own - scores.max(axis=1)), self.prices * at_stake
