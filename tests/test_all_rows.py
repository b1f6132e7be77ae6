"""Certifying from the training rows: the bounds, the code that they rest on, and the option."""

import math
import re
from itertools import combinations, product

import numpy as np
import pytest
from scipy.special import comb, logsumexp
from scipy.stats import binom, hypergeom

import paclearn
from paclearn.features.base import Number
from paclearn.features.transforms import Bit, Product
from paclearn.points.concept import Concept, ConceptRule
from paclearn.points.conditions import Among, Between, Blank
from paclearn.proof.evidence import Described, Shaped
from paclearn.proof.uniform import GHOSTS_PER_ROW, growth_bound, halfspace_bits, occam_bound
from paclearn.tables import Table
from paclearn.verbs.learn import all_rows, description
from paclearn.verbs.learn.description import Message, descriptions

TABLE = Table.from_columns({"x": [0.31415, 2.71828, 1.41421], "c": ["a", "b", "c"]})


def clean(n, seed=0):
    x = np.random.default_rng(seed).random(n)
    return {"x": x, "g": np.arange(n) % 3, "y": 1 * (x > 0.5)}


def odds(give, value):
    message = Message(TABLE)
    give(message, value)
    return 2**-message.bits


@pytest.mark.parametrize(("mistakes", "n", "bits"), [(0, 30, 8), (40, 900, 150), (900, 10**5, 320)])
def test_the_occam_bound_spends_just_its_share(mistakes, n, bits):
    bound = occam_bound(mistakes, n, 0.05, bits)
    spent = logsumexp(binom.logpmf(np.arange(mistakes + 1), n, bound))
    assert -1e-6 < spent - math.log(0.05 * 2.0**-bits) <= 1e-9
    assert occam_bound(mistakes, n, 0.05, 5000) == 1


@pytest.mark.parametrize(("mistakes", "n", "bits"), [(0, 50, 10), (7, 60, 12), (30, 400, 40)])
def test_the_growth_bound_inverts_the_hypergeometric_tail(mistakes, n, bits):
    ghosts = GHOSTS_PER_ROW * n
    unseen = round(ghosts * growth_bound(mistakes, n, 0.05, bits))
    at, before = (
        hypergeom.cdf(mistakes, n + ghosts, mistakes + j, n) for j in (unseen, unseen - 1)
    )
    assert at <= 0.05 / 2 ** (bits + 1) < before
    assert growth_bound(n, n, 0.05, bits) == growth_bound(0, n, 0.05, 10**6) == 1


def test_covers_count():
    assert halfspace_bits(5, 9) == pytest.approx(5)
    assert 2 ** halfspace_bits(20, 4) == pytest.approx(2 * comb(19, range(4)).sum())


def test_kept_rows_do_not_count_as_evidence():
    assert Described(1, 30, 9.0, kept=4).bound(0.05) == occam_bound(1, 26, 0.05, 9.0)
    assert Described(0, 3, 9.0, kept=3).bound(0.05) == 1
    assert Shaped(1, 30, 9.0, 4, cuts=2).bound(0.05) == growth_bound(
        1, 26, 0.05, 9 + 2 * math.log2(9 * 26 + 1)
    )


def test_the_odds_of_all_messages_add_up_to_at_most_one():
    first = [description.CONSTANT, description.REPLAY, *description.RULES.values()]
    assert sum([*first, *description.SUMS.values()]) <= 1
    numbers = {float(f"{digits}e{power}") for digits in range(-99, 100) for power in range(-9, 9)}
    assert 0.6 < sum(odds(Message.number, value) for value in numbers) <= 1

    cuts = [None, *TABLE.numbers("x"), 0.0, 1.0, 2.0]
    conditions = [
        Between(feature, low, high, closed and high is not None)
        for feature in (Number("x"), Product("x", "x"))
        for low, high, closed in product(cuts, cuts, (False, True))
    ]
    conditions += [Between(Bit("x", place), *on) for place in range(9) for on in ([1], [None, 1])]
    sets = [values for size in (1, 2, 3) for values in combinations("abc", size)]
    conditions += [Among("c", values, negated) for values in sets for negated in (False, True)]
    conditions += [Blank(Number("x"), negated) for negated in (False, True)]
    # Each of these reads one of the two columns, so the other's messages hold as much again.
    total = 2 * sum(odds(Message.condition, one) for one in set(conditions))
    assert 0.6 < total <= 1
    likeliest = sorted(set(conditions), key=lambda one: -odds(Message.condition, one))[:25]
    pairs = sum(odds(Message.conjunction, pair) for pair in combinations(likeliest, 2))
    assert 0 < pairs <= (total / 2) ** 2 / 6


