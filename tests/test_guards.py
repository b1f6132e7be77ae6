"""Dependent rows stop with the cause and the flag, or leave the certificate true."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import paclearn
from paclearn import InputError
from paclearn.guards.copies import find_repeats
from paclearn.guards.doubts import Doubt
from paclearn.guards.overlap import Sketched, find_overlap, find_sketched
from paclearn.model.sketch import Repeats, Sketch, content_hashes
from paclearn.tables import read

QUICK = {"learner": "threshold"}


def continuous(n, seed=0, positives=0.0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 4)).round(4)
    y = x[:, 0] + 0.6 * rng.normal(size=n) > positives
    return pl.DataFrame(x, schema=list("abcd")).with_columns(y=y.astype(int))


def small_domain(n, seed, columns, one_hot=False):
    rng = np.random.default_rng(seed)
    x = rng.choice(4, size=(n, columns), p=[0.4, 0.3, 0.2, 0.1])
    y = (x[:, 0] > 1) ^ (rng.random(n) < 0.05)
    x = np.eye(4, dtype=int)[x].reshape(n, -1) if one_hot else x
    return pl.DataFrame(x, orient="row").with_columns(y=y.astype(int))


def oversampled(frame, seed, label=1):
    rare = frame.filter(pl.nth(-1) == label)
    return pl.concat([frame, rare.sample(2 * len(rare), with_replacement=True, seed=seed)])


COPYINGS = {
    "twice": lambda frame, seed: pl.concat([frame] * 2),
    "four times": lambda frame, seed: pl.concat([frame] * 4),
    "a tenth": lambda frame, seed: pl.concat([frame, frame.sample(fraction=0.1, seed=seed)]),
    "resampled": lambda frame, seed: frame.sample(fraction=3, with_replacement=True, seed=seed),
    "oversampled": oversampled,
}


def repeats_of(frame):
    table = read(frame)
    return find_repeats(table, table.names, content_hashes(table, table.names), table.names[-1])


def overlaps(sketch, hashes):
    seen = Sketched(sketch, Repeats().adding(hashes, 10**6), len(hashes), int(hashes.sum()))
    return find_sketched("test", [seen]) is not None


@pytest.mark.parametrize("copying", COPYINGS)
@pytest.mark.parametrize("n", [300, 3000])
def test_copies_are_seen_and_only_oversampling_stops(copying, n):
    for seed in range(10):
        found = repeats_of(COPYINGS[copying](continuous(n, seed, positives=1.2), seed))
        assert isinstance(found, Doubt) if copying == "oversampled" else found is True


@pytest.mark.parametrize(("name", "rare"), [("tables/mushroom.csv", "p"), ("sms-spam.csv", "spam")])
def test_copies_are_seen_where_every_row_has_a_near_miss(public_data, name, rare):
    frame = pl.read_csv(public_data / name)
    assert repeats_of(pl.concat([frame] * 2)) is repeats_of(pl.concat([frame] * 4)) is True
    assert "oversampling" in repeats_of(oversampled(frame, 0, rare)).cause


def test_copies_with_new_identifiers_count_once_at_most():
    model = paclearn.learn(pl.concat([continuous(200)] * 2).with_row_index("id"), **QUICK)
    assert model.certificate.units < 70


def test_declared_copies_give_the_certificate_of_the_originals():
    frame = continuous(200)
    model = paclearn.learn(pl.concat([frame] * 4), repeats="copies", **QUICK)
    assert model.certificate.bound == paclearn.learn(frame, **QUICK).certificate.bound
    assert any("600 rows" in note for note in model.notes)


@pytest.mark.parametrize("one_hot", [False, True])
@pytest.mark.parametrize(("n", "columns"), [(100, 2), (400, 4), (400, 6), (4000, 3), (4000, 8)])
def test_chance_repeats_go_through_whole(n, columns, one_hot):
    for seed in range(15):
        assert not repeats_of(small_domain(n, seed, columns, one_hot))
    model = paclearn.learn(small_domain(n, 0, columns, one_hot), **QUICK)
    assert model.training.rows + model.certificate.units == n


def test_a_rare_class_in_a_small_domain_is_not_taken_for_oversampling():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.integers(10, size=(5000, 3)), orient="row")
    assert not repeats_of(frame.with_columns(y=(rng.random(5000) < 0.02).astype(int)))


def test_no_public_table_looks_copied(public_data):
    paths = [*public_data.glob("*.csv"), *public_data.glob("[tr]*/*.csv*")]
    assert len(paths) > 15
    for path in paths:
        assert not repeats_of(path)


def customers(count, seed, visits=10):
    """Each customer's rows are nearly alike, and share a label that is wrong 20% of the time."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=count)
    y = (x > 0) ^ (rng.random(count) < 0.2)
    return pl.DataFrame(
        {
            "customer_id": np.repeat(np.arange(count) + 1000 * seed, visits),
            "x": np.repeat(x, visits) + 1e-6 * rng.normal(size=count * visits),
            "y": np.repeat(y, visits).astype(int),
        }
    )


