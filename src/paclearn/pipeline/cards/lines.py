"""From the lines that give points to a sum."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Literal

import msgspec
import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError, suggestion
from paclearn.features.base import Category, Feature
from paclearn.features.dates import Date, Month, TimeOfDay, Weekday
from paclearn.features.encoder import Encoder
from paclearn.pipeline.cards.sheet import Sheet, SheetLine
from paclearn.pipeline.cards.words import (
    MADE_A_DATE,
    Range,
    safe_words,
    split,
    unquoted,
    unreadable,
)
from paclearn.pipeline.cards.writing import IF, KEYS, START, name_words
from paclearn.points.conditions import Among, Between, Blank, Condition
from paclearn.points.terms import Amount, Conjunction, Sum, Term
from paclearn.tables import Table
from paclearn.tables.spellings import category_key, matched
from paclearn.wording import number, quoted

_COUNTED = Date | Month | Weekday
_AND = " and (?=((?! and ).)* is )"  # Not the one in "between 1 and 5".
_REST = re.compile(r"(?i)anything else|otherwise|else")
_BLANK = re.compile(r"(?i)(?:^|,? or | \(or )blank\)?$")
_PART_OF_A_DATE = re.compile(r"(?i)the (?:month|weekday|time) of ")


@dataclass
class LineReader:
    """Reads lines by the columns of the rows to certify on, and adds new ones to ``encoder``.

    ``old`` has the sums of the card's original, and is None for a card that was typed in.
    """

    sheet: Sheet
    table: Table
    target: str
    encoder: Encoder
    old: Sequence[Sum] | None

    def total(self, entries: Sequence[SheetLine]) -> Sum:
        """Add up some lines, in their order."""
        sheet, start = self.sheet, 0.0
        earning: list[tuple[SheetLine, Term, float]] = []
        blocks: dict[Feature, dict[SheetLine, float]] = {}
        for entry in entries:
            with sheet.reading(entry):
                if entry.column == START:
                    start += sheet.points(entry._replace(points=entry.points or entry.when))
                elif entry.column == IF:
                    conditions = tuple(map(self._condition, split(entry.when, _AND)))
                    earning.append((entry, Conjunction(conditions), sheet.points(entry)))
                elif entry.column not in KEYS:
                    feature = self._feature(entry.column)
                    if slope := sheet.slope(feature, entry.when):
                        earning.append((entry, slope, sheet.points(entry)))
                    else:
                        blocks.setdefault(feature, {})[entry] = 0  # A slip in its points is no gap.
                        blocks[feature][entry] = sheet.points(entry)
        for feature, lines in blocks.items():
            first = next(iter(lines))
            with sheet.reading(first):
                found = self._block(feature, lines)
                earning += [(first, Conjunction((one,)), points) for one, points in found]
        self._check_slopes([(at, term) for at, term, _ in earning if isinstance(term, Amount)])
        return Sum.of([one[1:] for one in sorted(earning, key=lambda one: one[0])], start)

    def _check_slopes(self, slopes: list[tuple[SheetLine, Amount]]) -> None:
        """The pieces of a column's slope must meet, unless the original's did not either."""
        old = ([one for one in total.terms if isinstance(one, Amount)] for total in self.old or ())
        pieces = (pair for own in old for pair in pairwise(sorted(own, key=_rising)))
        known = {(one.feature, one.high, later.low) for one, later in pieces}
        for (before, one), (entry, later) in pairwise(sorted(slopes, key=lambda x: _rising(x[1]))):
            meets = one.high == later.low is not None or (one.feature, one.high, later.low) in known
            if one.feature == later.feature and not meets:
                apart = one.high is not None and later.low is not None and one.high < later.low
                fault = "there is a gap after" if apart else "it overlaps"
                self.sheet.refuse(entry, f"{fault} line {before.line}. Make their ends meet")

    def _feature(self, words: str) -> Feature:
        """Find what a name stands for, among the original's features or else in the rows."""
        for again in (False, True):
            for one in (*self.encoder.features, *(part.feature for part in self._old_parts)):
                if words.casefold() in {one.name.casefold(), name_words(one).casefold()}:
                    self.table.find(one.columns[0])
                    return one
            column = self.table.find(unquoted(bare := _PART_OF_A_DATE.sub("", words)))
            if column == self.table.find(self.target):
                raise InputError(f"{words} is the target, so it cannot give points. Drop the line")
            words = words.removesuffix(bare) + quoted(column)
            if not again and all(column not in one.columns for one in self.encoder.features):
                more = Encoder.fit(self.table.select([column]), use=[column])
                both = zip(*map(msgspec.structs.astuple, (self.encoder, more)), strict=True)
                self.encoder = Encoder(*(old + new for old, new in both))
                self.table = more.read(self.table)
        raise InputError(f"{words} cannot be on a card, which takes numbers, dates and categories")

    def _condition(self, sentence: str) -> Condition:
        name, *said = split(sentence, " is ")
        if len(said) != 1:
            raise InputError(f'"{sentence}" must be like "age is 65 or more". Join such with "and"')
        feature, words = self._feature(name), re.sub("(?i)^not ", "", said[0])
        negated = words != said[0]
        if words.lower() in {"blank", feature.blank_words}:
            return Blank(feature.raw if words.lower() == "blank" else feature, negated)
        if isinstance(feature, Category):
            return Among(feature.column, self._categories(feature, words), negated)
        typed = self.sheet.range(feature, bare := _BLANK.sub("", said[0]))
        low, high = typed._replace(includes_high=False).ends(whole=isinstance(feature, _COUNTED))
        ends = [_open(low), _open(high)]
        if typed.low == typed.high and typed.low in feature.codes:
            feature = feature.raw
        seen = None if typed.includes_high else self._seen(feature, ends)
        return Between(feature, ends[0], ends[1], typed.includes_high, seen, bare != said[0])

    def _block(
        self, feature: Feature, lines: dict[SheetLine, float]
    ) -> list[tuple[Condition, float]]:
        """One column's lines, which must give each cell just one."""
        rests = [entry for entry in lines if _REST.fullmatch(entry.when)]
        blanks = [entry for entry in lines if _BLANK.search(entry.when)]
        for first, *others in filter(None, (rests, blanks)):
            for entry in others:
                self.sheet.refuse(entry, f"it overlaps line {first.line}. Keep one of them")
        rest = lines[rests[0]] if rests else 0.0
        blank = lines[blanks[0]] if blanks else rest
        named = {entry: _BLANK.sub("", entry.when) for entry in lines if entry not in rests}
        named = {entry: words for entry, words in named.items() if words or not entry.when}
        apart = bool(set(blanks) - set(named))  # Blanks have a line of their own.
        if isinstance(feature, Category):
            earning = list(self._groups(feature, named, lines))
            if rest:
                listed = tuple(value for one, _ in earning for value in one.values)
                earning.append((Among(feature.column, listed, negated=True), rest))
            return [*earning, *[(Blank(feature), blank - rest)] * (blank != rest or apart)]
        bands = self._bands(feature, named, lines, rest if rests else None)
        return [*bands, *[(Blank(feature.raw), blank)] * (blank != 0 or apart)]

    def _groups(
        self, feature: Category, named: dict[SheetLine, str], points: dict[SheetLine, float]
    ) -> Iterator[tuple[Among, float]]:
        owners: dict[str, SheetLine] = {}
        for entry, words in named.items():
            with self.sheet.reading(entry):
                for value in (values := self._categories(feature, words)):
                    if (owner := owners.setdefault(value, entry)) != entry:
                        raise InputError(f'it overlaps line {owner.line}: both name "{value}"')
                yield Among(feature.column, values), points[entry]

    def _categories(self, feature: Category, words: str) -> tuple[str, ...]:
        known = list(dict.fromkeys((*feature.levels, *self.table.categories(feature.column)[1])))
        values = []
        for one in [words] if words in known else split(words, r",? or |[,;]"):
            (value,) = matched([category_key(unquoted(one))], known, blanks=False)
            if not one or (value not in known and MADE_A_DATE.fullmatch(one)):
                raise unreadable(one, "a category")
            if value not in known and not one.startswith('"'):
                raise InputError(
                    f'{feature.name} is never "{one}". {suggestion(one, known)} '
                    "To keep a category that no row has, put it in quotation marks"
                )
            values.append(str(value))
        return tuple(dict.fromkeys(values))

    def _bands(
        self,
        feature: Feature,
        named: dict[SheetLine, str],
        points: dict[SheetLine, float],
        rest: float | None,
    ) -> list[tuple[Condition, float]]:
        sheet, values = self.sheet, feature.values(self.table)
        typed: list[tuple[SheetLine, Range]] = []
        codes: dict[float, SheetLine] = {}
        for entry, words in named.items():
            with sheet.reading(entry):
                one = sheet.range(feature, words)
                if words.lower() in {"yes", "no"} and self._seen(feature, [1]) != "flag":
                    raise InputError(f"{feature.name} is not just 0 or 1. Give a range")
                if one.low != one.high or one.low not in feature.codes:
                    typed.append((entry, one))
                elif codes.setdefault(one.low, entry) != entry:
                    raise InputError(f"it overlaps line {codes[one.low].line}. Keep one of them")
        if len(typed) + len(codes) < len(named):
            return []
        earning: list[tuple[Condition, float]] = []
        if typed:
            # A published score lists only what earns points, as in "diabetes, yes, 1".
            listing = len(typed) == 1 or all(one.low == one.high for _, one in typed)
            has_rest = rest is not None or (listing and self.old is None)
            old, whole = self._old_ranges(feature), isinstance(feature, _COUNTED)
            cuts = {one.low for one in old} | {one.high for one in old}
            cuts |= {-math.inf for one in old if one.seen == "count"}
            parts = partition(sheet, feature, typed, values, whole, has_rest, cuts)
            seen = self._seen(feature, [low for _, low, _ in parts])
            for owner, low, high in parts:
                worth = points[owner] if owner else rest or 0.0
                # A band that earns nothing needs no term, and a blank then prints beside it.
                if worth or not (owner is None or _BLANK.search(owner.when)):
                    earning.append((Between(feature, low, high, seen=seen), worth))
        elif rest:
            earning.append((Blank(feature, negated=True), rest))
        worths = dict.fromkeys(feature.codes if rest else (), rest or 0.0)
        worths |= {code: points[entry] for code, entry in codes.items()}
        return [*earning, *((Between(feature.raw, x, x, True), one) for x, one in worths.items())]

    @cached_property
    def _old_parts(self) -> list[Amount | Condition]:
        parts = (part for total in self.old or () for part in total.parts)
        return [part for part in parts if not isinstance(part, Among)]

    def _old_ranges(self, feature: Feature) -> list[Between]:
        return [x for x in self._old_parts if isinstance(x, Between) and x.feature == feature]

    def _seen(
        self, feature: Feature, cuts: Sequence[float | None]
    ) -> Literal["whole", "count", "flag"] | None:
        """What the wording of a range may take for granted: as in the original, or the rows."""
        values, ends = feature.values(self.table), {cut for cut in cuts if cut is not None}
        whole, signed = not np.nan_to_num(values % 1).any(), bool((values < 0).any())
        flag = not (signed or bool((values > 1).any()))
        for one in self._old_ranges(feature)[:1]:
            whole, signed, flag = one.seen is not None, one.seen == "whole", one.seen == "flag"
        if not whole or any(end % 1 for end in ends) or isinstance(feature, _COUNTED | TimeOfDay):
            return None
        if flag and ends <= {1}:
            return "flag"
        return "whole" if signed or any(end <= 0 for end in ends) else "count"


