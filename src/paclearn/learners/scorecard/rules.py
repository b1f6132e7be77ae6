"""Finding sharp steps and combinations, from what a model leaves unexplained."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from paclearn.arrays import Bools, Floats
from paclearn.features.base import Category
from paclearn.learners.logistic import thinned
from paclearn.learners.scorecard.columns import Variable
from paclearn.learners.scorecard.form import Form
from paclearn.points.conditions import Among, Between, Blank, Condition

_QUESTIONS = 200
_PARENTS = 48
_BEAM = 12
_ROWS = 3000
_LIKELY = 0.5
"""The share of its price that a rule must gain in the beam, to be weighed exactly."""
_STEP_PRICE = 11.0
_PRICE_OF_A_MISTAKE = 4


class Atom(NamedTuple):
    """A question: is a value at least so much, is it this category, or is it blank."""

    column: Variable
    test: Literal["from", "is", "blank"]
    value: float = 0.0
    denied: bool = False

    @property
    def opposite(self) -> "Atom":
        """The other answer."""
        return Atom(self.column, self.test, self.value, not self.denied)

    @property
    def rows(self) -> Bools:
        """The training rows that give this answer."""
        values = self.column.values
        if self.test == "from":
            return values < self.value if self.denied else values >= self.value
        holds = values == self.value if self.test == "is" else np.isnan(values)
        return np.asarray(~holds if self.denied else holds)


Rule: TypeAlias = tuple[Atom, ...]
_Places: TypeAlias = tuple[int, ...]


def rows_of(rule: Rule) -> Bools:
    """The training rows where all of a rule's atoms hold."""
    return reduce(np.logical_and, [atom.rows for atom in rule])


def any_holds(rules: Sequence[Rule]) -> Bools:
    """The training rows where any of some rules holds."""
    return np.asarray(np.logical_or.reduce([rows_of(rule) for rule in rules]), dtype=bool)


def columns_of(rule: Rule) -> list[Variable]:
    """The columns that a rule reads, each once."""
    return list(dict.fromkeys(atom.column for atom in rule))


def conditions_of(rule: Rule) -> Iterator[Condition]:
    """A rule as one condition on each of its columns."""
    for column in sorted(columns_of(rule), key=lambda one: one.feature.name):
        atoms, feature = [atom for atom in rule if atom.column is column], column.feature
        told = [atom for atom in atoms if atom.test != "blank"]
        if not told or any(atom.test == "blank" and not atom.denied for atom in atoms):
            yield Blank(feature, negated=all(atom.denied for atom in atoms))
        elif isinstance(feature, Category):
            named = [atom for atom in told if not atom.denied] or told
            levels = tuple(sorted(feature.levels[int(atom.value)] for atom in named))
            if named[0].denied and len(feature.levels) == 2 and not np.isnan(column.values).any():
                yield Among(feature.column, tuple(set(feature.levels) - set(levels)))
            else:
                yield Among(feature.column, levels, named[0].denied)
        else:
            low = max((atom.value for atom in told if not atom.denied), default=None)
            high = min((atom.value for atom in told if atom.denied), default=None)
            typical = not column.gaps and Between(feature, low, high).admits(column.typical)
            yield Between(feature, low, high, seen=column.seen, or_blank=typical)


def sign_of(rule: Rule, form: Form) -> int | None:
    """The sign that rising and falling columns ask of a rule's points; None if they ask both."""
    signs = {
        form.direction(atom.column.feature) * (-1 if atom.denied else 1)
        for atom in rule
        if atom.test == "from"
    } - {0}
    return None if len(signs) > 1 else sum(signs)


