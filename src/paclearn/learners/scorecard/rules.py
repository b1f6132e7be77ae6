"""Finding sharp steps and combinations, from what a model leaves unexplained."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from paclearn.arrays import Bools, Floats
from paclearn.features.base import Category
from paclearn.learners.logistic import thinned
from paclearn.learners.scorecard.columns import Variable, fewest_rows
from paclearn.learners.scorecard.form import Form
from paclearn.points.conditions import Among, Between, Blank, Condition

_QUESTIONS = 200
_PARENTS = 48
_BEAM = 12
_ROWS = 3000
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
        return self._replace(denied=not self.denied)

    @property
    def rows(self) -> Bools:
        """The training rows that give this answer."""
        values = self.column.values
        if self.test == "from":
            return values < self.value if self.denied else values >= self.value
        holds = values == self.value if self.test == "is" else np.isnan(values)
        return np.asarray(~holds if self.denied else holds)


Rule: TypeAlias = tuple[Atom, ...]


def rows_of(rule: Rule) -> Bools:
    """The training rows where all of a rule's atoms hold."""
    return np.asarray(np.logical_and.reduce([atom.rows for atom in rule]))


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


@dataclass(frozen=True, eq=False)
class Atoms:
    """The atoms that combinations are made of, and each training row's answers."""

    atoms: list[Atom]
    answers: Bools

    @classmethod
    def about(cls, columns: Sequence[Variable]) -> "Atoms":
        """Ask about columns, the most telling first; the earlier ones get finer cuts."""
        atoms: list[Atom] = []
        shares = 1 / np.sqrt(np.arange(len(columns)) + 2)
        for column, share in zip(columns, shares / shares.sum(), strict=True):
            most = min(max(int(_QUESTIONS * share), 2), 16)
            if column.is_ordered:
                places = column.quantiles(np.arange(0.5, most) / most)
                atoms += [Atom(column, "from", at) for at in column.distinct[places[places > 0]]]
            else:
                counts = np.diff(column.starts)[column.distinct.searchsorted(column.levels)]
                common = column.levels[np.argsort(-counts, kind="stable")]
                most = 1 if len(column.distinct) == 2 and not column.gaps else 2 * most
                atoms += [Atom(column, "is", level) for level in common[:most]]
            atoms += [Atom(column, "blank")] * bool(column.gaps)
        return cls(atoms, np.array([atom.rows for atom in atoms]))

    def price(self, rule: Rule) -> float:
        """About the fall in deviance that luck gives the best rule of this length."""
        if len(rule) == 1:  # A step may be at any value of any column.
            return _STEP_PRICE
        return 2 * (len(rule) * math.log(len(self.atoms) + 8) - math.lgamma(len(rule) + 1)) - 4

    def proposals(
        self, residuals: Floats, curvatures: Floats, conditions: int, *, additive: bool
    ) -> list[Rule]:
        """Rules of each length that would gain most, by a beam search.

        If the model is ``additive``, it has the atoms' own effects, and a rule gains what is left
        after them. If not, only rules that would add points are wanted.
        """
        if not self.atoms:
            return []
        rows, counts = thinned(np.abs(residuals) + curvatures, _ROWS)
        answers = self.answers[:, rows].astype(np.float32)
        sums = (np.array([residuals[rows], curvatures[rows]]) * counts).astype(np.float32)
        whole, yes = sums.sum(axis=1)[:, None, None], (sums @ answers.T)[:, None]
        each = np.concatenate([yes, whole - yes], axis=2)
        atoms = [*self.atoms, *(atom.opposite for atom in self.atoms)]
        if additive:  # One answer serves, since both gain the same.
            first = np.arange(0, len(self.atoms), len(self.atoms) // _PARENTS + 1)
        else:
            first = np.argsort(-_gains(each)[0], kind="stable")[:_BEAM]
        parents: list[Rule] = [(atoms[at],) for at in first]
        found = [] if additive else parents[:2]
        for _ in range(conditions if conditions > 2 or not additive else conditions - 1):
            inside = np.array([rows_of(parent)[rows] for parent in parents], np.float32)
            yes = ((inside * sums[:, None]).reshape(-1, len(counts)) @ answers.T).reshape(
                2, len(parents), -1
            )
            own = (sums @ inside.T)[:, :, None]
            cells = np.concatenate([yes, own - yes], axis=2)
            gains = _contrasts(cells, own, each, whole) if additive else _gains(cells)
            gains[cells[1] >= own[1] * 0.999] = 0
            parents = _best(parents, atoms, gains, conditions, additive)
            if not parents:
                break
            found += parents if additive else parents[:3]
            parents = parents[:_BEAM]
        return found


def _gains(cells: Floats) -> Floats:
    return np.asarray(np.maximum(cells[0], 0) ** 2 / (np.abs(cells[1]) + 1))


def _contrasts(cells: Floats, own: Floats, each: Floats, whole: Floats) -> Floats:
    """The gain from letting an atom's effect differ inside a parent, by a two-by-two table."""
    table = np.array([cells, own - cells, each - cells, whole - own - each + cells])
    spreads = 1 / (np.abs(table[:, 1]) + 0.25)
    means = table[:, 0] * spreads
    return np.asarray((means[0] - means[1] - means[2] + means[3]) ** 2 / spreads.sum(axis=0))


def _best(
    parents: list[Rule], atoms: list[Atom], gains: Floats, conditions: int, additive: bool
) -> list[Rule]:
    """The best children, with all four corners of a pair, and otherwise no two on like columns."""
    best: dict[frozenset[object], list[Rule]] = {}
    flat = gains.ravel()
    top = np.argpartition(-flat, min(len(flat) - 1, 300))[:300]
    for place in top[np.lexsort((top, -flat[top]))].tolist():
        if flat[place] <= 0 or len(best) == _BEAM:
            break
        parent, atom = parents[place // len(atoms)], atoms[place % len(atoms)]
        rule = (*parent, atom)
        read = {one.column for one in rule}
        if not 1 + additive <= len(read) <= conditions:
            continue
        if not additive:
            best.setdefault(frozenset((one.column, one.denied) for one in rule), [rule])
        elif frozenset(read) not in best:
            sides = [parent, (parent[0].opposite,)] if len(parent) == 1 else [parent]
            best[frozenset(read)] = [
                (*side, one) for side in sides for one in (atom, atom.opposite)
            ]
    return [rule for rules in best.values() for rule in rules]


def sharpest_step(column: Variable, residuals: Floats, curvatures: Floats) -> tuple[float, Rule]:
    """The cut across which the residuals of neighbouring rows differ most, and that gain."""
    order, fewest = column.order, 2 * fewest_rows(len(residuals))
    places = np.flatnonzero((column.starts >= fewest) & (column.starts <= len(order) - fewest))
    if not len(places):
        return 0.0, ()
    sums = np.zeros((2, len(order) + 1))
    sums[0, 1:], sums[1, 1:] = residuals[order].cumsum(), curvatures[order].cumsum()
    at, reach = column.starts[places], max(len(order) // 16, fewest)
    firsts = column.starts[column.starts.searchsorted((at - reach).clip(0), "right") - 1]
    lasts = column.starts[column.starts.searchsorted((at + reach).clip(max=len(order)))]
    below, above = sums[:, firsts] - sums[:, at], sums[:, lasts] - sums[:, at]
    spreads = 1 / (0.25 - below[1]), 1 / (0.25 + above[1])
    gains = (above[0] * spreads[1] + below[0] * spreads[0]) ** 2 / (spreads[0] + spreads[1])
    best = gains.argmax()
    return float(gains[best]), (Atom(column, "from", column.distinct[places[best]]),)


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
        worse = np.concatenate(
            [[-1], np.flatnonzero(totals > totals[best] + tolerance), [len(totals)]]
        )
        after = worse.searchsorted(best)
        cut = column.round_cut(worse[after - 1] + 1, worse[after] - 1)
        atoms[slot] = Atom(column, test, cut, denied)
    return tuple(atoms)


def cover(
    questions: Atoms,
    wanted: Bools,
    weights: Floats,
    most: int,
    conditions: int,
    allowed: float = math.inf,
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
        offers = [placed(rule, price - left, 0.5) for rule in offers[:6]]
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
