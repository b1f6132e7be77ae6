"""Searching for a conjunction among candidate conditions, with the rows packed into bits."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from paclearn.arrays import Array, Bools, Floats
from paclearn.features.base import Category, Feature
from paclearn.features.encoder import Inputs
from paclearn.points.conditions import Among, Between, Blank, Condition
from paclearn.tables import Labels, Table

Worth: TypeAlias = Callable[[Floats, Floats], Floats]
"""Scores a rule by the rows that it gets right and wrong. It rises with one and falls with the
other."""

SEARCH_ROWS = 32_768
_MOST_CUTS = 2_048  # Over all the features.
_OVERHEAD = 80  # What scoring a candidate costs besides its words, in words.


@dataclass(frozen=True, eq=False)
class CandidateConditions:
    """Conditions, and for each the rows that meet it, as bits. Each class has its own words."""

    conditions: Sequence[Condition]
    masks: Array
    rows: Array
    starts: Array
    prices: Floats

    @classmethod
    def of(cls, asked: Iterable[tuple[Condition, Bools]], y: Labels) -> "CandidateConditions":
        """Pack each condition's answers on the rows."""
        words = y.counts // 64 + 1
        starts = words.cumsum() - words
        order = np.argsort(y.codes, kind="stable")
        shifts = 64 * starts - (y.counts.cumsum() - y.counts)
        places = np.empty(len(y), dtype=np.intp)
        places[order] = np.arange(len(y)) + shifts[y.codes[order]]

        def packed(holds: Array | bool) -> Array:
            bits = np.zeros(64 * words.sum(), dtype=bool)
            bits[places] = holds
            return np.packbits(bits).view(np.uint64)

        answers = {condition: packed(holds) for condition, holds in asked}
        masks = np.array([*answers.values()], dtype=np.uint64).reshape(-1, words.sum())
        prices = np.array(y.costs or [1.0] * len(y.names))
        return cls([*answers], masks, packed(True), starts, prices)

    @classmethod
    def about(cls, inputs: Inputs, y: Labels, rng: np.random.Generator) -> "CandidateConditions":
        """Ask about every category and blank, and about the cuts at which the class changes."""
        if len(y) > SEARCH_ROWS:
            rows = rng.choice(len(y), SEARCH_ROWS, replace=False)
            inputs, y = inputs.take(rows), y.take(rows)
        features = inputs.encoder.features
        cuts = min(max(_MOST_CUTS // max(len(features), 1) // (1 + len(y) // 500), 16), 256)
        return cls.of((one for each in features for one in _ask(each, inputs.table, y, cuts)), y)

    def weigh(self, rows: Array) -> Floats:
        """Price the rows of each class (last axis) in each set of rows."""
        counts = np.add.reduceat(np.bitwise_count(rows), self.starts, axis=-1, dtype=np.int32)
        weights: Floats = counts * self.prices
        return weights

    def meeting(self, chosen: Sequence[int], rows: Array) -> Array:
        """Keep the rows that meet all the chosen conditions."""
        kept: Array = np.bitwise_and.reduce([rows, *self.masks[list(chosen)]])
        return kept

    def search(
        self, rows: Array, answer: int, worth: Worth, most: int, effort: int
    ) -> tuple[float, tuple[int, ...]]:
        """Find the shortest of the worthiest conjunctions of up to ``most`` conditions.

        Branches that could not win even if they shed every wrong row are cut. The search is exact
        while the rest fit in a beam, whose width is set to touch ``effort`` words at each depth.
        """
        width = max(effort // (self.masks.size + _OVERHEAD * (len(self.conditions) + 1)), 2)
        weights, others = self.weigh(rows), 1.0 * (np.arange(len(self.prices)) != answer)
        best = float(worth(weights[answer], weights @ others))
        winner: tuple[int, ...] = ()
        beam = [winner] if len(self.conditions) else []
        while beam:
            parents = rows & np.bitwise_and.reduce(self.masks[np.array(beam, np.intp)], axis=1)
            weights = self.weigh(self.masks & parents[:, None])
            right, wrong = weights[..., answer], weights @ others
            scores = worth(right, wrong)
            parent, last = divmod(int(scores.argmax()), len(self.conditions))
            if scores[parent, last] > best + 1e-9:
                best, winner = float(scores[parent, last]), (*beam[parent], last)
            if len(beam[0]) + 1 == most:
                break
            before = self.weigh(parents[:, None]) @ others
            hopeful = np.flatnonzero((worth(right, 0 * wrong) > best + 1e-9) & (wrong < before))
            promise = np.sqrt(right.flat[hopeful]) - np.sqrt(wrong.flat[hopeful])
            beam = self._widen(beam, hopeful[np.argsort(-promise, kind="stable")], width)
        return best, winner

    def _widen(
        self, beam: list[tuple[int, ...]], ranked: Array, width: int
    ) -> list[tuple[int, ...]]:
        children: dict[tuple[int, ...], None] = {}
        for child in ranked:
            parent, last = divmod(int(child), len(self.conditions))
            children[tuple(sorted((*beam[parent], last)))] = None
            if len(children) == width:
                break
        return list(children)

    def worded(self, chosen: Sequence[int]) -> tuple[Condition, ...]:
        """Return the chosen conditions, with those on one feature joined where they can be."""
        joined: list[Condition] = []
        for condition in (self.conditions[index] for index in sorted(chosen)):
            if joined and (both := _joined(joined[-1], condition)):
                joined[-1] = both
            else:
                joined.append(condition)
        return tuple(joined)


def cut_between(below: float, above: float, digits: int = 1) -> float:
    """Round the midpoint of two values to ``digits`` digits, or more if that strays far from it.

    Between whole numbers, the cut is whole too.

    >>> cut_between(0.121, 0.203), cut_between(0.121, 0.203, 5), cut_between(1, 2)
    (0.16, 0.162, 2.0)
    """
    below, above = float(below), float(above)
    middle, leeway = below / 2 + above / 2, above / 4 - below / 4
    roundings = (float(f"{middle:.{kept}g}") for kept in range(digits, 18))
    cut = next(one for one in roundings if abs(one - middle) <= leeway)
    if below.is_integer() and above.is_integer():
        cut = float(math.ceil(cut))
    return cut if below < cut <= above else above


def _ask(
    feature: Feature, table: Table, y: Labels, most_cuts: int
) -> Iterator[tuple[Condition, Bools]]:
    values = feature.values(table)
    known = ~np.isnan(values)
    if not known.all():
        yield from ((Blank(feature), ~known), (Blank(feature, negated=True), known))
    if isinstance(feature, Category):
        for negated in (False, True):
            for code, level in enumerate(feature.levels):
                yield Among(feature.column, (level,), negated), (values == code) != negated
        return
    distinct, places = np.unique(values[known], return_inverse=True)
    codes = y.codes[known]
    some = np.zeros(len(distinct), dtype=codes.dtype)
    some[places] = codes
    mixed = np.bincount(places, codes != some[places], len(distinct)) > 0
    gaps = np.flatnonzero((some[1:] != some[:-1]) | mixed[1:] | mixed[:-1])
    if len(gaps) > most_cuts:
        gaps = gaps[np.linspace(0, len(gaps) - 1, most_cuts).astype(int)]
    for gap in gaps:
        cut = cut_between(distinct[gap], distinct[gap + 1])
        yield Between(feature, cut), values >= cut
        yield Between(feature, None, cut), values < cut


def _joined(first: Condition, second: Condition) -> Condition | None:
    match first, second:
        case Between(feature=one), Between(feature=other) if one == other:
            lows = [end for end in (first.low, second.low) if end is not None]
            highs = [end for end in (first.high, second.high) if end is not None]
            return Between(one, max(lows, default=None), min(highs, default=None))
        case Among(negated=True), Among(negated=True) if first.column == second.column:
            return Among(first.column, first.values + second.values, negated=True)
    return None
