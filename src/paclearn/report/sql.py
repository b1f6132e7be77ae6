"""A model as one SQL expression, which stops at any cell that it cannot read as `predict` does."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from paclearn.errors import InputError
from paclearn.report.dialects import SQLITE, SqlDialect
from paclearn.report.expressions import Writer
from paclearn.tables.numerals import MISSING

# SQL has no portable way to name a total, so each class's is repeated for every other class.
_MOST_CLASSES = 30
# The databases refuse an expression that is nested 1,000 deep.
_MOST_TERMS = 900
_TRUTHS = (("f", "t"), ("no", "yes"), ("n", "y"))
_CODE = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")


@dataclass(frozen=True)
class SqlWriter(Writer):
    """Knows the ways in which a database may hold a cell."""

    dialect: SqlDialect

    def expressions(self) -> dict[str, str]:
        """Each output, behind the checks of its row."""
        if len(self.sums) > _MOST_CLASSES or any(len(one.terms) > _MOST_TERMS for one in self.sums):
            raise InputError(
                f"SQL takes at most {_MOST_CLASSES} classes of {_MOST_TERMS} terms each. "
                "Use --as python for this model."
            )
        outputs = self.outputs([self.total(one) for one in self.sums])
        if not self.kinds:
            return outputs
        checks = "\n    ".join(["CASE", *self._checks(), "WHEN 0 = 1 THEN ''"])
        stop = self.dialect.stop.format(f"{checks}\nEND")
        lead = f"-- Stop at a cell that cannot be read.\nCASE WHEN {stop} IS NULL THEN"
        return {name: f"({lead}\n{output}\nEND)" for name, output in outputs.items()}

    def _checks(self) -> Iterator[str]:
        dialect, present = self.dialect, []
        for column, kind in self.kinds.items():
            if kind == "number":
                yield self._check(column, dialect.not_a_number, "must be a plain number")
            elif kind == "date":
                yield self._check(column, dialect.not_a_date, "must be written like 2024-01-31")
            elif dialect.presence and re.search(r"/\*|\*/", column):  # No comment can hold it.
                test = self.among(column, [column.strip()])
                yield f"WHEN {test} THEN {dialect.string(f'no such column: {column}')}"
            if not re.search(r"/\*|\*/", column):
                present.append(SQLITE.name(column))
        if dialect.presence and present:
            yield dialect.presence.format(", ".join(present))

    def _check(self, column: str, pattern: str, rule: str) -> str:
        return f"WHEN {self.cell(pattern, column)} THEN {self.dialect.string(f'{column} {rule}')}"

    def among(self, column: str, values: Sequence[str]) -> str:
        # A database may have read a column of t and f, or of yes and no, as truth values.
        known = {level.lower() for level in self.levels(column)} - MISSING
        truths = next((pair for pair in _TRUTHS if known <= set(pair)), ())
        read = [truths.index(one.lower()) for one in values if one.lower() in truths]
        values = [*values, *(("false", "true")[place] for place in read)]
        test = super().among(column, list(dict.fromkeys(sum(map(_spellings, values), ()))))
        # A decimal type pads a code with any number of zeros.
        stems = [one if "." in one else f"{one}." for one in values if _CODE.fullmatch(one)]
        if not stems:
            return test
        stem = f"RTRIM({self.cell(self.dialect.category, column)}, '0')"
        return f"({test} OR {stem} IN ({', '.join(map(self.dialect.string, stems))}))"


def _spellings(value: str) -> tuple[str, ...]:
    if value in {"true", "false"}:
        return value, value.title(), value.upper(), str(int(value == "true"))
    return value, unicodedata.normalize("NFD", value), value.replace(" ", "\xa0")
