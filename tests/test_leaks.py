"""No kind of model learns from the rows that certify it.

With the split held still, changing every held-out row must leave what was learnt as it was.
"""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from cases.spine import applicants
from test_contract import CASES

import paclearn
from paclearn.holdout.task import Task
from paclearn.pipeline import batch
from paclearn.stored import digest
from paclearn.verbs.bandit import task as bandit_task

VERBS = ("learn", "anomalies", "clusters", "density", "tagger", "ratings", "skills", "bandit")
KINDS = (
    *("scorecard", "scorecard-classes", "pocket", "linear-classes", "text", "promised-rate"),
    *("cost", "abstain", "class-sets", "regression", "anomalies", "anomalies-labelled", "clusters"),
    *("clusters-text", "density", "tagger", "ratings", "skills", "policy"),
)
TRUTHS = ("repaid", "grade", "label", "price", "tag", "stars", "mark")


class Trained(BaseException):
    """Ends a run at its first test, with what was learnt and the rows on each side."""


def altered(rows, held):
    """Shuffle the truths among the held-out rows, and change their numbers and texts."""
    source = np.arange(len(rows))
    source[held] = np.random.default_rng(0).permutation(held)
    inside = pl.Series(np.isin(np.arange(len(rows)), held))
    changes = {
        **{name: pl.col(name) + 1.5 for name in ("income", "area")},
        **{name: pl.col(name) + " more words" for name in ("text", "post")},
        **{name: pl.col(name).gather(source) for name in TRUTHS},
        "click": (pl.col("ad") == "green").cast(pl.Int64),
    }
    return rows.with_columns(
        pl.when(inside).then(change).otherwise(name).alias(name)
        for name, change in changes.items()
        if name in rows.columns
    )


def first_entry(run, held=None):
    def assess(task, encoder, hypothesis, sample, share):
        raise Trained((encoder, hypothesis), sample.training, sample.held_out, task.unit)

    def bet(task, early, late, *_, **__):
        encoder, fit = task.train(early, np.random.default_rng(0))
        raise Trained((encoder, fit.hypothesis), early, late, task.unit)

    def on_altered(verb):
        return lambda rows, *rest, **options: verb(altered(rows, held), *rest, **options)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Trained) as stopped:  # noqa: PT012
        patch.setattr(Task, "assess", assess)
        patch.setattr(bandit_task, "bet_in_order", bet)
        patch.setattr(batch, "mixed_seed", lambda seed, hashes: seed)
        for name in VERBS if held is not None else ():
            patch.setattr(paclearn, name, on_altered(getattr(paclearn, name)))
        run()
    return stopped.value.args


def leaks(run):
    learnt, training, held_out, unit = first_entry(run)
    sides = (
        one.rows if unit.column is None else one.texts(unit.column) for one in (training, held_out)
    )
    shared = set.intersection(*(set(side) for side in sides))
    return bool(shared) or digest(first_entry(run, held_out.rows)[0]) != digest(learnt)


def backtest(**options):
    rows = applicants(400, 0).with_columns(day=np.arange(400))
    return lambda: paclearn.learn(rows, "repaid", time="day", ignore="grade", **options)


def by_weight():
    rows = applicants(300, 0).with_columns(area=1 + np.arange(300) % 7)
    paclearn.learn(rows, "repaid", weight="area", ignore="grade")


RUNS = {
    **{kind: CASES[kind] for kind in KINDS},
    "backtest": backtest(),
    "backtest of a rate": backtest(positive="no", max_fpr=0.2),
    "weights": by_weight,
}


@pytest.mark.parametrize("kind", RUNS)
def test_held_out_rows_do_not_shape_the_model(kind):
    assert not leaks(RUNS[kind])


@pytest.mark.parametrize(
    "kind", ["scorecard", "text", "regression", "density", "ratings", "policy"]
)
def test_that_test_sees_a_learner_that_reads_the_whole_file(kind, monkeypatch):
    train = Task.train
    monkeypatch.setattr(
        Task,
        "train",
        lambda task, rows, rng: train(task, replace(rows, rows=np.arange(rows.height)), rng),
    )
    assert leaks(RUNS[kind])


def test_a_test_file_does_not_shape_the_model():
    one, other = (
        paclearn.learn(applicants(200, 0), "repaid", test=applicants(200, seed)) for seed in (1, 2)
    )
    assert one.hypothesis == other.hypothesis


def test_the_answers_that_audit_a_labelling_do_not_shape_its_model():
    def labelled(lying):
        asked = []

        def answer(row):
            asked.append(row)
            audited = len(asked) % 3 == 0
            return str((float(row["x"]) > 0) ^ (lying and audited))

        pool = {"x": np.random.default_rng(0).normal(size=300)}
        return paclearn.label(pool, answers=answer, budget=45)

    honest, lied_to = labelled(False), labelled(True)
    assert honest.hypothesis == lied_to.hypothesis
    assert honest.certificate.bound < 0.5 < lied_to.certificate.bound
