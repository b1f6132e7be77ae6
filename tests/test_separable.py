"""Every plane and every witness is checked here again, in fractions and by other means."""

import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import nnls

import paclearn
from paclearn.cli import main
from paclearn.learners.linear import exact
from paclearn.learners.linear.perceptron import run_pla
from paclearn.learners.linear.separation import Plane, Witness, _Problem, separate

XOR = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
fractions = np.vectorize(Fraction, otypes=[object])


def signed_rows(X, codes, classes):
    """Each z for which weights without mistakes have z·w > 0."""
    rows = np.column_stack([np.ones(len(X)), X])
    if classes == 2:
        return rows * (2.0 * codes[:, None] - 1)
    unit = np.eye(classes)
    return np.array(
        [
            np.outer(unit[label] - unit[rival], row).ravel()
            for row, label in zip(rows, codes, strict=True)
            for rival in range(classes)
            if rival != label
        ]
    )


def cancels(vectors):
    """Whether some average of the vectors is zero: phase one of the simplex method, exactly."""
    rows = [[*map(Fraction, line), Fraction(0)] for line in vectors.T]
    table = np.array([*rows, [Fraction(1)] * (len(vectors) + 1)])
    excess, basis = table.sum(axis=0), [len(vectors) + row for row in range(len(table))]
    while len(columns := np.flatnonzero(excess[:-1] > 0)):
        column = columns[0]
        rows = np.flatnonzero(table[:, column] > 0)
        row = min(rows, key=lambda row: (table[row, -1] / table[row, column], basis[row]))
        pivot = table[row] / table[row, column]
        table, excess = table - np.outer(table[:, column], pivot), excess - excess[column] * pivot
        table[row], basis[row] = pivot, column
    return excess[-1] == 0


def check(found, X, codes, classes=2):
    if isinstance(found, Witness):
        rows = list(found.rows)
        assert len(rows) <= (classes - 1) * (X.shape[1] + 1) + 1
        assert found.as_written or cancels(signed_rows(X[rows], codes[rows], classes))
        return
    vectors, weights = fractions(signed_rows(X, codes, classes)), fractions(found.weights.ravel())
    least = (vectors @ weights).min()
    assert least > 0
    assert least**2 >= Fraction(found.margin) ** 2 * (weights @ weights)
    assert (vectors**2).sum(axis=1).max() <= Fraction(found.radius) ** 2


def test_the_check_of_witnesses_can_fail():
    assert cancels(signed_rows(*XOR, 2))
    assert not cancels(signed_rows(*XOR, 2)[:3])


@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(1, 30),
    scales=st.lists(st.sampled_from([1e-10, 1.0, 1e10]), min_size=1, max_size=4),
    classes=st.sampled_from([2, 2, 3]),
    flaw=st.sampled_from(["none", "noise", "contradiction", "copied column", "grid", "offset"]),
)
def test_every_answer_checks_out_exactly(seed, rows, scales, classes, flaw):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, len(scales)))
    X = X.round() if flaw == "grid" else X
    codes = (X @ rng.normal(size=(len(scales), classes))).argmax(axis=1)
    if flaw in {"noise", "copied column", "grid"}:
        codes = np.where(rng.random(rows) < 0.2, (codes + 1) % classes, codes)
    X = (X + 1e6 * (flaw == "offset")) * scales
    if flaw == "contradiction":
        X, codes = np.vstack([X, X[0]]), np.append(codes, (codes[0] + 1) % classes)
    if flaw == "copied column":
        X = np.column_stack([X, X[:, 0]])
    found = separate(X, codes, classes)
    assert isinstance(found, {"none": Plane, "contradiction": Witness}.get(flaw, Plane | Witness))
    check(found, X, codes, classes)


@given(st.integers(0, 10**6), st.integers(2, 80), st.integers(1, 6), st.sampled_from([2, 4]))
def test_the_margin_is_the_largest_and_pla_keeps_to_its_bound(seed, rows, columns, classes):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    codes = (X @ rng.normal(size=(columns, classes))).argmax(axis=1)
    plane, vectors = separate(X, codes, classes), signed_rows(X, codes, classes)
    shares = nnls(np.vstack([vectors.T, np.ones(len(vectors))]), np.eye(vectors.shape[1] + 1)[-1])[
        0
    ]
    assert plane.widest
    assert plane.margin == pytest.approx(np.linalg.norm(shares @ vectors) / shares.sum(), rel=1e-5)
    cap = min(plane.update_bound, 200_000)
    walk = run_pla(X, codes, classes, order=rng.permutation(rows), max_updates=cap)
    assert walk.halted or cap < plane.update_bound


