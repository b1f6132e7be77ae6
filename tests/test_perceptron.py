"""PLA and the pocket: each kernel against a slow twin, the textbook's answers, and the learners."""

import itertools
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse, stats

import paclearn
from paclearn.features.encoder import Encoder, Inputs
from paclearn.learners.linear import design, kernels
from paclearn.learners.linear.learners import LinearLearner, PlaLearner, PocketLearner
from paclearn.learners.linear.perceptron import (
    Walk,
    answers_of,
    run_pla,
    run_pocket,
    scores_of,
    trace,
)
from paclearn.learners.linear.separation import separate
from paclearn.tables import Labels, read

FORMS = {"float64": np.array, "float32": np.float32, "sparse": sparse.csr_array}
LEARNERS = [PlaLearner(max_updates=300), PocketLearner(), LinearLearner()]


def whole_rows(rows, columns, classes, seed=0):
    """Small whole numbers, so that every order of summation gives the same score, ties included."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-3, 4, (rows, columns)) * (rng.random((rows, columns)) < 0.6)
    scores = X @ rng.normal(size=(columns, classes)) + rng.normal(size=(rows, classes))
    return X.astype(float), scores.argmax(axis=1)


def slow_answer(weights, x):
    return int(weights[0] @ x > 0) if len(weights) == 1 else int(np.argmax(weights @ x))


def slow_path(X, codes, classes, order, max_updates):
    """The textbook's PLA: the row and the weights of each update."""
    weights, path, clean = np.zeros((classes if classes > 2 else 1, X.shape[1] + 1)), [], 0
    for row in itertools.cycle(order):
        if clean == len(order) or len(path) == max_updates:
            return path
        x, label = np.append(1, X[row]), codes[row]
        answer, clean = slow_answer(weights, x), clean + 1
        if answer != label:
            if classes == 2:
                weights[0] += x if label else -x
            else:
                weights[label] += x
                weights[answer] -= x
            path.append((row, weights.copy()))
            clean = 0
    return path


def fitted(learner, columns, labels, names=None, costs=None):
    table, target = read(columns), read({"y": labels})
    y = Labels.of(target, "y", names)
    inputs = Inputs(table, Encoder.fit(table, use=table.names))
    fit = learner.fit(inputs, Labels(y.codes, y.names, costs), np.random.default_rng(0))
    return fit, fit.hypothesis.predict(table)["prediction"].tolist()


def homework(public_data, name):
    cells = np.loadtxt(public_data / "ntu" / f"{name}.dat")
    return cells[:, :-1].copy(), (cells[:, -1] > 0).astype(int)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("columns", [1, 7, 8, 21])
def test_pla_equals_its_slow_twin(form, classes, columns):
    X, codes = whole_rows(60, columns, classes)
    order = np.random.default_rng(1).permutation(60)
    walk = run_pla(FORMS[form](X), codes, classes, order=order, max_updates=150)
    rows, path = zip(*slow_path(X, codes, classes, order, 150), strict=True)
    assert walk.log[:, 0].tolist() == list(rows)
    assert np.array_equal(np.concatenate(list(walk.path(7))), path)
    assert np.array_equal(walk.weights, path[-1])
    assert walk.halted == (answers_of(scores_of(X, path[-1])) == codes).all()


@pytest.mark.parametrize("form", FORMS)
def test_long_walks_on_large_tables_resume_where_they_paused(form, monkeypatch):
    monkeypatch.setattr("paclearn.learners.linear.perceptron._VISITS_AT_ONCE", 777)
    X, codes = whole_rows(4000, 70, 2)
    walk = run_pla(FORMS[form](X), codes, max_updates=1500)
    assert np.array_equal(walk.weights, slow_path(X, codes, 2, range(4000), 1500)[-1][1])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("classes", [2, 3])
def test_pocket_equals_its_slow_twin(form, classes):
    X, codes = whole_rows(700, 5, classes)
    prices = 1.0 + 2 * (codes == 1)
    path = [weights for _, weights in slow_path(X, codes, classes, range(700), 600)]
    path = [np.zeros_like(path[0]), *path]
    costs = [prices @ (answers_of(scores_of(X, weights)) != codes) for weights in path]
    pocket = run_pocket(FORMS[form](X), codes, classes, max_updates=600, prices=prices)
    assert pocket.mistakes == min(costs)
    assert np.array_equal(pocket.weights, path[np.argmin(costs)])


def test_shuffling_is_uniform():
    rng, seen = np.random.default_rng(0), []
    for _ in range(1200):
        kernels.shuffle(order := np.arange(3, dtype=np.int32), rng.random(3))
        seen.append(order.tolist())
    orders, counts = np.unique(seen, axis=0, return_counts=True)
    assert orders.tolist() == [list(order) for order in itertools.permutations(range(3))]
    assert stats.chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize("form", FORMS)
def test_rows_are_not_copied(form):
    X, codes = whole_rows(4000, 300, 2)
    X = FORMS[form](X)
    run_pocket(X[:50], codes[:50], max_updates=40)
    tracemalloc.start()
    run_pocket(X, codes, max_updates=40)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 300 * 2  # Half of the smallest copy.


def test_the_trace_shows_novikoffs_two_inequalities():
    X = np.random.default_rng(0).normal(size=(200, 3))
    codes = X @ [1, -2, 0.5] > 0.3
    plane, walk = separate(X, codes), run_pla(X, codes)
    steps, proof = np.arange(1, walk.updates + 1), trace(walk, 5 * plane.weights)
    assert len(proof.rows) == walk.updates > 10
    assert (proof.alignment >= steps * plane.margin).all()
    assert (proof.squared_norm <= steps * plane.radius**2).all()
    assert (proof.alignment**2 <= proof.squared_norm).all()


