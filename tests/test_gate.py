"""The release gate: its checks, its comparisons, its reports, and what it pays of delta."""

import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import ndtr
from scipy.stats import binom
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, precision_score, roc_auc_score
from sklearn.svm import LinearSVC

import paclearn
from paclearn import InputError
from paclearn.cli import main
from paclearn.proof.binomial import binomial_bound
from paclearn.tables import parquet
from paclearn.verbs.certify import counting

DELTA = 0.2


def certify(rows, **options):
    return paclearn.certify(rows, "y", **{"repeats": "genuine", **options})


def rarely(failure, runs=40, **options):
    """Check that seeded trials fail no more often than delta allows."""

    def run(rows, **more):
        return certify(rows, confidence=1 - DELTA, **options, **more)

    failures = sum(bool(failure(np.random.default_rng([2, one]), run)) for one in range(runs))
    assert failures <= binom.ppf(0.99, runs, DELTA)


def scored(n=1200, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < 0.4).astype(int)
    score, old = rng.normal(size=(2, n)) + np.outer([3, 1.5], y)
    columns = {"id": np.arange(n), "y": y, "score": score, "old_score": old}
    guesses = {"guess": 1 * (score > 1.5), "old": 1 * (old > 0.75), "grade": rng.random(n)}
    return pl.DataFrame({**columns, **guesses, "region": rng.choice(["north", "south"], n)})


def test_each_check_has_the_whole_of_delta_and_the_certificate_shares_it():
    rng = np.random.default_rng(0)
    y, region = rng.choice(["a", "b", "c"], 900), rng.choice(["n", "s"], 900)
    guess = np.where(rng.random(900) < 0.1, rng.choice(["a", "b", "c"], 900), y)
    gate = ["error<=0.105", "precision(b)>=0.8", "f1(c)>=0.8"]
    rows = {"y": y, "guess": guess, "region": region}
    result = certify(rows, prediction="guess", require=gate, each="region")
    checks = {(one.requirement, one.subset): one for one in result.checks}
    assert len(checks) == 9
    for subset, inside in ((None, region != ""), ("region is n", region == "n")):
        own, answers = y[inside], guess[inside]
        error, precision, f1 = (checks[one, subset] for one in gate)
        assert error.bound == binomial_bound((own != answers).sum(), len(own), 0.05)
        assert error.together > error.bound
        assert precision.units == (answers == "b").sum()
        assert precision.observed == pytest.approx(precision_score(own == "b", answers == "b"))
        assert f1.observed == pytest.approx(f1_score(own == "c", answers == "c"))
    assert result.certificate.follows_from_evidence()
    assert (result.verdict, result.certificate.unmet) == ("pass", ())
    assert max(one.together for one in result.checks if one.at_most) > 0.105
    assert all(words in str(result) for words in ("holds by itself", "hold all at once"))


def test_a_limit_is_short_for_a_requirement():
    for subject in ({"prediction": "guess"}, {"score": "score"}):
        short = certify(scored(), **subject, max_fnr=0.1)
        long = certify(scored(), **subject, require="recall(1)>=0.9")
        assert short.checks[0].bound == pytest.approx(1 - long.checks[0].bound)
        assert (short.threshold, short.verdict) == (long.threshold, long.verdict)


def test_a_group_with_no_labels_or_none_of_a_class_cannot_pass():
    rows = {"y": [0, 1] * 100 + [0] * 50 + [None] * 5, "region": [*"a" * 200, *"b" * 50, *"c" * 5]}
    rows["guess"] = [0, 1] * 100 + [0] * 55
    result = certify(rows, prediction="guess", require="recall(1)>=0.9", each="region")
    assert [one.verdict for one in result.checks] == ["pass", "pass", "undecided", "undecided"]
    assert (result.checks[3].bound, result.checks[3].need.labels) == (None, 29)
    json.dumps(result.summary(), allow_nan=False)


def test_a_gate_with_one_bad_group_rarely_passes_and_a_good_one_rarely_fails():
    y, region = np.arange(2000) % 2, np.arange(2000) // 200

    def verdict(rng, run, errors):
        return run({"y": y, "region": region, "guess": y ^ (rng.random(2000) < errors)}).verdict

    options = {"prediction": "guess", "max_error": 0.1, "each": "region"}
    rarely(lambda *one: verdict(*one, np.where(region, 0.01, 0.1001)) == "pass", **options)
    rarely(lambda *one: verdict(*one, 0.0999) == "fail", runs=25, **options)