@pytest.mark.parametrize(
    "options", [{}, {"ignore": "customer_id"}, {"repeats": "copies"}, {"repeats": "genuine"}]
)
def test_a_repeating_identifier_stops(options):
    with pytest.raises(InputError, match=r"group=.customer_id"):
        paclearn.learn(customers(60, 0), **options, **QUICK)


@pytest.mark.parametrize(
    "name",
    [
        "student",
        "student_no",
        "policy_number",
        "mrn",
        "id_customer",
        "subject#",
        "driver_id",
        "name",
    ],
)
def test_identifiers_go_by_many_names(name):
    frame = customers(30, 0).rename({"customer_id": name})
    with pytest.raises(InputError, match="group="):
        paclearn.learn(frame, **QUICK)
    assert paclearn.learn(frame, use=name, **QUICK).certificate.units == 150
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0)
    assert paclearn.stream(shuffled).certificate.bound == 1
    assert paclearn.stream(shuffled, repeats="genuine").certificate.bound < 0.6


def test_declared_copies_keep_the_chance_repeats_of_a_small_domain():
    frame = small_domain(500, 0, 2)
    model = paclearn.learn(pl.concat([frame] * 2), repeats="copies", **QUICK)
    assert model.certificate.bound == paclearn.learn(frame, **QUICK).certificate.bound
    with pytest.raises(InputError, match="cannot be told"):
        paclearn.learn(pl.concat([frame, frame.head(50)]), repeats="copies", **QUICK)


def test_copied_groups_count_once_at_most():
    visits = pl.concat([continuous(100)] * 2).with_row_index("visit")
    assert paclearn.learn(visits, group="visit", **QUICK).certificate.units < 40
    assert paclearn.learn(visits, group="visit", repeats="copies", **QUICK).certificate.units == 50


def test_where_every_row_has_a_twin_in_training_the_user_is_asked():
    with pytest.raises(InputError, match=r"look copied.*repeats=.copies"):
        paclearn.learn(pl.concat([continuous(11)] * 20), **QUICK)


