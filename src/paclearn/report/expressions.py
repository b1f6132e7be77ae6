"""A model as expressions, with the very floating-point steps that `predict` takes.

The deeper operand goes first, since SQLite before 3.46 can hold only 100 unfinished ones.
"""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from paclearn.errors import InputError
from paclearn.features.base import Category, Feature, Number
from paclearn.features.dates import Date, Month, TimeOfDay, Weekday
from paclearn.features.transforms import Bit, Image, Product
from paclearn.model.model import Model
from paclearn.points.conditions import Among, Between, Blank, Condition
from paclearn.points.intervals import Intervals
from paclearn.points.points import Points
from paclearn.points.terms import Amount, Conjunction, Sum, Term
from paclearn.tables import Label
from paclearn.tables.numerals import MISSING
from paclearn.tables.spellings import ANSWERS, loose_key, matched
from paclearn.wording import harmless

_HALF_A_DIGIT = 5e-10
"""A row's margin is rounded to nine decimals before it is compared."""


class Writer:
    """Spells one model in Python. Other languages replace its patterns, which are for `format`.

    A blank number is a value for which no comparison is true. The patterns that read a cell take
    its column's ``{name}``, and give it as a ``number``, as whole ``days`` since 1970 in UTC, as a
    ``month``, as ``minutes`` after midnight, or as a ``category``, which is "" for a blank.
    ``loose`` gives a category's `loose_key`.
    """

    comment = "# {}"
    null, blank, is_blank = "None", "nan", "isnan({})"
    both, either, negation, one_of = " and ", " or ", "not ({})", "{} in [{}]"
    floor, absolute, exp, largest = "(({}) // 1)", "abs({})", "exp(min({}, 700))", "max([{}])"
    case, cases = "{value} if {test} else ", "({}{})"
    number, category, loose = "number({name})", "category({name})", "loose({name})"
    days, month, minutes = "days({name})", "month({name})", "minutes({name})"

    def __init__(self, model: Model) -> None:
        if not isinstance(card := model.hypothesis, Points | Intervals):
            raise InputError(
                f"A {card.kind} model cannot be exported; only points tables over columns can. "
                "Use paclearn predict for it."
            )
        self.card, self.features = card, model.encoder.features
        self.sums = card.sums if isinstance(card, Points) else (card.centre, card.doubt)
        styles = {one.column: one for one in model.encoder.all_styles}
        self.styles = {column: styles[column] for column in card.columns}
        self.levels = {one.column: one.levels for one in self.features if isinstance(one, Category)}

    def string(self, text: str) -> str:
        """A literal."""
        return repr(text)

    def double(self, value: float) -> str:
        """A literal."""
        return repr(float(value))

    def label(self, label: Label) -> str:
        """A literal."""
        return self.string(label) if isinstance(label, str) else str(label)

    def name(self, column: str) -> str:
        """What the language calls a column."""
        return self.string(column)

    def kind(self, column: str) -> str:
        """Whether a column holds a "number", a "date", a "time" or a "category"."""
        return "time" if TimeOfDay(column) in self.features else self.styles[column].kind

    def program(self) -> tuple[dict[str, str], dict[str, str]]:
        """Each of the `sums` under a name, and the `outputs` in terms of those names."""
        totals = {f"total_{place}": self.total(one) for place, one in enumerate(self.sums, 1)}
        return totals, self.outputs(list(totals))

    def outputs(self, totals: Sequence[str]) -> dict[str, str]:
        """The columns that `predict` writes, given an expression for each of the `sums`."""
        if isinstance(card := self.card, Intervals):
            return self._interval(card, *totals)
        return self._of_two(card, *totals) if len(totals) == 1 else self._of_many(card, totals)

    def _of_two(self, card: Points, total: str) -> dict[str, str]:
        answer = self._ladder(total, [card.cut + card.slack], card.labels)
        if card.margin is not None and card.margin >= 0:
            gap = self.absolute.format(f"{total} - {self.double(card.cut)}")
            clear = f"{gap} > {self.double(card.margin + _HALF_A_DIGIT)}"
            answer = self._choice([(clear, answer)], self.null)
        shown = total if card.sign > 0 else f"({total} * -1 + 0)"
        outputs = {"prediction": answer, "points": self._rounded(card, shown)}
        if (risk := card.risk) is not None:
            against = f"{total} * {self.double(-risk.slope)} + {self.double(-risk.intercept)}"
            outputs["probability"] = f"1 / ({self.exp.format(against)} + 1)"
            if risk.shares or risk.edges:
                outputs["band"] = self._ladder(total, risk.borders, risk.names)
        return outputs

    def _of_many(self, card: Points, totals: Sequence[str]) -> dict[str, str]:
        def highest(values: Sequence[str]) -> Sequence[str]:
            """Where the language cannot name the highest, any of them may be."""
            return [self.largest.format(", ".join(values))] if self.largest else values

        def beats(test: str, rivals: Sequence[str]) -> str:
            return self.both.join(test + rival for rival in highest(rivals))

        def of_winner(values: Sequence[str]) -> str:
            ahead = (f"{own} + {self.double(card.slack)} >= " for own in totals[:-1])
            wins = [beats(test, totals[at + 1 :]) for at, test in enumerate(ahead)]
            return self._choice(list(zip(wins, values[:-1], strict=False)), values[-1])

        labels = list(map(self.label, card.labels))
        outputs = {"prediction": of_winner(labels)}
        if card.margin is not None and card.margin >= 0:
            lead = self.double(card.margin + _HALF_A_DIGIT)
            clear = [
                (beats(f"{own} - {lead} > ", [*totals[:at], *totals[at + 1 :]]), labels[at])
                for at, own in enumerate(totals)
            ]
            outputs["prediction"] = self._choice(clear, self.null)
        if card.risk is not None:
            odds = self.exp.format(f"({{}} - {{}}) * {self.double(card.risk.slope)}")
            shares = (
                " + ".join(odds.format(one, own) for one in totals) for own in highest(totals)
            )
            outputs["points"] = self._rounded(card, of_winner(highest(totals)))
            outputs["probability"] = of_winner([f"1 / ({share})" for share in shares])
        return outputs

    def _rounded(self, card: Points, points: str) -> str:
        """Drop the noise of adding decimals."""
        if card.whole or card.risk is None:
            return points
        half, digits = map(self.double, (0.5, 1e10))
        return f"{self.floor.format(f'{points} * {digits} + {half}')} / {digits}"

    def _interval(self, amount: Intervals, centre: str, doubt: str) -> dict[str, str]:
        centre = self.exp.format(centre) if amount.multiplies else centre
        limits = [
            None if end is None else self.double(end) for end in (amount.floor, amount.ceiling)
        ]
        centre = self._clipped(centre, *limits)
        doubt = f"{centre} * {self.double(amount.growth)} + {doubt}"
        doubt = self._clipped(doubt, self.double(amount.least_doubt), None)
        margin = f"{doubt} * {self.double(amount.cut)}"
        lower, upper = (
            self._clipped(f"{margin}{way} + {centre}", *limits) for way in (" * -1", "")
        )
        lower = self.double(amount.floor or 0) if amount.from_floor else lower
        if amount.whole:
            lower = self._clipped(f"{self.floor.format(f'({lower}) * -1')} * -1", None, centre)
            upper = self._clipped(self.floor.format(upper), centre, None)
        return {"prediction": centre, "lower": lower, "upper": upper}

    def total(self, lines: Sum) -> str:
        """Spell a sum in brackets, each term on a line under its own words."""
        text = [f"(\n    {self.double(lines.start)}"]
        for term, points in lines.pairs:
            if self.comment:
                text.append(f"    {self.comment.format(harmless(str(term)))}")
            text.append(f"    + {self._earned(term, self.double(points))}")
        return "\n".join([*text, ")"])

    def _earned(self, term: Term, points: str) -> str:
        if isinstance(term, Conjunction):
            tests = self.both.join(map(self._test, term.conditions))
            return self._choice([(tests, points)], "0") if tests else points
        assert isinstance(term, Amount)
        value, low, high = self.value(term.feature), term.low, term.high
        cases = [(self.is_blank.format(value), self.double(float(term.counted(np.array(np.nan)))))]
        if high is not None:
            cases.append((f"{value} > {self.double(high)}", self.double(high - (low or 0))))
        if low is not None:
            cases.append((f"{value} < {self.double(low)}", "0"))
            value = f"{value} - {self.double(low)}"
        return f"{self._choice(cases, value)} / {self.double(term.per)} * {points}"

    def _test(self, condition: Condition) -> str:
        match condition:
            case Between(feature, or_blank=True):
                tests: list[Condition] = [Blank(feature), replace(condition, or_blank=False)]
                return f"({self.either.join(map(self._test, tests))})"
            case Between(feature, None, None):
                return self._test(Blank(feature, negated=True))
            case Between(feature, low, high, includes_high):
                value, ends = self.value(feature), {">=": low, "<=" if includes_high else "<": high}
                given = {sign: self.double(end) for sign, end in ends.items() if end is not None}
                return self.both.join(f"{value} {sign} {end}" for sign, end in given.items())
            case Among(column, values, negated):
                test = self.among(column, values)
            case Blank(Category(column), negated):
                test = self.among(column, [""])
            case Blank(feature, negated):
                test = self.is_blank.format(self.value(feature))
        return self.negation.format(test) if negated else test

    def meanings(self, column: str) -> dict[str, str]:
        """The category that each `loose_key` stands for in a column, or "" for a blank."""
        levels = self.levels.get(column, ())
        keys = list(dict.fromkeys((*map(loose_key, levels), *ANSWERS, "0", "1")))
        # With a trailing underscore a key is no level itself, and has only its loose meaning.
        found = zip(keys, matched([f"{key}_" for key in keys], levels, False), strict=True)
        blanks = sorted(MISSING - set(map(loose_key, levels))) * self.styles[column].had_blanks
        return {key: str(one) for key, one in found if one in levels} | dict.fromkeys(blanks, "")

    def among(self, column: str, values: Sequence[str]) -> str:
        """Whether a cell is one of these categories, or "" for a blank, however it is spelled."""
        meanings = self.meanings(column) if self.loose else {}
        loose = [key for key, level in meanings.items() if level in values]
        exact = [value for value in values if value not in meanings.values()]
        parts = ((self.loose, loose), (self.category, exact))
        tests = [self.is_one_of(pattern, column, texts) for pattern, texts in parts if texts]
        return f"({self.either.join(tests or ['0 > 1'])})"

    def is_one_of(self, pattern: str, column: str, texts: Sequence[str]) -> str:
        """Whether a cell, as the pattern reads it, is one of these texts."""
        return self.one_of.format(self.cell(pattern, column), ", ".join(map(self.string, texts)))

    def cell(self, pattern: str, column: str) -> str:
        """Fill one of the patterns that read a column."""
        return pattern.format(name=self.name(column))

    def value(self, feature: Feature) -> str:
        """A feature as a double, or blank."""
        column = feature.columns[0]
        if feature.codes:
            cell = self.value(feature.raw if isinstance(feature, Number) else Date(column))
            return self._unless(cell, feature.codes, self.value(feature.raw))
        match feature:
            case Number():
                cell = self.cell(self.number, column)
                return self._unless(cell, self.styles[column].voids, cell)
            case TimeOfDay():
                quarters = self.floor.format(f"{self.cell(self.minutes, column)} / 15")
                return self._remainder(f"({quarters} / {self.double(4)})", 24)
            case Product(left, right):
                return f"({self.value(Number(left))} * {self.value(Number(right))})"
            case Bit(column, place):
                shifted = f"{self.value(Number(column))} / {self.double(2.0**place)}"
                return self._remainder(self.floor.format(shifted), 2)
            case Image(pixels, width, measure):
                cells = [self.value(Number(pixel)) for pixel in pixels]
                if measure != "ink":
                    rows = [cells[first : first + width] for first in range(0, len(cells), width)]
                    rows = [row[::-1] for row in rows] if measure.startswith("left") else rows[::-1]
                    pairs = zip(cells, (cell for row in rows for cell in row), strict=True)
                    cells = [self.absolute.format(f"{one} - {other}") for one, other in pairs]
                return f"(({' + '.join(cells)}) / {self.double(len(cells))})"
            case Month():
                return self.cell(self.month, column)
            case Date():
                return self.cell(self.days, column)
            case Weekday():
                return f"({self._remainder(f'({self.value(Date(column))} + 3)', 7)} + 1)"
        raise InputError(f"{feature.name} cannot be exported. Use paclearn predict for this model.")

    def _unless(self, cell: str, codes: Sequence[float], value: str) -> str:
        """A value, or a blank where a cell is one of some numbers."""
        coded = self.one_of.format(cell, ", ".join(map(self.double, codes)))
        return self._choice([(coded, self.blank)] if codes else [], value)

    def _remainder(self, value: str, divisor: int) -> str:
        """The remainder from 0 up, also of a negative number, where SQL's own is negative."""
        times = self.floor.format(f"{value} / {self.double(divisor)}")
        return f"({times} * -{divisor} + {value})"

    def _clipped(self, value: str, low: str | None, high: str | None) -> str:
        ends = (("<", low), (">", high))
        return self._choice([(f"{value} {sign} {end}", end) for sign, end in ends if end], value)

    def _ladder(self, total: str, borders: Sequence[float], labels: Sequence[Label]) -> str:
        """The label whose place is the number of rising borders that a total exceeds."""
        above = [f"{total} > {self.double(border)}" for border in borders]
        first, *others = map(self.label, labels)
        return self._choice(list(zip(above, others, strict=True))[::-1], first)

    def _choice(self, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
        """The value of the first case whose test is true."""
        spelled = "".join(self.case.format(test=test, value=value) for test, value in cases)
        return self.cases.format(spelled, otherwise) if cases else otherwise
