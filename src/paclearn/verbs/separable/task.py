"""Proving whether the perceptron will ever halt."""

from dataclasses import dataclass, replace
from functools import partial
from textwrap import indent
from typing import Any, TypeAlias

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.features.base import Number
from paclearn.features.encoder import Encoder, Inputs
from paclearn.features.transforms import with_transform
from paclearn.learners.linear.classes import whole_classes
from paclearn.learners.linear.design import Weighed
from paclearn.learners.linear.perceptron import Matrix
from paclearn.learners.linear.separation import Plane, Witness, separate, update_words
from paclearn.options import names, verb
from paclearn.pipeline.batch import labelled_rows
from paclearn.pipeline.classes import class_labels
from paclearn.pipeline.roles import read_rows, with_target
from paclearn.points.terms import Amount
from paclearn.verbs.separable.options import SeparableOptions
from paclearn.wording import counted, listed, quoted, rounded


@dataclass(frozen=True, eq=False, repr=False)
class Separability:
    """A proof that a linear rule makes no mistakes on some rows, or that none does.

    Attributes
    ----------
    separable : bool or None
        ``None`` when neither could be proved.
    weights : array or None
        Of length 1: the constant's, then one for each of ``terms``. With two classes, the second
        of ``labels`` scores above 0 and the first below; with more, each has a line of weights.
    margin, radius, update_bound
        PLA halts within ``update_bound`` = (``radius`` / ``margin``)² updates, in any order. The
        constant x0 = 1 counts as a coordinate.
    widest : bool or None
        Whether ``margin`` is known to be the largest, to one part in a million.
    witness : tuple of int or None
        Rows, counted from 0, that no linear rule gets all right.
    """

    rows: int
    target: str
    labels: tuple[Any, ...]
    weighed: Weighed
    notes: tuple[str, ...]
    separable: bool | None = None
    weights: Floats | None = None
    margin: float | None = None
    radius: float | None = None
    update_bound: int | None = None
    widest: bool | None = None
    witness: tuple[int, ...] | None = None

    def __bool__(self) -> bool:
        return bool(self.separable)

    @property
    def terms(self) -> tuple[str, ...]:
        """What each weight after the constant's counts."""
        return tuple(self.weighed.names)

    def summary(self) -> dict[str, Any]:
        """The answer as plain data, as ``--json`` prints it."""
        return {
            **{name: value for name, value in vars(self).items() if name != "weighed"},
            "labels": list(self.labels),
            "terms": list(self.terms),
            "notes": list(self.notes),
            "weights": None if self.weights is None else self.weights.tolist(),
            "witness": None if self.witness is None else list(self.witness),
        }

    def __str__(self) -> str:
        if self.witness is not None:
            return (
                "Not separable: PLA will never halt.\n\n"
                f"  No linear rule gets all of these {len(self.witness)} rows right "
                f"(the first row of data is 0): {listed(list(map(str, self.witness)))}.\n"
                "  Use --learner pocket or --learner linear, or check those rows' labels."
            )
        if self.weights is None or not (self.margin and self.radius and self.update_bound):
            return (
                "Undecided: no plane and no conflict could be proved.\n\n"
                "  Any margin is too thin for floating point. Round or rescale the columns."
            )
        rule = self.weighed.rule("plane", self.labels, np.atleast_2d(self.weights))
        lines = [
            rule.describe(self.target),
            "",
            f"This is right on all {counted(self.rows, 'row')}, which says nothing of new ones.",
            f"Its margin is {rounded(self.margin, up=False, digits=6)}"
            f"{', the largest possible' if self.widest else ' (another plane may have more)'}; "
            f"the radius is {rounded(self.radius, up=True, digits=6)}.",
        ]
        halts = f"Separable: PLA halts within {update_words(self.update_bound)}, in any order."
        return halts + "\n\n" + indent("\n".join(lines), "  ")

    def __repr__(self) -> str:
        return f"<{str(self).splitlines()[0]}>"


_Examples: TypeAlias = tuple[Matrix, Ints, Ints | None, Separability]
"""The rows as PLA sees them, their codes, their places if some are left out, and a blank answer."""


@verb(SeparableOptions)
def separable(request: SeparableOptions) -> Separability:
    """Prove that a plane separates the classes, so that PLA halts, or that none does.

    Examples
    --------
    >>> import paclearn
    >>> paclearn.separable([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]).witness
    (0, 1, 2, 3)
    """
    X, codes, places, answer = _from_arrays(request) or _from_table(request)
    widest = None if request.plane is None else request.plane == "widest"
    found, notes = separate(X, codes, len(answer.labels), widest=widest), answer.notes
    if isinstance(found, Plane):
        if not (found.widest or widest):
            notes += ("--plane widest looks for the largest margin, and so the fewest updates.",)
        weights = found.weights[0] if len(found.weights) == 1 else found.weights
        plane = {**vars(found), "weights": weights, "update_bound": found.update_bound}
        return replace(answer, separable=True, notes=notes, **plane)
    if isinstance(found, Witness):
        if found.as_written:
            notes += (
                "The proof reads the numbers as decimals; in binary they differ very slightly.",
            )
        witness = found.rows if places is None else places[list(found.rows)].tolist()
        return replace(answer, separable=False, notes=notes, witness=tuple(witness))
    return answer


def _from_arrays(request: SeparableOptions) -> _Examples | None:
    """Take a finite float array and two whole-number classes as they are, without a copy."""
    X, classes = request.data, whole_classes(request.target)
    if type(X) is not np.ndarray or X.dtype not in (np.float32, np.float64) or X.ndim != 2:
        return None
    if classes is None or len(classes[0]) != 2 or len(classes[1]) != len(X) or not X.size:
        return None
    X = np.ascontiguousarray(X)
    if names(request.ignore) or request.transform or not np.isfinite(np.vdot(X, X)):
        return None
    weighed = Weighed([Amount(Number(f"x{column + 1}")) for column in range(X.shape[1])], {})
    return X, classes[1], None, Separability(len(X), "y", tuple(classes[0].tolist()), weighed, ())


def _from_table(request: SeparableOptions) -> _Examples:
    table, target = with_target(read_rows(request), request.target)
    labelled, unlabelled = labelled_rows(table, target)
    visible = labelled.without([target, *names(request.ignore)])
    if not visible.names:
        raise InputError(f"{table.name} has no column left to separate the classes by.")
    # An array's columns have no names to suggest that one is an identifier.
    kept = visible.names if isinstance(request.data, np.ndarray) else names(request.use)
    encode = partial(Encoder.fit, use=tuple(map(table.find, kept)))
    inputs = Inputs(visible, with_transform(encode, request.transform)(visible))
    notes = table.notes
    if identifiers := [quoted(name) for name in inputs.encoder.identifiers]:
        notes += (f"Left out as an identifier: {listed(identifiers)}; --use keeps one.",)
    if len(unlabelled):
        notes += (f"No label in {counted(len(unlabelled), 'row')}: left out.",)
    y, weighed = class_labels(labelled, target), Weighed.of(inputs)
    answer = Separability(len(y), target, y.names, weighed, notes)
    return weighed.matrix(visible), y.codes, labelled.rows, answer