def test_homework_pla_in_file_order(public_data):
    path = public_data / "ntu" / "hw1_15_train.dat"
    X, codes = homework(public_data, "hw1_15_train")
    assert run_pla(X, codes).log[-1, 0] == 135
    for cap in None, 45:
        fit, _ = fitted(PlaLearner(max_updates=cap), X, codes)
        (total,) = fit.hypothesis.sums
        assert (fit.updates, fit.notes, total.start) == (45, (), -3)
        assert total.points == (3.0841436, -1.583081, 2.391305, 4.5287635)
    model = paclearn.learn(path, learner="pla", test=public_data / "ntu" / "hw1_18_test.dat")
    assert (model.training.updates, model.training.mistakes) == (45, 0)


def test_homework_means_over_random_orders(public_data):
    def close(values, mean, error):
        return abs(np.mean(values) - mean) < 3 * np.hypot(error, stats.sem(values))

    rng, (X, codes) = np.random.default_rng(0), homework(public_data, "hw1_15_train")
    updates = [run_pla(X, codes, order=rng.permutation(400)).updates for _ in range(2000)]
    assert close(updates, 40.0, 0.26)

    train, (X, codes) = homework(public_data, "hw1_18_train"), homework(public_data, "hw1_18_test")

    def errors(lines):
        return [np.mean(answers_of(scores_of(X, weights)) != codes) for weights in lines]

    short = [run_pocket(*train, max_updates=50, rng=rng) for _ in range(1000)]
    long = [run_pocket(*train, max_updates=100, rng=rng) for _ in range(1000)]
    assert close(errors(pocket.weights for pocket in short), 0.1327, 0.0006)
    assert close(errors(pocket.walk.weights for pocket in short), 0.352, 0.004)
    assert close(errors(pocket.weights for pocket in long), 0.1161, 0.0004)


def test_pla_separates_rows_far_from_the_origin_and_explains_its_cap():
    columns, labels = {"x": [20, 21, 23, 24]}, [0, 0, 1, 1]
    fit, predictions = fitted(PlaLearner(), columns, labels)
    assert (predictions, fit.notes) == (labels, ())
    (note,) = fitted(PlaLearner(max_updates=10), columns, labels)[0].notes
    assert "after 10 updates. The training rows are separable" in note
    assert "Raise --max-updates" in note
    (note,) = fitted(PlaLearner(), columns, [0, 1, 0, 1])[0].notes
    assert "not separable: 3 of them" in note
    assert "never help" in note


def test_pla_on_a_very_wide_table_says_where_to_get_the_proof():
    X = np.random.default_rng(0).normal(size=(20, 1200))
    (note,) = fitted(PlaLearner(max_updates=1), X, [0, 1] * 10)[0].notes
    assert "paclearn separable" in note


@pytest.mark.parametrize("seed", range(25))
def test_a_halted_pla_is_right_by_hand_on_decimals(seed):
    tenths = np.random.default_rng(seed).integers(-9, 10, (40, 2))
    labels = (tenths @ [2, -3] > 1).astype(int).tolist()
    fit, predictions = fitted(PlaLearner(), tenths / 10, labels)
    (total,) = fit.hypothesis.sums
    start, *points = (Fraction(repr(value)) for value in (total.start, *total.points))
    cells = tenths[:, [int(term.columns[0][1]) - 1 for term in total.terms]].tolist()
    by_hand = [int(start + np.dot(points, row) / 10 > 0) for row in cells]
    assert by_hand == predictions == labels


@pytest.mark.parametrize("learner", LEARNERS, ids=str)
def test_learners_read_categories_blanks_and_many_classes(learner):
    columns = {"home": ["own", "rent", "rent", None] * 6, "debt": [1.0, None, 2.0, 2.0] * 6}
    labels = ["a", "b", "c", "d"] * 6
    fit, predictions = fitted(learner, columns, labels)
    assert predictions == labels
    assert "debt is blank" in fit.hypothesis.describe("y")


@pytest.mark.parametrize("learner", LEARNERS, ids=str)
@pytest.mark.parametrize("names", [("a", "b"), ("a", "b", "c")])
@pytest.mark.parametrize("cells", [[1.0], [2.0, 2.0, 2.0], [None, None], [1e-100, 1e100, 0]])
def test_learners_cope_with_one_class(learner, names, cells):
    labels = ["b"] * len(cells)
    assert fitted(learner, {"x": cells}, labels, names)[1] == labels


@pytest.mark.parametrize("learner", LEARNERS[1:], ids=str)
def test_costs_move_the_boundary(learner):
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    labels = (x + rng.normal(size=400) > 0).astype(int)
    even, dear = (sum(fitted(learner, {"x": x}, labels, costs=c)[1]) for c in (None, (1.0, 8.0)))
    assert dear > even + 60


def test_a_sparse_design_gives_the_same_model(monkeypatch):
    rng = np.random.default_rng(0)
    columns = {"town": rng.choice(list("abcdefghijkl"), 200), "age": rng.integers(9, size=200)}
    labels = rng.integers(2, size=200)
    dense = [fitted(learner, columns, labels)[0] for learner in LEARNERS[:2]]
    monkeypatch.setattr(design, "_SMALL_CELLS", 0)
    table = read(columns)
    assert sparse.issparse(
        design.lean_matrix(design.linear_terms(Inputs(table, Encoder.fit(table))), table)
    )
    for learner, fit in zip(LEARNERS, dense, strict=False):
        assert fitted(learner, columns, labels)[0].hypothesis == fit.hypothesis


def test_overflow_is_named():
    with pytest.raises(paclearn.InputError, match="rescale"):
        Walk(np.array([[1e200], [2e200]]), np.array([1, 0])).cycle(max_updates=9)
