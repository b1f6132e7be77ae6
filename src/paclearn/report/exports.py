"""A table model as one SQL expression, or as a Python function that needs no package."""

from dataclasses import dataclass
from textwrap import indent
from typing import Any, Literal

from paclearn.errors import InputError
from paclearn.features.base import Category
from paclearn.model.model import Model
from paclearn.points.intervals import Intervals
from paclearn.points.points import Points
from paclearn.report.dialects import Python, Sql
from paclearn.report.expressions import total
from paclearn.tables.numerals import MISSING
from paclearn.wording import harmless

# SQL has no portable way to name a total, so each class's is repeated for every other class.
_MOST_SQL_CLASSES = 30
# Both databases refuse an expression that is nested 1,000 deep.
_MOST_SQL_TERMS = 900

_READING = """\
import re
import unicodedata
from math import isnan, nan

cells = {{str(name).strip().casefold(): cell for name, cell in dict(row).items()}}
blanks = {missing}

def text(name):
    cell = cells[name.casefold()]
    if cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "<NA>", "NaT")):
        return ""
    return str(cell).strip()

def number(name):
    return nan if text(name).lower() in blanks else float(text(name))

def category(name):
    value = unicodedata.normalize("NFC", text(name)).replace(chr(0xA0), " ")
    if re.fullmatch(r"-?(0|[1-9][0-9]*)\\.[0-9]*0", value):
        return value.rstrip("0").rstrip(".")
    return value.lower() if value.lower() in ("true", "false") else value

def dated(name):
    if text(name).lower() in blanks:
        return False
    if not re.match("[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}", text(name)):
        raise ValueError(f"{{name}} must be written like 2024-01-31")
    return True
"""


@dataclass(frozen=True)
class Export:
    """A model in another language; ``str`` gives the code."""

    language: str
    code: str

    def summary(self) -> dict[str, Any]:
        """The export as plain data, as ``--json`` prints it."""
        return {"language": self.language, "code": self.code}

    def __str__(self) -> str:
        return self.code


def export(model: Model, language: Literal["sql", "python"]) -> Export:
    """Write a model of a class or a number as code that gives exactly `Model.predict`'s answers.

    Numbers must be plain, and dates written like 2024-01-31.
    """
    hypothesis = model.hypothesis
    if not isinstance(hypothesis, Points | Intervals):
        raise InputError(
            f"A {hypothesis.kind} model cannot be exported; only points tables over columns can. "
            "Use paclearn predict for it."
        )
    if language == "sql":
        return Export(language, _sql(hypothesis, model))
    if language != "python":
        raise InputError(f'A model cannot be exported as "{language}". Choose sql or python.')
    return Export(language, _python(hypothesis, model))


def _sql(hypothesis: Points | Intervals, model: Model) -> str:
    features = model.encoder.features
    sql = Sql({one.column: one.levels for one in features if isinstance(one, Category)})
    sums = hypothesis.sums if isinstance(hypothesis, Points) else (hypothesis.centre,)
    if len(sums) > _MOST_SQL_CLASSES or any(len(one.terms) > _MOST_SQL_TERMS for one in sums):
        raise InputError(
            f"SQL takes at most {_MOST_SQL_CLASSES} classes of {_MOST_SQL_TERMS} terms each. "
            "Use --as python for this model."
        )
    totals = [total(sql, one) for one in sums]
    if isinstance(hypothesis, Intervals):
        return totals[0]
    labels = list(map(sql.label, hypothesis.labels))
    if len(labels) == 2:
        above = f"{totals[0]} > {sql.literal(hypothesis.cut + hypothesis.slack)}"
        return sql.choice([(above, labels[1])], labels[0])
    slack = sql.literal(hypothesis.slack)
    cases = [
        (
            " AND ".join(f"{own} + {slack} >= {other}" for other in totals[place + 1 :]),
            labels[place],
        )
        for place, own in enumerate(totals[:-1])
    ]
    return sql.choice(cases, labels[-1]) if cases else labels[0]


def _python(hypothesis: Points | Intervals, model: Model) -> str:
    python, arguments = Python(), "row"
    if isinstance(hypothesis, Intervals):
        arguments = "row, interval=False"
        doubt = f"max(doubt + {hypothesis.growth!r} * centre, {hypothesis.least_doubt!r})"
        body = [
            f"centre = float{total(python, hypothesis.centre)}",
            "if not interval:\n    return centre",
            f"doubt = {total(python, hypothesis.doubt)}",
            f"margin = {hypothesis.cut!r} * {doubt}",
            "return centre - margin, centre + margin",
        ]
    elif len(hypothesis.labels) == 2:
        negative, positive = hypothesis.labels
        cut = hypothesis.cut + hypothesis.slack
        body = [
            f"points = {total(python, hypothesis.sums[0])}",
            f"return {positive!r} if points > {cut!r} else {negative!r}",
        ]
    else:
        pairs = zip(hypothesis.labels, hypothesis.sums, strict=True)
        body = [
            "points = {}",
            *(f"points[{label!r}] = {total(python, lines)}" for label, lines in pairs),
            f"most, slack = max(points.values()), {hypothesis.slack!r}",
            "return next(label for label in points if points[label] + slack >= most)",
        ]
    heading = [f"# {harmless(line)}" for line in str(model.certificate).splitlines()]
    text = ['"""Predict from a mapping of column names to cells."""']
    text += [_READING.format(missing=sorted(MISSING)), *body]
    return "\n".join([*heading, f"def predict({arguments}):", indent("\n".join(text), "    ")])