def test_whatever_came_from_the_rows_is_paid_for():
    def given(condition):
        concept = Concept.of("rules", (0, 1), [ConceptRule((condition,), 1)], 0)
        return next(descriptions(concept, TABLE, 0, seed=0))

    assert given(Between(Number("x"), 2.71828)).kept == 1
    assert given(Among("c", ("a", "c"))).kept == 2
    assert given(Between(Number("x"), 2.71829)).bits > math.log2(10**6)
    assert given(Among("c", ("absent",))).bits > 8 * len("absent")


def test_free_cuts_on_one_column_earn_nothing_for_their_order():
    twice, once = Message(TABLE, free_cuts=True), Message(TABLE, free_cuts=True)
    twice.unordered([Between(Number("x"), 1), Between(Number("x"), 2)], twice.condition)
    once.condition(Between(Number("x"), 1))
    assert (twice.bits, twice.cuts) == (pytest.approx(2 * once.bits), 2)


def test_it_is_the_default_under_twenty_rows():
    assert paclearn.learn(clean(19)).training.rows == 19
    assert paclearn.learn(clean(20)).training.rows == 10
    assert paclearn.learn(clean(19), all_rows=False).training.rows == 9


@pytest.mark.parametrize(
    ("learner", "method", "ceiling"),
    [("threshold", "compression", 0.04), ("pla", "growth-function", 0.1)],
)
def test_the_output_names_the_bound(learner, method, ceiling, tmp_path):
    paclearn.learn(clean(400), learner=learner, all_rows=True).save(tmp_path / "model.json")
    model = paclearn.load(tmp_path / "model.json")
    assert f"by the {method} bound" in str(model)
    assert "no useful bound" not in str(model)
    assert model.certificate.bound < ceiling


def test_pla_on_wide_rows_is_certified_by_its_updates():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 300)
    X = (rng.normal(size=(300, 80)) + 0.5 * (2 * y - 1)[:, None]).round(2)
    model = paclearn.learn(X, y, learner="pla", order="random", all_rows=True)
    evidence = model.certificate.evidence
    assert model.certificate.method == "compression"
    assert evidence.bits > evidence.kept * math.log2(300)
    assert 0 < evidence.kept <= model.training.updates
    assert model.certificate.bound < 0.3


def test_the_rows_that_it_asks_for_give_a_useful_bound():
    text = str(paclearn.learn(clean(6), ignore="g"))
    rows = int(re.search(r"no useful bound.*about (\d+) rows", text)[1])
    assert paclearn.learn(clean(rows), ignore="g").certificate.bound < 0.5
    assert paclearn.learn(clean(rows // 2), ignore="g").certificate.bound > 0.5


def test_no_useful_column_gives_a_wide_honest_bound():
    model = paclearn.learn({"x": [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8], "y": [0, 1] * 6})
    assert model.certificate.bound > 0.7
    assert "no useful bound" in str(model)


def test_limits_and_tries_count():
    once, often = (paclearn.learn(clean(39), max_error=0.35, tried=runs) for runs in (1, 1000))
    assert not once.certificate.unmet
    assert often.certificate.unmet


@pytest.mark.parametrize(
    "options",
    [
        *({name: 0.4} for name in ("max_fpr", "max_fnr", "max_fdr", "cost_fp", "cost_fn")),
        {"by": "g"},
        {"group": "g"},
        {"time": "g"},
        {"test": clean(30, seed=1)},
    ],
)
def test_other_options_are_refused_unless_it_was_only_the_default(options):
    flag = "--" + next(iter(options)).replace("_", "-")
    with pytest.raises(paclearn.InputError, match=f"all_rows .* with {flag[2:].replace('-', '_')}"):
        paclearn.learn(clean(36), all_rows=True, **options)
    model = paclearn.learn(clean(36), learner="threshold", **options)
    assert "same rows" not in model.certificate.procedure


def test_free_text_is_refused_unless_it_was_only_the_default():
    verbs = ["loved", "hated"] * 10
    rows = {
        "review": [f"I {verb} dish {n} on the menu" for n, verb in enumerate(verbs)],
        "y": verbs,
    }
    with pytest.raises(paclearn.InputError, match='ignore="review"'):
        paclearn.learn(rows, all_rows=True)
    assert paclearn.learn(rows).training.rows == 10


def test_no_number_of_rows_beats_a_baseline_of_nothing():
    evidence = paclearn.learn("example:loans", all_rows=True).certificate.evidence
    assert all_rows._rows_needed(evidence, 0.05, 0.0) is None
    assert all_rows._rows_needed(evidence, 0.05, 0.9) > 0
