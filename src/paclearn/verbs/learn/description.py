"""One prefix-free code for every points table, fixed before any row is seen.

A reader who knows the column names, the classes and the seed, and is shown the rows that a message
points at, can rebuild what the hypothesis predicts. So the code pays for all that was taken from
the data, by the encoder, the transform or the learner. At each choice below, the odds of the
options add up to at most one.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, TypeVar

import msgspec
import numpy as np

from paclearn.arrays import Ints
from paclearn.features.base import Feature, Number
from paclearn.features.transforms import Bit
from paclearn.points.concept import Concept, ConceptRule
from paclearn.points.conditions import Among, Between, Blank, Condition
from paclearn.points.points import Points
from paclearn.points.terms import Amount, Conjunction, Term
from paclearn.proof.evidence import Described, Shaped
from paclearn.stored import to_json
from paclearn.tables import Table

T = TypeVar("T")

# The first choice of a message. Rules and sums may give their cuts, or leave them free.
CONSTANT = 1 / 16
RULES = {"given": 5 / 8, "free": 1 / 8}
SUMS = {"given": 1 / 16, "free": 1 / 16}
REPLAY = 1 / 16

# By whether it has a low end, has a high end, and includes that. The rest is for other conditions.
_RANGES = {
    (True, False, False): 1 / 4,
    (False, True, True): 1 / 4,
    (False, True, False): 1 / 8,
    (True, True, True): 1 / 4,
    (True, True, False): 1 / 16,
}
_BLANK = 1 / 16
# No fewer than there are besides Bit; a test counts them.
_KINDS_OF_FEATURE = 8


def descriptions(points: Points, table: Table, mistakes: int, seed: int) -> Iterator[Described]:
    """Yield each way to describe a hypothesis; the bounds from all of them hold together."""
    n, classes = len(table), len(points.labels)
    if not points.size:
        yield Described(mistakes, n, math.log2(classes / CONSTANT))
        return
    order = np.random.default_rng([seed, 2]).permutation(n)
    shuffled = table.take(order)
    for cuts in ("given", "free"):
        message = Message(shuffled, free_cuts=cuts == "free")
        if isinstance(points, Concept) and _is_plain_list(points):
            message.pay(RULES[cuts])
            message.rules(points.rules, points.otherwise, classes)
            if cuts == "free":
                yield Shaped(mistakes, n, message.bits, message.kept, message.cuts)
            else:
                yield Described(mistakes, n, message.bits, message.kept)
            continue
        message.pay(SUMS[cuts])
        for total in points.sums:
            message.count(len(total.terms) + 1)
            message.unordered(total.terms, message.term)
        terms = [term for total in points.sums for term in total.terms]
        yield Shaped(
            mistakes,
            n,
            message.bits,
            message.kept,
            message.cuts,
            # Two classes fold the cut and the slack into the start. More need the slack apart.
            weights=len(terms) + (1 if classes == 2 else classes + 1),
            comparisons=1 if classes == 2 else classes * (classes - 1),
            switches=len(terms) if all(isinstance(term, Conjunction) for term in terms) else None,
        )


def replayed(log: Ints, table: Table, used: Sequence[str], mistakes: int) -> Described:
    """Describe a hypothesis by the rows to run PLA on, in order, and by the columns' kinds."""
    message = Message(table)
    message.pay(REPLAY)
    plain = len(used) == len(table.names) and all(table.kind(name) == "number" for name in used)
    # Otherwise each column is unused, or holds numbers, categories or dates.
    message.bits += 1 if plain else 1 + 2 * len(table.names)
    message.count(len(log) + 1)
    seen: set[int] = set()
    for row in log.tolist():
        message.pay(1 / 2 / (len(seen) if row in seen else len(table)))
        seen.add(row)
    return Described(mistakes, len(table), message.bits, len(seen))


