"""The options of `lab`."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Annotated, Literal, TypeAlias

from paclearn.options import Data, Names, NumberRule, Options, Rate
from paclearn.verbs.learn.options import LearnerName

Modest: TypeAlias = Annotated[
    int, NumberRule("a whole number from 1 to 100,000", Integral, lambda n: 1 <= n <= 100_000)
]
Noise: TypeAlias = Annotated[
    float, NumberRule("0 or more and below 0.5", Real, lambda x: 0 <= x < 0.5)
]


@dataclass(frozen=True)
class LabOptions(Options):
    """An experiment and its settings. Each experiment has defaults of its own.

    Parameters
    ----------
    name
        The experiment.
    trials
        How many times to repeat it.
    rows
        The size of each sample.
    epsilon
        The error, or the gap, that counts as failure.
    hypotheses
        For coins: how many to pick the best of.
    learner
        For pac: the learner to try.
    noise
        For occam and pla: the share of labels that are flipped.
    data
        For pla: your own table, in place of generated points.
    columns
        For pla: a numeric column to learn from; repeat for more. All of them by default.
    target
        For pla: the column of the two classes; the last one by default.
    test
        For pla: a second table, on which to measure the pocket and the last weights.
    max_updates
        For pla: the updates in the race with the pocket; 50 and 100 by default.
    orange
        For hoeffding: the share of the bin's marbles that are orange; 0.4 by default.
    """

    name: Literal["hoeffding", "coins", "no-free-lunch", "threshold", "pac", "occam", "pla"]
    _: KW_ONLY
    trials: Modest | None = None
    rows: Modest | None = None
    epsilon: Rate | None = None
    hypotheses: Modest | None = None
    learner: LearnerName | None = None
    noise: Noise | None = None
    data: Data | None = None
    columns: Names = None
    target: str | None = None
    test: Data | None = None
    max_updates: Modest | None = None
    orange: Rate | None = None