@pytest.mark.parametrize("form", [np.array, np.float32, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 3])
def test_leads_and_hinge_loss_equal_their_slow_twins(form, classes):
    rng = np.random.default_rng(0)
    X, codes = rng.integers(-4, 5, (30, 11)) / 4, rng.integers(classes, size=30, dtype=np.int32)
    weights = rng.normal(size=(classes if classes > 2 else 1, 12))
    vectors = signed_rows(X, codes, classes).reshape(30, classes - 1, -1)
    nearest = vectors[np.arange(30), (vectors @ weights.ravel()).argmin(axis=1)]
    truth = fractions(nearest) @ fractions(weights.ravel())

    problem, descent = _Problem(form(X), codes, len(weights), 30), np.zeros_like(weights)
    assert np.allclose(problem.leads(weights, 2)[0], truth[::2].astype(float), atol=1e-11, rtol=0)
    problem.leads(weights, 1, descent)
    assert np.allclose(descent.ravel(), np.maximum(1 - truth.astype(float), 0) @ nearest)

    scores = np.column_stack([np.ones(30), X]) @ weights.T
    codes = scores.argmax(axis=1) if classes > 2 else 1 * (scores[:, 0] > 0)
    plane = _Problem(form(X), codes.astype(np.int32), len(weights), 30).proven_plane(weights, 9)
    check(plane, X, codes, classes)
    vectors = signed_rows(X, codes, classes)
    assert plane.margin == pytest.approx((vectors @ plane.weights.ravel()).min(), abs=1e-11)
    assert plane.radius == pytest.approx(np.linalg.norm(vectors, axis=1).max(), rel=1e-12)


def test_the_exact_checks_see_through_rounding():
    X, codes = np.array([[1e17, 1e17]]), np.array([1], np.int32)
    for start, lead in (1.0, 1.0), (0.0, 0.0), (-1.0, 0.0):
        weights = np.array([[start, 1.0, -1.0]])
        leads = _Problem(X, codes, 1, 1).leads(weights)[0]
        assert exact.proven_lead(X, codes, weights, leads, 2e17) == pytest.approx(lead)
    nearly = np.array([[1.0, 1.0], [-1.0, -np.nextafter(1, 2)]])
    assert exact.cancelling(nearly, exact.as_stored) is None
    assert exact.cancelling(np.array([[1.0, 2], [2, 4]]), exact.as_stored) is None


@pytest.mark.parametrize(
    "cells",
    [[0, 1e-10], [20, 21, 23, 24], [0, 0, 1e-30, 1e10], 1.7e9 + np.arange(4), [-1e150, 1e150]],
)
def test_thin_and_far_margins_are_found(cells):
    X, codes = np.array(cells, float)[:, None], np.arange(len(cells)) * 2 // len(cells)
    assert paclearn.separable(X, codes).separable is True
    check(separate(X, codes), X, codes)


def test_it_says_undecided_rather_than_guess():
    # No float64 weights fall strictly between these neighbours and keep the margin above zero.
    answer = paclearn.separable(np.array([[0.0], [5e-324]]), np.array([0, 1]))
    assert (answer.separable, answer.weights, answer.witness) == (None, None, None)
    assert str(answer).startswith("Undecided")


def test_decimals_in_a_line_are_read_as_written():
    answer = paclearn.separable({"a": [0.1, 0.2, 0.3], "b": [0.3, 0.2, 0.1]}, [0, 1, 0])
    assert answer.witness == (0, 1, 2)
    assert "decimals" in answer.notes[-1]


@pytest.mark.parametrize("classes", [2, 3])
def test_columns_worked_out_from_others_do_not_leave_it_undecided(classes):
    rng = np.random.default_rng(0)
    X, codes = rng.normal(size=(300, 3)), rng.integers(classes, size=300)
    X = np.column_stack([X, 2.54 * X[:, 0], X.sum(axis=1) + 0.1])
    found = separate(X, codes, classes)
    assert isinstance(found, Witness)
    check(found, X, codes, classes)


def test_xor():
    assert paclearn.separable(*XOR).witness == (0, 1, 2, 3)
    assert paclearn.separable(*XOR, transform="poly2").separable is True


def test_wide_data_gets_the_first_plane_unless_asked():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 140))
    y = X @ rng.normal(size=140) > 0
    first, widest = paclearn.separable(X, y), paclearn.separable(X, y, plane="widest")
    assert (first.widest, widest.widest) == (False, True)
    assert "--plane widest" in first.notes[0]
    assert 0 < first.margin < widest.margin
    assert np.array_equal(X @ first.weights[1:] + first.weights[0] > 0, y)


def test_one_bad_row_among_many_is_found():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50_000, 3)).astype(np.float32)
    y = X @ [1, 2, 3] > 0
    assert paclearn.separable(X, y).widest
    y[12_345] ^= True
    assert 12_345 in paclearn.separable(X, y).witness


def test_public_answers(public_data):
    easy = paclearn.separable(public_data / "ntu" / "hw1_15_train.dat")
    assert (round(easy.margin, 6), easy.update_bound) == (0.066458, 952)
    assert len(paclearn.separable(public_data / "ntu" / "hw1_18_train.dat").witness) <= 6
    assert round(paclearn.separable(public_data / "tables" / "sonar.csv").margin, 8) == 0.00107931


def test_the_command(tmp_path, capsys):
    path = tmp_path / "rows.csv"
    path.write_text("size,colour,ok\n1,red,no\n5,red,\n2,red,yes\n3,red,no\n4,blue,yes\n")
    assert main(["separable", str(path), "--json"]) == 0
    printed = capsys.readouterr()
    answer = json.loads(printed.out)
    assert (answer["separable"], answer["witness"], answer["margin"]) == (False, [0, 2, 3], None)
    assert "No label in 1 row" in printed.err

    path.write_text("size,ok\n1,no\n3,yes\n")
    assert main(["separable", str(path)]) == 0
    assert "PLA halts within 50 updates" in capsys.readouterr().out
    assert main(["separable", str(path), "--ignore", "size"]) == 2
    path.write_text("size,ok\n1,no\n3,no\n")
    assert main(["separable", str(path)]) == 2
    assert "only one class" in capsys.readouterr().err
