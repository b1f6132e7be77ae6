"""A table model as SQL, as Python that needs no package, as a calculator, or as a card to edit."""

import json
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from textwrap import indent
from typing import Any, NamedTuple

from paclearn.errors import InputError
from paclearn.features.dates import TimeOfDay
from paclearn.model.model import Model
from paclearn.points.blocks import blocks_of
from paclearn.points.conditions import Between
from paclearn.points.points import Points
from paclearn.report import source
from paclearn.report.expressions import Writer
from paclearn.report.sql import DATABASES
from paclearn.tables import Label
from paclearn.tables.numerals import MISSING
from paclearn.wording import harmless, listed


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


def export(
    model: Model, language: str, *, output: str | None = None, dialect: str | None = None
) -> Export:
    """Write a model of a class or a number so that it gives exactly `Model.predict`'s answers.

    Parameters
    ----------
    language
        "sql", "python", "html" for a calculator, or "card" for a CSV file to edit.
    output
        Which of the columns that `predict` writes the code gives, if not the prediction.
    dialect
        "sqlite", "duckdb" or "postgres". Without it, SQL runs in both of the first two.
    """
    if dialect is not None and language != "sql":
        raise InputError("--dialect is for SQL. Drop it, or add --as sql.")
    if language == "sql":
        if dialect not in DATABASES:
            raise InputError(f'--dialect cannot be "{dialect}". Choose sqlite, duckdb or postgres.')
        outputs = DATABASES[dialect](model).expressions()
        return Export(language, outputs[_chosen(output, outputs)])
    if language == "python":
        return Export(language, _python(model, output))
    if output is not None:
        raise InputError("--output is for SQL or Python. Drop it.")
    if language == "html":
        return Export(language, _calculator(model))
    if language == "card":
        from paclearn.pipeline.cards.writing import card_text

        return Export(language, card_text(model))
    raise InputError(
        f'A model cannot be exported as "{language}". Choose sql, python, html or card.'
    )


def _chosen(output: str | None, outputs: dict[str, str]) -> str:
    if output is not None and output not in outputs:
        raise InputError(
            f'This model gives no "{output}". For --output choose {listed(list(outputs), "or")}.'
        )
    return output or "prediction"


def _python(model: Model, output: str | None) -> str:
    writer = Writer(model)
    totals, outputs = writer.program()
    output = _chosen(output, outputs)
    body = [f"{name} = {total}" for name, total in totals.items()]
    body += ["return {", *(f'    "{name}": {value},' for name, value in outputs.items()), "}"]
    ends = '(found["lower"], found["upper"]) if interval else ' * ("lower" in outputs)
    code = source("python.txt").format(
        interval=", interval=False" * bool(ends),
        output=output,
        answer=f'{ends}found["{output}"]',
        names=listed(list(outputs)),
        grouped=[name for name, style in writer.styles.items() if style.mark == ","],
        missing=sorted(MISSING),
        body=indent("\n".join(body), "    "),
    )
    heading = [f"# {harmless(line)}" for line in str(model.certificate).splitlines()]
    return "\n".join([*heading, code.rstrip()])


class ScriptWriter(Writer):
    """JavaScript for the calculator, whose categories are picked from lists."""

    comment = loose = ""
    null, blank, is_blank = "null", "NaN", "isNaN({})"
    both, either, negation, one_of = " && ", " || ", "!({})", "[{1}].includes({0})"
    floor, absolute, exp, largest = (
        f"Math.{name}({{}})" for name in ("floor", "abs", "exp", "max")
    )
    case = "{test} ? {value} : "

    def string(self, text: str | Iterable[Any]) -> str:
        """A string, or lists of them, that cannot end the script element that holds it."""
        return json.dumps(text).replace("<", "\\u003c")

    def label(self, label: Label) -> str:
        return super().label(str(label) if isinstance(label, bool) else label)


class Field(NamedTuple):
    """One column's input. A phone's keypad for numbers has no minus, so it may be ``signed``."""

    column: str
    kind: str
    levels: tuple[str, ...]
    unit: str
    signed: bool


def _calculator(model: Model) -> str:
    """A page that scores one case. It holds its one script, and can fetch and send nothing."""
    from markupsafe import Markup

    from paclearn.report.account import Account, render

    writer = ScriptWriter(model)
    (totals, outputs), card, total = writer.program(), writer.card, writer.sums[0]
    positive = None
    if isinstance(card, Points) and card.risk and len(totals) == 1:
        positive, total = card.labels[1], card.shown(total)
    blocks = () if positive is None else blocks_of(total)
    fields = [_field(writer, column) for column in writer.styles]
    lines = [
        f"const blanks = {writer.string(sorted(MISSING))};",
        f"const columns = {writer.string([field.column for field in fields])};",
        f"const levels = {writer.string([field.levels for field in fields])};",
        "function outputs() {",
        *(f"const {name} = {total};" for name, total in totals.items()),
        f"return {{{', '.join(f'{name}: {value}' for name, value in outputs.items())}}};",
        "}",
        f"const parts = () => [{', '.join(writer.total(block.part) for block in blocks)}];",
        source("calculator.js"),
    ]
    script = "\n".join(lines)
    return render(
        "calculator.html",
        account=Account(model),
        fields=fields,
        outputs=list(outputs),
        blocks=blocks,
        start=total.start,
        positive=positive,
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _field(writer: Writer, column: str) -> Field:
    style, kind = writer.styles[column], writer.kind(column)
    features = [one for one in writer.features if one.columns == (column,)]
    hint = style.unit if kind == "number" else ""
    ranges = (part for part in writer.sums[0].parts if isinstance(part, Between))
    if any(one.columns == (column,) and one.seen == "flag" for one in ranges):
        hint = "1 yes, 0 no"
    if any(isinstance(one, TimeOfDay) and one.dated for one in features):
        kind, hint = "datetime-local", "UTC"
    signed = style.low is None or style.low < 0 or any(one.codes for one in features)
    return Field(column, kind, writer.levels.get(column, ()), hint or "", signed)
