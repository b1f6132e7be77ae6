"""A model as one SQL expression, which stops at any cell that it cannot read as `predict` does."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from paclearn.errors import InputError
from paclearn.report.dialects import SQLITE, SqlDialect
from paclearn.report.expressions import Writer
from paclearn.tables.spellings import loose_key

# SQL has no portable way to name a total, so each class's is repeated for every other class.
_MOST_CLASSES = 30
# The databases refuse an expression that is nested 1,000 deep.
_MOST_TERMS = 900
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
        if not self.styles:
            return outputs
        checks = "\n    ".join(["CASE", *self._checks(), "WHEN 0 = 1 THEN ''"])
        stop = self.dialect.stop.format(f"{checks}\nEND")
        lead = f"-- Stop at a cell that cannot be read.\nCASE WHEN {stop} IS NULL THEN"
        return {name: f"({lead}\n{output}\nEND)" for name, output in outputs.items()}

    def _checks(self) -> Iterator[str]:
        dialect, present = self.dialect, []
        rules = {
            "number": (dialect.not_a_number, "must be a plain number"),
            "date": (dialect.not_a_date, "must be written like 2024-01-31"),
            "time": (dialect.not_a_time, "must be written like 17:30"),
        }
        for column, style in self.styles.items():
            name, checks = (
                self.name(column),
                [rules[kind]] if (kind := self.kind(column)) in rules else [],
            )
            if kind == "number" and style.mark == ",":
                checks.append((dialect.maybe_thousands, "must be a plain number, and not text"))
            for pattern, rule in checks:
                yield f"WHEN {self.cell(pattern, column)} THEN {dialect.string(f'{column} {rule}')}"
            if not re.search(r"/\*|\*/", name):
                present.append(SQLITE.name(name))
            elif dialect.presence:  # No comment can hold this name.
                test = self.is_one_of(dialect.category, column, [name.strip()])
                yield f"WHEN {test} THEN {dialect.string(f'no such column: {column}')}"
        if dialect.presence and present:
            yield dialect.presence.format(", ".join(present))

    def name(self, column: str) -> str:
        return self.styles[column].header or column

    def is_one_of(self, pattern: str, column: str, texts: Sequence[str]) -> str:
        loose = pattern == self.dialect.loose
        known = (level for level in self.levels(column) if loose and loose_key(level) in texts)
        texts = [*texts, *(level.replace("_", " ").replace("  ", " ") for level in known)]
        spellings = dict.fromkeys(one for text in texts for one in _spellings(text, loose=loose))
        tests = [super().is_one_of(pattern, column, list(spellings))]
        # A decimal type pads a code with zeros, and a file may have had some before it.
        stems = [one if "." in one else f"{one}." for one in texts if _CODE.fullmatch(one)]
        digits = [one for one in texts if loose and one.isdigit() and one != "0"]
        for trim, own in (("RTRIM", stems), ("LTRIM", digits)):
            if own:
                trimmed = f"{trim}({pattern}, '0')"
                tests.append(super().is_one_of(trimmed, column, list(dict.fromkeys(own))))
        return self.dialect.either.join(tests)


def _spellings(text: str, *, loose: bool) -> list[str]:
    """Databases do not join accents, and some lower only the letters from A to Z."""
    cases = (
        (text, text.lower(), text.upper(), text.title(), text.capitalize()) if loose else (text,)
    )
    forms = [unicodedata.normalize(form, one) for one in cases for form in ("NFC", "NFD")]
    forms += [one.replace(" ", "\xa0") for one in forms]
    return [one.encode().lower().decode() for one in forms] if loose else forms
