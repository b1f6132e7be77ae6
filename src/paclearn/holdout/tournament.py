"""The default way to certify from one table: a union bound over several random holdouts."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

import numpy as np

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.holdout.sample import Sample
from paclearn.holdout.task import Entry, Task
from paclearn.proof.budget import Share
from paclearn.tables import Table
from paclearn.wording import counted

A = TypeVar("A")
T = TypeVar("T")


class Mapper(Protocol):
    """Applies a function to each job, and gives the results in the jobs' order."""

    def __call__(self, function: Callable[[A], T], jobs: Sequence[A]) -> list[T]: ...


def tournament(task: Task[Any], table: Table, share: Share, seed: int, mapper: Mapper) -> Entry:
    """Train on several random halves, test each on the other half, and keep the best.

    Assumes that the units are independent draws from one source. The splits are random, so
    each entry's held-out units are independent of its hypothesis and of its field size B, which
    come from its training half alone. Entry j competes only if j < B, with 1 / B of ``share``. All
    training halves have the same law, so the chances of failing add up to at most ``share``:
    every competing claim holds at once, the best one too. Leaving entries out can only help.
    """
    units = task.unit.codes(table)
    n = int(units.max()) + 1
    if n < 2:
        raise InputError(f"There is only one {task.unit.noun}, so none is left to certify on.")
    run = partial(_run_entry, task, table, units, share, seed)
    outcomes = mapper(run, range(min(2, task.goal.most_entries, field_size(n, None))))
    outcomes += mapper(run, range(len(outcomes), max(field for field, _ in outcomes)))
    return min((entry for _, entry in outcomes if entry is not None), key=_rank)


def mixed_seed(seed: int, hashes: Ints) -> int:
    """Mix the rows' hashes into a seed, so that a shuffle is new for every sample.

    A constant seed would pick the same ranks of every sorted file, which is no random choice.
    The proofs treat the hash as random.
    """
    return int(np.random.SeedSequence([seed, int(hashes.sum())]).generate_state(1, np.uint64)[0])


def field_size(n: int, cv_mistakes: int | None) -> int:
    """Return how many entries share delta, from the number of units and the training half alone.

    More entries gain little on a large table, and cost more than they gain when mistakes are few.
    """
    most = 8 if n <= 2000 else 4 if n <= 10_000 else 2 if n <= 200_000 else 1
    if cv_mistakes is None or cv_mistakes > 8:
        return most
    return min(most, 1 if not cv_mistakes else 2 if cv_mistakes <= 2 else 4)


def _run_entry(
    task: Task[Any], table: Table, units: Ints, share: Share, seed: int, place: int
) -> tuple[int, Entry | None]:
    """The size of an entry's field, and the entry if it competes. Two share each shuffle."""
    n = int(units.max()) + 1
    order = np.random.default_rng([seed, 0, place // 2]).permutation(n)[:: -1 if place % 2 else 1]

    def split(fraction: float) -> tuple[int, Table, Table]:
        """Part the rows of the first units in ``order`` from the rest, in the file's order."""
        trained, trains = min(max(int(n * fraction), 1), n - 1), np.zeros(n, dtype=bool)
        trains[order[:trained]] = True
        rows = trains[units]
        return trained, table.take(np.flatnonzero(rows)), table.take(np.flatnonzero(~rows))

    (trained, training, held_out), most = split(task.training_share), task.goal.most_entries
    if task.splitting is not None:
        larger, entries = task.splitting(training)
        # Training rows stay training rows, so the rest are still independent of every choice.
        trained, training, held_out = split(max(task.training_share, larger))
        most = min(most, entries)
    if place >= most:
        return most, None
    rng = np.random.default_rng([seed, 1, place])
    encoder, fit = task.train(training, rng)
    if place >= (field := min(field_size(n, fit.cv_mistakes), most)):
        return field, None
    sample = Sample(held_out, task.unit, rng, training)
    finding = task.assess(encoder, fit.hypothesis, sample, share.one_of(field, "splits"))
    units_trained = counted(trained, task.unit.noun)
    procedure = f"trained on a random {units_trained} and tested on the other {n - trained:,}"
    if field > 1:
        procedure += f"; the best of up to {field} such splits, with the choice paid for"
    return field, Entry(training, encoder, fit, finding, procedure, held_out)


def _rank(entry: Entry) -> tuple[int, float, int]:
    """Prefer met requirements, then a better main bound, then fewer terms."""
    hypothesis, claims, _ = entry.finding
    return sum(not one.met for one in claims), claims[0].badness, hypothesis.size
