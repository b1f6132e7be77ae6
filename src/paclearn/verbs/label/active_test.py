"""Certifying a model from few labels, by asking mostly about the rows that it doubts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.model.hypothesis import Classifier
from paclearn.proof.evidence import SampledMistakes
from paclearn.proof.sampling import Wager, best_wager, log_wealth
from paclearn.tables import Table, label_key
from paclearn.verbs.label.asking import Answer

# Strata by rank of doubt, narrow where the mistakes usually are.
_BORDERS = np.array([0, 0.01, 0.025, 0.05, 0.08, 0.12, 0.17, 0.24, 0.33, 0.45, 0.65, 1])
_MOST_PILOT_ROWS = 1000
_ANSWERS_PER_PLAN = 8


class _Moment(NamedTuple):
    """The game after some answers: the rows gone by, the bets, and the belief about mistakes."""

    place: int
    evidence: SampledMistakes
    belief: Floats
    wager: Wager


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
        rng = np.random.default_rng([seed, 3])
        pilot, self.order = np.split(
            rng.permutation(len(pool)), [min(len(pool) // 20, _MOST_PILOT_ROWS) * ranked]
        )
        self.coins = rng.random(len(self.order))
        doubt = hypothesis.doubts(pool) if ranked else np.zeros(len(pool))
        ranks = np.searchsorted(np.sort(doubt[pilot]), doubt[self.order]) / (len(pilot) + 1)
        self.strata = np.searchsorted(_BORDERS, ranks, side="right") - 1
        self.keys = [*map(label_key, hypothesis.classes), None]
        self.decisions = hypothesis.decide(pool)
        self.epsilon, self.goal = epsilon, -math.log(delta)
        self.guesses, belief = _guesses(epsilon, informed=len(pilot) >= 20)
        self._seen: list[Answer] = []
        self._moments = [
            _Moment(0, SampledMistakes(0, 0, 0.0, (), ()), belief, self._plan(belief, 0))
        ]

    def next_row(self, answers: Sequence[Answer]) -> int | None:
        """The next row; None once the claim is proved or hopeless, or the pool is spent."""
        moment = self._ready(answers)
        if abs(self._wealth(moment) + self.goal / 2) > 1.5 * self.goal:
            return None
        return int(self.order[moment.place]) if moment.place < len(self.order) else None

    def evidence(self, answers: Sequence[Answer]) -> SampledMistakes:
        """All that has been seen, up to the next question."""
        return self._ready(answers).evidence

    def hopeless(self, answers: Sequence[Answer]) -> bool:
        """Whether the bets have lost so much that more labels are unlikely to prove the claim."""
        return self._wealth(self._ready(answers)) < -2 * self.goal

    def _wealth(self, moment: _Moment) -> float:
        bets = moment.evidence
        return log_wealth(self.epsilon, bets.paid, bets.stakes, bets.rows)

    def _ready(self, answers: Sequence[Answer]) -> _Moment:
        """Replay the answers that are new since the last call, and pass on to the next question."""
        while self._seen != list(answers[: len(self._seen)]):
            del self._seen[-1], self._moments[-1]
        for answer in answers[len(self._seen) :]:
            self._moments.append(self._answered(self._passed(self._moments[-1]), answer))
            self._seen.append(answer)
        return self._passed(self._moments[-1])

    def _passed(self, moment: _Moment) -> _Moment:
        place, chances = moment.place, moment.wager.chances
        while place < len(self.order) and self.coins[place] >= chances[self.strata[place]]:
            place += 1
        return self._staked(moment, place)

    def _answered(self, moment: _Moment, answer: Answer) -> _Moment:
        if moment.place >= len(self.order) or answer.row != self.order[moment.place]:
            raise InputError("The saved answers are not about the rows that this test asks about.")
        stratum, predicted = self.strata[moment.place], self.keys[self.decisions[answer.row]]
        wrong = answer.label is None or label_key(answer.label) != predicted
        place, bets, belief, wager = self._staked(moment, moment.place + 1)
        paid = bets.paid + wager.outcome(stratum, wrong)
        bets = replace(bets, mistakes=bets.mistakes + wrong, units=bets.units + 1, paid=paid)
        belief = belief * (self.guesses[:, stratum] if wrong else 1 - self.guesses[:, stratum])
        belief /= belief.sum()
        if not bets.units % _ANSWERS_PER_PLAN:
            wager = self._plan(belief, place)
        return _Moment(place, bets, belief, wager)

    def _staked(self, moment: _Moment, until: int) -> _Moment:
        """Pay the tolls of the rows before ``until``."""
        bets, stake, rows = moment.evidence, moment.wager.stake, until - moment.place
        paid = bets.paid + float(moment.wager.tolls[self.strata[moment.place : until]].sum())
        if bets.stakes[-1:] == (stake,):
            bets = replace(bets, paid=paid, rows=(*bets.rows[:-1], bets.rows[-1] + rows))
        else:
            bets = replace(bets, paid=paid, stakes=(*bets.stakes, stake), rows=(*bets.rows, rows))
        return moment._replace(place=until, evidence=bets)

    def _plan(self, belief: Floats, place: int) -> Wager:
        errors = (belief[:, None] * self.guesses).sum(axis=0)
        growth_per_row = self.goal / max(len(self.order) - place, 1)
        return best_wager(np.diff(_BORDERS), errors, self.epsilon, growth_per_row)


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
