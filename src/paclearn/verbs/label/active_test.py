"""Certifying a model from few labels, by asking mostly about the rows that it doubts."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.model.hypothesis import Classifier
from paclearn.proof.evidence import SampledMistakes
from paclearn.proof.sampling import best_wager, log_wealth
from paclearn.tables import Table, label_key
from paclearn.verbs.label.asking import Answer

# Strata by rank of doubt, narrow where the mistakes usually are.
_BORDERS = np.array([0, 0.01, 0.025, 0.05, 0.08, 0.12, 0.17, 0.24, 0.33, 0.45, 0.65, 1])
_MOST_PILOT_ROWS = 1000
_ANSWERS_PER_PLAN = 8


class ActiveTest:
    """Goes through a pool in random order, asking about each row with its stratum's chance.

    The bound is `sampled_bound`, so it holds whenever the user stops, and wherever the mistakes
    are. The strata come from a pilot of rows that are never asked about. A skip is a mistake.
    Where the doubts are not ``ranked``, every row is as likely to be asked about.
    """

    def __init__(
        self,
        hypothesis: Classifier,
        pool: Table,
        epsilon: float,
        delta: float,
        seed: int,
        *,
        ranked: bool = True,
    ) -> None:
        rng, piloted = np.random.default_rng([seed, 3]), min(len(pool) // 20, _MOST_PILOT_ROWS)
        pilot, self.order = np.split(rng.permutation(len(pool)), [piloted * ranked])
        self.coins = rng.random(len(self.order))
        doubt = hypothesis.doubts(pool) if ranked else np.zeros(len(pool))
        ranks = np.searchsorted(np.sort(doubt[pilot]), doubt[self.order]) / (len(pilot) + 1)
        self.strata = np.searchsorted(_BORDERS, ranks, side="right") - 1
        self.keys = [*map(label_key, hypothesis.classes), None]
        self.decisions = hypothesis.decide(pool)
        self.epsilon, self.goal = epsilon, -math.log(delta)
        self.guesses, self.prior = _guesses(epsilon, informed=len(pilot) >= 20)
        self._start()

    def next_row(self, answers: Sequence[Answer]) -> int | None:
        """The next row; None once the claim is proved or hopeless, or the pool is spent."""
        if abs(self._wealth(answers) + self.goal / 2) > 1.5 * self.goal:
            return None
        return int(self.order[self._place]) if self._place < len(self.order) else None

    def evidence(self, answers: Sequence[Answer]) -> SampledMistakes:
        """All that has been seen, up to the next question."""
        if self._seen != list(answers[: len(self._seen)]):  # An answer was taken back.
            self._start()
        for answer in answers[len(self._seen) :]:
            self._take(answer)
        staked = tuple(self._rows_by_stake), tuple(self._rows_by_stake.values())
        return SampledMistakes(self._mistakes, len(answers), self._paid, *staked)

    def outlook(self, answers: Sequence[Answer]) -> str:
        """Say whether to go on, if the claim is not yet proved."""
        if self._wealth(answers) < -2 * self.goal:
            return "The labels so far speak against the limit, so more are unlikely to prove it."
        if self.next_row(answers) is None:
            return "The pool ran out before the limit was proved."
        return "More labels may prove the limit, and going on keeps the bound valid."

    def _wealth(self, answers: Sequence[Answer]) -> float:
        bets = self.evidence(answers)
        return log_wealth(self.epsilon, bets.paid, bets.stakes, bets.rows)

    def _start(self) -> None:
        self._seen, self._rows_by_stake = list[Answer](), Counter[float]()
        self._place, self._mistakes, self._paid, self._belief = 0, 0, 0.0, self.prior
        self._go_on()

    def _take(self, answer: Answer) -> None:
        if self._place >= len(self.order) or answer.row != self.order[self._place]:
            raise InputError("The saved answers are not about the rows that this test asks about.")
        stratum, predicted = self.strata[self._place], self.keys[self.decisions[answer.row]]
        wrong = answer.label is None or label_key(answer.label) != predicted
        self._pay_tolls(self._place + 1)
        self._paid += self._wager.outcome(stratum, wrong)
        self._mistakes += wrong
        belief = self._belief * (self.guesses if wrong else 1 - self.guesses)[:, stratum]
        self._belief = belief / belief.sum()
        self._seen.append(answer)
        self._go_on()

    def _go_on(self) -> None:
        """Plan the wager again if that is due, and pass the rows before the next question."""
        if not len(self._seen) % _ANSWERS_PER_PLAN:
            errors = (self._belief[:, None] * self.guesses).sum(axis=0)
            growth_per_row = self.goal / max(len(self.order) - self._place, 1)
            self._wager = best_wager(np.diff(_BORDERS), errors, self.epsilon, growth_per_row)
        place, chances = self._place, self._wager.chances
        while place < len(self.order) and self.coins[place] >= chances[self.strata[place]]:
            place += 1
        self._pay_tolls(place)

    def _pay_tolls(self, until: int) -> None:
        self._paid += float(self._wager.tolls[self.strata[self._place : until]].sum())
        self._rows_by_stake[self._wager.stake] += until - self._place
        self._place = until


def _guesses(epsilon: float, informed: bool) -> tuple[Floats, Floats]:
    """Ways that the error might fall off with confidence, by stratum, and a prior over them."""
    guesses, prior = [], []
    for fraction, weight in ((0.2, 1), (0.35, 2), (0.5, 3), (0.65, 2), (0.8, 1)):
        error = fraction * epsilon
        for reach, chance in ((2, 3), (3.5, 3), (7, 2), (1e6, 1))[0 if informed else -1 :]:
            found = -np.expm1(-_BORDERS / (reach * error))
            rates = error * (0.97 * np.diff(found) / found[-1] / np.diff(_BORDERS) + 0.03)
            guesses.append(np.minimum(rates, 0.6))
            prior.append(weight * chance)
    return np.array(guesses), np.array(prior) / sum(prior)
