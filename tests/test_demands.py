"""Reading requirements, and the losses that they name."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score, precision_score, recall_score

from paclearn import InputError
from paclearn.holdout.demands import parse
from paclearn.holdout.metrics import Recorded, class_loss, column_loss
from paclearn.tables import Table


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("error<=0.05", ("error", True, 0.05, None, None, None)),
        (" Error < 7% ", ("error", True, 0.07, None, None, None)),
        ("recall(not spam) ≥ .9", ("recall", False, 0.9, "not spam", None, None)),
        ("precision(>50K)>=0.8", ("precision", False, 0.8, ">50K", None, None)),
        ("f1('a (b)')>=0.8", ("f1", False, 0.8, "a (b)", None, None)),
        ("mean(grade, -1, 5)>=3.5", ("mean", False, 3.5, "grade", (-1, 5), None)),
        ("mean(acc,strict-match)>=0.5", ("mean", False, 0.5, "acc,strict-match", None, None)),
        ("share(latency (s)>2)<=5e-2", ("share", True, 0.05, "latency (s)", None, (">", "2"))),
        ("share(state = 'no go')<=1%", ("share", True, 0.01, "state", None, ("==", "no go"))),
    ],
)
def test_forms(text, parts):
    one = parse(text)
    assert (one.metric, one.at_most, one.limit, one.name, one.range, one.test) == parts


@pytest.mark.parametrize(
    ("text", "nearest"),
    [
        ("recal(spam)>=0.9", "recall(spam)>=0.9"),
        ("recall[spam]>=0.9", "recall(spam)>=0.9"),
        ("recall spam 90%", "recall(spam)>=0.9"),
        ("recall(spam)=>0.9", "recall(spam)>=0.9"),
        ("recall(spam)<=0.9", "recall(spam)>=0.9"),
        ("recall(spam>=0.9", "recall(spam)>=0.9"),
        ("error<=5", "error<=0.05"),
        ("error<=0,05", "error<=0.05"),
        ("error=0.05", "error<=0.05"),
        ("error", "error<=0.01"),
        ("error<=0", "error<=0.01"),
        ("f1_score>=0.8", "f1>=0.8"),
        ("auroc>=0.8", "auc>=0.8"),
        ("toxic<=0.01", "mean(toxic)<=0.01"),
        ("latency<=2", "share(latency<=2)>=0.95"),
        ("share(latency)<=0.05", "share(latency>2)<=0.05"),
        ("share(a==x or a==y)<=0.05", "share(status==timeout)<=0.01"),
        ("mean(grade,5,1)>=3", "mean(grade,1,5)>=3.5"),
        ("mean(grade,0,100)>=80%", "mean(grade,1,5)>=3.5"),
    ],
)
def test_a_bad_requirement_shows_the_nearest_right_one(text, nearest):
    with pytest.raises(InputError, match=re.escape(f'"{nearest}"')):
        parse(text)
    parse(nearest)


@pytest.mark.parametrize("joiner", [" and ", ",", "; ", " && "])
def test_two_requirements_are_never_read_as_one(joiner):
    with pytest.raises(InputError, match="several requirements"):
        parse(f"recall(a)>=0.9{joiner}recall(b)>=0.8")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"()<>=,.%' \n-15e", "mean", "share", "f1", "é"]), max_size=9))
def test_any_text_is_read_or_refused(pieces):
    try:
        assert np.isfinite(parse("".join(pieces)).limit)
    except InputError:
        return


@pytest.mark.parametrize("classes", [("a", "b"), ("a", "b", "c")])
@pytest.mark.parametrize("peer", [recall_score, precision_score, f1_score])
def test_each_metric_is_what_scikit_learn_computes(classes, peer):
    rng = np.random.default_rng(0)
    y, guess = rng.choice(classes, (2, 200))
    table = Table.from_columns({"y": y, "guess": guess})
    for label, expected in zip(classes, peer(y, guess, average=None), strict=True):
        demand = parse(f"{peer.__name__.removesuffix('_score')}({label})>=0.7")
        answers, limit = Recorded(classes, np.searchsorted(classes, guess)), demand.loss_limit
        mean = np.nanmean(class_loss(demand, "y", classes).values(answers, table))
        assert (demand.of_loss(mean), demand.of_loss(limit)) == pytest.approx((expected, 0.7))


def test_a_share_counts_what_it_cannot_read_as_the_worst():
    table = Table.from_columns({"s": ["ok", "Timeout", "NA", None], "t": [1, 3, None, 2]})
    for text, values in {
        "share(s==timeout)<=0.1": [0, 1, 1, 1],
        "share(s!=timeout)>=0.1": [1, 0, 0, 0],
        "share(t>2)<=0.1": [0, 1, 1, 0],
        "share(t<=2)>=0.1": [1, 0, 0, 1],
    }.items():
        assert column_loss(parse(text)).values(None, table).tolist() == values
