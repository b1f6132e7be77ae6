"""Promises, costs, groups and verdicts against known truth.

The simulations allow a failure 20% of the time, so that a few runs can tell a sound method from
one that does not pay for its choices.
"""

import re

import numpy as np
import polars as pl
import pytest
from scipy.special import ndtr
from scipy.stats import binom

import paclearn
from paclearn.features.base import Number
from paclearn.holdout.cuts import cut_share
from paclearn.holdout.requirements import BoundAll, Requirement
from paclearn.holdout.sample import Sample
from paclearn.model.error import Error
from paclearn.model.unit import Unit
from paclearn.points.points import Points
from paclearn.points.terms import Amount, Sum
from paclearn.proof.budget import Share
from paclearn.proof.evidence import Disagreements
from paclearn.tables import Labels, Table, read
from paclearn.verbs.learn.goal import classifier_goal
from paclearn.verbs.learn.options import LearnOptions

DELTA = 0.2
SHARE, SHIFT = 0.4, 2.0


def rarely(failure, runs=60):
    """Run seeded trials, and check that they fail no more often than delta allows."""
    failures = sum(bool(failure(np.random.default_rng([1, run]))) for run in range(runs))
    assert failures <= binom.ppf(0.99, runs, DELTA)


def certify(rows, **options):
    return paclearn.certify(rows, "y", confidence=1 - DELTA, repeats="genuine", **options)


def guesses(rng, y, error):
    return y ^ (rng.random(len(y)) < error)


def scored(rng, n):
    y = (rng.random(n) < SHARE).astype(int)
    return {"y": y, "s": rng.normal(size=n) + SHIFT * y, "region": rng.integers(0, 3, n)}


def true_values(cut):
    """Every loss of a cut on `scored` rows, in any region."""
    fpr, fnr = ndtr(-cut), ndtr(cut - SHIFT)
    false, missed = (1 - SHARE) * fpr, SHARE * fnr
    return {
        "false-positive rate": fpr,
        "false-negative rate": fnr,
        "false-discovery rate": false / (false + SHARE - missed),
        "error": false + missed,
        "cost": false + 4 * missed,
    }


def broken(claims, cut):
    return any(one.bound is not None and one.bound < true_values(cut)[one.loss] for one in claims)


def test_the_best_of_40_rarely_passes_falsely():
    def failure(rng):
        y = rng.integers(0, 2, 500)
        columns = {f"m{place}": guesses(rng, y, 0.0501) for place in range(40)}
        return certify({"y": y, **columns}, prediction=[*columns], max_error=0.05).verdict == "pass"

    rarely(failure, runs=8)


def test_a_model_at_its_limit_rarely_passes_and_rarely_fails():
    sizes = np.arange(10, 45)
    y = np.arange(500) % 2
    verdicts = np.array(
        [
            certify({"y": y, "g": y ^ (np.arange(500) < k)}, prediction="g", max_error=0.05).verdict
            for k in sizes
        ]
    )
    assert 0.1 < binom.cdf(sizes[verdicts == "pass"].max(), 500, 0.05) <= DELTA
    assert 0.1 < binom.sf(sizes[verdicts == "fail"].min() - 1, 500, 0.05) <= DELTA


def test_an_equal_incumbent_is_rarely_beaten_or_lost_to_and_a_worse_one_is_beaten():
    def verdict(rng, error):
        y = rng.integers(0, 2, 400)
        rows = {"y": y, "new": guesses(rng, y, 0.1), "old": guesses(rng, y, error)}
        return certify(rows, prediction="new", against="old").verdict

    verdicts = [verdict(np.random.default_rng(run), 0.1) for run in range(40)]
    assert max(map(verdicts.count, ("pass", "fail"))) <= binom.ppf(0.99, 40, DELTA)
    assert verdict(np.random.default_rng(0), 0.2) == "pass"
    assert verdict(np.random.default_rng(0), 0.02) == "fail"


@pytest.mark.parametrize(
    ("won", "lost"), [(0.1, 0.1), (0.3, 0.02), (0.02, 0.3), (0.05, 0), (0, 0.5)]
)
def test_the_paired_bound_fails_at_most_delta_of_the_time(won, lost):
    n, truth = 40, 0.5 + (lost - won) / 2
    failing = sum(
        binom.pmf(wins, n, won) * binom.pmf(losses, n - wins, lost / (1 - won))
        for wins in range(n + 1)
        for losses in range(n + 1 - wins)
        if Disagreements(wins, losses, n).bound(DELTA) < truth
    )
    assert failing <= DELTA
    assert won != lost or failing > DELTA / 4


