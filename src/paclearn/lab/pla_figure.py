"""The animation of PLA's updates, beside the two curves of its convergence proof."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from paclearn.arrays import Floats
from paclearn.learners.linear.perceptron import Walk, answers_of, scores_of, trace
from paclearn.learners.linear.separation import Plane
from paclearn.report.style import BLUE, GREY, INK, ORANGE, label

_MOST_FRAMES = 30
_MOST_POINTS = 2000


def frames(
    walk: Walk, plane: Plane | None, words: tuple[str, ...], figure: Figure
) -> Iterator[None]:
    """Draw the points and the curves, then move the line; ``words`` names the columns and classes.

    Of more than two columns, it draws the slice through the first two at the others' means.
    """
    flat, others = np.pad(walk.X[:, :2], ((0, 0), (0, 1)))[:, :2], walk.X[:, 2:].mean(axis=0)
    points, curves = figure.subplots(1, 2)
    shown = slice(None, None, len(walk.codes) // _MOST_POINTS + 1)
    for code, (colour, marker) in enumerate(((ORANGE, "x"), (BLUE, "o"))):
        own = flat[shown][walk.codes[shown] == code]
        points.scatter(*own.T, s=16, color=colour, marker=marker, label=label(words[code - 2]))
    points.set(xlabel=label(words[0]), ylabel=label(words[1]) if words[3:] else "")
    points.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    points.set(xlim=points.get_xlim(), ylim=points.get_ylim())
    if not walk.updates:
        yield
        return
    path = np.concatenate(list(walk.path()))
    growing = _errors(curves, walk, path) if plane is None else _proof(curves, walk, plane)
    curves.set(xlabel="updates, t")
    curves.legend(loc="upper left")
    curves.set(xlim=curves.get_xlim(), ylim=curves.get_ylim())
    (border,) = points.plot([], [], color=INK)
    (ring,) = points.plot([], [], "o", markersize=13, markerfacecolor="none", color=INK)
    middle, reach = flat.mean(axis=0), np.ptp(flat, axis=0).sum() + 1
    for update in np.unique(np.linspace(0, walk.updates - 1, _MOST_FRAMES).round().astype(int)):
        start, normal = (
            path[update, 0, 0] + path[update, 0, 3:] @ others,
            np.append(path[update, 0, 1:3], 0)[:2],
        )
        length = np.linalg.norm(normal) or 1.0
        foot = middle - normal * (start + normal @ middle) / length**2
        along = reach * np.array([-normal[1], normal[0]]) / length
        border.set_data(*np.array([foot - along, foot + along]).T)
        ring.set_data(*flat[walk.log[update : update + 1, 0]].T)
        for line, values in growing:
            line.set_data(np.arange(1, update + 2), values[: update + 1])
        figure.suptitle(f"Update {update + 1:,} of {walk.updates:,}, on the ringed point")
        yield


def _proof(axes: Axes, walk: Walk, plane: Plane) -> list[tuple[Line2D, Floats]]:
    measured, t = trace(walk, plane.weights), np.arange(1, walk.updates + 1)
    curves = {
        "length of w": np.sqrt(measured.squared_norm),
        "w along the best separator": measured.alignment,
    }
    axes.plot(t, plane.radius * np.sqrt(t), "--", color=GREY, label="at most R √t")
    lines = [(axes.plot(t, values, label=name)[0], values) for name, values in curves.items()]
    axes.plot(t, plane.margin * t, ":", color=GREY, label="at least γ t")
    return lines


def _errors(axes: Axes, walk: Walk, path: Floats) -> list[tuple[Line2D, Floats]]:
    errors = np.array([np.mean(answers_of(scores_of(walk.X, w)) != walk.codes) for w in path])
    curves = {"PLA": errors, "the pocket": np.minimum.accumulate(errors)}
    axes.set(ylabel="training error")
    t = np.arange(1, len(errors) + 1)
    return [(axes.plot(t, values, label=name)[0], values) for name, values in curves.items()]
