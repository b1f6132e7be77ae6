"""The options of `bandit`, and of the choose-then-reward loop."""

from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Literal

from paclearn.options import Count, DataOptions, Names, NumberRule, Options, Rate, Whole


@dataclass(frozen=True, kw_only=True)
class PolicyOptions(DataOptions):
    """Which columns of a log hold what. The others are the context.

    Parameters
    ----------
    action
        The column of actions taken.
    propensity
        The column of the chances with which they were taken.
    reward
        The column of rewards, from 0 to 1, such as clicks.
    time
        The date or number column that puts the rows in order, if the file does not.
    ignore
        A column that is not context, such as one known only afterwards; repeat for more.
    max_terms
        The most rules in the policy; 0 picks one action for everyone.
    max_weight
        The cap on one over the propensity; set from the first half of the log by default.
    tried
        How many runs with other settings you are choosing among, this one included.
    repeats
        Says that rows which look copied, sorted or of one user are independent visits.
    """

    action: str | None = None
    propensity: str | None = None
    reward: str | None = None
    time: str | None = None
    ignore: Names = None
    max_terms: Whole = 10
    max_weight: (
        Annotated[float, NumberRule("a number, 1 or more", Real, lambda x: x >= 1)] | None
    ) = None
    tried: Count = 1
    repeats: Literal["genuine"] | None = None


@dataclass(frozen=True, kw_only=True)
class BanditOptions(Options):
    """When a bandit stops.

    Parameters
    ----------
    epsilon
        Stop once an arm's mean reward is certified to be within this much of the best arm's.
    """

    epsilon: Rate | None = None


@dataclass(frozen=True, kw_only=True)
class ReplayOptions(BanditOptions, DataOptions):
    """When a bandit stops, and its table of rewards."""
