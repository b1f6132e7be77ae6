"""The bounds against known values, and their failure rates summed exactly where possible."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from paclearn import InputError
from paclearn.holdout.goals import calibrated_cut
from paclearn.proof.betting import Round, betting_bound, play, settle
from paclearn.proof.binomial import allowed_mistakes, binomial_bound
from paclearn.proof.budget import Share
from paclearn.proof.hoeffding import hoeffding_gap, hoeffding_rows
from paclearn.wording import percent, rounded


@pytest.mark.parametrize(
    ("mistakes", "n", "delta", "expected"),
    [
        (0, 59, 0.05, 0.0495076),
        (0, 58, 0.05, 0.0503393),
        (10, 100, 0.05, 0.1637176),
        (50, 500, 0.05, 0.1248658),
        (20, 20, 0.05, 1.0),
        (0, 10**9, 0.05, 2.99573e-9),
        (3, 1000, 1e-12, 0.0361199),
    ],
)
def test_known_binomial_bounds(mistakes, n, delta, expected):
    assert binomial_bound(mistakes, n, delta) == pytest.approx(expected, rel=2e-6)


def test_the_union_bound_pays_for_forty():
    assert binomial_bound(50, 500, Share(0.05).one_of(40, "models").delta) == pytest.approx(
        0.1468002, rel=1e-6
    )


@pytest.mark.parametrize("bad", [(0, 0, 0.05), (3, 2, 0.05), (1.5, 9, 0.05), (1, 9, 0)])
def test_impossible_evidence_is_refused(bad):
    with pytest.raises(InputError):
        binomial_bound(*bad)


def test_sixteen_of_500_pass_five_percent():
    assert allowed_mistakes(500, 0.05, 0.05) == 16


@pytest.mark.parametrize("n", [1, 2, 7, 20, 60])
def test_the_binomial_bound_fails_at_most_delta_and_no_less(n):
    bounds = np.array([binomial_bound(k, n, 0.05) for k in range(n + 1)])
    # The chance of failing peaks where the true rate is just above a bound.
    failing = [binom.pmf(np.flatnonzero(bounds < p), n, p).sum() for p in bounds[:-1] + 1e-12]
    assert 0.0499 < min(failing) <= max(failing) <= 0.05


@pytest.mark.parametrize("n", [5, 40])
def test_hoeffding_holds_and_is_looser(n):
    gap = hoeffding_gap(n, 0.05)
    for p in np.linspace(0.01, 0.99, 50):
        assert binom.pmf(np.flatnonzero(abs(np.arange(n + 1) / n - p) > gap), n, p).sum() <= 0.05
    one_sided = hoeffding_gap(n, 0.05, sides=1)
    assert all(binomial_bound(k, n, 0.05) <= k / n + one_sided for k in range(n + 1))


def test_hoeffding_sample_sizes():
    sizes = [hoeffding_rows(0.05, delta, m) for delta in (0.05, 0.03) for m in (1, 100)]
    assert sizes == [738, 1659, 840, 1761]


def test_the_betting_bound_by_enumeration():
    values = np.array([0.0, 0.3, 1.0])
    samples = np.array(list(product(range(3), repeat=6)))
    bounds = np.array([betting_bound(values[sample], 0.2) for sample in samples])
    for chances in np.random.default_rng(0).dirichlet([1, 1, 1], size=300):
        assert chances[samples].prod(axis=1)[bounds < chances @ values].sum() <= 0.2
    assert bounds.min() < 0.5


@pytest.mark.parametrize(("a", "b"), [(0.2, 5), (2, 2), (5, 0.3)])
def test_the_betting_bound_is_valid_and_tight(a, b):
    rng, mean = np.random.default_rng(0), a / (a + b)
    bounds = np.array([betting_bound(rng.beta(a, b, 1000), 0.05) for _ in range(150)])
    assert np.mean(bounds < mean) <= 0.05
    assert bounds.mean() - mean < 0.55 * hoeffding_gap(1000, 0.05, sides=1)


def test_summarising_the_losses_only_raises_the_bound():
    losses = np.random.default_rng(0).beta(0.5, 4, 1024)
    rounds = play(losses, 0.05)
    parts = np.split(losses, [8, 16, 32, 64, 128, 256, 512])
    exact = [
        Round(bet.stake, part, np.ones(len(part))) for bet, part in zip(rounds, parts, strict=True)
    ]
    assert 0 <= settle(rounds, 0.05) - settle(exact, 0.05) < 2e-4


def test_a_calibrated_cut_keeps_its_rate():
    rng = np.random.default_rng(0)
    exceeded = np.array([1 - calibrated_cut(rng.random(400), 0.05, 0.05)[0] for _ in range(2000)])
    assert 0.02 < np.mean(exceeded > 0.05) <= 0.05


def test_printed_bounds_round_to_the_safe_side():
    assert percent(0.11301, up=True) == "11.4%"
    assert percent(0.89999, up=False) == "89.9%"
    assert percent(0.07, up=True) == "7%"
    assert percent(2.99573e-9, up=True) == "0.0000003%"
    assert rounded(12345.1, up=True) == "12,346"
    assert rounded(-0.12345, up=False) == "-0.124"