def test_the_bounds_said_to_hold_together_do():
    def failure(rng, run):
        rows = {"y": np.zeros(1600), "x": rng.beta(1, 4, 1600), "region": np.arange(1600) % 8}
        return any(one.together < 0.2 for one in run(rows).checks)

    rarely(failure, runs=20, require="mean(x)<=0.5", each="region")


def test_f1_and_auc_are_bounded_truly():
    recall = ndtr(0.5)
    truths = [recall, ndtr(2**-0.5)]  # With equal classes and a middle cut, F1 is the recall.

    def failure(rng, run):
        y = rng.integers(0, 2, 300)
        score = rng.normal(size=300) + y
        checks = run({"y": y, "s": score, "guess": 1 * (score > 0.5)}).checks
        return any(one.together > truth for one, truth in zip(checks, truths, strict=True))

    rarely(failure, prediction="guess", score="s", require=["f1>=0.3", "auc>=0.3"])


def test_auc_passes_fails_and_is_compared():
    rows = scored()
    result = certify(rows, score="score", require="auc>=0.9", against="old_score")
    ours, theirs = (roc_auc_score(rows["y"], rows[name]) for name in ("score", "old_score"))
    assert [one.observed for one in result.checks] == pytest.approx([ours - theirs, ours])
    assert (result.verdict, result.threshold) == ("pass", None)
    assert certify(rows, score="old_score", require="auc>=0.95").verdict == "fail"
    assert certify(rows, score="old_score", against="score").verdict == "fail"
    assert certify(rows, score="old_score", against="score", margin=0.3).verdict == "pass"


def test_one_cut_keeps_a_rate_in_every_group():
    def failure(rng, run):
        y, region = rng.integers(0, 2, 900), np.arange(900) % 3
        result = run({"y": y, "s": rng.normal(size=900) + 2 * y + region / 4, "region": region})
        assert result.verdict == "pass"
        return ndtr(0.5 - result.threshold) > 0.1

    rarely(failure, runs=20, score="s", max_fpr=0.1, each="region")


def test_a_model_worse_by_the_margin_rarely_passes():
    def failure(rng, run):
        y = rng.integers(0, 2, 600)
        new, old = (y ^ (rng.random(600) < error) for error in (0.1301, 0.1))
        return run({"y": y, "new": new, "old": old}).verdict == "pass"

    rarely(failure, prediction="new", against="old", margin=0.03)


def test_equal_candidates_are_rarely_told_apart_and_a_bad_one_is():
    def failure(rng, run):
        y, errors = rng.integers(0, 2, 400), [0.1] * 6 + [0.4]
        result = run(
            {
                "y": y,
                **{n: y ^ (rng.random(400) < e) for n, e in zip("abcdefg", errors, strict=True)},
            }
        )
        assert "g" not in result.tied
        return len(result.tied) < 5

    rarely(failure, runs=15, prediction=[*"abcdefg"])


def test_copies_do_not_tell_two_candidates_apart():
    y, x = np.arange(400) % 2, np.random.default_rng(0).random(400)
    rows = pl.DataFrame({"x": x, "y": y, "a": y, "b": y ^ (np.arange(400) < 2)})
    copies = pl.concat([rows] * 10).sample(fraction=1, shuffle=True, seed=0)
    assert certify(copies, prediction=["a", "b"]).tied == ()
    assert certify(copies, prediction=["a", "b"], repeats=None).tied == ("b",)


def test_a_judge_does_not_make_distinct_spellings_one():
    y = np.array(["s", "x"] * 500, object)
    rows = {"y": np.where(np.arange(1000) < 200, y, None), "guess": ["s", "X", "s", "x"] * 250}
    options = {"prediction": "guess", "judge": "judge", "max_error": 0.1}
    assert certify({**rows, "judge": y}, **options).verdict == "pass"
    assert certify({**rows, "judge": y}, **options, spellings="distinct").verdict == "fail"


def test_an_incumbents_file_is_joined_by_its_key(tmp_path):
    rows, path = scored(), tmp_path / "production.csv"
    old = rows.select("id", "y", guess="old", score="old_score").sample(
        fraction=1, shuffle=True, seed=0
    )
    old.write_csv(path)
    for subject, column in (({"prediction": "guess"}, "old"), ({"score": "score"}, "old_score")):
        joined = certify(rows, **subject, against=path, on="id")
        assert (
            joined.certificate.bound == certify(rows, **subject, against=column).certificate.bound
        )
    faults = {
        "lacks 1 key": old.head(-1),
        "the data lacks": pl.concat([old, old.head(1).with_columns(id=pl.lit(-1, pl.Int64))]),
        "repeats": pl.concat([old, old.head(1)]),
        "is blank": old.with_columns(pl.col("id").replace(5, None)),
        "like with like": old.with_columns(pl.col("id").reverse()),
    }
    for message, frame in faults.items():
        frame.write_csv(path)
        with pytest.raises(InputError, match=message):
            certify(rows, prediction="guess", against=path, on="id")


