"""Certifying a policy on the log of another, which may have been learning as it went."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.holdout.goals import BoundLoss, Finding
from paclearn.holdout.task import Entry, Task
from paclearn.proof.betting import betting_bound, play
from paclearn.proof.budget import Share
from paclearn.proof.certificate import claim
from paclearn.proof.evidence import Bets
from paclearn.tables import Table
from paclearn.verbs.bandit.policy import Policy
from paclearn.verbs.bandit.reward import WeightedReward
from paclearn.wording import counted, percent, quoted

_CAP_QUANTILES = (0.5, 0.9, 0.99, 1.0)
_FEW_REWARDS = 30
_FALSE_ALARMS = 1e-5


def in_order(moments: Floats, hashes: Ints, seed: int) -> tuple[Ints, int]:
    """Order rows by time, and say how many to train on: about half, in whole moments if possible.

    The order of the rows of one moment is unknown, and the file may be sorted by reward. So they
    are shuffled, in a way that depends on their content and not on their places.
    """
    shuffled = np.random.default_rng(seed).permutation(np.argsort(hashes, kind="stable"))
    order = shuffled[np.argsort(moments[shuffled], kind="stable")]
    starts, half = np.unique(moments[order], return_index=True)[1], len(order) // 2
    border = int(starts[np.argmin(abs(starts - half))])
    return order, border if abs(border - half) <= half / 2 else half


def bet_in_order(
    task: Task[Any], early: Table, late: Table, share: Share, seed: int, *, fixed_cap: bool
) -> tuple[Task[Any], Entry]:
    """Learn from the early rows, and bet on the late ones in the order in which they happened.

    Assumes independent visitors from one source, whose rewards depend only on their own context
    and action; true propensities, which may depend on anything earlier; and a number of rows that
    the rewards did not decide. Given the past, each weighted reward then has a mean of at most
    the policy's value, which is all that the betting bound needs. A random split would not do:
    later propensities depend on earlier rewards. Unless it is fixed, the early rows also lower the
    loss's cap on the weights; the task comes back with the loss that was used.
    """
    encoder, fit = task.train(early, np.random.default_rng(seed))
    policy, loss = fit.hypothesis, task.goal.loss
    assert isinstance(policy, Policy)
    assert isinstance(loss, WeightedReward)
    if not fixed_cap:
        loss = _best_capped(loss, policy, early, share.delta)
    weights, earned = loss.weights(policy, late), loss.values(policy, late)
    _check_weights(weights, loss, late.name)
    evidence = Bets(play(1 - earned / loss.max_weight, share.delta))
    promise = claim(loss.quantity(task.unit.rows), evidence, share)

    own = float(np.nan_to_num(late.numbers(loss.reward)).mean())
    remarks = [f"The logging policy's own rate was {percent(own)} on the rows tested."]
    if (promise.bound or 0) <= own:
        remarks.append("The bound does not show that this policy does any better than that.")
    if (hits := int(np.count_nonzero(earned))) < _FEW_REWARDS:
        remarks.append(
            f"The log is too thin for a useful bound: it took this policy's action in "
            f"{counted(int(np.count_nonzero(weights)), 'tested row')}, and {hits} of those earned "
            "a reward. Log more rows."
        )
    procedure = (
        f"trained on the first {counted(len(early), 'row')} of the log, and tested on the other "
        f"{len(late):,} in order, by importance weighting"
    )
    entry = Entry(early, encoder, fit, Finding(policy, (promise,), tuple(remarks)), procedure)
    return replace(task, goal=BoundLoss(loss)), entry


def _best_capped(
    loss: WeightedReward, policy: Policy, early: Table, delta: float
) -> WeightedReward:
    """Rehearse the bets on the last early rows, whose propensities are most like the next."""
    recent = early.take(np.arange(len(early) // 2, len(early)))
    weights, rewards = loss.weights(policy, recent), np.nan_to_num(recent.numbers(loss.reward))
    usual = np.quantile(weights[weights > 0] if weights.any() else [2], _CAP_QUANTILES)
    best = max(
        np.unique(np.ceil(usual - 1e-9))[::-1].tolist(),
        key=lambda cap: _lowest_mean(np.tile(np.minimum(weights, cap) * rewards, 2), cap, delta),
    )
    return msgspec.structs.replace(loss, max_weight=best)


def _lowest_mean(values: Floats, cap: float, delta: float) -> float:
    return (1 - betting_bound(1 - values / cap, delta)) * cap


def _check_weights(weights: Floats, loss: WeightedReward, name: str) -> None:
    """Stop if the policy's actions occur more often than their propensities allow."""
    if _lowest_mean(weights, loss.max_weight, _FALSE_ALARMS) > 1:
        raise InputError(
            f"In {name}, some actions occur {weights.mean():.2g} times as often as "
            f"{quoted(loss.propensity)} says. The propensities are wrong, or the rows were sorted "
            "or filtered. Give the whole log in the order of time, with each action's true chance."
        )
