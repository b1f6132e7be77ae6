"""The bets behind an alarm are fair, and share one budget."""

import itertools

import numpy as np
import pytest
from monitored import card

from paclearn import monitor
from paclearn.model.shares import Shares
from paclearn.proof import alarm_kernels
from paclearn.proof.alarm_kernels import PURSE, bet, raised, settled
from paclearn.proof.budget import Share, spent_once
from paclearn.verbs.monitor.alarms import Alarms, ColumnAlarms
from paclearn.verbs.monitor.claims import Claims
from paclearn.verbs.monitor.options import MonitorOptions


@pytest.fixture
def model():
    return card()


def played(losses, limit, delta=0.05):
    purses, rows = np.zeros((len(losses), *PURSE)), np.arange(losses.shape[1])
    steps = rows, rows * 1.0, rows * 1.0, np.ones_like(rows)
    bet(purses, np.full(len(losses), limit), [Share(delta)] * len(losses), steps, losses)
    return np.array([settled(one, limit, Share(delta), False) for one in purses])


def test_at_the_limit_the_gamblers_keep_just_the_money_that_they_were_given():
    losses = np.array(list(itertools.product((0, 1), repeat=8)))
    chances = np.where(losses, 0.3, 0.7).prod(axis=1)
    purses = played(losses, 0.3, delta=1e-30)
    assert chances @ purses[:, 0].sum(axis=1) == pytest.approx(purses[0, 5, 0])
    last = np.zeros((1, *PURSE))
    steps = np.array([2**60, 0]), np.zeros(2), np.arange(2.0), np.ones(2, int)
    bet(last, np.ones(1), [Share(0.05)], steps, [[1, 1]])
    assert 0.99 < last[0, 0].sum() <= 1


def test_false_alarms_at_the_limit_are_rarer_than_delta(monkeypatch):
    monkeypatch.setattr(alarm_kernels, "_EARLY_ROWS", 1e-9)  # All the money is staked at once.
    losses = np.random.default_rng(0).random((2000, 1000)) < 0.2
    false = np.mean([raised(one) is not None for one in played(losses, 0.2, delta=0.1)])
    assert 0.05 < false <= 0.1


def test_claims_and_columns_share_one_budget(model):
    alarms = Alarms(Claims(MonitorOptions("", model=model), model), model.shares)
    events = [part for one in alarms.columns for parts in one.budget for part in parts]
    assert len(alarms.shares) > 3
    assert sum(one.delta for one in (*events, *alarms.shares)) == pytest.approx(0.05)
    assert spent_once(one.payments for one in (*events, *alarms.shares))


def test_many_limits_do_not_multiply_false_alarms(monkeypatch):
    monkeypatch.setattr(alarm_kernels, "_EARLY_ROWS", 1e-9)
    rng, require = np.random.default_rng(0), [f"mean(x{n})<=0.2" for n in range(10)]
    runs = ({f"x{n}": (rng.random(400) < 0.2) * 1 for n in range(10)} for _ in range(60))
    options = {"require": require, "confidence": 0.8, "repeats": "genuine"}
    assert np.mean([monitor(rows, **options).alarm for rows in runs]) <= 0.25


def test_a_small_reference_is_allowed_its_luck():
    rng, truth, false = np.random.default_rng(0), np.array([0.2] * 5 + [0, 0]), []
    for _ in range(100):
        shares = Shares("x", tuple(rng.multinomial(20, truth).tolist()), edges=(1, 2, 3, 4))
        alarms = ColumnAlarms(shares, Share(0.05))
        false.append((alarms.members @ truth > alarms.limits + 1e-9).any())
    assert np.mean(false) <= 0.025


def test_at_the_limit_a_sorted_moment_is_a_fair_bet():
    losses = np.array(list(itertools.product((0, 1), repeat=8)))
    chances, rows = np.where(losses, 0.3, 0.7).prod(axis=1), np.arange(8)
    purses, share = np.zeros((len(losses), *PURSE)), Share(1e-30)
    steps = rows, rows * 0.0, rows // 4 * 1.0, np.ones_like(rows)
    worst_last = np.sort(losses.reshape(-1, 2, 4)).reshape(-1, 8)
    bet(purses, np.full(len(losses), 0.3), [share] * len(losses), steps, worst_last)
    purses = np.array([settled(one, 0.3, share, False) for one in purses])
    assert chances @ purses[:, 0].sum(axis=1) == pytest.approx(purses[0, 5, 0])


def test_a_moment_of_fractional_losses_wins_the_product_of_its_rows():
    losses, share = np.random.default_rng(0).random(3000) * 0.62, Share(1e-200)
    rows, purses = np.arange(3000), np.zeros((1, *PURSE))
    bet(purses, np.array([0.3]), [share], (rows, rows * 0.0, rows * 0.0, rows * 0 + 1), [losses])
    purse, odds = settled(purses[0], 0.3, share, False), alarm_kernels._ODDS - 1
    gains = ((1 + np.outer(losses, odds)) / (1 + 0.3 * odds)).prod(axis=0)
    assert purse[0] == pytest.approx(purse[5, 0] * alarm_kernels._WEIGHTS * gains)
