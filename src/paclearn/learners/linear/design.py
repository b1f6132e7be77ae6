"""From a table's features to a matrix, and from weights back to a points table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.base import Category
from paclearn.features.encoder import Inputs
from paclearn.features.words import common_words, word_counts
from paclearn.points.conditions import Among, Blank
from paclearn.points.points import Points
from paclearn.points.terms import Amount, Conjunction, Sum, Term
from paclearn.points.text import Lexicon, TextFilter
from paclearn.tables import Label, Labels, Table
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


def prices_of(inputs: Inputs, y: Labels) -> Floats:
    """The price of a mistake on each row, by its class and its weight; they average 1."""
    prices = y.weights if inputs.weights is None else y.weights * inputs.weights
    return prices / prices.mean() if prices.any() else np.ones(len(y))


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


@dataclass(frozen=True)
class Weighed:
    """What a linear rule weighs: some terms, and then the counts of each text column's words."""

    terms: list[Term]
    words: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, inputs: Inputs) -> "Weighed":
        """Choose from training rows."""
        words = {name: common_words(inputs.table.texts(name)) for name in inputs.encoder.texts}
        return cls(linear_terms(inputs), {name: known for name, known in words.items() if known})

    @property
    def names(self) -> list[str]:
        """What each column of the matrix counts."""
        words = (
            f'for each "{one}" in {quoted(name)}' for name in self.words for one in self.words[name]
        )
        return [*map(str, self.terms), *words]

    def counts(self, table: Table) -> list[Any]:
        """Each text column's counts of words."""
        return [word_counts(table.texts(name), known) for name, known in self.words.items()]

    def matrix(self, table: Table) -> Any:
        """All the values of each row; sparse if there are words."""
        return beside(lean_matrix(self.terms, table), self.counts(table))

    def rule(
        self, learner: str, labels: tuple[Label, ...], weights: Floats, slack: float = 0.0
    ) -> Points | TextFilter:
        """The hypothesis with these lines of weights, each with the constant's first."""
        ends = np.cumsum([1 + len(self.terms), *map(len, self.words.values())])
        own, *texts = np.split(weights, ends[:-1], axis=1)
        points = Points(
            learner, labels, tuple(weighted_sum(self.terms, line) for line in own), 0.0, slack
        )
        lexicons = tuple(
            Lexicon(name, tuple(compress(known, np.ravel(earns))), part[:, earns], words=True)
            for (name, known), part in zip(self.words.items(), texts, strict=True)
            if (earns := part.any(axis=0)).any()
        )
        return TextFilter(points, lexicons) if lexicons else points


def beside(matrix: Any, counts: Sequence[Any]) -> Any:
    """Put sparse counts, if there are any, to the right of a matrix."""
    if not counts:
        return matrix
    from scipy import sparse

    return sparse.hstack([sparse.csr_array(matrix), *counts], format="csr")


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
