"""A model as expressions, with the very floating-point steps that `predict` takes.

The deeper operand goes first, since SQLite before 3.46 can hold only 100 unfinished ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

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
from paclearn.report.dialects import Dialect
from paclearn.tables import Label
from paclearn.tables.numerals import MISSING
from paclearn.tables.spellings import ANSWERS, loose_key, matched
from paclearn.tables.style import Style
from paclearn.wording import harmless

_HALF_A_DIGIT = 5e-10
"""A row's margin is rounded to nine decimals before it is compared."""


@dataclass(frozen=True)
class Writer:
    """Spells one model in one language."""

    model: Model
    dialect: Dialect

    @property
    def sums(self) -> tuple[Sum, ...]:
        """What is added up: the sum of each class, or an amount's centre and its doubt."""
        match hypothesis := self.model.hypothesis:
            case Points():
                return hypothesis.sums
            case Intervals():
                return hypothesis.centre, hypothesis.doubt
        raise InputError(
            f"A {hypothesis.kind} model cannot be exported; only points tables over columns can. "
            "Use paclearn predict for it."
        )

    @cached_property
    def styles(self) -> dict[str, Style]:
        """How each column that it reads was written in training."""
        styles = {one.column: one for one in self.model.encoder.all_styles}
        return {column: styles[column] for column in self.model.hypothesis.columns}

    def features(self, column: str) -> list[Feature]:
        """What the model may read in a column."""
        return [one for one in self.model.encoder.features if one.columns == (column,)]

    def kind(self, column: str) -> str:
        """Whether a column holds a "number", a "date", a "time" or a "category"."""
        return "time" if TimeOfDay(column) in self.features(column) else self.styles[column].kind

    def levels(self, column: str) -> tuple[str, ...]:
        """The categories that the model knows in a column."""
        return next((one.levels for one in self.features(column) if isinstance(one, Category)), ())

    def outputs(self, totals: Sequence[str]) -> dict[str, str]:
        """The columns that `predict` writes, given an expression for each of the `sums`."""
        hypothesis = self.model.hypothesis
        if isinstance(hypothesis, Intervals):
            return self._interval(hypothesis, *totals)
        assert isinstance(hypothesis, Points)
        if len(hypothesis.labels) == 2:
            return self._of_two(hypothesis, totals[0])
        return self._of_many(hypothesis, totals)

    def _of_two(self, card: Points, total: str) -> dict[str, str]:
        double, risk = self.dialect.double, card.risk
        labels = list(map(self._label, card.labels))
        answer = self._ladder(total, [card.cut + card.slack], labels)
        if card.margin is not None and card.margin >= 0:
            gap = self.dialect.absolute.format(f"{total} - {double(card.cut)}")
            clear = f"{gap} > {double(card.margin + _HALF_A_DIGIT)}"
            answer = self._choice([(clear, answer)], self.dialect.null)
        shown = total if card.sign > 0 else f"({total} * -1 + 0)"
        outputs = {"prediction": answer, "points": self._rounded(card, shown)}
        if risk is not None:
            against = f"{total} * {double(-risk.slope)} + {double(-risk.intercept)}"
            outputs["probability"] = f"1 / ({self.dialect.exp.format(against)} + 1)"
        if risk is not None and (risk.shares or risk.edges):
            outputs["band"] = self._ladder(total, risk.borders, list(map(self._label, risk.names)))
        return outputs

    def _of_many(self, card: Points, totals: Sequence[str]) -> dict[str, str]:
        dialect, double = self.dialect, self.dialect.double

        def beats(test: str, rivals: Sequence[str]) -> str:
            rivals = [dialect.largest.format(", ".join(rivals))] if dialect.largest else rivals
            return dialect.both.join(test + rival for rival in rivals)

        def of_winner(values: Sequence[str]) -> str:
            ahead = (f"{own} + {double(card.slack)} >= " for own in totals[:-1])
            wins = [beats(test, totals[at + 1 :]) for at, test in enumerate(ahead)]
            return self._choice(list(zip(wins, values, strict=False)), values[-1])

        labels = list(map(self._label, card.labels))
        outputs = {"prediction": of_winner(labels)}
        if card.margin is not None and card.margin >= 0:
            lead = double(card.margin + _HALF_A_DIGIT)
            clear = [
                (beats(f"{own} - {lead} > ", [*totals[:at], *totals[at + 1 :]]), labels[at])
                for at, own in enumerate(totals)
            ]
            outputs["prediction"] = self._choice(clear, dialect.null)
        if card.risk is not None:
            best = dialect.largest.format(", ".join(totals)) if dialect.largest else None
            odds = dialect.exp.format(f"({{}} - {{}}) * {double(card.risk.slope)}")
            chances = [
                f"1 / ({' + '.join(odds.format(one, own) for one in totals)})"
                for own in ([best] if best else totals)
            ]
            outputs["points"] = self._rounded(card, best or of_winner(totals))
            outputs["probability"] = chances[0] if best else of_winner(chances)
        return outputs

    def _rounded(self, card: Points, points: str) -> str:
        """Drop the noise of adding decimals."""
        if card.whole or card.risk is None:
            return points
        half, digits = map(self.dialect.double, (0.5, 1e10))
        return f"{self.dialect.floor.format(f'{points} * {digits} + {half}')} / {digits}"

    def _interval(self, amount: Intervals, centre: str, doubt: str) -> dict[str, str]:
        double = self.dialect.double

        def limited(value: str) -> str:
            limits = (("<", amount.floor), (">", amount.ceiling))
            ends = [(sign, double(end)) for sign, end in limits if end is not None]
            cases = [(f"{value} {sign} {end}", end) for sign, end in ends]
            return self._choice(cases, value) if cases else value

        centre = limited(self.dialect.exp.format(centre) if amount.multiplies else centre)
        doubt, least = f"{centre} * {double(amount.growth)} + {doubt}", double(amount.least_doubt)
        margin = f"{self._choice([(f'{doubt} < {least}', least)], doubt)} * {double(amount.cut)}"
        lower, upper = limited(f"{margin} * -1 + {centre}"), limited(f"{margin} + {centre}")
        lower = double(amount.floor or 0) if amount.from_floor else lower
        if amount.whole:
            whole = self.dialect.floor.format
            lower, upper = f"{whole(f'({lower}) * -1')} * -1", whole(upper)
            lower = self._choice([(f"{lower} > {centre}", centre)], lower)
            upper = self._choice([(f"{upper} < {centre}", centre)], upper)
        return {"prediction": centre, "lower": lower, "upper": upper}

    def total(self, lines: Sum) -> str:
        """Spell a sum in brackets, each term on a line under its own words."""
        dialect = self.dialect
        text = [f"(\n    {dialect.double(lines.start)}"]
        for term, points in zip(lines.terms, lines.points, strict=True):
            if dialect.comment:
                text.append(f"    {dialect.comment.format(harmless(str(term)))}")
            text.append(f"    + {self._earned(term, dialect.double(points))}")
        return "\n".join([*text, ")"])

    def _earned(self, term: Term, points: str) -> str:
        match term:
            case Conjunction(conditions):
                tests = self.dialect.both.join(map(self._test, conditions))
                return self._choice([(tests, points)], "0") if tests else points
            case Amount():
                return f"{self._bracket(term)} / {self.dialect.double(term.per)} * {points}"
        raise _unknown(term)

    def _bracket(self, amount: Amount) -> str:
        """The part of a number above its low end and up to its high end."""
        double, low, high = self.dialect.double, amount.low, amount.high
        value, filled = self.value(amount.feature), 0.0
        if amount.blank is not None:
            filled = amount.blank if high is None else min(amount.blank, high)
            filled = filled if low is None else max(filled, low) - low
        cases = [(self.dialect.is_blank.format(value), double(filled))]
        if high is not None:
            cases.append((f"{value} > {double(high)}", double(high - (low or 0))))
        if low is not None:
            cases.append((f"{value} < {double(low)}", "0"))
            value = f"{value} - {double(low)}"
        return self._choice(cases, value)

    def _test(self, condition: Condition) -> str:
        dialect = self.dialect
        match condition:
            case Between(feature, or_blank=True):
                tests: list[Condition] = [Blank(feature), replace(condition, or_blank=False)]
                return f"({dialect.either.join(map(self._test, tests))})"
            case Between(feature, None, None):
                return self._test(Blank(feature, negated=True))
            case Between(feature, low, high, includes_high):
                ends = ((">=", low), ("<=" if includes_high else "<", high))
                return dialect.both.join(
                    f"{self.value(feature)} {sign} {dialect.double(end)}"
                    for sign, end in ends
                    if end is not None
                )
            case Among(column, values, negated):
                test = self.among(column, values)
            case Blank(Category(column), negated):
                test = self.among(column, [""])
            case Blank(feature, negated):
                test = dialect.is_blank.format(self.value(feature))
            case _:
                raise _unknown(condition)
        return dialect.negation.format(test) if negated else test

    def among(self, column: str, values: Sequence[str]) -> str:
        """Whether a cell is one of these categories, or "" for a blank, however it is spelled."""
        dialect, levels = self.dialect, self.levels(column)
        if dialect.loose is None:
            return self.is_one_of(dialect.category, column, values)
        keys = list(dict.fromkeys((*map(loose_key, levels), *ANSWERS, "0", "1")))
        # With a trailing underscore a key is no level itself, and has only its loose meaning.
        meanings = dict(zip(keys, matched([f"{key}_" for key in keys], levels, False), strict=True))
        if self.styles[column].had_blanks:
            meanings |= dict.fromkeys(sorted(MISSING - set(map(loose_key, levels))), "")
        loose = [key for key, level in meanings.items() if level in values]
        exact = [value for value in values if value not in meanings.values()]
        parts = ((dialect.loose, loose), (dialect.category, exact))
        tests = [self.is_one_of(pattern, column, texts) for pattern, texts in parts if texts]
        return f"({dialect.either.join(tests or ['0 > 1'])})"

    def is_one_of(self, pattern: str, column: str, texts: Sequence[str]) -> str:
        """Whether a cell, as the pattern reads it, is one of these texts."""
        listed = ", ".join(map(self.dialect.string, texts))
        return self.dialect.among.format(self.cell(pattern, column), listed)

    def cell(self, pattern: str, column: str) -> str:
        """Fill one of the dialect's patterns that read a column."""
        return pattern.format(name=self.dialect.name(self.name(column)))

    def name(self, column: str) -> str:
        """What the language calls a column."""
        return column

    def value(self, feature: Feature) -> str:
        """A feature as a double, or blank."""
        dialect, column = self.dialect, feature.columns[0]
        if feature.codes:
            cell = self.value(feature.raw if isinstance(feature, Number) else Date(column))
            return self._unless(cell, feature.codes, self.value(feature.raw))
        match feature:
            case Number(column):
                cell = self.cell(dialect.number, column)
                return self._unless(cell, self.styles[column].voids, cell)
            case TimeOfDay():
                quarters = dialect.floor.format(f"{self.cell(dialect.minutes, column)} / 15")
                return self._remainder(f"({quarters} / {dialect.double(4)})", 24)
            case Product(left, right):
                return f"({self.value(Number(left))} * {self.value(Number(right))})"
            case Bit(column, place):
                shifted = f"{self.value(Number(column))} / {dialect.double(2.0**place)}"
                return self._remainder(dialect.floor.format(shifted), 2)
            case Image(pixels, width, measure):
                cells = [self.value(Number(pixel)) for pixel in pixels]
                if measure != "ink":
                    rows = [cells[first : first + width] for first in range(0, len(cells), width)]
                    rows = [row[::-1] for row in rows] if measure.startswith("left") else rows[::-1]
                    pairs = zip(cells, (cell for row in rows for cell in row), strict=True)
                    cells = [dialect.absolute.format(f"{one} - {other}") for one, other in pairs]
                return f"(({' + '.join(cells)}) / {dialect.double(len(cells))})"
            case Month(column):
                return self.cell(dialect.month, column)
            case Date(column):
                return self.cell(dialect.days, column)
            case Weekday(column):
                return f"({self._remainder(f'({self.value(Date(column))} + 3)', 7)} + 1)"
        raise _unknown(feature)

    def _unless(self, cell: str, codes: Sequence[float], value: str) -> str:
        """A value, or a blank where a cell is one of some numbers."""
        coded = self.dialect.among.format(cell, ", ".join(map(self.dialect.double, codes)))
        return self._choice([(coded, self.dialect.blank)] if codes else [], value)

    def _remainder(self, value: str, divisor: int) -> str:
        """The remainder from 0 up, also of a negative number, where SQL's own is negative."""
        times = self.dialect.floor.format(f"{value} / {self.dialect.double(divisor)}")
        return f"({times} * -{divisor} + {value})"

    def _ladder(self, total: str, borders: Sequence[float], answers: Sequence[str]) -> str:
        """The answer whose place is the number of rising borders that a total exceeds."""
        above = [f"{total} > {self.dialect.double(border)}" for border in borders]
        return self._choice(list(zip(above, answers[1:], strict=True))[::-1], answers[0])

    def _choice(self, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
        """The value of the first case whose test is true."""
        spelled = "".join(self.dialect.case.format(test=test, value=value) for test, value in cases)
        return self.dialect.cases.format(spelled, otherwise) if cases else otherwise

    def _label(self, label: Label) -> str:
        if isinstance(label, str):
            return self.dialect.string(label)
        return self.dialect.truths[label] if isinstance(label, bool) else str(label)


def _unknown(part: object) -> InputError:
    return InputError(f'"{part}" cannot be exported. Use paclearn predict for this model.')
