"""The claims that `learn` and `certify` share, beside their peers.

python benchmarks/claims.py [means] [judge] [abstain] [auc] [speed]
"""

import sys
import warnings

import numpy as np
import polars as pl
from harness import DATA, best_time, print_table
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from paclearn.holdout.abstention import abstention
from paclearn.holdout.auc import auc_claim
from paclearn.holdout.judge import judged_evidence
from paclearn.holdout.sample import Sample
from paclearn.model.unit import Unit
from paclearn.proof.betting import betting_bound
from paclearn.proof.budget import Share
from paclearn.proof.evidence import Losses
from paclearn.proof.gaffke import gaffke_bound, histogram
from paclearn.tables import read

DELTA = 0.05
SHARE = Share(DELTA)
LOSSES = {
    "a cost of 0, 1 or 5": lambda rng, n: rng.choice([0, 0.2, 1], n, p=[0.85, 0.1, 0.05]),
    "grades from 1 to 5": lambda rng, n: rng.choice(5, n, p=[0.35, 0.35, 0.15, 0.1, 0.05]) / 4,
    "a paired difference of 0/1 scores": lambda rng, n: rng.choice(3, n, p=[0.12, 0.8, 0.08]) / 2,
    "a paired difference of overlaps": lambda rng, n: (
        (1 + rng.beta(2, 5, n) - rng.beta(2, 4, n)) / 2
    ),
    "a squared error": lambda rng, n: np.minimum(rng.normal(size=n) ** 2 / 9, 1),
}
LIMITS = {
    "imagenet-resnet": 0.05,
    "imagenetv2-resnet": 0.1,
    "cifar10-probs": 0.01,
    "imdb-probs": 0.03,
}


def sample_of(n):
    return Sample(read({"row": np.arange(n)}), Unit(), np.random.default_rng(0))


def scores(name):
    return pl.read_csv(DATA / "scores" / f"{name}.csv.gz", infer_schema_length=None)


def confidences_and_mistakes(name):
    rows = scores(name)
    confidences = rows.select(pl.col("^(confidence|p[0-9])$")).to_numpy().max(axis=1)
    return confidences, (rows["prediction"] != rows["label"]).to_numpy().astype(float)


def stored_bound(losses):
    return Losses(*histogram(losses)).bound(DELTA)


def mean_slack(bound, draw, n, runs):
    samples = (draw(np.random.default_rng([run, n]), n) for run in range(runs))
    return np.mean([bound(losses) - losses.mean() for losses in samples])


def means(runs=150):
    """How many labels betting needs for the slack that Gaffke's bound has."""

    def row(name, draw, n):
        ours = mean_slack(stored_bound, draw, n, runs)
        sizes = (n * np.array([2.6, 2.2, 1.8, 1.4])).astype(int)
        theirs = [mean_slack(lambda x: betting_bound(x, DELTA), draw, m, runs) for m in sizes]
        labels = np.exp(np.interp(np.log(ours), np.log(theirs), np.log(sizes)))
        losses = draw(np.random.default_rng(0), n)
        exact = gaffke_bound(losses, np.ones(n), DELTA)
        return (
            name,
            n,
            labels / n,
            f"{(stored_bound(losses) - exact) / (exact - losses.mean()):.2%}",
        )

    header = ["Loss", "Units", "Betting's labels, as a multiple", "Slack over the exact bound"]
    print_table(header, (row(*loss, n) for loss in LOSSES.items() for n in (300, 3000)))