def test_numbered_records_may_come_five_a_day():
    y = np.random.default_rng(0).integers(2, size=2000)
    days = [date(2020, 1, 1) + timedelta(row // 5) for row in range(2000)]
    frame = pl.DataFrame({"id": range(2000), "day": days, "guess": y, "y": y})
    assert paclearn.certify(frame, target="y", prediction="guess").certificate.units == 2000
    assert paclearn.learn(frame, **QUICK).certificate.units == 1000


def test_a_blank_incumbent_cannot_hand_over_a_win():
    rows = {"y": [0, 1] * 50, "new": [0, 1] * 50, "old": [0, 1] * 25 + [None] * 50}
    with pytest.raises(InputError, match="row 51: old is blank"):
        paclearn.certify(rows, target="y", prediction="new", against="old")


def test_a_log_of_copies_of_one_user_or_sorted_by_context_stops():
    rng = np.random.default_rng(0)
    log = continuous(400).select(
        "a",
        device=rng.integers(2, size=400),
        action=rng.integers(2, size=400),
        propensity=0.5,
        reward="y",
    )
    user = rng.integers(40, size=400)
    assert paclearn.bandit(log).certificate.units == 200
    for bad, sign in (
        (pl.concat([log] * 4), "look copied"),
        (
            log.with_columns(user_id=user, reward=(rng.random(40) < 0.5).astype(int)[user]),
            "user_id",
        ),
        (log.sort("device", maintain_order=True), "sorted by device"),
    ):
        with pytest.raises(InputError, match=sign):
            paclearn.bandit(bad)


def test_an_unnamed_code_that_repeats_stops():
    frame = customers(60, 1).select(pl.format("C{}", "customer_id").alias("who"), "x", "y")
    with pytest.raises(InputError, match=r"group=.who"):
        paclearn.learn(frame, **QUICK)


def test_group_certifies_a_new_customer():
    grid = np.sort(np.random.default_rng(0).normal(size=20_000))
    failures, bounds = 0, []
    for seed in range(60):
        model = paclearn.learn(customers(120, seed), group="customer_id", seed=seed, **QUICK)
        true_error = 0.2 + 0.6 * np.mean(model.predict({"x": grid}) != (grid > 0))
        failures += true_error > model.certificate.bound
        bounds.append(model.certificate.bound)
    assert failures <= 3
    assert np.mean(bounds) < 0.42
    assert (model.certificate.unit, model.certificate.units) == ("customer", 60)
    assert "a new customer" in str(model)


def test_a_test_file_that_overlaps_stops():
    training = continuous(600)
    for test in (training, pl.concat([training.head(40), continuous(260, 1)])):
        with pytest.raises(InputError, match=r"more than chance.*repeats=.genuine"):
            paclearn.learn(training, test=test, **QUICK)
    with pytest.raises(InputError, match="shares 5 customers"):
        paclearn.learn(customers(50, 0), test=customers(5, 0), group="customer_id", **QUICK)


@pytest.mark.parametrize("columns", [2, 5, 7, 9])
def test_overlap_by_chance_goes_through(columns):
    for seed in range(20):
        tables = [read(small_domain(n, 2 * seed + i, columns)) for i, n in enumerate((2000, 700))]
        trained, tested = (content_hashes(table, table.names) for table in tables)
        assert not find_overlap("test", "row", trained, tested, by_chance=True)
        assert not overlaps(Sketch.of(tables[0].names, None, trained), tested)
    assert np.isin(tested, trained).any()


@pytest.mark.parametrize(("n", "tested", "shared"), [(500, 300, 60), (200_000, 5000, 2500)])
def test_a_sketch_shows_overlap_and_stays_small(n, tested, shared):
    hashes = np.random.default_rng(0).integers(2**64, size=n + tested, dtype=np.uint64)
    sketch = Sketch.of(("x",), None, hashes[:n])
    assert sketch.bits.nbytes <= min(2 * n, 17_000)
    assert not overlaps(sketch, hashes[n:])
    assert overlaps(sketch, hashes[n - shared : n - shared + tested])


def test_certify_refuses_rows_that_the_model_has_seen():
    training, fresh = continuous(600), continuous(400, 1)
    model = paclearn.learn(training, **QUICK)
    assert paclearn.certify(fresh, model=model).certificate.units == 400
    mixed = pl.concat([fresh, training.sample(150, seed=0)])
    for stale in (training, mixed, mixed.select("y", "a")):
        with pytest.raises(InputError, match="more than chance"):
            paclearn.certify(stale, model=model)


def test_certify_refuses_customers_that_the_model_has_seen():
    model = paclearn.learn(customers(60, 0), group="customer_id", **QUICK)
    assert paclearn.certify(customers(40, 1), model=model).certificate.units == 40
    later_visits = customers(40, 0).with_columns(pl.col("x") + 0.001)
    with pytest.raises(InputError, match='values of "customer_id"'):
        paclearn.certify(later_visits, model=model)


@pytest.mark.parametrize("n", [500, 150_000])
def test_certify_counts_copies_once_and_stops_at_patients(n, tmp_path):
    options = {"target": "y", "prediction": "guess"}
    frame = continuous(n).with_columns(guess=(pl.col("a") > 0).cast(int))
    pl.concat([frame] * 2).write_csv(path := tmp_path / "twice.csv")
    once = paclearn.certify(path, repeats="copies", **options).certificate
    assert once.evidence == paclearn.certify(frame, **options).certificate.evidence
    assert paclearn.certify(path, **options).certificate.evidence == once.evidence
    wrong = (np.random.default_rng(0).random(n) < 0.2).astype(int)[np.arange(n) // 3]
    with pytest.raises(InputError, match=r"group=.patient"):
        paclearn.certify(
            frame.with_columns(patient=np.arange(n) // 3, y=pl.col("guess") ^ wrong), **options
        )


def dated(n, seed, turn):
    """The true boundary turns by ``turn`` radians from the first day to the last."""
    rng = np.random.default_rng(seed)
    when, (a, b) = rng.random(n), rng.normal(size=(2, n))
    y = (a * np.cos(turn * when) + b * np.sin(turn * when) > 0) ^ (rng.random(n) < 0.1)
    days = [date(2020, 1, 1) + timedelta(int(1000 * moment)) for moment in when]
    return pl.DataFrame({"a": a, "b": b, "opened": days, "y": y.astype(int)})


def test_drift_stops_and_time_gives_a_backtest():
    for seed in range(10):
        with pytest.raises(InputError, match=r"drift.*time=.opened"):
            paclearn.learn(dated(2000, seed, turn=1.0), **QUICK)
    model = paclearn.learn(dated(2000, 0, turn=1.0), time="opened", **QUICK)
    assert "backtest" in model.certificate.statement
    assert "new rows" not in str(model.certificate)
    assert 580 < model.certificate.units < 620
    assert "opened" in paclearn.learn(dated(2000, 0, turn=1.0), use="opened", **QUICK).columns


def test_drift_shows_along_dates_written_as_numbers():
    frame = dated(2000, 0, turn=1.0).select(
        "a", "b", "y", date=pl.col("opened").dt.strftime("%Y%m%d").cast(int)
    )
    with pytest.raises(InputError, match=r"time=.date"):
        paclearn.learn(frame, target="y", **QUICK)


def test_a_backtest_needs_later_rows():
    rows = dated(600, 0, turn=0).sort("opened")
    assert (
        paclearn.learn(rows[:400], test=rows[400:], time="opened", **QUICK).certificate.units == 200
    )
    with pytest.raises(InputError, match="at least as late"):
        paclearn.learn(rows[400:], test=rows[:400], time="opened", **QUICK)


def test_the_default_learner_cannot_hide_drift_behind_the_date():
    for seed in range(8):
        with pytest.raises(InputError, match="drift"):
            paclearn.learn(dated(2000, seed, turn=1.6), seed=seed)


def test_a_date_that_settles_the_label_is_a_feature():
    frame = dated(1000, 0, turn=0)
    for rule in (pl.col("opened") >= date(2021, 3, 1), pl.col("opened").dt.weekday() > 5):
        model = paclearn.learn(frame.with_columns(y=rule))
        assert (model.hypothesis.columns, model.certificate.bound < 0.02) == (("opened",), True)


def test_dates_without_drift_go_through():
    bounds = [paclearn.learn(dated(600, seed, 0), **QUICK).certificate.bound for seed in range(20)]
    assert 0.1 < np.mean(bounds) < 0.2


def test_a_column_that_gives_the_label_away_is_named():
    frame = continuous(400)
    assert "away" not in str(paclearn.learn(frame, **QUICK))
    leaky = frame.with_columns(refund=pl.when(pl.col("y") == 1).then(pl.col("b")))
    assert "refund gives y away" in str(paclearn.learn(leaky, target="y", **QUICK))
