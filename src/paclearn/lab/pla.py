"""The perceptron at work: its updates, its convergence proof, and the pocket under noise."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.lab.result import Comparison, Result
from paclearn.learners.linear.perceptron import (
    Walk,
    answers_of,
    run_pla,
    run_pocket,
    scores_of,
    trace,
)
from paclearn.learners.linear.separation import Plane, separate
from paclearn.options import Data, Names, names
from paclearn.pipeline.roles import with_target
from paclearn.report.plots import INK, MOST_DOTS, Lines, Map
from paclearn.tables import Label, Labels, read
from paclearn.wording import counted, listed, number, percent, quoted

_MOST_UPDATES = 5000
_RACES = (50, 100)
_GAP = 0.1
_TARGET = np.array([0.2, 0.6, -0.8])
"""The weights that label the generated points, from that of x0 = 1."""
_MOST_FRAMES = 30
# The scores that are right for a negative row and a positive one; the step; whether to restart.
_CONVENTIONS = {
    "sign(0) = -1, carry on with the next row": (np.less_equal, np.greater, 1.0, False),
    "a score of 0 is always a mistake": (np.less, np.greater, 1.0, False),
    "sign(0) = +1": (np.less, np.greater_equal, 1.0, False),
    "go back to the first row after each update": (np.less_equal, np.greater, 1.0, True),
    "steps of 0.5": (np.less_equal, np.greater, 0.5, False),
}


class _Points(NamedTuple):
    """Rows of two classes, with the names of their columns and classes."""

    X: Floats
    codes: Ints
    columns: tuple[str, ...]
    classes: tuple[Label, ...]


def pla(
    rng: np.random.Generator,
    trials: int = 1000,
    rows: int | None = None,
    noise: float = 0.1,
    data: Data | None = None,
    columns: Names = None,
    target: str | None = None,
    test: Data | None = None,
    max_updates: int | None = None,
) -> Result:
    """Run PLA in the given order and in many random ones; then race it against the pocket."""
    if data is None and (columns or target or test is not None):
        raise InputError("--columns, --target and --test are for your own table. Add --data.")
    if data is not None and rows is not None:
        raise InputError("--rows is for generated points. Drop it, or drop --data.")
    points = _generated(rng, rows or 100) if data is None else _own(data, names(columns), target)
    tested = None if test is None else _own(test, points.columns, target, points.classes)
    found = _target_plane(points.X) if data is None else separate(points.X, points.codes)
    plane = found if isinstance(found, Plane) else None
    walk = run_pla(points.X, points.codes, max_updates=_MOST_UPDATES if plane else _RACES[-1])
    draw = partial(_frames, points, walk, plane)
    tables, why = [], "With no separating plane found, PLA wanders. "
    if plane is not None:
        tables, why = [_halting(points, plane, walk, rng, trials)], ""
        if data is not None and walk.halted:
            tables += [_final_weights(points, walk), _conventions(points)]
        if tested is None:
            points = points._replace(codes=points.codes ^ (rng.random(len(points.X)) < noise))
            why = f"With {percent(noise)} of the labels flipped, PLA wanders. "
    tables.append(_race(points, tested, rng, trials, [max_updates] if max_updates else _RACES, why))
    return Result(tuple(tables), draw, (9, 4.6))


def _halting(
    points: _Points, plane: Plane, walk: Walk, rng: np.random.Generator, trials: int
) -> Comparison:
    X, codes = points[:2]
    updates = [
        run_pla(X, codes, order=rng.permutation(len(X)), max_updates=_MOST_UPDATES).updates
        for _ in range(trials)
    ]
    caption = (
        f"A plane separates these {len(X):,} points with "
        f"margin {plane.margin:.4g}, within radius {plane.radius:.4g}. Updates until PLA halts, "
        f"in their own order and in {trials:,} random ones"
        + f", stopped at {_MOST_UPDATES:,}" * (max(updates) == _MOST_UPDATES)
        + "."
    )
    counts = (walk.updates, min(updates), float(np.mean(updates)), max(updates), plane.update_bound)
    return Comparison(caption, ("own order", "fewest", "mean", "most", "(R/gamma)^2"), [counts])


def _final_weights(points: _Points, walk: Walk) -> Comparison:
    caption = "The weights that PLA halts with in the rows' own order."
    weights = [number(round(weight, 10)) for weight in walk.weights[0].tolist()]
    return Comparison(caption, ("x0 = 1", *points.columns), [weights])


def _conventions(points: _Points) -> Comparison:
    """Run the variants that textbooks differ on, which the compiled loop does not offer."""
    X, positive = np.column_stack([np.ones(len(points.X)), points.X]), points.codes == 1
    table = []
    for name, (negative_right, positive_right, step, restart) in _CONVENTIONS.items():
        weights, row, updates = np.zeros(X.shape[1]), -1, 0
        while updates < _MOST_UPDATES:
            scores = X @ weights
            right = np.where(positive, positive_right(scores, 0), negative_right(scores, 0))
            if not len(wrong := np.flatnonzero(~right)):
                break
            row = int(wrong[0 if restart else np.searchsorted(wrong, row + 1) % len(wrong)])
            weights += (step if positive[row] else -step) * X[row]
            updates += 1
        table.append((name, *((updates, row) if updates < _MOST_UPDATES else (None, None))))
    caption = (
        "Updates in the rows' own order under other conventions; paclearn's is the first. From "
        "w = 0, the size of the step only scales the weights, so it changes no count in any order."
    )
    return Comparison(caption, ("convention", "updates", "last on row (from 0)"), table)


def _race(
    points: _Points,
    tested: _Points | None,
    rng: np.random.Generator,
    runs: int,
    lengths: Sequence[int],
    why: str,
) -> Comparison:
    samples, table = [points] if tested is None else [points, tested], []
    for length in lengths:
        pockets = (run_pocket(*points[:2], max_updates=length, rng=rng) for _ in range(runs))
        pairs = ((one.walk.weights, one.weights) for one in pockets)
        errors = np.array([[[_error(w, rows) for rows in samples] for w in pair] for pair in pairs])
        for place, name in enumerate(("PLA's last weights", "the pocket")):
            training, *test = errors[:, place].T
            figures = [training.min(), training.mean(), training.max()]
            figures += [one for part in test for one in (part.mean(), part.std() / runs**0.5)]
            table.append((f"{name}, {counted(length, 'update')}", *map(float, figures)))
    caption = f"{why}Training error in {runs:,} runs, each update on a random mistake."
    columns = ("", "best", "mean", "worst", "mean test error", "its standard error")
    caption += f" It learns from {listed([quoted(name) for name in points.columns[:8]])}"
    caption += f", and {len(points.columns) - 8:,} more." if points.columns[8:] else "."
    return Comparison(caption, columns[: len(table[0])], table)


def _error(weights: Floats, points: _Points) -> float:
    return float(np.mean(answers_of(scores_of(points.X, weights)) != points.codes))


def _generated(rng: np.random.Generator, rows: int) -> _Points:
    X = rng.uniform(-1, 1, (3 * rows + 20, 2))
    sides = X @ _TARGET[1:] + _TARGET[0]
    kept = np.flatnonzero(abs(sides) > _GAP)[:rows]
    return _Points(X[kept], (sides[kept] > 0).astype(np.int32), ("x1", "x2"), ("-1", "+1"))


def _target_plane(X: Floats) -> Plane:
    """The proof holds for any separating plane, and this one needs no search to be compiled."""
    rows, weights = np.column_stack([np.ones(len(X)), X]), _TARGET / np.linalg.norm(_TARGET)
    margin, radius = np.abs(rows @ weights).min(), np.linalg.norm(rows, axis=1).max()
    return Plane(weights[None], float(margin), float(radius), widest=False)


def _own(
    data: Data,
    columns: tuple[str, ...],
    target: str | None,
    classes: tuple[Label, ...] | None = None,
) -> _Points:
    table, target = with_target(read(data), target)
    numeric = [name for name in table.without([target]).names if table.kind(name) == "number"]
    chosen = tuple(map(table.find, columns) if columns else numeric)
    labels = Labels.of(table, target, classes)
    if not chosen or len(labels.names) != 2:
        raise InputError(
            "The pla experiment needs numeric columns and two classes. "
            "Name them with --columns and --target."
        )
    X = np.column_stack([table.numbers(name) for name in chosen])
    if len(bad := np.flatnonzero(np.isnan(X).any(axis=1) | (labels.codes < 0))):
        raise InputError(
            f"{table.name}, {table.place(bad[0])} has a blank or an unknown class. Correct it."
        )
    return _Points(X, labels.codes, chosen, labels.names)


def _frames(points: _Points, walk: Walk, plane: Plane | None, figure: Any) -> Iterator[None]:
    """Move the line among the points, beside the two curves of the proof, or else the errors.

    Of more than two columns, it draws the slice through the first two at the others' means.
    """
    flat, others = np.pad(points.X[:, :2], ((0, 0), (0, 1)))[:, :2], points.X[:, 2:].mean(axis=0)
    (left, right), shown = figure.subfigures(1, 2), slice(None, None, len(flat) // MOST_DOTS + 1)
    dots, names = (flat[shown], 1 - points.codes[shown]), list(map(str, points.classes[::-1]))
    axes = Map(points.columns[0], "".join(points.columns[1:2]), names, dots).draw(left)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    if not walk.updates:
        yield
        return
    path, t = np.concatenate(list(walk.path())), np.arange(1, walk.updates + 1)
    if plane is None:
        errors = np.array([_error(weights, points) for weights in path])
        curves = [("PLA", t, errors), ("the pocket", t, np.minimum.accumulate(errors))]
    else:
        measured = trace(walk, plane.weights)
        curves = [
            ("length of w", t, np.sqrt(measured.squared_norm)),
            ("w along the separator", t, measured.alignment),
            ("at most R √t", t, plane.radius * np.sqrt(t)),
            ("at least γ t", t, plane.margin * t),
        ]
    lines = Lines("updates, t", "training error" * (plane is None), curves).draw(right).lines
    (border,) = axes.plot([], [], color=INK)
    (ring,) = axes.plot([], [], "o", markersize=13, markerfacecolor="none", color=INK)
    middle, reach = flat.mean(axis=0), np.ptp(flat, axis=0).sum() + 1
    for update in np.unique(np.linspace(0, walk.updates - 1, _MOST_FRAMES).round().astype(int)):
        weights = path[update, 0]
        start, normal = weights[0] + weights[3:] @ others, np.append(weights[1:3], 0)[:2]
        length = np.linalg.norm(normal) or 1.0
        foot = middle - normal * (start + normal @ middle) / length**2
        along = reach * np.array([-normal[1], normal[0]]) / length
        border.set_data(*np.array([foot - along, foot + along]).T)
        ring.set_data(*flat[walk.log[update : update + 1, 0]].T)
        for line, (_, _, values) in zip(lines, curves[:2], strict=False):
            line.set_data(t[: update + 1], values[: update + 1])
        figure.suptitle(f"Update {update + 1:,} of {walk.updates:,}, on the ringed point")
        yield
