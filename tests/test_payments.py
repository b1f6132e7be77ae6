"""Every payment of delta in the source has a check here, which fails when it is left out."""

import ast
import inspect
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import paclearn
from paclearn.holdout.cuts import Ranking, cut_share, discovery_cut, passed_levels
from paclearn.proof.binomial import allowed_mistakes, binomial_bound
from paclearn.proof.budget import Share
from paclearn.proof.evidence import ArmTotals, Described, Disagreements, MistakesAtCut, Shaped
from paclearn.proof.sequential import sequential_bound
from paclearn.proof.uniform import growth_bound, halfspace_bits
from paclearn.verbs.monitor.alarms import Alarms

SOURCE = Path(paclearn.__file__).parent
DELTA = 0.05
CHECKS = []
# The budget itself, and a typed card's limits, which have no evidence until they are certified.
NO_CLAIMS = ("proof/budget.py", "pipeline/cards/reading.py")


def check(function):
    CHECKS.append(function)
    return function


def rows(n=600):
    rng = np.random.default_rng(0)
    y, region = rng.integers(2, size=n), rng.choice(["north", "south"], n)
    s, old = (gap * y + rng.normal(size=n) for gap in (3, 1))
    return pl.DataFrame({"s": s, "old": old, "region": region, "y": y})


def guesses(n=600):
    return rows(n).with_columns(new=1 * (pl.col("s") > 1.5), old=1 * (pl.col("old") > 0.5))


def certify(data, **options):
    return paclearn.certify(data, "y", repeats="genuine", **options)


def learn(data, **options):
    return paclearn.learn(data, "y", **{"learner": "threshold", "repeats": "genuine", **options})


def spent(certificate, within=""):
    return sum(one.delta for one in certificate.all_claims if within in (one.subset or ""))


def named(certificate, loss):
    return next(one for one in certificate.all_claims if one.loss == loss)


def at_most(delta, most):
    assert delta <= most * (1 + 1e-9)


@check
def runs_tried():
    at_most(certify(guesses(), prediction="new", tried=7).certificate.delta, DELTA / 7)


@check
def the_tournaments_entries():
    at_most(learn(rows(100).drop("s")).certificate.delta, DELTA / 8)


@check
def the_readings_of_a_target():
    data = rows(90).with_columns(y=np.arange(90) % 3)
    guessed, told = (learn(data, learner="linear", task=task) for task in (None, "classification"))
    at_most(guessed.certificate.delta, told.certificate.delta / 2)


