"""Gaffke's bound against exact arithmetic, and against known true means."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binom

from paclearn.errors import InputError
from paclearn.proof.betting import betting_bound
from paclearn.proof.binomial import binomial_bound
from paclearn.proof.evidence import WeightedMistakes
from paclearn.proof.gaffke import _quantile, gaffke_bound, histogram


def exact_tail(losses, bound):
    """P[the Dirichlet mean of the losses and a 1 exceeds the bound], by Varsi's recursion."""
    return exact_tail_of_gaps([Fraction(loss) - Fraction(bound) for loss in [*losses, 1]])


def exact_tail_of_gaps(gaps):
    gaps = list(map(Fraction, gaps))
    above, below = [gap for gap in gaps if gap > 0], [-gap for gap in gaps if gap <= 0]
    chances = [Fraction(0), *[Fraction(1)] * len(above)]
    for down in below:
        for place, up in enumerate(above, 1):
            chances[place] = (down * chances[place - 1] + up * chances[place]) / (up + down)
    return chances[-1]


def bound_of(losses, delta=0.05):
    return gaffke_bound(*map(np.array, histogram(np.asarray(losses, dtype=float))), delta)


@pytest.mark.parametrize("delta", [0.5, 0.05, 1e-4, 1e-12])
@pytest.mark.parametrize("n", [2, 3, 5, 12, 40])
def test_it_matches_exact_arithmetic_and_errs_upward(n, delta):
    rng = np.random.default_rng(n)
    for power in (0.1, 1, 8):
        losses = (rng.random(n) ** power * 63).round() / 64
        assert delta * (1 - 1e-4) <= exact_tail(losses, bound_of(losses, delta)) <= delta


@pytest.mark.parametrize("n", [300, 10**5, 10**9])
@pytest.mark.parametrize("share", [0, 1e-4, 0.2, 0.99])
def test_it_is_the_binomial_bound_on_zeros_and_ones(n, share):
    k = int(n * share)
    exact = binomial_bound(k, n, 0.05)
    assert gaffke_bound(np.array([0, 1]), np.array([n - k, k]), 0.05) == exact
    # A third value, too near 0 to matter, takes the general way.
    general = gaffke_bound(np.array([0, 1e-30, 1]), np.array([n - k - 1, 1, k]), 0.05)
    assert general - k / n == pytest.approx(exact - k / n, rel=1e-5)


@pytest.mark.parametrize("power", [0.05, 1, 30])
@pytest.mark.parametrize("n", [100, 300, 5000])
def test_sharing_values_among_levels_errs_upward_by_under_a_hundredth(n, power):
    losses = np.random.default_rng(n).random(n) ** power
    exact = gaffke_bound(losses, np.ones(n), 0.05)
    assert 0 <= bound_of(losses) - exact <= 0.01 * (exact - losses.mean())


@pytest.mark.parametrize("delta", [0.05, 0.2, 0.5])
@pytest.mark.parametrize("centre", [0.9, 0.97, 0.99])
def test_sharing_errs_upward_where_more_spread_lowers_the_tail(centre, delta):
    losses = np.append(centre + 1.3e-4 * np.random.default_rng(0).standard_t(1, 99), 0).clip(0, 1)
    assert exact_tail(losses, bound_of(losses, delta)) <= delta


@pytest.mark.parametrize("delta", [0.05, 0.5])
@pytest.mark.parametrize("power", [0.02, 1, 20])
def test_sharing_weights_errs_upward(power, delta):
    rng = np.random.default_rng(0)
    weights, wrong = rng.random(400) ** power, rng.random(400) < 0.7
    shared = WeightedMistakes(histogram(weights[~wrong]), histogram(weights[wrong]))
    exact = _quantile(np.append(wrong, 1.0), np.append(weights, 1), np.ones(401), delta)
    assert shared.bound(delta) >= exact


def test_the_tail_at_the_bound_is_within_delta_for_any_spread_of_the_losses():
    # The same mean and range, with all the spread that they allow and with next to none.
    spread, tight = [0, *[0.875] * 50, *[1] * 50], [0, 1, 0.875, *[0.9375] * 98]
    counts = np.array([1, 50, 50])
    bound = gaffke_bound(np.array([0, 0.875, 1]), counts, 0.5)
    assert exact_tail(tight, bound) <= exact_tail(spread, bound) <= 0.5


@pytest.mark.parametrize(
    ("values", "chances"),
    [([0, 0.2, 1], [0.85, 0.1, 0.05]), ([0, 0.5, 1], [0.1, 0.85, 0.05]), ([0.3, 0.9], [0.9, 0.1])],
)
@pytest.mark.parametrize("n", [8, 40])
def test_it_holds_against_a_known_mean(values, chances, n):
    runs, rng = 400, np.random.default_rng(0)
    drawn, times = np.unique(rng.multinomial(n, chances, runs), axis=0, return_counts=True)
    bounds = np.array([gaffke_bound(np.array(values), counts, 0.05) for counts in drawn])
    assert times[bounds < np.dot(values, chances)].sum() <= binom.ppf(0.99, runs, 0.05)


def test_it_needs_about_half_the_labels_of_betting():
    rng = np.random.default_rng(0)
    samples = [rng.choice([0, 0.2, 1], 300, p=[0.85, 0.1, 0.05]) for _ in range(20)]
    ours = np.mean([bound_of(losses) - losses.mean() for losses in samples])
    betting = np.mean([betting_bound(losses, 0.05) - losses.mean() for losses in samples])
    assert betting / ours > math.sqrt(1.8)


def test_edges():
    assert bound_of([1, 1]) == 1
    assert bound_of([0.5]) == pytest.approx(0.975)
    assert bound_of([0.1, 0.2], 1e-200) == 1
    with pytest.raises(InputError, match="between 0 and 1"):
        bound_of([0.5, 1.5])