@pytest.mark.parametrize("agreement", [0.97, 0.5, 0.0])
def test_a_judge_never_misleads_and_a_good_one_helps(agreement):
    slacks = []

    def failure(rng, run):
        y = rng.integers(0, 2, 3000)
        guess, judge = (y ^ (rng.random(3000) < rate) for rate in (0.3, 1 - agreement))
        rows = {"y": np.where(np.arange(3000) < 200, y, np.nan), "guess": guess, "judge": judge}
        (check,) = run(rows).checks
        slacks.append(check.bound - check.observed)
        return check.bound < 0.3

    rarely(failure, runs=25, prediction="guess", judge="judge", max_error=0.9)
    assert (np.mean(slacks) < 0.75 * (binomial_bound(60, 200, DELTA) - 0.3)) == (agreement > 0.9)


def test_a_judged_grade_passes_and_fails():
    grade = np.random.default_rng(0).integers(1, 6, 3000)
    rows = {"human": np.where(np.arange(3000) < 150, grade, np.nan), "llm": np.maximum(grade, 2)}
    verdicts = [
        paclearn.certify(rows, require=f"mean(human,1,5)>={limit}", judge="llm").verdict
        for limit in (2.75, 3.25)
    ]
    assert verdicts == ["pass", "fail"]


def test_abstaining_keeps_the_error_among_answers():
    def failure(rng, run):
        sure, y = rng.random(1500), rng.integers(0, 3, 1500)
        result = run({"y": y, "guess": y + (rng.random(1500) < 0.4 * (1 - sure)), "sure": sure})
        answered = 1 - result.threshold
        assert answered > 0.2
        return 0.2 * answered > 0.1 or result.certificate.claims[0].bound > answered

    rarely(failure, runs=25, prediction="guess", abstain="sure", max_error=0.1)


def test_a_column_of_marks_abstains_as_predictions_do():
    rows = scored().with_columns(
        sure=(pl.col("score") - 1.5).abs(), right=pl.col("y") == pl.col("guess")
    )
    one = certify(rows, prediction="guess", abstain="sure", max_error=0.03)
    other = certify(rows, require="mean(right)>=0.97", abstain="sure")
    assert (other.verdict, other.threshold) == ("pass", one.threshold)
    assert other.checks[0].bound == pytest.approx(0.97)


def test_sets_of_classes_cover_the_truth():
    def failure(rng, run):
        y, own = rng.integers(0, 2, 400), rng.random(400)
        p = np.where(y, own, 1 - own)
        rows = {"y": np.where(y, "b", "a"), "p_b": p, "p_a": 1 - p, "prediction": y}
        result = run(rows)
        assert result.verdict == "pass"
        assert "of the 2 " in result.rule
        return result.threshold > 0.1

    rarely(failure, probabilities="p*", coverage=0.9)


def test_a_large_file_in_groups_is_rounded_to_the_safe_side_in_any_order(tmp_path, monkeypatch):
    gate = {"score": "score", "require": ["mean(grade)<=0.6", "auc>=0.9"], "each": "region"}
    exact = certify(rows := scored(3000), **gate)
    monkeypatch.setattr(counting, "MOST_SCORES", 600)
    whole = certify(rows, **gate)
    rows.sort("region", "grade").write_parquet(path := tmp_path / "sorted.parquet")
    monkeypatch.setattr(parquet, "BATCH_CELLS", 8 * 400)
    assert certify(path, **gate).checks == whole.checks
    for rough, fine in zip(whole.checks, exact.checks, strict=True):
        assert 0 < (rough.observed - fine.observed) * (1 if fine.at_most else -1) < 0.05