@check
def the_scale_of_ratings():
    pairs = np.arange(200)
    data = {"user": pairs // 10, "item": pairs % 10, "rating": 1 + pairs * 7 % 9 // 2}
    at_most(spent(paclearn.ratings(data, factors=1).certificate), DELTA / 2)


@check
def the_check_on_unlabelled_rows():
    data = rows(12).vstack(rows(9).with_columns(y=None))
    at_most(learn(data, test=rows(90)[40:], repeats=None).certificate.delta, 0.9 * DELTA)


@check
def the_ceiling_on_weights():
    data, test = (rows(n).with_columns(w=w) for n, w in ((50, 1), (60, 2)))
    at_most(learn(data, test=test, weight="w").certificate.delta, DELTA / 40)


@check
def the_moment_of_stopping():
    asked = paclearn.label(rows(100), answers="y", budget=12, max_terms=1)
    at_most(asked.certificate.delta, 0.7 * DELTA)


@check
def bands_the_auc_and_sets():
    at_most(spent(learn(rows(), learner="linear", coverage=0.9).certificate), DELTA)


@check
def an_abstention():
    data = guesses(3000).with_columns(sure=pl.col("region") == "north").cast({"sure": pl.Int8})
    made = certify(data, prediction="new", abstain="sure", max_error=0.09).certificate
    at_most(spent(made), DELTA)
    # Only the most confident tenth is right, so no run reaches the later starts.
    ranks = np.arange(3000)
    data = {"y": ranks % 2, "new": ranks % 2 ^ (ranks > 300), "sure": -ranks}
    made = certify(data, prediction="new", abstain="sure", max_error=0.2).certificate
    at_most(named(made, "error").delta, 0.8 * DELTA)


@check
def a_cut_that_the_rows_chose():
    found = certify(rows(), score="s", max_fpr=0.1, max_error=0.3)
    error = named(found.certificate, "error")
    at_most(error.delta, DELTA * 0.48 / 2 * cut_share(found.threshold, 0.5, 1))


@check
def the_search_for_discoveries():
    # Only the very top is precise, so no run reaches the lower starts.
    ranks = np.arange(3000)
    data = {"y": 1 * ((ranks < 800) | (ranks % 2 == 0)), "s": -ranks / 3000}
    found = named(certify(data, score="s", max_fdr=0.05).certificate, "false-discovery rate")
    assert "fixed sequence" in found.method
    at_most(found.delta, DELTA / 2)
    precise = certify(rows(), score="s", max_fdr=0.3).certificate
    at_most(named(precise, "false-discovery rate").delta, 0.96 * 0.995 * DELTA)
    failed = certify(rows(), score="old", max_fdr=0.01)
    weight = cut_share(failed.threshold, 0.5, 1)
    at_most(named(failed.certificate, "false-discovery rate").delta, 0.005 * DELTA * weight)


@check
def groups_of_by():
    options = {"prediction": "new", "by": "region"}
    at_most(spent(certify(guesses(), **options).certificate, "region"), 0.4 * DELTA)
    looks = certify(guesses(), sequential=True, **options).certificate
    at_most(spent(looks, "north"), 0.4 * DELTA / 6)
    units = certify(guesses().with_columns(shop=np.arange(600) // 2), group="shop", **options)
    at_most(spent(units.certificate, "north"), 0.4 * DELTA / 100)


@check
def the_requirements_and_groups_of_a_gate():
    options = {"prediction": "old", "require": ["error<=0.1", "mean(new)>=0.1"], "each": "region"}
    once, looks = (certify(guesses(), sequential=flag, **options) for flag in (False, True))
    at_most(spent(once.certificate), DELTA)
    at_most(once.refutations[0].delta, DELTA / 6)
    at_most(spent(looks.certificate, "region"), DELTA / 2 / 4)
    at_most(looks.refutations[0].delta, DELTA / 6 / 4)
    units = certify(guesses().with_columns(shop=np.arange(600) // 2), group="shop", **options)
    at_most(spent(units.certificate, "north"), DELTA / 2 / 1000)
    at_most(units.refutations[0].delta, DELTA / 2 / 1001)


@check
def an_auc_beside_its_lead():
    at_most(spent(certify(rows(), score="s", against="old", require="auc>=0.8").certificate), DELTA)


@check
def each_pair_of_candidates():
    # Eight wins and no loss is evidence at 1/5 of delta, and not at 1/20.
    y, wrong = np.arange(200) % 2, np.arange(200) < 8
    data = {"y": y, "a": y, **dict.fromkeys("bcde", y ^ wrong)}
    assert certify(data, prediction=[*"abcde"]).tied == (*"bcde",)


@check
def a_monitors_claims_columns_and_events():
    data, built, build = rows(), [], Alarms.__init__
    model = learn(data, learner="linear")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Alarms, "__init__", lambda *given: built.append(given[0]) or build(*given))
        paclearn.monitor(rows(700)[600:], model=model, max_error=0.3, max_fpr=0.3)
    claims, columns = built[0].shares, built[0].columns
    assert min(len(claims), len(columns)) > 1
    on_events = [part.delta for one in columns for parts in one.budget for part in parts]
    at_most(sum(share.delta for share in claims) + sum(on_events), DELTA)


def payments_in_the_source():
    """The file, last line and method of each call that divides a `Share`."""
    for path in sorted(SOURCE.rglob("*.py")):
        text = path.read_text(encoding="utf-8")
        if path.relative_to(SOURCE).as_posix() in NO_CLAIMS or "share" not in text.lower():
            continue
        for call in ast.walk(ast.parse(text)):
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
                method, whole = call.func.attr, ast.unparse(call)
                # Texts and arrays split too.
                parts = method == "split" and ("([(" in whole or "parts)" in whole.lower())
                if parts or method in ("one_of", "weighted"):
                    yield path.relative_to(SOURCE).as_posix(), call.end_lineno, method


@contextmanager
def watching(unpaid=None):
    """Gather the payments that are made, and leave one of them out."""
    made = set()

    def watched(method, real):
        def call(share, *arguments):
            caller = inspect.getframeinfo(inspect.currentframe().f_back, 0)
            path, paid = Path(caller.filename), real(share, *arguments)
            if not path.is_relative_to(SOURCE):
                return paid
            site = path.relative_to(SOURCE).as_posix(), caller.positions.end_lineno, method
            made.update([site] * (paid not in (share, [share])))
            if site != unpaid:
                return paid
            return [share] * len(paid) if method == "split" else share

        return call

    with pytest.MonkeyPatch.context() as patch:
        for method in ("split", "one_of", "weighted"):
            patch.setattr(Share, method, watched(method, getattr(Share, method)))
        yield made


@cache
def payments_of(one):
    with watching() as made:
        one()
    return made


@pytest.mark.parametrize("one", CHECKS)
def test_delta_is_paid(one):
    assert payments_of(one)


def fails_without(one, site):
    with watching(site):
        try:
            one()
        except AssertionError:
            return True
        except ValueError as error:
            return "may share only" in str(error)
    return False


@pytest.mark.parametrize("site", [*payments_in_the_source()], ids="{0[0]}:{0[1]}:{0[2]}".format)
def test_leaving_a_payment_out_fails_a_check(site):
    reaching = [one for one in CHECKS if site in payments_of(one)]
    assert any(fails_without(one, site) for one in reaching), "add a check on this payment"


def test_a_run_passes_its_level_on_only_if_it_reaches_the_next_start():
    true, firsts, shares = np.full(6, 1000), np.array([0, 2, 4]), np.array([0.01, 0.02, 0.04])
    levels = passed_levels(np.array([0, 0, 0, 900, 0, 0]), true, 0.1, firsts, shares)
    assert levels == pytest.approx([0.01, 0.01, 0.03, 0, 0.04, 0.04])


def test_the_starts_of_a_search_share_delta():
    """The top cut is hopeless, and the next passes with all of delta but not with its part."""
    wrong = allowed_mistakes(1000, 0.1, DELTA)
    assert binomial_bound(wrong, 1000, DELTA * 2 / 3) > 0.1
    ranking = Ranking(np.array([1.0, 2]), np.array([0, wrong]), np.array([1000 - wrong, 0]))
    for starts, passes in (([0.0], True), ([0.0, 1], False)):
        level = discovery_cut(ranking, np.array(starts), 0.1, DELTA, -np.inf, (1, 1))[1]
        assert (level is not None) == passes


@pytest.mark.parametrize(("won", "lost"), [(40, 10), (10, 40)])
def test_the_balance_and_the_number_of_disagreements_share_delta(won, lost):
    balance, rest = binomial_bound(lost, 50, 0.85 * DELTA) - 0.5, 0.15 * DELTA
    size = binomial_bound(50, 500, rest) if lost > won else 1 - binomial_bound(450, 500, rest)
    assert Disagreements(won, lost, 500).bound(DELTA) == pytest.approx(0.5 + size * balance)


def test_the_two_bounds_over_cuts_share_delta():
    middle, end = (MistakesAtCut(k, 1000).bound(DELTA) for k in (500, 0))
    assert np.exp(-2000 * (middle - 0.5) ** 2) == pytest.approx(DELTA / 2)
    assert (1 - end) ** 1000 == pytest.approx(DELTA / 2 / 1000)


def test_the_arms_share_delta():
    totals = (60.0, 50.0, 10.0)
    gap = ArmTotals(0, (100,) * 3, (100,) * 3, totals, totals).bound(DELTA)
    rival, missed = (sequential_bound(count, 100, DELTA / 3) for count in (50, 40))
    assert gap == pytest.approx(rival - (1 - missed))


def test_a_description_pays_for_its_rows_its_cuts_and_its_weights():
    assert Described(3, 100, 5, kept=20).bound(DELTA) == binomial_bound(3, 80, DELTA / 32)
    bits = 5 + 2 * np.log2(9001) + halfspace_bits(9000, 3)
    assert Shaped(3, 1000, 5, cuts=2, weights=3).bound(DELTA) == growth_bound(3, 1000, DELTA, bits)