def partition(
    sheet: Sheet,
    feature: Feature,
    typed: Sequence[tuple[SheetLine, Range]],
    values: Floats,
    whole: bool,
    has_rest: bool = False,
    cuts: Collection[float | None] = (),
) -> list[tuple[SheetLine | None, float | None, float | None]]:
    """Cut all numbers into ranges, each with its line. Without one, it is a gap or the rest.

    "10 to 19" reaches up to a next line that starts at 20, and a first line from 0 is open below.
    Either is a gap if one of the ``values`` lies there, unless it is by one of the original's
    ``cuts``. So the values can only stop the run. ``whole`` says that no value can have a fraction.
    """
    typed = sorted(typed, key=lambda pair: (pair[1].low, pair[1].excludes_low))
    ends = [list(one.ends(whole=whole)) for _, one in typed]
    for own, ((_, one), (_, later)) in zip(ends, pairwise(typed), strict=False):
        if one.includes_high and not later.excludes_low and _adjoin(one.high, later.low):
            strays = ((values > one.high) & (values < later.low)).any()
            own[1] = own[1] if strays and not has_rest and later.low not in cuts else later.low
    if ends[0][0] == 0 and not has_rest and (-math.inf in cuts or not (values < 0).any()):
        ends[0][0] = -math.inf
    if isinstance(feature, Month | Weekday):  # Nothing comes before January, or after December.
        beyond = {1.0: -math.inf, len(feature.words) + 1.0: math.inf}
        ends = [[beyond.get(end, end) for end in own] for own in ends]

    def words(low: float, high: float) -> str:
        return safe_words(feature.range_words(_open(low), _open(high), False))

    parts: list[tuple[SheetLine | None, float, float]] = []
    reached, last = -math.inf, typed[0][0]
    entries = [entry for entry, _ in typed]
    for entry, (low, high) in zip([*entries, None], [*ends, [math.inf] * 2], strict=True):
        if entry and low < reached:
            shared = words(low, min(high, reached))
            sheet.refuse(entry, f'it overlaps line {last.line}: both cover "{shared}". Change one')
        elif low > reached:
            parts.append((None, reached, low))
            if not has_rest:
                between = f" between this line and line {last.line}" * (entry not in (None, last))
                gap = f'a gap{between}: no line covers {feature.name} "{words(reached, low)}"'
                sheet.refuse(entry or last, f"there is {gap}. Add one, or widen one")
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


def _rising(slope: Amount) -> tuple[str, float]:
    return slope.feature.name, -math.inf if slope.low is None else slope.low