def judge(runs=400, rows=9960):
    """The file is the source; labels saved are the squared ratio of the slacks."""
    trivia, sample = scores("triviaqa-autoeval"), sample_of(rows)
    cases = {
        name: (1 - trivia["true_score"].to_numpy(), 1 - trivia[name].to_numpy())
        for name in ("judge_best", "judge_medium", "judge_bad")
    }
    confidences, wrong = confidences_and_mistakes("cifar10-probs")
    cases["CIFAR-10's own doubt"] = (wrong, 1 - confidences)
    cases["a coin"] = (cases["judge_best"][0], np.random.default_rng(0).integers(0, 2, len(trivia)))

    def row(name, truth, verdicts, n):
        rng, found = np.random.default_rng(0), []
        for _ in range(runs):
            drawn = rng.integers(len(truth), size=rows)
            known = np.where(np.arange(rows) < n, truth[drawn], np.nan)
            ours = judged_evidence(sample, known, verdicts[drawn])
            trust = getattr(ours, "trust", 0)
            centre = np.dot(ours.values, ours.counts) / n * (1 + 2 * trust) - trust
            bound, alone = ours.bound(DELTA), stored_bound(known[:n]) - known[:n].mean()
            found.append((bound - centre, alone, bound < truth.mean()))
        slack, alone, false = np.mean(found, axis=0)
        return name, n, (alone / slack) ** 2, f"{false:.1%}"

    found = (row(name, *case, n) for name, case in cases.items() for n in (30, 300))
    print_table(["Judge", "Labels", "Times fewer labels", "False"], found)


def mapie_cut(confidences, wrong, limit):
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda rows: np.column_stack([1 - rows, rows]), "precision", 1 - limit, 1 - DELTA
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        controller.calibrate(confidences[:, None], (1 - wrong).astype(int))
    return controller.best_predict_param


def abstain(runs=200, n=1000):
    """The share of the whole file that is answered, from a sample of labels."""
    sample = sample_of(n)

    def row(name, limit):
        (confidences, wrong), found = confidences_and_mistakes(name), []
        rng = np.random.default_rng(0)
        for _ in range(runs):
            drawn = rng.integers(len(wrong), size=n)
            cut, _, answered = abstention(sample, confidences[drawn], wrong[drawn], limit, SHARE)
            theirs = mapie_cut(confidences[drawn], wrong[drawn], limit)
            above = confidences > (np.inf if cut is None else cut)
            false = wrong[above].sum() > limit * above.sum() or answered.bound > above.mean()
            peer = 0 if theirs is None else np.mean(confidences >= theirs)
            found.append((above.mean(), answered.bound, peer, false))
        *shares, false = np.mean(found, axis=0)
        return name, limit, *shares, f"{false:.1%}"

    header = ["Scores", "Limit", "Share automated", "Its certified floor", "MAPIE's share", "False"]
    print_table(header, (row(*case) for case in LIMITS.items()))


def delong_slack(scores, truth):
    ranks, variance = rankdata(scores), 0
    for inside in (truth == 1, truth == 0):
        outranked = (ranks[inside] - rankdata(scores[inside])) / (~inside).sum()
        variance += outranked.var(ddof=1) / inside.sum()
    return ndtri(1 - DELTA) * variance**0.5


def auc(runs=300):
    """Normal scores, whose true AUC is known."""

    def row(positives, n, area):
        rng, sample, found = np.random.default_rng(0), sample_of(n), []
        truth, gap = (np.arange(n) < positives).astype(int), 2**0.5 * ndtri(area)
        for _ in range(runs):
            scores = rng.normal(size=n) + gap * truth
            made = auc_claim(sample, scores, truth, SHARE)
            centre = 1 - np.dot(made.evidence.values, made.evidence.counts) / made.units
            false = made.bound > ndtr(gap / 2**0.5)
            found.append((centre - made.bound, delong_slack(scores, truth), false))
        ours, theirs, false = np.mean(found, axis=0)
        return f"{positives:,} of {n:,}", area, ours, ours / theirs, f"{false:.1%}"

    sizes = ((200, 2000), (1000, 10_000), (1000, 2000))
    found = (row(*size, area) for size in sizes for area in (0.7, 0.8, 0.9))
    print_table(["Positives", "AUC", "Slack", "As a multiple of DeLong's", "False"], found)


def speed():
    def row(name, draw, n):
        losses = draw(np.random.default_rng(0), n)
        return name, n, 1000 * best_time(lambda: stored_bound(losses), repeats=20)

    found = (row(*loss, n) for loss in LOSSES.items() for n in (300, 30_000))
    print_table(["Loss", "Units", "Milliseconds for Gaffke's bound"], found)


if __name__ == "__main__":
    for part in (means, judge, abstain, auc, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
            print()
