"""Where a cell, a direction or a repeated option has two readings, no verdict may be false."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from cases.spine import applicants

import paclearn
from paclearn import InputError
from paclearn.cli import main


def certify(rows, **options):
    return paclearn.certify(rows, repeats="genuine", **options)


def mistakes(result):
    return result.certificate.evidence.mistakes, result.certificate.units


@pytest.mark.parametrize(("one", "other"), [("s", "S"), ("2.5", "2.50"), ("07", "7")])
def test_two_spellings_of_a_truth_stop_with_a_flag_for_each_reading(one, other):
    rows = {"y": [one, other, "x"] * 100, "guess": [one, one, "X"] * 100}
    options = {"target": "y", "prediction": "guess"}
    with pytest.raises(InputError, match=r'spellings="same".*spellings="distinct"'):
        certify(rows, **options)
    assert mistakes(certify(rows, **options, spellings="same")) == (0, 300)
    assert mistakes(certify(rows, **options, spellings="distinct")) == (200, 300)


def test_distinct_spellings_are_distinct_classes():
    rows = {"y": ["s", "S"] * 100, "guess": ["s", "s"] * 100}
    gate = ["recall(s)>=0.9", "recall(S)>=0.9"]
    result = certify(rows, target="y", prediction="guess", spellings="distinct", require=gate)
    assert [one.verdict for one in result.checks] == ["pass", "fail"]


@pytest.mark.parametrize("marker", ["NA", "null", "N/A", "?", "None", "nan"])
def test_a_marker_among_truths_is_a_blank_or_a_class_as_the_user_says(marker):
    rows = {"y": ["a", "b", marker, marker] * 50, "guess": ["a", "a", marker, marker] * 50}
    options = {"target": "y", "prediction": "guess"}
    with pytest.raises(InputError, match=r'na="blank".*na="class"'):
        certify(rows, **options)
    assert mistakes(certify(rows, **options, na="blank")) == (50, 100)
    assert mistakes(certify(rows, **options, na="class")) == (50, 200)
    named = certify(rows, **options, require=f"recall({marker})>=0.9")
    assert (named.verdict, named.checks[0].units) == ("pass", 100)


def test_a_marker_among_numbers_is_a_blank():
    rows = {"y": ["0", "1", "NA"] * 50, "guess": ["0", "0", "NA"] * 50}
    assert mistakes(certify(rows, target="y", prediction="guess")) == (50, 100)


@pytest.mark.parametrize("stray", ["NA", "timeout", "0.73", None])
@pytest.mark.parametrize("labels", [("a", "b"), ("0", "1")])
def test_an_incumbent_that_gave_no_label_is_not_beaten_for_it(stray, labels):
    rows = {"y": labels * 100, "new": labels * 100, "old": [*labels * 90, *[stray] * 20]}
    with pytest.raises(InputError, match="challenger's favour"):
        certify(rows, target="y", prediction="new", against="old")


def test_an_incumbent_may_name_a_rare_class_that_these_rows_lack():
    y = np.arange(100)
    rows = {"y": y, "new": y, "old": np.where(y < 20, y + 100, y)}
    assert certify(rows, target="y", prediction="new", against="old").verdict == "pass"


def test_answers_in_another_code_stop_and_do_not_fail():
    with pytest.raises(InputError, match="Spell the labels alike"):
        certify({"y": ["no", "yes"] * 50, "p": [0, 1] * 50}, target="y", prediction="p")


def test_a_refusal_to_answer_counts_against_a_precision_but_cannot_refute_it():
    rows = {"y": ["ham", "spam"] * 200, "guess": ["unsure", "spam", "ham", "spam"] * 100}
    options = {"positive": "spam", "require": "precision>=0.9"}
    assert certify(rows, target="y", prediction="guess", **options).verdict == "undecided"


def test_comparing_columns_needs_a_direction():
    rows = {"new": [1, 0] * 200, "old": [1, 1, 1, 0] * 100}
    for compared in ({"loss": "new", "against": "old"}, {"loss": ["new", "old"], "best": True}):
        with pytest.raises(InputError, match=r"0\.5 for new and 0\.75 for old.*higher_is_better"):
            certify(rows, **compared, range=(0, 1))
    options = {"loss": "new", "against": "old", "range": (0, 1)}
    assert certify(rows, **options, higher_is_better=True).verdict == "fail"
    assert certify(rows, **options, min_mean=0.1).verdict == "fail"
    with pytest.raises(InputError, match="which way is better"):
        certify(rows, **options, higher_is_better=True, require="mean(new)<=0.9")
    lower = certify(rows, **options, lower_is_better=True)
    assert lower.verdict == "pass"
    assert "0.5 for new and 0.75 for old" in str(lower)


def test_every_loss_must_meet_the_limit_unless_the_best_is_asked_for():
    rows = {"rude": [1, 0, 0] * 100, "leak": [0] * 300}
    options = {"loss": ["rude", "leak"], "range": (0, 1), "max_mean": 0.02}
    assert [one.verdict for one in certify(rows, **options).checks] == ["fail", "pass"]
    best = certify(rows, **options, best=True)
    assert (best.best, best.verdict, best.certificate.delta) == ("leak", "pass", 0.025)


@pytest.mark.parametrize(
    "options",
    [
        {"require": "mean(grade,1,5)>=4"},
        {"require": "share(grade<3)<=0.1"},
        {"loss": "grade", "range": (1, 5), "against": "old", "higher_is_better": True},
    ],
)
def test_blanks_are_the_worst_for_a_pass_and_the_best_for_a_fail(options):
    def verdict(grade, blanks):
        return certify(
            {"grade": [grade] * 200 + [None] * blanks, "old": [4] * (200 + blanks)}, **options
        )

    results = [verdict(*given) for given in ((5, 0), (5, 800), (1, 2000), (1, 20))]
    assert [one.verdict for one in results] == ["pass", "undecided", "undecided", "fail"]
    assert "blank cells" in str(results[1])


def test_a_value_with_stray_punctuation_cannot_help_a_pass():
    rows = {"status": ["ok"] * 400 + ["timeout"] + ["Time-out."] * 60}
    assert certify(rows, require="share(status==timeout)<=0.05").verdict == "undecided"


def test_a_misspelt_value_does_not_pass_for_being_absent():
    rows = {"status": ["ok", "timeout"] * 200}
    for value in ("timout", "timeout or crash"):
        with pytest.raises(InputError, match='Did you mean "timeout"'):
            certify(rows, require=f"share(status=={value})<=0.01")
    absent = certify(rows, require="share(status==crash)<=0.01")
    assert (absent.verdict, absent.notes) == ("pass", ('No row has "crash" in status.',))


def test_two_limits_on_one_thing_must_both_hold():
    rows = {"y": [0, 1] * 200, "guess": [0, 1] * 180 + [1, 0] * 20}
    result = certify(rows, target="y", prediction="guess", max_error=0.2, require="accuracy>=0.99")
    assert [one.verdict for one in result.checks] == ["pass", "fail"]


@pytest.mark.parametrize(("limit", "truth"), [(0.5, True), (0.1, False), (0.01, False)])
def test_a_result_is_true_only_if_it_passes(limit, truth):
    rows = {"y": [0, 1] * 50, "guess": [0, 1] * 45 + [1, 0] * 5}
    assert bool(certify(rows, target="y", prediction="guess", max_error=limit)) is truth


def turned(rows):
    return rows.with_columns(pl.col("repaid").replace({"yes": "no", "no": "yes"}))


@pytest.mark.parametrize(
    ("options", "requirement"),
    [
        ({"positive": "no", "max_fpr": 0.2}, "fpr(no)<=0.2"),
        ({"positive": "yes", "max_fnr": 0.2}, "fnr(yes)<=0.2"),
        ({"max_error": 0.4}, "error<=0.4"),
        ({"max_error": 0.2, "abstain": True}, "error<=0.2"),
        ({"coverage": 0.85}, "coverage>=0.85"),
    ],
)
def test_a_saved_models_promises_are_tested_again(options, requirement, tmp_path, capsys):
    model = paclearn.learn(applicants(800, 0), "repaid", ignore="grade", **options)
    model.save(saved := tmp_path / "model.json")
    turned(applicants(600, 1)).write_csv(fresh := tmp_path / "fresh.csv")
    assert main(["certify", str(fresh), "--model", str(saved)]) == 1
    printed = capsys.readouterr().out
    assert all(words in printed for words in (requirement, "Verdict: fail", "Saved: ", "Now: "))


def test_a_new_limit_replaces_the_promise_on_the_same_rate():
    model = paclearn.learn(applicants(800, 0), "repaid", ignore="grade", positive="no", max_fpr=0.2)
    result = paclearn.certify(applicants(600, 1), model=model, require="recall(yes)>=0.6")
    assert [(one.requirement, one.verdict) for one in result.checks] == [
        ("recall(yes)>=0.6", "pass")
    ]


@pytest.mark.parametrize("names", [("k", "K", "m"), ("2.1", "2.10", "2.2")])
def test_learn_does_not_merge_classes_that_may_be_two(names):
    x = np.random.default_rng(0).random(300)
    rows = {"x": x, "y": np.array(names)[(3 * x).astype(int)]}
    with pytest.raises(paclearn.InputError, match="holds both"):
        paclearn.learn(rows, "y")
    assert len(paclearn.learn(rows, "y", spellings="same").hypothesis.classes) == 2
    model = paclearn.learn(rows, "y", spellings="distinct")
    assert model.predict({"x": [0.15, 0.5, 0.85]}).tolist() == list(names)


@pytest.mark.parametrize("kind", ["mean", "error"])
def test_labels_that_follow_the_judge_are_no_random_sample(kind):
    rng = np.random.default_rng(0)
    good = rng.random(2000) < 0.7
    judge = good ^ (rng.random(2000) < 0.1)
    options = {"loss": "y", "range": (0, 1), "min_mean": 0.8}
    if kind == "error":
        options = {"target": "y", "prediction": "guess", "max_error": 0.2}

    def verdict(labelled):
        truth = pl.Series(good * 1).scatter(np.flatnonzero(~labelled), None)
        rows = pl.DataFrame({"y": truth, "judge": judge * 1, "guess": 1})
        return certify(rows, judge="judge", **options).verdict

    some = rng.random(2000) < 0.15
    assert verdict(some) == "fail"
    with pytest.raises(InputError, match="no random sample"):
        verdict(some & judge)


def shops(seed, wrong_in_outlets=0.0):
    rng = np.random.default_rng(seed)
    x, outlet = rng.normal(size=1500), rng.random(1500) < 0.15
    y = (x > 0) ^ (outlet & (rng.random(1500) < wrong_in_outlets))
    shop = np.where(outlet, "outlet", "mall")
    return pl.DataFrame({"x": x, "shop": shop, "w": 1 + 7 * outlet, "y": y})


def test_a_weighted_promise_does_not_pass_on_unweighted_rows():
    model = paclearn.learn(shops(0), weight="w", max_error=0.2, learner="threshold")
    with pytest.raises(InputError, match='weighted by "w"'):
        certify(shops(1, 0.7), model=model)
    asked = certify(shops(1, 0.7), model=model, max_error=0.2)
    assert asked
    assert any("not tested here" in remark for remark in asked.remarks)


def test_promises_saved_for_each_group_are_tested_again(tmp_path):
    model = paclearn.learn(shops(0), learner="threshold")
    assert certify(shops(1), model=model, each="shop", max_error=0.2, save=tmp_path / "a")
    assert certify(shops(2), model=tmp_path / "a", save=tmp_path / "b")
    assert certify(shops(3, 0.7), model=tmp_path / "b").verdict == "fail"


def test_a_saved_gate_names_no_group_of_a_row_or_two(tmp_path):
    model, rows = paclearn.learn(shops(0), learner="threshold"), shops(1)
    rows[7, "shop"] = "Okonkwo's stall"
    certify(rows, model=model, each="shop", max_error=0.2, save=tmp_path / "a")
    assert "Okonkwo" not in (tmp_path / "a").read_text()
    assert "outlet" in (tmp_path / "a").read_text()
    assert not paclearn.load(tmp_path / "a")


def test_python_does_not_save_over_the_rows_that_it_certifies_on(tmp_path):
    shops(1).write_csv(rows := tmp_path / "rows.csv")
    with pytest.raises(InputError, match="would replace an input"):
        certify(rows, model=paclearn.learn(shops(0), learner="threshold"), save=str(rows))
    assert pl.read_csv(rows).height == 1500


@pytest.mark.parametrize(("form", "whole", "unclear"), [("csv", 100, "0.7"), ("xlsx", 1, "70")])
def test_a_limit_on_percentages_is_not_read_on_the_other_scale(tmp_path, form, whole, unclear):
    rows, path = pl.DataFrame({"load": np.arange(1, 101) / 100}), tmp_path / f"rows.{form}"
    if form == "xlsx":
        rows.write_excel(path, column_formats={"load": "0%"})
    else:
        path.write_text("load\n" + "".join(f"{one}%\n" for one in range(1, 101)))
    check = partial(certify, path)
    assert check(require="share(load>70%)<=0.05").checks[0].observed == 0.3
    with pytest.raises(InputError, match="percent sign"):
        check(require=f"share(load>{unclear})<=0.05")
    assert check(require=f"mean(load,0,{whole})<={0.05 * whole}").verdict == "fail"
    with pytest.raises(InputError, match="12% is read as" if whole == 1 else "load"):
        check(require=f"mean(load,0,{101 - whole})<=0.9")


def test_a_limit_on_mixed_units_stops():
    rows = {"wait": [f"{one} s" for one in range(1, 200)] + [f"{one} ms" for one in range(50)]}
    with pytest.raises(InputError, match="mixes units"):
        certify(rows, require="share(wait>1000)<=0.05")


def test_referred_rows_have_labels_and_a_card_does_not_drop_their_promise(tmp_path):
    def rows(seed, noise):
        x, errors = np.random.default_rng(seed).normal(size=(2, 3000))
        return pl.DataFrame({"x": x, "y": x + noise * errors > 0})

    paclearn.learn(rows(0, 0.6), abstain=True, max_error=0.08).save(saved := tmp_path / "a")
    result = paclearn.certify(rows(1, 3), model=saved)
    assert result.verdict == "fail"
    assert "label" not in " ".join([result.certificate.statement, *result.notes])
    card = str(tmp_path / "card.csv")
    assert main(["show", str(saved), "--as", "card", "--out", card]) == 0
    with pytest.raises(InputError, match="cannot be tested here"):
        paclearn.certify(rows(1, 3), card=card)


def test_an_audit_does_not_count_no_answer_for_no_label_as_right():
    labels = ["null", "a", "b"] * 100
    rows = {"x": np.random.default_rng(0).random(300), "y": labels, "guess": labels}
    options = {"prediction": "guess", "answers": "y", "max_error": 0.2}
    with pytest.raises(InputError, match="no answer or a class"):
        paclearn.label(rows, **options)
    assert paclearn.label(rows, **options, classes=["a", "b", "null"])