def test_arrays_and_fitted_estimators():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(900, 2)), columns=["a", "b"])
    y = np.where(X["a"] + rng.normal(0, 0.3, 900) > 0, "yes", "no")
    model, X, y = LogisticRegression().fit(X[:300], y[:300]), X[300:], y[300:]
    guess = model.predict(X)
    side = np.where(X["b"] > 0, "east", "west")
    results = [
        paclearn.certify(X, target=y, model=model),
        paclearn.certify(X.assign(y=y, side=side), target="y", model=model),
        paclearn.certify(X.assign(y=y).to_dict("list"), target="y", model=model),
        paclearn.certify(target=y, prediction=guess),
        paclearn.certify(target=list(y), prediction=list(guess)),
        paclearn.certify(X.assign(prediction=0), target=pd.Series(y), prediction=guess),
    ]
    bound = binomial_bound((guess != y).sum(), 600, 0.05)
    assert {one.certificate.bound for one in results} == {bound}
    gate = paclearn.certify(X, target=y, model=model, require="auc>=0.9", each=side)
    assert gate.checks[0].observed == pytest.approx(roc_auc_score(y, model.decision_function(X)))
    assert (gate.verdict, len(gate.checks)) == ("pass", 3)
    assert paclearn.certify(X, target=y, model=model, coverage=0.95)
    machine = LinearSVC().fit(X.to_numpy()[:99], y[:99])
    assert paclearn.certify(X.to_numpy()[99:], y[99:], model=machine, require="auc(no)>=0.9")
    assert paclearn.certify(target=y, prediction={"good": guess, "bad": guess[::-1]}).best == "good"
    chances = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    assert (
        paclearn.certify(target=y, probabilities=chances[["yes", "no"]], coverage=0.8).threshold
        > 0.4
    )
    with pytest.raises(InputError, match="a column for each label"):
        paclearn.certify(target=1 + (y == "yes"), probabilities=chances.to_numpy(), coverage=0.9)
    with pytest.raises(InputError, match='"b", which the data lacks'):
        paclearn.certify(X[["a"]], target=y, model=model)
    with pytest.raises(InputError, match="amounts"):
        paclearn.certify(X, target=X["a"], model=LinearRegression().fit(X, X["a"]))
    with pytest.raises(InputError, match="one value for each row"):
        paclearn.certify(X, target=y, prediction=guess[1:])


def test_reports_hold_every_check_and_keep_users_text_as_text(tmp_path, capsys):
    name = "<b>|@x [a](b)\x01"
    rows = scored().with_columns(pl.col("region").replace("north", name))
    rows.write_csv(path := tmp_path / "eval.csv")
    command = ["certify", str(path), "--target", "y", "--prediction", "guess", "--each", "region"]
    command += ["--require", "error<=0.2", "--require", "recall>=0.995", "--json", "--out"]
    for out in ("gate.md", "gate.xml"):
        assert main([*command, str(tmp_path / out)]) == 1
        checks = json.loads(capsys.readouterr().out)["checks"]
    assert list(checks[0]) == ["requirement", "subset", "units", "observed", "bound", "verdict"]
    suite = ElementTree.parse(tmp_path / "gate.xml").find("testsuite")
    failed = [case.find("failure") is not None for case in suite.iter("testcase")]
    assert failed == [one["verdict"] != "pass" for one in checks]
    assert (suite.get("tests"), suite.get("failures")) == ("6", "3")
    text = (tmp_path / "gate.md").read_text()
    table = [line.replace("\\|", "") for line in text.splitlines() if line.startswith("|")]
    assert (len(table), len({line.count("|") for line in table})) == (8, 1)
    assert "fail" in text.splitlines()[0]
    assert not any(markup in text for markup in ('"<b>', "@x", "[a]("))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prediction": "guess", "require": "recall(2)>=0.9"}, "not a label. Choose from: 0, 1"),
        ({"require": "mean(grad)<=0.5"}, 'Did you mean "grade"'),
        ({"require": "mean(score)<=0.5"}, r"mean\(score,LOW,HIGH\)"),
        ({"require": "error<=0.5"}, "Say what to certify"),
        ({"prediction": "guess", "require": "auc>=0.5"}, "needs scores"),
        ({"prediction": "guess", "each": "region"}, "needs a requirement"),
        ({"prediction": "guess", "max_error": 0.1, "each": "grade"}, "different values"),
        ({"prediction": "guess", "margin": 0.1}, "is for against"),
        ({"prediction": "guess", "abstain": "score"}, "needs one limit"),
        ({"score": "score", "max_fdr": 0.1, "each": "region"}, "fix the cut on other rows"),
        ({"probabilities": "g*", "coverage": 0.9}, "a column for each label"),
    ],
)
def test_bad_gates_name_the_cause(options, message):
    with pytest.raises(InputError, match=message):
        certify(scored(), **options)
