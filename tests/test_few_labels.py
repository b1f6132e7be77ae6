"""Learning with blank labels."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom, norm

import paclearn
from paclearn.features.encoder import Encoder, Inputs
from paclearn.learners.few_labels import FewLabelsLearner
from paclearn.learners.scorecard import ScorecardLearner
from paclearn.tables import Labels, Table


def blobs(n, labels, seed, columns=12, gap=0.6):
    """Two clouds that no single column tells apart well."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, n)
    X = rng.normal(size=(n, columns)) + gap * (2 * y - 1)[:, None]
    frame = pl.DataFrame(X, schema=[f"v{place}" for place in range(columns)])
    return frame.with_columns(y=pl.Series(y).scatter(np.arange(labels, n), None))


def helped(notes):
    return any(note.startswith("Learnt from") for note in notes)


@pytest.fixture
def seen(monkeypatch):
    """The labelled and the unlabelled rows of the file that each entry is allowed to see."""
    views = []

    def spy(self, inputs, y, rng):
        views.append(np.split(self.extended(inputs.table).rows, [len(y)]))
        return self.learner.fit(inputs, y, rng)

    monkeypatch.setattr(FewLabelsLearner, "fit", spy)
    return views


def test_unlabelled_rows_lower_the_true_error():
    fresh, errors = blobs(1000, 1000, 99), []
    for seed in range(3):
        frame = blobs(180, 30, seed)
        models = (paclearn.learn(rows, test=fresh) for rows in (frame[:30], frame))
        errors.append([np.mean(one.predict(fresh) != fresh["y"].to_numpy()) for one in models])
    alone, together = np.mean(errors, axis=0)
    assert together < 0.8 * alone


def test_unlabelled_rows_that_it_learnt_from_cannot_certify_it_later():
    models = (paclearn.learn(blobs(400, 30, seed), test=blobs(200, 200, 99)) for seed in range(5))
    seed, model = next(pair for pair in enumerate(models) if helped(pair[1].notes))
    with pytest.raises(paclearn.InputError, match="fresh rows"):
        paclearn.certify(blobs(400, 400, seed)[30:], model=model)


def test_they_are_not_used_where_neighbours_mislead():
    frame = blobs(400, 400, 0, gap=0).with_columns(y=(pl.col("v0") > 0).cast(int))
    frame = frame.with_columns(frame["y"].scatter(np.arange(60, 400), None))
    model = paclearn.learn(frame, learner="threshold")
    assert model.hypothesis == paclearn.learn(frame[:60], learner="threshold").hypothesis
    assert any("no clear gain" in note for note in model.notes)
    assert model.certificate.units == 30
    assert any("random sample" in line for line in model.certificate.assumptions)


def test_it_wraps_a_learner_of_many_classes():
    rng = np.random.default_rng(0)
    y = np.arange(150) % 3
    table = Table.from_columns({f"v{c}": rng.normal(1.2 * (y == c % 3)) for c in range(36)})
    few, labels = table.take(np.arange(18)), Labels(y[:18].astype(np.int32), (0, 1, 2))
    learner = FewLabelsLearner(ScorecardLearner(), lambda _: table)
    fit = learner.fit(Inputs(few, Encoder.fit(few)), labels, rng)
    assert helped(fit.notes)
    assert np.mean(fit.hypothesis.decide(table) != y) < 0.1


def test_it_learns_words_that_no_labelled_text_has():
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(160)])
    y = rng.integers(0, 2, 900)
    texts = [" ".join(rng.choice(words[label::2], 5)) for label in y]
    frame = pl.DataFrame({"text": texts, "y": pl.Series(y).scatter(np.arange(24, 600), None)})
    model = paclearn.learn(frame[:600], test=frame[600:])
    assert helped(model.notes)
    assert model.certificate.bound < paclearn.learn(frame[:24], test=frame[600:]).certificate.bound


def test_bounds_hold_against_the_true_error():
    """A threshold's error on two Gaussian clouds is known exactly."""
    failures, slack, used, runs = 0, [], 0, 12
    for seed in range(runs):
        frame = blobs(150, 44, seed, columns=6)
        model = paclearn.learn(frame, learner="threshold", confidence=0.7, seed=seed)
        ((condition,), answer), *_ = model.hypothesis.rules
        cut = condition.high if condition.low is None else condition.low
        error = (norm.cdf(cut - 0.6) + norm.sf(cut + 0.6)) / 2
        error = error if (condition.low is None) != answer else 1 - error
        failures += error > model.certificate.bound
        slack.append(model.certificate.bound - error)
        used += helped(model.notes)
    assert failures <= binom.isf(0.01, runs, 0.3)
    assert np.mean(slack) < 0.15
    assert used


@pytest.mark.parametrize("with_test", [False, True])
def test_no_row_of_a_held_out_group_is_seen(seen, with_test):
    person = np.arange(300) % 100
    frame = blobs(300, 60, 0).with_columns(person=person)
    test = blobs(20, 20, 1).with_columns(person=np.arange(80, 100)) if with_test else None
    paclearn.learn(frame, "y", group="person", test=test, learner="threshold")
    for training, spare in seen:
        tested = set(range(80, 100)) if with_test else set(range(60)) - set(person[training])
        assert set(person[spare]) == set(range(100)) - tested
    assert seen


def test_no_row_from_the_backtest_period_is_seen(seen):
    day = np.random.default_rng(0).permutation(300)
    paclearn.learn(blobs(300, 60, 0).with_columns(day=day), "y", time="day", learner="threshold")
    ((training, spare),) = seen
    assert set(spare) == {row for row in range(60, 300) if day[row] < day[training].max()}


def paid_for_the_check(model):
    return [one.fraction for one in model.certificate.payments if "unlabelled" in one.reason]


def test_the_check_for_copies_is_paid_for_only_where_it_could_change_the_model(seen):
    assert paid_for_the_check(paclearn.learn(blobs(200, 50, 0), learner="threshold")) == [0.9]
    assert paid_for_the_check(paclearn.learn(blobs(200, 190, 0), learner="threshold")) == []


@pytest.mark.parametrize("with_test", [False, True])
def test_unlabelled_copies_of_tested_rows_are_not_seen(seen, with_test):
    frame, test = blobs(200, 50, 0), blobs(50, 50, 1) if with_test else None
    copies = (test if with_test else frame[:50]).with_columns(y=pl.lit(None, pl.Int64))
    options = {"data": pl.concat([frame, copies]), "test": test, "learner": "threshold"}
    model = paclearn.learn(**options)
    assert any("seem to be copies" in note for note in model.notes)
    assert paid_for_the_check(model) == [pytest.approx(0.1)]
    assert not seen
    paclearn.learn(**options, repeats="copies")
    assert set(seen[0][1]) == set(range(50, 200))


def test_a_few_blanks_are_only_reported():
    notes = paclearn.learn(blobs(100, 97, 0), learner="threshold").notes
    assert any("here there are 48 and 3" in note for note in notes)


def test_weights_still_count_beside_unlabelled_rows():
    class Spy:
        def fit(self, inputs, y, rng):
            assert inputs.weights is not None
            assert inputs.weights.max() == 1.5
            return ScorecardLearner().fit(inputs, y, rng)

    frame = blobs(180, 180, 0)
    table = Table.from_columns(frame.drop("y").to_dict())
    few, labels = table.take(np.arange(30)), Labels(frame["y"].to_numpy()[:30], (0, 1))
    inputs = Inputs(few, Encoder.fit(few), np.tile([0.5, 1.5], 15))
    FewLabelsLearner(Spy(), lambda _: table).fit(inputs, labels, np.random.default_rng(0))