@pytest.mark.parametrize("sequential", [False, True])
def test_a_file_sorted_by_its_loss(sequential):
    def failure(rng):
        rows = {"y": np.zeros(300), "loss": np.sort(rng.beta(1, 4, 300))}
        bound = certify(rows, loss="loss", range=(0, 1), sequential=sequential).certificate.bound
        assert bound < 0.27
        return bound < 0.2

    rarely(failure, runs=30)


def test_customers_with_many_rows_count_once():
    def failure(rng):
        wrong = np.repeat(rng.random(100) < 0.2, 20)
        rows = {"y": np.arange(2000) % 2, "customer": np.arange(2000) // 20}
        rows["g"] = rows["y"] ^ wrong
        certificate = certify(rows, prediction="g", group="customer").certificate
        assert certificate.units == 100
        return certificate.bound < 0.2

    rarely(failure, runs=30)


@pytest.mark.parametrize(
    "options",
    [{"max_fpr": 0.1}, {"max_fnr": 0.1, "by": "region"}, {"max_fdr": 0.2}],
    ids=lambda options: "-".join(options),
)
def test_a_cut_keeps_its_promise_and_every_claim_with_it(options):
    cuts = []

    def failure(rng):
        result = certify(scored(rng, 600), score="s", **options)
        assert result.verdict == "pass"
        cuts.append(result.threshold)
        return broken(result.certificate.all_claims, result.threshold)

    rarely(failure)
    option, limit = next(iter(options.items()))
    name = {"max_fpr": "positive", "max_fnr": "negative", "max_fdr": "discovery"}[option]
    assert true_values(np.median(cuts))[f"false-{name} rate"] > 0.65 * limit


def assess(rng, draw, hypothesis, group=None, **options):
    training, held_out = (Table.from_columns(draw(rng)) for _ in range(2))
    _, goal = classifier_goal(
        LearnOptions(training, **options), training, "y", Labels.of(training, "y")
    )
    return goal.assess(
        hypothesis, Sample(held_out, Unit.of(held_out, group), rng, training), Share(DELTA)
    )


def points(weight=1.0, cut=1.0):
    total = Sum(0.0, (Amount(Number("s")),), (weight,))
    return Points("scorecard", (0, 1), (total,), cut, slack=1e-9)


@pytest.mark.parametrize(
    "options",
    [
        {"max_fpr": 0.1},
        {"max_fdr": 0.2, "max_fpr": 0.15},
        {"max_fnr": 0.1, "cost_fn": 4, "by": "region"},
        {"cost_fn": 4, "by": "region"},
    ],
    ids=lambda options: "-".join(options),
)
def test_all_the_claims_of_learn_hold_together(options):
    def failure(rng):
        hypothesis, claims, _ = assess(rng, lambda rng: scored(rng, 500), points(), **options)
        assert sum(one.delta for one in claims) <= DELTA * (1 + 1e-9)
        assert claims[0].bound < true_values(hypothesis.cut)[claims[0].loss] + 0.5
        return broken(claims, hypothesis.cut)

    rarely(failure, runs=40)


def test_a_promise_counts_each_customer_once():
    def draw(rng):
        rows = {name: np.repeat(values, 10) for name, values in scored(rng, 150).items()}
        return {**rows, "customer": np.arange(1500) // 10}

    def failure(rng):
        hypothesis, claims, _ = assess(rng, draw, points(), "customer", max_fpr=0.1)
        assert claims[1].units < 150
        return broken(claims, hypothesis.cut)

    rarely(failure, runs=40)


@pytest.mark.parametrize("option", ["max_fpr", "max_fnr", "max_fdr"])
def test_sums_that_tie_on_paper_are_cut_at_a_round_number(option):
    def draw(rng):
        rows = scored(rng, 2000)
        return {**rows, "s": (rows["s"] * 5).round()}

    hypothesis, claims, _ = assess(
        np.random.default_rng(0), draw, points(0.1, 0.5), **{option: 0.07}
    )
    assert claims[1].bound == 0.07
    assert hypothesis.cut == round(hypothesis.cut, 1)


def test_the_prior_over_cuts_adds_up_to_at_most_one():
    total = sum(cut_share(step / 100, 1.234, 3.0) for step in range(-10_000, 10_000))
    assert 0.5 < total <= 1


def loans(n, share):
    rng = np.random.default_rng(0)
    bad = rng.random(n) < share
    return pl.DataFrame({"debt": rng.normal(size=n) + bad, "loan": np.where(bad, "bad", "good")})


def test_learn_words_its_promise_and_keeps_it_after_loading(tmp_path):
    paclearn.learn(loans(1500, 0.3), positive="bad", max_fnr=0.2).save(tmp_path / "model.json")
    model = paclearn.load(tmp_path / "model.json")
    assert "answers good on at most 20% of new rows where loan is bad" in str(model)
    assert model.certificate.loss == "error"
    defaulters = {"debt": np.random.default_rng(1).normal(size=20_000) + 1}
    assert 0.1 < np.mean(model.predict(defaulters) == "good") <= 0.2


def test_costs_move_the_model_and_become_the_main_claim():
    rows = loans(1500, 0.1)
    plain, careful = paclearn.learn(rows), paclearn.learn(rows, positive="bad", cost_fn=10)
    assert "no better than always answering" in str(plain)
    assert "--max-fnr" in str(plain)
    assert careful.certificate.loss == "cost"
    assert careful.certificate.bound < 0.9  # Either constant answer costs about that.


def test_too_few_rows_for_a_promise_says_how_many():
    model = paclearn.learn(loans(300, 0.3), positive="bad", max_fnr=0.01)
    assert [one.loss for one in model.certificate.unmet] == ["false-negative rate"]
    assert "needs 308 held-out rows where loan is bad" in str(model)


def test_a_promise_that_leaves_a_useless_model_or_a_group_behind_is_remarked_on():
    rows = scored(np.random.default_rng(0), 900)
    assert "at random" in str(certify({**rows, "s": -rows["s"]}, score="s", max_fnr=0.1))
    assert "not shown for 3 groups" in str(certify(rows, score="s", max_fnr=0.1, by="region"))


def test_the_groups_beyond_a_limit_are_named_with_the_worst_first():
    rng, region = np.random.default_rng(0), np.repeat(["north", "east", "west"], [4000, 300, 200])
    x = rng.normal(size=4500)
    y = (x > 0) ^ (rng.random(4500) < np.repeat([0.01, 0.25, 0.5], [4000, 300, 200]))
    rows = pl.DataFrame({"x": x, "region": region, "y": y}).sample(fraction=1, shuffle=True, seed=0)
    model = paclearn.learn(rows, "y", learner="threshold", max_error=0.1, by="region")
    assert re.search(r"for 2 groups: west \(at most [\d.]+%\) and east \(", str(model))


@pytest.mark.parametrize("trained", [False, True])
def test_held_out_units_do_not_set_the_groups_part_of_delta(trained):
    def parts(regions):
        rows = read({"shop": np.arange(60) // 2, "region": np.resize(regions, 60)})
        training = read({"region": ["a", "b"] * 30}) if trained else None
        sample = Sample(rows, Unit("shop", "shop"), np.random.default_rng(0), training)
        goal = BoundAll((Requirement(Error("y")),), "region", (Error("y"),))
        return [share.delta for share in goal.budget(sample, Share(0.05))[1][:3]]

    assert parts(["a", "b"]) == pytest.approx(parts(["a", "b", "c", "d"]))


def test_a_backtest_fixes_its_cut_on_the_earlier_rows():
    rows = {**scored(np.random.default_rng(0), 4000), "day": np.arange(4000)}
    shifted = {**rows, "s": rows["s"] + (rows["day"] >= 2800)}
    steady, drifted = (paclearn.learn(one, "y", time="day", max_fpr=0.1) for one in (rows, shifted))
    assert steady.hypothesis.border == drifted.hypothesis.border
    assert not steady.certificate.unmet
    assert [one.loss for one in drifted.certificate.unmet] == ["false-positive rate"]
    assert "cut was fixed on the earlier rows" in str(steady)


def test_a_test_file_that_sets_the_cut_is_said_to_and_gives_the_baseline():
    rows, test = (scored(np.random.default_rng(seed), 1000) for seed in (0, 1))
    test = pl.DataFrame(test).filter((pl.col("y") == 0) | (pl.col("region") == 0))
    said = str(paclearn.learn(rows, "y", test=test, max_fpr=0.1, ignore="region"))
    assert "also set the cut" in said
    assert f"wrong on {100 * test['y'].mean():.3g}% of the tested rows" in said


def test_words_for_labels_need_a_positive_class():
    with pytest.raises(paclearn.InputError, match=r"Add positive.*bad.* or .*good"):
        paclearn.learn(loans(100, 0.3), max_fpr=0.1)
