"""From a table's features to a matrix, and from weights back to a points table."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.base import Category
from paclearn.features.encoder import Inputs
from paclearn.points.conditions import Among, Blank
from paclearn.points.terms import Amount, Conjunction, Sum, Term
from paclearn.tables import Table
from paclearn.wording import listed, quoted

_SMALL_CELLS = 2**24


def linear_terms(inputs: Inputs) -> list[Term]:
    """List the terms of a linear rule.

    A number counts as it is, each category has a term, and so has the blank of each feature that
    is blank in some of these rows.
    """
    terms: list[Term] = []
    for feature in inputs.encoder.features:
        if isinstance(feature, Category):
            terms += [Conjunction((Among(feature.column, (level,)),)) for level in feature.levels]
        else:
            terms.append(Amount(feature))
        if np.isnan(feature.values(inputs.table)).any():
            terms.append(Conjunction((Blank(feature),)))
    return terms


def unused_texts(inputs: Inputs) -> tuple[str, ...]:
    """Return a note on the free-text columns, which have no terms, if there are any."""
    names = [quoted(name) for name in inputs.encoder.texts]
    return (
        (f"Left out as free text, which this model cannot read: {listed(names)}.",) if names else ()
    )


def design_matrix(terms: Sequence[Term], table: Table) -> Floats:
    """Return each term's value (second axis) on each row, with no constant column."""
    matrix = np.empty((len(table), len(terms)))
    # Eight columns fill a cache line; one at a time would visit each line eight times.
    for first in range(0, len(terms), 8):
        block = [term.values(table) for term in terms[first : first + 8]]
        matrix[:, first : first + 8] = np.array(block).T
    return matrix


def lean_matrix(terms: Sequence[Term], table: Table) -> Any:
    """Like `design_matrix`, but as compressed sparse rows if large and mostly of categories."""
    columns = {term.columns for term in terms}
    if len(table) * len(terms) < _SMALL_CELLS or len(terms) < 4 * len(columns):
        return design_matrix(terms, table)
    from scipy import sparse

    lines = [sparse.csr_array(term.values(table)[None]) for term in terms]
    return sparse.vstack(lines).T.tocsr()


def weighted_sum(terms: Sequence[Term], weights: Floats) -> Sum:
    """Pair the terms with weights, the constant's first, leaving out those that weigh nothing."""
    start, *points = weights.tolist()
    return Sum(start, tuple(compress(terms, points)), tuple(filter(None, points)))


def round_digits(values: Floats, digits: int, scales: Floats | float = 0.0) -> Floats:
    """Round to significant digits of each value, or of its scale where that is larger."""
    sizes = np.maximum(np.abs(values), scales)
    places = digits - 1 - np.floor(np.log10(np.where(sizes > 0, sizes, 1.0))).astype(int)
    pairs = zip(values.ravel().tolist(), places.ravel().tolist(), strict=True)
    return np.array([round(value, place) for value, place in pairs]).reshape(values.shape)


def tie_slack(weights: Floats, reach: Floats) -> float:
    """Bound the rounding error of a score, on rows no larger than ``reach`` in each column."""
    largest = (np.abs(weights[:, 0]) + np.abs(weights[:, 1:]) @ reach).max()
    return float(largest * (np.count_nonzero(weights.any(axis=0)) + 4) * np.finfo(float).eps)