class Atoms:
    """The atoms that combinations are made of, each followed by its opposite, and their rows."""

    def __init__(self, columns: Sequence[Variable]) -> None:
        """Ask about columns, the most telling first; the earlier ones get finer cuts."""
        shares = 1 / np.sqrt(np.arange(len(columns)) + 2)
        counts = (_QUESTIONS * shares / shares.sum()).astype(int).clip(2, 16)
        asked = [atoms for atoms in map(_questions, columns, counts) if atoms]
        self.atoms = [one for atoms in asked for atom in atoms for one in (atom, atom.opposite)]
        self.answers = np.array([atom.rows for atom in self.atoms])
        self.owners = np.repeat(np.arange(len(asked)), [len(atoms) for atoms in asked])

    def price(self, rule: Rule) -> float:
        """About the fall in deviance that luck gives the best rule of this length."""
        if len(rule) == 1:  # A step may be at any value of any column.
            return _STEP_PRICE
        return 2 * (len(rule) * math.log(len(self.owners) + 8) - math.lgamma(len(rule) + 1)) - 4

    def proposals(
        self, residuals: Floats, curvatures: Floats, conditions: int, *, additive: bool
    ) -> list[Rule]:
        """Rules of each length that would gain most, by a beam search.

        If the model is ``additive``, it has the atoms' own effects, and a rule gains what is left
        after them, alike for an atom and its opposite. If not, only rules that would add points
        are wanted.
        """
        if not self.atoms:
            return []
        rows, counts = thinned(np.abs(residuals) + curvatures, _ROWS)
        answers = self.answers[:, rows]
        asked = answers[:: 1 + additive].astype(np.float32).T
        sums = (np.array([residuals[rows], curvatures[rows]]) * counts).astype(np.float32)[:, None]
        firsts = range(0, len(self.atoms), 2 * (len(self.owners) // _PARENTS + 1))
        parents: list[_Places] = [(at,) for at in firsts] if additive else [()]
        found: list[Rule] = []
        # A range takes two atoms, so a rule may have one more of them than it has conditions.
        for _ in range(conditions + 1 if not additive else 3 if conditions > 2 else 1):
            inside = answers[np.array(parents, np.intp)].all(axis=1) * sums
            cells, own = inside @ asked, inside.sum(axis=2, keepdims=True)
            if additive:
                gains = _contrasts(cells, own, sums @ asked, sums.sum(axis=2, keepdims=True))
            else:
                gains = np.maximum(cells[0], 0) ** 2 / (cells[1] + 1)
            gains[cells[1] >= own[1] * 0.999] = 0
            if not (best := self._children(parents, gains, conditions, additive)):
                break
            rules = [tuple(self.atoms[at] for at in places) for places in best]
            least = _LIKELY * self.price(rules[0])
            likely = sum(gain > least for gain in best.values()) if additive else 3
            found, parents = found + rules[:likely], list(best)[:_BEAM]
        return found

    def _children(
        self, parents: list[_Places], gains: Floats, conditions: int, additive: bool
    ) -> dict[_Places, float]:
        """The best, with all four corners of a pair, and otherwise no two on like columns."""
        gains = gains.reshape(len(parents), len(self.owners), -1)
        tops = np.maximum.reduceat(gains, np.unique(self.owners, return_index=True)[1], axis=1)
        places = np.argwhere((gains == tops[:, self.owners]) & (gains > 0))
        ranked = places[np.argsort(-gains[tuple(places.T)], kind="stable")[: 10 * _BEAM]]
        owners, seen, best = self.owners.tolist(), set(), {}
        for first, question, denied in ranked.tolist():
            parent, last = parents[first], 2 * question + denied
            like = frozenset((owners[at // 2], not additive and at % 2) for at in (*parent, last))
            if like in seen or not 1 + additive <= len(dict(like)) <= conditions:
                continue
            seen.add(like)
            sides = [parent, (parent[0] ^ 1,)] if additive and len(parent) == 1 else [parent]
            for side, end in product(sides, (last, last ^ 1)[: 1 + additive]):
                best[(*side, end)] = gains[first, question, denied]
            if len(seen) == _BEAM:
                break
        return best


def _questions(column: Variable, most: int) -> list[Atom]:
    if column.is_ordered:
        places = column.quantiles(np.arange(0.5, most) / most)
        atoms = [Atom(column, "from", at) for at in column.distinct[places[places > 0]].tolist()]
    else:
        counts = column.counts[column.distinct.searchsorted(column.levels)]
        common = column.levels[np.argsort(-counts, kind="stable")]
        most = 1 if len(column.distinct) == 2 and not column.gaps else 2 * most
        atoms = [Atom(column, "is", level) for level in common[:most]]
    return atoms + [Atom(column, "blank")] * bool(column.gaps)


def _contrasts(cells: Floats, own: Floats, each: Floats, whole: Floats) -> Floats:
    """The gain from letting an atom's effect differ inside a parent, by a two-by-two table."""
    table = np.array([cells, own - cells, each - cells, whole - own - each + cells])
    spreads = 1 / (np.abs(table[:, 1]) + 0.25)
    means = table[:, 0] * spreads
    return np.asarray((means[0] - means[1] - means[2] + means[3]) ** 2 / spreads.sum(axis=0))


def sharp_steps(column: Variable, residuals: Floats, curvatures: Floats) -> list[Rule]:
    """The cut across which the residuals of neighbouring rows differ most, if they clearly do."""
    places, ends = column.windows
    sums = np.zeros((2, len(column.order) + 1))
    sums[0, 1:], sums[1, 1:] = residuals[column.order], curvatures[column.order]
    first, at, last = sums.cumsum(axis=1).take(ends, axis=1).swapaxes(0, 1)
    below, above = first - at, last - at
    spreads = 1 / (0.25 - below[1]), 1 / (0.25 + above[1])
    gains = (above[0] * spreads[1] + below[0] * spreads[0]) ** 2 / (spreads[0] + spreads[1])
    if gains.max(initial=0) <= _LIKELY * _STEP_PRICE:
        return []
    return [(Atom(column, "from", column.distinct[places[gains.argmax()]]),)]


def placed(rule: Rule, costs: Floats, tolerance: float) -> Rule:
    """Move each cut to the roundest place that costs within ``tolerance`` of the least.

    ``costs`` says what it costs for the rule to hold on each row.
    """
    atoms = list(rule)
    for slot, (column, test, _, denied) in enumerate(rule):
        if test != "from":
            continue
        others = (*atoms[:slot], *atoms[slot + 1 :])
        own = (costs * rows_of(others) if others else costs)[column.order]
        # Entry i is the cost of cutting just above the distinct value i.
        totals = own.cumsum(dtype=np.float64)[column.starts[1:-1] - 1] * (1 if denied else -1)
        best = int(totals.argmin())
        worse = totals > totals[best] + tolerance
        first = np.flatnonzero(worse[:best]).max(initial=-1) + 1
        last = best + np.flatnonzero(worse[best:]).min(initial=len(worse) - best) - 1
        atoms[slot] = Atom(column, test, column.round_cut(first, last), denied)
    return tuple(atoms)


def cover(
    questions: Atoms, most: int, conditions: int, wanted: Bools, weights: Floats, allowed: float
) -> list[Rule]:
    """Nearly pure rules that between them hold on the wanted rows, found one after another.

    It gives up, with no rules, once it is plain that they will make more mistakes than ``allowed``.
    """
    rules: list[Rule] = []
    left, price = wanted * weights, _PRICE_OF_A_MISTAKE * ~wanted * weights
    while len(rules) < most and left.any():
        against = price * (left.sum() / (price.sum() + 1e-9))
        offers = questions.proposals(left - against, against, conditions, additive=False)
        offers.sort(key=lambda rule: (price - left) @ rows_of(rule) + 0.1 * len(rule))
        offers = [placed(rule, price - left, 0.5) for rule in offers[:3]]
        gains = [(left - price) @ rows_of(rule) - 0.1 * len(rule) for rule in offers]
        if max(gains, default=0) < max(1.5, left.sum() / 2 / most):
            break
        rules.append(offers[int(np.argmax(gains))])
        left = left * ~rows_of(rules[-1])
        allowed -= (price @ rows_of(rules[-1])) / _PRICE_OF_A_MISTAKE
        if left.sum() - max(gains) * min(most - len(rules), 12) > allowed or allowed < 0:
            return []
    for rule in list(rules):  # Later rules may leave an earlier one little to do.
        rules.remove(rule)
        alone = wanted * weights * ~any_holds(rules)
        if (alone - price) @ rows_of(rule) > 1.5:
            rules.append(rule)
    return rules