class Message:
    """Adds up the length of a message, the rows that it points at, and the cuts it leaves free."""

    def __init__(self, table: Table, *, free_cuts: bool = False) -> None:
        self.table, self.free_cuts = table, free_cuts
        self.bits, self.kept, self.cuts = 0.0, 0, 0
        self._said: list[object] = []  # Equal parts of a message say equal things.

    def pay(self, odds: float) -> None:
        """Make a choice that has these odds."""
        self.bits -= math.log2(odds)

    def either(self, usual: bool, odds: float) -> bool:
        """Say whether the usual thing, which has these odds, is so."""
        self.pay(odds if usual else 1 - odds)
        return usual

    def count(self, count: int) -> None:
        """Give a whole number from 1."""
        self.bits += math.log2(count * (count + 1))

    def number(self, value: float) -> None:
        """Give a number by its sign, digits and size, so that round ones are short."""
        self._said.append(value)
        if self.either(value != 0, 7 / 8):
            exact = Decimal(repr(float(value))).normalize()
            digits, size = len(exact.as_tuple().digits), exact.adjusted()
            self.pay(1 / 2 / (9 * 10 ** (digits - 1)))
            self.count(digits)
            self.count(2 * size if size > 0 else 1 - 2 * size)

    def spelled(self, value: object) -> None:
        """Give any stored value, byte by byte."""
        length = len(to_json(value))
        self.count(length)
        self.bits += 8 * length

    def unordered(self, items: Sequence[T], give: Callable[[T], None]) -> None:
        """Give things whose order changes nothing, which earns the odds of every order.

        Swapping two that may be given in the same words makes no new message, and earns nothing.
        """
        parts: Counter[frozenset[object]] = Counter()
        for item in items:
            start = len(self._said)
            give(item)
            parts[frozenset(self._said[start:])] += 1
        orders = math.lgamma(len(items) + 1) - sum(math.lgamma(k + 1) for k in parts.values())
        self.bits -= orders / math.log(2)

    def rules(self, rules: Sequence[ConceptRule], otherwise: int, classes: int) -> None:
        """Give an if/else list."""
        self.pay(1 / classes)
        first = rules[0]
        single = len(rules) == len(first.conditions) == 1 and first.answer != otherwise
        if self.either(single, 3 / 4):
            self.pay(1 / (classes - 1))
            self.condition(first.conditions[0])
            return
        self.count(len(rules))
        for conditions, _ in rules:
            self.pay(1 / classes)
            self.conjunction(conditions)

    def term(self, term: Term) -> None:
        """Give a term of a sum. An amount's step only rescales its weight, which is free."""
        if isinstance(term, Conjunction) and _only(term, "conditions") and term.conditions:
            self.pay(1 / 2)
            self.conjunction(term.conditions)
        elif isinstance(term, Amount) and _only(term, "feature", "per", "low", "high", "blank"):
            self.pay(15 / 32)
            self.feature(term.feature)
            settings = (term.low, term.high, term.blank)
            if not self.either(settings == (None, None, None), 3 / 4):
                self.pay(1 / 8)
                for setting in settings:
                    if setting is not None:
                        self.number(setting)
        else:
            self.pay(1 / 32)
            self.spelled(term)

    def conjunction(self, conditions: Sequence[Condition]) -> None:
        """Give one condition or more."""
        self.count(len(conditions))
        self.unordered(conditions, self.condition)

    def condition(self, condition: Condition) -> None:
        """Give a condition."""
        if isinstance(condition, Among) and (rows := self._first_rows(condition)):
            self.pay(7 / 32)
            self.column(condition.column)
            self.either(not condition.negated, 2 / 3)
            self.count(len(rows))
            self.unordered(rows, self._early_row)
        elif isinstance(condition, Blank) and _only(condition, "feature", "negated"):
            self.pay(3 / 4 * _BLANK / 2)
            self.feature(condition.feature)
        elif isinstance(condition, Between) and condition.or_blank:
            self.pay(1 / 64)
            self._said.append("or blank")
            self.condition(msgspec.structs.replace(condition, or_blank=False))
        elif isinstance(condition, Between) and (odds := _range_odds(condition)):
            self.pay(3 / 4 * odds)
            self.feature(condition.feature)
            for cut in (condition.low, condition.high):
                if cut is not None and not isinstance(condition.feature, Bit):
                    self.cut(condition.feature, cut)
        else:
            self.pay(1 / 64)
            self.spelled(condition)

    def cut(self, feature: Feature, cut: float) -> None:
        """Leave a cut free, or give it as a row's value or in digits, whichever is shorter."""
        if self.free_cuts:
            self.cuts += 1
            return
        digits = Message(self.table)
        digits.number(cut)
        pointer = math.log2(len(self.table))
        if self.either(pointer <= digits.bits and cut in feature.values(self.table), 3 / 4):
            self._said.append(cut)
            self.bits, self.kept = self.bits + pointer, self.kept + 1
        else:
            self.number(cut)

    def feature(self, feature: Feature) -> None:
        """Give a feature: a plain column, or another kind and then its fields."""
        self._said.append(feature)
        if self.either(type(feature) is Number and not feature.codes, 7 / 8):
            self.column(feature.columns[0])
            return
        self.pay(1 / 2 if isinstance(feature, Bit) else 1 / 2 / _KINDS_OF_FEATURE)
        assert isinstance(feature, msgspec.Struct)
        for name, value in msgspec.structs.asdict(feature).items():
            # A unit changes only the words.
            if name != "unit" and not (name == "codes" and self.either(not value, 15 / 16)):
                self._field(value)

    def column(self, name: str) -> None:
        """Give one of the table's columns."""
        self._said.append(name)
        self.pay(1 / len(self.table.names))

    def _field(self, value: Any) -> None:
        """The reader knows each field's type from the kind of feature."""
        if isinstance(value, int):
            self.count(2 * value if value > 0 else 1 - 2 * value)
        elif not self.either(value in self.table.names or value == self.table.names, 15 / 16):
            self.spelled(value)
        elif isinstance(value, str):
            self.column(value)

    def _first_rows(self, among: Among) -> list[int]:
        """The first row with each of the categories, if each has one."""
        cells, levels = self.table.categories(among.column)
        wanted = set(among.values)
        firsts = zip(*np.unique(cells, return_index=True), strict=True)
        rows = [int(row) for code, row in firsts if code >= 0 and levels[code] in wanted]
        known = len(rows) == len(wanted) and _only(among, "column", "values", "negated", "other")
        return rows if known else []

    def _early_row(self, row: int) -> None:
        """Row r of n has odds 1 / (r * (1 + ln n)), so common categories are short."""
        self._said.append(row)
        self.pay(1 / (row + 1) / (1 + math.log(len(self.table))))
        self.kept += 1


def _range_odds(between: Between) -> float | None:
    if not _only(between, "feature", "low", "high", "includes_high", "seen"):  # Seen is wording.
        return None
    ends = (between.low, between.high, between.includes_high)
    if isinstance(between.feature, Bit):
        return (1 - _BLANK) / 2 if between.feature.range_words(*ends) in {"on", "off"} else None
    return _RANGES.get((ends[0] is not None, ends[1] is not None, ends[2]))


def _is_plain_list(concept: Concept) -> bool:
    again = Concept.of(concept.learner, concept.labels, concept.rules, concept.otherwise)
    whole = all(rule.conditions for rule in concept.rules)
    return whole and again == msgspec.structs.replace(concept, versions=())


def _only(value: msgspec.Struct, *paid: str) -> bool:
    """Whether a value sets no field but these, so that nothing in it goes unpaid."""
    return bool(value == type(value)(**{name: getattr(value, name) for name in paid}))
