"""AUC, abstention, sets of classes and the judge, each against a known truth.

The validity tests spend a large delta, so that a few hundred runs can tell it from twice as much.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr
from sklearn.metrics import roc_auc_score

from paclearn.errors import InputError
from paclearn.holdout.abstention import abstention
from paclearn.holdout.auc import auc_claim, observed_auc
from paclearn.holdout.goals import class_set_cut
from paclearn.holdout.judge import judged_evidence
from paclearn.holdout.sample import Sample
from paclearn.model.unit import Unit
from paclearn.proof.budget import Share, spent_once
from paclearn.proof.evidence import Evidence, MistakesAtCut
from paclearn.stored import from_plain, to_plain
from paclearn.tables import read

DELTA, RUNS = 0.2, 200
MOST_FALSE = RUNS * DELTA + 2 * (RUNS * DELTA * (1 - DELTA)) ** 0.5
SHARE = Share(DELTA)


def sample_of(n, units=None, **fields):
    table = read({"customer": np.zeros(n, int) if units is None else units})
    unit = Unit() if units is None else Unit("customer", "customer")
    return Sample(table, unit, np.random.default_rng(0), **fields)


def binormal(rng, n, share, gap):
    truth = (rng.random(n) < share).astype(int)
    return rng.normal(size=n) + gap * truth, truth


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_the_auc_lies_between_its_bounds(share):
    rng, sample, auc = np.random.default_rng(1), sample_of(1500), ndtr(1 / 2**0.5)
    too_high = too_low = 0
    for _ in range(RUNS):
        scores, truth = binormal(rng, 1500, share, 1)
        too_high += auc_claim(sample, scores, truth, SHARE).bound > auc
        too_low += auc_claim(sample, scores, truth, SHARE, side="upper").bound < auc
    assert RUNS * DELTA / 4 < min(too_high, too_low) <= max(too_high, too_low) <= MOST_FALSE


def test_the_lead_in_auc_holds_and_gains_from_pairing():
    rng, sample = np.random.default_rng(2), sample_of(3000)
    lead, false = ndtr(1 / 2**0.5) - ndtr(1 / 2.5**0.5), 0
    for _ in range(RUNS):
        scores, truth = binormal(rng, 3000, 0.3, 1)
        rival = scores + rng.normal(size=3000) / 2
        false += auc_claim(sample, scores, truth, SHARE, rival=("old", rival)).bound > lead
    assert RUNS * DELTA / 4 < false <= MOST_FALSE
    assert auc_claim(sample, scores, truth, SHARE, rival=("old", scores)).bound > -0.005
    assert auc_claim(sample, rival, truth, SHARE, side="upper", rival=("old", scores)).bound < 0


def test_the_auc_counts_units_and_not_their_rows():
    rng, auc, false = np.random.default_rng(3), ndtr(1 / 2**0.5), 0
    sample = sample_of(2000, np.repeat(np.arange(200), 10))
    for _ in range(RUNS):
        scores, truth = (np.repeat(column, 10) for column in binormal(rng, 200, 0.3, 1))
        made = auc_claim(sample, scores, truth, SHARE)
        false += made.bound > auc
    assert false <= MOST_FALSE
    assert "one drawn from each new customer" in made.statement


def test_ties_blanks_and_absent_classes_in_the_auc():
    scores, truth = binormal(np.random.default_rng(4), 500, 0.4, 1)
    scores, sample = scores.round(), sample_of(500)
    assert observed_auc(sample, scores, truth) == pytest.approx(roc_auc_score(truth, scores))
    assert 0.48 < auc_claim(sample, np.zeros(500), truth, SHARE).bound < 0.5
    blanks = np.full(500, np.nan)
    assert auc_claim(sample, blanks, truth, SHARE).bound == 0
    assert auc_claim(sample, blanks, truth, SHARE, side="upper").bound == 1
    assert auc_claim(sample, scores, truth - 1, SHARE).bound is None
    assert auc_claim(sample, scores, np.full(500, -1), SHARE).bound is None


def all_four(sample, scores, truth, wrong):
    return (
        auc_claim(sample, scores, truth, SHARE),
        abstention(sample, scores, wrong, 0.3, SHARE),
        class_set_cut(sample, scores, 0.9, SHARE),
        judged_evidence(sample, np.where(truth == 1, wrong, np.nan), scores),
    )


def rows_for_all_four(rng, n):
    scores = rng.random(n).round(1)
    return scores, (np.arange(n) < n / 4).astype(int), (rng.random(n) > scores).astype(float)


@pytest.mark.parametrize("grouped", [False, True])
def test_no_claim_depends_on_the_order_of_the_file_or_the_seed(grouped):
    rng = np.random.default_rng(5)
    columns, order = rows_for_all_four(rng, 2400), rng.permutation(2400)
    units = np.array([f"c{row // 3}" for row in range(2400)])
    first, second = (sample_of(2400, units[rows] if grouped else None) for rows in (..., order))
    shuffled = all_four(replace(second, rng=rng), *(column[order] for column in columns))
    assert all_four(first, *columns)[:3] == shuffled[:3]
    assert all_four(first, *columns)[3].bound(DELTA) == pytest.approx(shuffled[3].bound(DELTA))


def test_tallied_rows_give_the_claims_of_the_rows_themselves():
    columns = rows_for_all_four(np.random.default_rng(6), 3000)
    distinct, counts = np.unique(np.column_stack(columns), axis=0, return_counts=True)
    scores, truth, wrong = distinct.T
    tallied = sample_of(len(counts), tallied=counts)
    assert all_four(tallied, scores, truth, wrong) == all_four(sample_of(3000), *columns)
    huge = auc_claim(replace(tallied, tallied=counts * 4000), scores, truth, SHARE)
    assert huge.bound == pytest.approx(observed_auc(tallied, scores, truth), abs=0.003)


def test_a_sample_that_may_grow_is_refused():
    with pytest.raises(InputError, match="fixed beforehand"):
        auc_claim(sample_of(2, sequential=True), np.zeros(2), np.arange(2), SHARE)


ERRORS = {
    "flat": lambda doubt: 0.3001,
    # The error among the answers swings about the limit, so that a start may fall on either side.
    "swinging": lambda doubt: 0.3 + 0.29 * np.cos(doubt * 150),
}


@pytest.mark.parametrize(("shape", "decimals"), [("flat", 9), ("flat", 1), ("swinging", 9)])
def test_a_cut_that_is_just_too_wrong_seldom_passes(shape, decimals):
    rng, sample, false = np.random.default_rng(7), sample_of(600), 0
    for _ in range(2 * RUNS):
        doubts = rng.random(600)
        wrong = (rng.random(600) < ERRORS[shape](doubts)).astype(float)
        cut, error, answered = abstention(sample, -doubts.round(decimals), wrong, 0.3, SHARE)
        assert error.met == (cut is not None)
        assert cut is not None or answered.bound == 0
        false += error.met and np.mean(ERRORS[shape](np.linspace(0, min(-cut, 1), 2000))) > 0.3
    assert 0 < false / 2 <= MOST_FALSE


def test_blank_and_unlabelled_rows_in_an_abstention():
    confidences, wrong = np.tile([0.9, 0.9, 0.6, np.nan], 2500), np.tile([0, np.nan, 0, 0], 2500)
    cut, _, answered = abstention(sample_of(10_000), confidences, wrong, 0.01, SHARE)
    assert 0.59 < cut < 0.6
    assert answered.units == 10_000
    assert 0.73 < answered.bound < 0.75
    for n in (1, 2, 50):
        assert abstention(sample_of(n), np.ones(n), np.zeros(n), 0.01, SHARE).cut is None


def test_the_error_and_the_share_answered_hold_together():
    rng, sample, false, shares = np.random.default_rng(8), sample_of(2000), 0, []
    for _ in range(RUNS):
        confidences = rng.random(2000)
        wrong = (rng.random(2000) < (1 - confidences) / 4).astype(float)
        cut, error, answered = abstention(sample, confidences, wrong, 0.08, SHARE)
        shares.append(0 if cut is None else 1 - cut)
        false += shares[-1] / 8 > error.bound or shares[-1] < answered.bound
    assert false <= MOST_FALSE
    assert np.mean(shares) > 0.5  # The most that is right is 0.64.
    assert spent_once([error.payments, answered.payments])
    assert error.delta + answered.delta <= DELTA * (1 + 1e-9)


def test_the_share_beyond_a_cut_is_bounded_at_every_cut_at_once():
    bounds = [MistakesAtCut(k, 300).bound(DELTA) for k in range(300)]
    scores = np.sort(np.random.default_rng(9).random((4000, 300)))
    assert DELTA / 4 < (scores > bounds).any(axis=1).mean() <= DELTA


def test_sets_of_classes_cover_the_truth():
    rng, sample = np.random.default_rng(10), sample_of(1000)
    found = [class_set_cut(sample, rng.random(1000), 0.9, SHARE) for _ in range(RUNS)]
    assert all(made.met for _, made in found)
    assert RUNS * DELTA / 2 < sum(1 - cut < made.bound for cut, made in found) <= MOST_FALSE


def test_no_set_is_said_to_cover_a_class_that_the_model_lacks():
    cut, made = class_set_cut(sample_of(1000), np.tile([-1, 0.5, 0.6, 0.7], 250), 0.9, SHARE)
    assert (cut, made.met) == (0, False)
    assert made.bound < 0.75


JUDGES = {
    "good": lambda truth, rng: np.where(rng.random(len(truth)) < 0.05, 1 - truth, truth),
    "contrary": lambda truth, rng: 1 - truth,
    "blank where it matters": lambda truth, rng: np.where(truth == 1, np.nan, 0),
}


@pytest.mark.parametrize("judge", JUDGES)
def test_a_judged_mean_holds_whatever_the_judge_does(judge):
    rng, sample, false = np.random.default_rng(11), sample_of(3000), 0
    for _ in range(RUNS):
        truth = (rng.random(3000) < 0.3).astype(float)
        known = np.where(np.arange(3000) < 400, truth, np.nan)
        false += judged_evidence(sample, known, JUDGES[judge](truth, rng)).bound(DELTA) < 0.3
    assert false <= MOST_FALSE


def test_a_good_judge_narrows_the_bound_and_its_evidence_is_stored():
    rng, sample = np.random.default_rng(12), sample_of(10_000)
    truth = np.tile([0.0, 0, 1, 0, 1], 2000)
    known = np.where(np.arange(10_000) < 500, truth, np.nan)
    evidence = judged_evidence(sample, known, JUDGES["good"](truth, rng))
    alone = sample.evidence(known, binary=True)
    assert evidence.bound(0.01) - 0.4 < 0.8 * (alone.bound(0.01) - 0.4)
    assert from_plain(to_plain(evidence), Evidence) == evidence


def test_a_judge_needs_whole_units_to_be_labelled():
    with pytest.raises(InputError, match="all of its rows or in none"):
        judged_evidence(sample_of(4, [1, 1, 2, 2]), np.array([0, *[np.nan] * 3]), np.zeros(4))
