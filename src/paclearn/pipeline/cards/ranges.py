"""Checking that ranges, as typed, give each number one line."""

import math
from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import pairwise

from paclearn.arrays import Floats
from paclearn.features.base import HAIR, Feature
from paclearn.pipeline.cards.sheet import Sheet, SheetLine
from paclearn.pipeline.cards.words import Range, range_words
from paclearn.wording import number


def ends_of(typed: Range, *, whole: bool) -> tuple[float, float]:
    """The lowest number inside a range, and the lowest above it."""

    def after(end: float) -> float:
        return math.floor(end) + 1 if whole else round(end + HAIR, 12)

    low = after(typed.low) if typed.excludes_low else typed.low
    return low, after(typed.high) if typed.includes_high else typed.high


def partition(
    sheet: Sheet,
    feature: Feature,
    typed: Sequence[tuple[SheetLine, Range]],
    values: Floats,
    *,
    whole: bool,
    has_rest: bool,
    cuts: Collection[float | None] = (),
) -> list[tuple[SheetLine | None, float | None, float | None]]:
    """Cut all numbers into ranges, each with its line. Without one, it is a gap or the rest.

    "10 to 19" reaches up to a next line that starts at 20, and a first line from 0 is open below.
    Either is a gap if one of the ``values`` lies there, unless it is by one of the original's
    ``cuts``. So the values can only stop the run. ``whole`` says that no value can have a fraction.
    """
    typed = sorted(typed, key=lambda pair: (pair[1].low, pair[1].excludes_low))
    ends = [list(ends_of(one, whole=whole)) for _, one in typed]
    for own, ((_, one), (_, later)) in zip(ends, pairwise(typed), strict=False):
        if one.includes_high and not later.excludes_low and _adjoin(one.high, later.low):
            strays = ((values > one.high) & (values < later.low)).any()
            own[1] = own[1] if strays and not has_rest and later.low not in cuts else later.low
    if ends[0][0] == 0 and not has_rest and (-math.inf in cuts or not (values < 0).any()):
        ends[0][0] = -math.inf

    def words(low: float, high: float) -> str:
        if high - low <= 2 * HAIR:
            return f"exactly {number(low)}"
        return range_words(feature, *map(_open, (low, high)), whole=whole)

    parts: list[tuple[SheetLine | None, float, float]] = []
    reached, last = -math.inf, typed[0][0]
    for entry, (low, high) in zip(
        [*(one for one, _ in typed), None], [*ends, [math.inf] * 2], strict=True
    ):
        if entry and low < reached:
            shared = words(low, min(high, reached))
            sheet.refuse(entry, f'it overlaps line {last.line}: both cover "{shared}". Change one')
        elif low > reached:
            parts.append((None, reached, low))
            if not has_rest:
                between = f" between this line and line {last.line}" * (entry not in (None, last))
                gap = f'no line covers {feature.name} "{words(reached, low)}"'
                sheet.refuse(
                    entry or last, f"there is a gap{between}: {gap}. Add one, or widen one"
                )
        if entry:
            parts.append((entry, low, high))
            reached, last = max((reached, last), (high, entry))
    return [(entry, _open(low), _open(high)) for entry, low, high in parts]


def _open(end: float) -> float | None:
    return None if math.isinf(end) else float(end)


def _adjoin(high: float, low: float) -> bool:
    """Whether one number follows another in their last written digit, as 5.2 follows 5.1."""
    if math.isinf(low):
        return False
    first, second = Decimal(number(high)), Decimal(number(low))
    digits = min(int(first.as_tuple().exponent), int(second.as_tuple().exponent), 0)
    return second - first == Decimal(1).scaleb(digits)
