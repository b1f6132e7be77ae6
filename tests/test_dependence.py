"""The guards go by the rows, whatever the columns are called and whichever command reads them."""

import json
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import paclearn
from paclearn import InputError
from paclearn.cli import main
from paclearn.guards.watch import Watch
from paclearn.tables import read

QUICK = {"target": "y", "learner": "threshold"}


def frame(x, y, **more):
    return pl.DataFrame(x, orient="row").with_columns(**more, y=np.asarray(y, dtype=int))


def plain(rng, n):
    x = rng.normal(size=(n, 3)).round(3)
    return frame(x, x[:, 0] + rng.normal(size=n) > 0)


def animals(rng, n):
    """About six noisy measurements of each, which share a leaning in their labels."""
    who = rng.integers(n // 6, size=n)
    own, leaning = rng.normal(size=(n // 6, 3)), 3 * rng.normal(size=n // 6)
    x = own[who] + 0.7 * rng.normal(size=(n, 3))
    return frame(x, x[:, 0] + leaning[who] + rng.normal(size=n) > 0, tag=who + 500)


def jittered(rng, n):
    records = plain(rng, n // 4).to_numpy()[rng.permutation(n) % (n // 4)]
    return frame(records[:, :3] + 0.005 * rng.normal(size=(n, 3)), records[:, 3])


def filled_in(rng, n):
    rare, usual = rng.normal(size=(n // 8, 4)) + 1, rng.normal(size=(n // 2, 4))
    near = np.argsort(((rare[:, None] - rare) ** 2).sum(axis=2), axis=1)
    starts = rng.integers(len(rare), size=n - len(rare) - len(usual))
    ends = near[starts, rng.integers(1, 4, size=len(starts))]
    made = rare[starts] + rng.random((len(starts), 1)) * (rare[ends] - rare[starts])
    rows = frame(np.vstack([usual, rare, made]).round(4), np.arange(n) >= len(usual))
    return rows[rng.permutation(n)]


def wandering(rng, n):
    steps = rng.normal(size=(n + 200, 4))
    walks = np.column_stack(
        [np.convolve(one, 0.95 ** np.arange(200))[200 : n + 200] for one in steps.T]
    )
    return frame(walks[:, :3], walks[:, 0] + walks[:, 3] > 0)


def easy_labels(rng, n):
    rows = plain(rng, n)
    return rows.with_columns(pl.when(pl.first().abs() > 0.8).then("y").alias("y"))


def clinics(rng, n):
    clinic, x = rng.integers(9, size=n), rng.normal(size=(n, 2))
    names = np.array([f"St {letter}" for letter in "ABCDEFGHI"])
    leaning = rng.permutation(np.linspace(-2, 2, 9))[clinic]
    return frame(x, x[:, 0] + leaning + rng.normal(size=n) > 0, place=names[clinic])


SIGNS = {
    animals: "share a value of tag",
    jittered: "tight clusters",
    filled_in: "on a line",
    wandering: "a series",
    easy_labels: "seldom labelled",
}


@pytest.mark.parametrize("source", SIGNS)
@pytest.mark.parametrize("n", [400, 6000])
def test_dependent_rows_stop(source, n):
    for seed in range(3):
        with pytest.raises(InputError, match=SIGNS[source]):
            paclearn.learn(source(np.random.default_rng(seed), n), **QUICK)


@pytest.mark.parametrize("source", SIGNS)
def test_certify_and_stream_have_the_same_guards(source):
    rows = source(np.random.default_rng(0), 1500)
    with pytest.raises(InputError, match=SIGNS[source]):
        paclearn.certify(
            rows.with_columns(p=(pl.first() > 0).cast(int)), target="y", prediction="p"
        )
    assert paclearn.stream(rows, target="y").certificate.bound == 1


def test_label_has_them_too_and_narrows_the_claim_where_it_has_no_labels_to_go_by():
    rng = np.random.default_rng(0)
    for source in (jittered, wandering):
        with pytest.raises(InputError, match=SIGNS[source]):
            paclearn.label(source(rng, 400), answers="y", budget=20)
    pool = wandering(rng, 400).drop("y")
    model = paclearn.label(pool, answers=lambda row: row["column_0"] > 0, budget=20)
    assert "from within this series" in model.certificate.statement


@pytest.mark.parametrize(
    "change",
    [
        lambda rows, rng: rows.with_columns(subject=rng.choice([*"abcdef"], len(rows))),
        lambda rows, rng: rows.with_columns(customer_id=rng.integers(90, size=len(rows))),
        lambda rows, rng: rows.with_columns(age=(pl.first() * 12 + 50).round()),
        lambda rows, rng: rows.sort("y", "column_0"),
        lambda rows, rng: rows.with_columns(column_1=pl.first() + pl.nth(1) / 20).sort("column_0"),
        lambda rows, rng: rows.sort(pl.sum_horizontal(pl.all())),
        lambda rows, rng: rows.with_columns(pl.when(pl.Series(rng.random(600) < 0.4)).then("y")),
    ],
)
def test_independent_rows_go_through_with_the_usual_claim(change):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        model = paclearn.learn(change(plain(rng, 600), rng), **QUICK)
        assert model.certificate.statement.endswith("of new rows")


def test_orders_from_a_catalogue_and_a_class_in_a_corner_count_in_full():
    rng = np.random.default_rng(0)
    products = rng.random((200, 3)).round(2)[rng.zipf(1.3, 2000) % 200]
    grid, corner = rng.integers(7, size=(2000, 4)), rng.random(2000) < 0.3
    grid[corner] %= 2
    for rows in (frame(products, rng.random(2000) < 0.2), frame(grid, corner)):
        assert paclearn.learn(rows, **QUICK).certificate.units == 1000


def test_rounded_numbers_that_line_up_are_not_taken_for_interpolation():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = np.column_stack([rng.normal(0, 8, 4000), rng.poisson(1, 4000), rng.normal(0, 9, 4000)])
        rows = frame(x.round(), x[:, 0] + 4 * rng.normal(size=4000) > 11)
        assert not Watch.of(read(rows), "y").findings("rows").doubts


def test_a_claim_names_its_scope(tmp_path):
    rng = np.random.default_rng(0)
    paclearn.learn(clinics(rng, 900), **QUICK).save(tmp_path / "model.json")
    model = paclearn.load(tmp_path / "model.json")
    assert all(
        "from these 9 values of place" in one.statement for one in model.certificate.all_claims
    )
    accepted = paclearn.learn(animals(rng, 600), use="tag", **QUICK)
    assert "values of tag" in accepted.certificate.statement
    partial = paclearn.learn(easy_labels(rng, 600), use="y", **QUICK)
    assert "like those that have a label" in partial.certificate.statement


def test_one_message_asks_everything_and_its_command_runs(tmp_path, capsys):
    rows = animals(np.random.default_rng(0), 3000)
    rows = rows.with_columns(pl.when(pl.first().abs() > 0.9).then("y").alias("y"))
    rows.write_csv(path := tmp_path / "rows.csv")
    assert main(["learn", str(path), "--learner", "threshold"]) == 2
    message = capsys.readouterr().err
    assert "2 things" in message
    assert main(message.splitlines()[-1].split()[1:]) == 0


def test_the_coarsest_identifier_is_advised_within_a_group_too():
    rows = animals(np.random.default_rng(0), 600).with_row_index("visit_id")
    rows = pl.concat([rows, rows.with_columns(pl.col("column_2") + 1)])
    for options in ({}, {"group": "visit_id"}):
        with pytest.raises(InputError, match='group="tag"'):
            paclearn.learn(rows, **options, **QUICK)


def test_a_test_file_of_the_same_people_stops_and_one_that_is_numbered_anew_does_not():
    rng = np.random.default_rng(0)
    training, fresh = (plain(rng, 300).with_row_index("id") for _ in range(2))
    again = training.with_columns(pl.col("^column.*$") + rng.normal(size=300))
    assert paclearn.learn(training, test=fresh, **QUICK).certificate.units == 300
    for name, test in (("id", again), ("patient_id", fresh)):
        with pytest.raises(InputError, match=f"shares values of {name}"):
            paclearn.learn(training.rename({"id": name}), test=test.rename({"id": name}), **QUICK)


def test_samples_of_one_question_give_no_false_pass():
    passes = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        question = np.repeat(np.arange(80), 8)
        rows = {"q": question, "wrong": 1.0 * (rng.random(640) < rng.beta(0.2, 3.8, 80)[question])}
        try:
            passes += bool(paclearn.certify(rows, loss="wrong", range=(0, 1), max_mean=0.049))
        except InputError as error:
            passes += 'group="q"' not in str(error)
    assert passes <= 2


def test_certify_stops_at_drift_alone():
    rng = np.random.default_rng(0)
    days = rng.integers(100, size=3000)
    rows = {"seen": [date(2024, 1, 1) + timedelta(int(day)) for day in days], "y": days % 2}
    steady, worse = (
        (days % 2) ^ (rng.random(3000) < rate) for rate in (0.03, 0.01 + 0.2 * (days > 90))
    )
    assert paclearn.certify({**rows, "p": steady}, target="y", prediction="p", max_error=0.05)
    with pytest.raises(InputError, match="drift"):
        paclearn.certify({**rows, "p": worse}, target="y", prediction="p", max_error=0.05)


def test_a_watch_is_the_same_in_any_batches_and_stays_small():
    rows = animals(np.random.default_rng(0), 60_000)
    table = read(rows)
    halves = [table.take(np.arange(25_000)), table.take(np.arange(25_000, 60_000))]
    object.__setattr__(halves[1], "start", 25_000)
    whole, joined = Watch.of(table, "y"), Watch.of(halves[0], "y") + Watch.of(halves[1], "y")
    assert whole.kept.equals(joined.kept)
    assert len(joined.kept) < 13_000
    assert "tag" in joined.findings("rows").doubts[0].cause


def test_copies_in_a_later_batch_of_a_wide_table_are_seen():
    rng = np.random.default_rng(0)
    table = read(frame(rng.normal(size=(8000, 12)), rng.integers(2, size=8000)))
    watch = Watch.of(table, "y") + Watch.of(replace(table, start=8000), "y")
    assert watch.findings("rows").copied


def test_an_identifier_is_seen_in_the_last_column_of_a_wide_table():
    rng = np.random.default_rng(0)
    who = np.arange(300) // 10
    rows = frame(rng.normal(size=(300, 210)), rng.integers(2, size=30)[who], patient_id=who)
    with pytest.raises(InputError, match="share a value of patient_id"):
        paclearn.learn(rows, **QUICK)
    with pytest.raises(InputError, match="share a value of patient_id"):
        paclearn.certify(rows.with_columns(p=1), target="y", prediction="p")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_largest_numbers_overflow_no_guard():
    rows = plain(np.random.default_rng(0), 200).with_columns(pl.first() * 1e307)
    assert not Watch.of(read(rows), "y", copies=False).findings("rows").doubts


def test_a_model_of_declared_copies_knows_its_rows_again():
    rows = plain(np.random.default_rng(0), 400).drop("y").with_row_index("id")
    model = paclearn.anomalies(pl.concat([rows] * 2), repeats="copies")
    with pytest.raises(InputError, match="more than chance"):
        paclearn.certify(rows, model=model)


@pytest.mark.parametrize("strict", [False, True])
def test_capitals_hide_no_overlap(strict):
    rng = np.random.default_rng(0)
    texts = [" ".join(map("".join, rng.choice([*"abcdefgh"], (5, 4)))) for _ in range(200)]
    rows = pl.DataFrame({"text": texts, "y": rng.choice(["a", "b"], 200)})
    model = paclearn.stream(rows).model if strict else paclearn.learn(rows)
    shouted = rows.with_columns(pl.col("text").str.to_uppercase() + "!")
    with pytest.raises(InputError, match="more than chance"):
        paclearn.certify(shouted, model=model)
    with pytest.raises(InputError, match="more than chance"):
        paclearn.learn(rows, test=shouted)


def doubled(seed, n=400):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 2))
    return pl.concat([frame(x, x[:, 0] + 0.5 * rng.normal(size=n) > 0)] * 2)


def test_undeclared_copies_leave_a_memoriser_no_false_bound():
    from sklearn.neighbors import KNeighborsClassifier

    from paclearn.estimators import CertifiedClassifier

    rng = np.random.default_rng(0)
    x, y = np.tile(rng.normal(size=(300, 2)), (3, 1)), np.tile(rng.integers(2, size=300), 3)
    both, genuine = (
        CertifiedClassifier(KNeighborsClassifier(1), repeats=one).fit(x, y)
        for one in (None, "genuine")
    )
    assert genuine.certificate_.bound < 0.25 < 0.5 < both.certificate_.bound
    assert any("genuine gives about" in note for note in both.notes_)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_fpr": 0.2},
        {"max_fnr": 0.2},
        {"max_fdr": 0.3},
        {"max_error": 0.2, "abstain": True},
        {"coverage": 0.9, "task": "classification"},
        {"target": "column_0"},
        {"all_rows": True},
    ],
)
def test_every_claim_holds_under_both_readings(options):
    rows, options = doubled(0, 1200), {"target": "y", "max_terms": 2, **options}
    model = paclearn.learn(rows, **options)
    certificate = model.certificate
    assert certificate.follows_from_evidence()
    assert not certificate.unmet
    assert any("whether or not they are copies" in remark for remark in model.remarks)


def test_a_cut_keeps_its_rate_on_copied_rows():
    grid = np.random.default_rng(0).normal(size=(20_000, 2))
    negatives = frame(grid, np.zeros(20_000)).filter(
        grid[:, 0] + 0.5 * np.random.default_rng(1).normal(size=20_000) <= 0
    )
    rates = [
        np.mean(
            paclearn.learn(doubled(seed, 1000), max_fpr=0.2, learner="linear").predict(negatives)
        )
        for seed in range(20)
    ]
    assert np.count_nonzero(np.array(rates) > 0.2) <= 1
    assert np.mean(rates) > 0.08


def test_sorted_files_are_certified_truly():
    grid, false = np.random.default_rng(0).normal(size=4000), 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        rows = pl.DataFrame({"x": rng.normal(size=300), "y": rng.random(300) < 0.1}).sort("y")
        model = paclearn.learn(rows, **QUICK)
        false += 0.1 + 0.8 * np.mean(model.predict({"x": grid})) > model.certificate.bound
    assert false <= 7


def test_label_asks_about_other_ranks_of_another_file(tmp_path):
    asked = []
    for seed in range(2):
        state = tmp_path / f"{seed}.json"
        rows = plain(np.random.default_rng(seed), 200).sort("y")
        paclearn.label(rows, answers="y", budget=12, audit=0.9, state=state)
        asked.append({row for row, _ in json.loads(state.read_text())["answers"]})
    assert len(asked[0] & asked[1]) < 6


def test_the_order_within_one_date_cannot_matter():
    rng = np.random.default_rng(0)
    days = [date(2024, 1, 1) + timedelta(int(day)) for day in rng.integers(7, size=2000)]
    log = pl.DataFrame({"date": days, "action": rng.choice(["a", "b"], 2000), "propensity": 0.5})
    log = log.with_columns(click=(rng.random(2000) < 0.2).astype(int))
    ways = (log, log.sort("click"), log.sort("click", descending=True))
    bounds = {paclearn.bandit(one).certificate.bound for one in ways}
    assert len(bounds) == 1
    assert 0.1 < bounds.pop() < 0.2


def test_the_sentence_says_what_was_tested():
    rng = np.random.default_rng(0)
    visits = plain(rng, 600).with_columns(customer=np.arange(600) // 3, step=np.arange(600))
    model = paclearn.learn(visits, group="customer", time="step", **QUICK)
    assert "a customer first seen in the backtest period" in model.certificate.statement
    who, what = np.divmod(np.arange(300), 10)
    marks = {"student": who, "question": what, "correct": rng.integers(2, size=300)}
    assert "these same students" in paclearn.skills(marks).certificate.statement
    stars = {"user": who, "item": what, "rating": rng.integers(1, 6, size=300)}
    assert "these same users" in paclearn.ratings(stars).certificate.statement


def test_uneven_postcodes_narrow_the_claim_where_other_codes_stop():
    rng = np.random.default_rng(0)
    place = rng.choice(50, 1500, p=(shares := rng.gamma(1, size=50)) / shares.sum())
    x = rng.normal(size=(50, 3))[place] + rng.normal(size=(1500, 3))
    rows = frame(x, rng.normal(size=50)[place] > rng.normal(size=1500), postcode=place + 7000)
    assert "values of postcode" in paclearn.learn(rows, **QUICK).certificate.statement
    with pytest.raises(InputError, match="share a value of herd"):
        paclearn.learn(rows.rename({"postcode": "herd"}), **QUICK)


def test_ratings_and_weekdays_are_no_lists_of_sites():
    rng = np.random.default_rng(0)
    stars = rng.integers(1, 6, 2000)
    rows = frame(rng.normal(size=(2000, 2)), 2.5 * (stars - 2.7) > rng.logistic(size=2000), s=stars)
    assert not paclearn.learn(rows, **QUICK).unit.scope
    days = np.array(["Wed", "Monday", "Fri", "Tues", "Thursday"])[stars - 1]
    assert not paclearn.learn(rows.with_columns(s=days), **QUICK).unit.scope
