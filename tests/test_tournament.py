"""The tournament against a known true error, and the same test against broken tournaments."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import paclearn
from paclearn.features.base import Number
from paclearn.features.encoder import Encoder
from paclearn.holdout import tournament as tournament_module
from paclearn.holdout.goals import BoundLoss
from paclearn.holdout.task import Task
from paclearn.holdout.tournament import field_size, tournament
from paclearn.model.error import Error
from paclearn.model.learner import Fit
from paclearn.pipeline.workers import on_threads
from paclearn.points.points import Points
from paclearn.points.terms import Amount, Sum
from paclearn.proof.budget import Share
from paclearn.tables import Labels, read

RUNS = 120
# With a failure rate of 5%, more failures than this have a chance below 1%.
MOST_FAILURES = 12
NOISE = [f"x{j}" for j in range(24)]
POPULATION = read(
    dict(zip([*NOISE, "y"], np.random.default_rng(0).integers(2, size=(25, 20_000)), strict=True))
)


def pick_column(table):
    """An encoder that selects features by the label, so a leak into it would show."""
    agreement = [np.mean(table.numbers(name) == table.numbers("y")) for name in NOISE]
    return Encoder((Number(NOISE[np.argmax(agreement)]),))


class CopyColumn:
    def __init__(self, cv_mistakes=None):
        self.cv_mistakes = cv_mistakes

    def fit(self, inputs, y, rng):
        total = Sum(0, (Amount(inputs.encoder.features[0]),), (1,))
        return Fit(Points("copy", y.names, (total,)), cv_mistakes=self.cv_mistakes)


TASK = Task(
    name="classification",
    target="y",
    columns=POPULATION.names,
    targets=partial(Labels.of, column="y", names=(0, 1)),
    learner=CopyColumn(),
    goal=BoundLoss(Error("y")),
    encode=pick_column,
)


def in_turn(function, jobs):
    return list(map(function, jobs))


def failures(task_for):
    count = 0
    for seed in range(RUNS):
        rows = POPULATION.take(np.random.default_rng(seed).integers(len(POPULATION), size=200))
        hypothesis, (main,), _ = tournament(
            task_for(rows), rows, Share(0.05), seed, in_turn
        ).finding
        count += Error("y").values(hypothesis, POPULATION).mean() > main.bound
    return count


def test_the_bound_holds():
    assert failures(lambda rows: TASK) <= MOST_FAILURES


def test_that_test_fails_if_delta_is_not_divided():
    class Undivided(BoundLoss):
        def assess(self, hypothesis, sample, share):
            return super().assess(hypothesis, sample, Share(0.05))

    assert failures(lambda rows: replace(TASK, goal=Undivided(Error("y")))) > MOST_FAILURES


def test_that_test_fails_if_held_out_rows_reach_the_encoder():
    def leaky(rows):
        return replace(TASK, encode=lambda training: pick_column(rows))

    assert failures(leaky) > MOST_FAILURES


@pytest.mark.parametrize("cv_mistakes", [0, 5, 50, None])
def test_the_competing_entries_spend_delta_and_no_more(cv_mistakes):
    spent = []

    class Counting(BoundLoss):
        def assess(self, hypothesis, sample, share):
            assert not np.intersect1d(sample.training.rows, sample.held_out.rows).size
            spent.append(share.delta)
            return super().assess(hypothesis, sample, share)

    task = replace(TASK, goal=Counting(Error("y")), learner=CopyColumn(cv_mistakes))
    tournament(task, POPULATION.take(np.arange(200)), Share(0.05), 0, on_threads)
    assert len(spent) == field_size(200, cv_mistakes)
    assert sum(spent) == pytest.approx(0.05)


def test_an_entry_beyond_its_own_field_does_not_compete(monkeypatch):
    sizes = iter([4, 4, 4, 2, 2])  # The size of the first wave, then each entry's own.
    monkeypatch.setattr(tournament_module, "field_size", lambda n, mistakes: next(sizes))
    outcomes = []

    def recording(function, jobs):
        outcomes.extend(results := in_turn(function, jobs))
        return results

    tournament(TASK, POPULATION.take(np.arange(200)), Share(0.05), 0, recording)
    assert [entry is not None for _, entry in outcomes] == [True, True, False, False]


def test_threads_change_nothing():
    rows = POPULATION.take(np.arange(300))
    assert (
        tournament(TASK, rows, Share(0.05), 3, on_threads).finding
        == tournament(TASK, rows, Share(0.05), 3, in_turn).finding
    )


def test_tried_divides_delta():
    once, often = (paclearn.learn("example:loans", learner="rules", tried=k) for k in (1, 20))
    assert often.certificate.delta == pytest.approx(once.certificate.delta / 20)
    assert often.certificate.bound > once.certificate.bound
