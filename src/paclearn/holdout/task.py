"""A kind of learning, as a value that any protocol can run."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from paclearn.features.encoder import Encoder, Inputs
from paclearn.holdout.goals import Finding, Goal
from paclearn.holdout.readings import under_both, without_twins
from paclearn.holdout.sample import Sample
from paclearn.holdout.weights import Weighted, weights_of
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.learner import Fit, Learner
from paclearn.model.unit import Unit
from paclearn.proof.budget import Share
from paclearn.tables import Table

Y = TypeVar("Y")


def no_targets(table: Table) -> None:
    """The targets of a task that learns without labels."""


@dataclass(frozen=True, kw_only=True)
class Task(Generic[Y]):
    """Column roles, encoder, learner and goal.

    Attributes
    ----------
    columns
        What the learner may read.
    targets
        Reads the learner's ``y`` from training rows.
    encode
        Chooses features from training rows.
    recode
        Revises them by the labels of those rows.
    weight
        The column that says how much each row counts; see `Weighted`.
    training_share
        The share of the units that each entry trains on.
    splitting
        From the rows in that share, says what larger one the entry goes on to train on, and
        among how many entries at most it shares delta.
    source
        Says where the units are assumed to come from, in place of the usual sentence.
    identifiers
        Columns whose values are meant to repeat, such as the users and items of ratings.
    twins
        The columns in which rows repeat as copies do, if they do; see `under_both`.
    checks_leaks
        Whether to warn of a column that all but gives the target away.
    assumptions, remarks, notes
        Sentences for the certificate, for beside it, and about what was understood.
    """

    name: str
    target: str | None
    columns: tuple[str, ...]
    targets: Callable[[Table], Y]
    learner: Learner[Y]
    goal: Goal
    encode: Callable[[Table], Encoder] = Encoder.fit
    recode: Callable[[Encoder, Table], Encoder] | None = None
    unit: Unit = field(default_factory=Unit)
    weight: str | None = None
    training_share: float = 0.5
    splitting: Callable[[Table], tuple[float, int]] | None = None
    source: str | None = None
    identifiers: tuple[str, ...] = ()
    twins: tuple[str, ...] = ()
    checks_leaks: bool = False
    assumptions: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def train(self, training: Table, rng: np.random.Generator) -> tuple[Encoder, Fit]:
        """Learn everything, the features included, from these rows alone."""
        encoder = self.encode(visible := training.select(self.columns))
        if self.recode is not None:
            encoder = self.recode(encoder, training)
        weights = None if self.weight is None else weights_of(training, self.weight)
        relative = None if weights is None else weights / weights.mean()
        inputs = Inputs(encoder.read(visible), encoder, relative)
        return encoder, self.learner.fit(inputs, self.targets(training), rng)

    def assess(
        self, encoder: Encoder, hypothesis: Hypothesis, sample: Sample, share: Share
    ) -> Finding:
        """Pursue the goal on held-out rows, under both readings of any repeats."""
        training = sample.training
        assert training is not None
        sample = replace(sample, held_out=encoder.read(sample.held_out))
        goal = self.goal if self.weight is None else Weighted(self.goal, self.weight)
        if not self.twins:
            return goal.assess(hypothesis, sample, share)
        once = without_twins(replace(sample, training=encoder.read(training)), self.twins)
        return under_both(goal, hypothesis, (sample, once), share)


class Entry(NamedTuple):
    """One trained and tested hypothesis, and a sentence on how it was tested."""

    training: Table
    encoder: Encoder
    fit: Fit
    finding: Finding
    procedure: str
    held_out: Table | None = None


def hold_out(task: Task[Any], sample: Sample, share: Share, procedure: str, seed: int = 0) -> Entry:
    """Train on one set of rows and certify on another, which must be independent of it."""
    assert sample.training is not None
    encoder, fit = task.train(sample.training, np.random.default_rng(seed))
    finding = task.assess(encoder, fit.hypothesis, sample, share)
    return Entry(sample.training, encoder, fit, finding, procedure, sample.held_out)
