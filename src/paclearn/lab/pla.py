"""The perceptron at work: its updates, its convergence proof, and the pocket under noise."""

from functools import partial
from typing import Any

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.lab.result import Comparison, Result
from paclearn.learners.linear.perceptron import answers_of, run_pla, scores_of
from paclearn.learners.linear.pocket import run_pocket
from paclearn.learners.linear.separation import Plane, separate
from paclearn.options import Data, Names, names
from paclearn.pipeline.roles import with_target
from paclearn.tables import Labels, read

_MOST_UPDATES = 5000
_POCKET_UPDATES = 100
_GAP = 0.1


def experiment(
    rng: np.random.Generator,
    trials: int = 1000,
    rows: int | None = None,
    noise: float = 0.1,
    data: Data | None = None,
    columns: Names = None,
    target: str | None = None,
) -> Result:
    """Run PLA in the given order and in many random ones; then race it against the pocket."""
    if data is None and (columns or target):
        raise InputError("--columns and --target are for your own table. Add --data.")
    if data is not None and rows is not None:
        raise InputError("--rows is for generated points. Drop it, or drop --data.")
    X, codes, words = _generated(rng, rows or 100) if data is None else _own(data, columns, target)
    found = separate(X, codes)
    plane = found if isinstance(found, Plane) else None
    walk = run_pla(X, codes, max_updates=_MOST_UPDATES if plane else _POCKET_UPDATES)
    tables = []
    if plane is not None:
        updates = [
            run_pla(X, codes, order=rng.permutation(len(X)), max_updates=_MOST_UPDATES).updates
            for _ in range(trials)
        ]
        caption = (
            f"A line separates these {len(X):,} points with margin {plane.margin:.4g}, within "
            f"radius {plane.radius:.4g}. Updates until PLA halts, in their own order and in "
            f"{trials:,} random ones"
            + f", stopped at {_MOST_UPDATES:,}" * (max(updates) == _MOST_UPDATES)
            + "."
        )
        counts = (
            walk.updates,
            min(updates),
            float(np.mean(updates)),
            max(updates),
            plane.update_bound,
        )
        tables.append(
            Comparison(caption, ("own order", "fewest", "mean", "most", "(R/gamma)^2"), [counts])
        )
        codes = codes ^ (rng.random(len(X)) < noise)
    why = f"With {noise:.0%} of the labels flipped" if plane else "With no separating line found"
    tables.append(_race(X, codes, rng, max(trials // 5, 1), why))
    return Result(tuple(tables), partial(_draw, walk, plane, words), (9, 4.6))


def _draw(*arguments: Any) -> Any:
    from paclearn.lab.pla_figure import frames

    return frames(*arguments)


def _race(X: Floats, codes: Ints, rng: np.random.Generator, runs: int, why: str) -> Comparison:
    errors = []
    for _ in range(runs):
        pocket = run_pocket(X, codes, max_updates=_POCKET_UPDATES, rng=rng)
        last = np.mean(answers_of(scores_of(X, pocket.walk.weights)) != codes)
        errors.append((last, pocket.mistakes / len(X)))
    table = [
        (name, float(column.min()), float(column.mean()), float(column.max()))
        for name, column in zip(
            ("PLA's last weights", "the pocket"), np.array(errors).T, strict=True
        )
    ]
    caption = (
        f"{why}, PLA wanders. Training error after {_POCKET_UPDATES} updates, in {runs:,} runs."
    )
    return Comparison(caption, ("", "best", "mean", "worst"), table)


def _generated(rng: np.random.Generator, rows: int) -> tuple[Floats, Ints, tuple[str, ...]]:
    X = rng.uniform(-1, 1, (3 * rows + 20, 2))
    sides = X @ [0.6, -0.8] + 0.2
    kept = np.flatnonzero(abs(sides) > _GAP)[:rows]
    return X[kept], (sides[kept] > 0).astype(np.int32), ("x1", "x2", "-1", "+1")


def _own(data: Data, columns: Names, target: str | None) -> tuple[Floats, Ints, tuple[str, ...]]:
    table, target = with_target(read(data), target)
    numeric = [name for name in table.without([target]).names if table.kind(name) == "number"]
    chosen, labels = names(columns) or numeric[:2], Labels.of(table, target)
    if len(chosen) != 2 or len(labels.names) != 2:
        raise InputError(
            "The pla experiment draws two numeric columns and two classes. "
            "Name them with --columns (twice) and --target."
        )
    X = np.column_stack([table.numbers(name) for name in chosen])
    if len(blank := np.flatnonzero(np.isnan(X).any(axis=1) | (labels.codes < 0))):
        raise InputError(
            f"{table.name}, {table.place(blank[0])} has a blank. Fill it in to draw it."
        )
    return X, labels.codes, (*map(table.find, chosen), *map(str, labels.names))
