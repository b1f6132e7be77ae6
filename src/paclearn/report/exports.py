"""A table model as SQL, as Python that needs no package, as a calculator, or as a card to edit."""

from dataclasses import dataclass
from textwrap import indent
from typing import Any

from paclearn.errors import InputError
from paclearn.model.model import Model
from paclearn.report import source
from paclearn.report.dialects import DATABASES, PYTHON
from paclearn.report.expressions import Writer
from paclearn.report.sql import SqlWriter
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
        outputs = SqlWriter(model, DATABASES[dialect]).expressions()
        return Export(language, outputs[_chosen(output, outputs)])
    if language == "python":
        return Export(language, _python(model, output))
    if output is not None:
        raise InputError("--output is for SQL or Python. Drop it.")
    if language == "html":
        from paclearn.report.calculator import calculator

        return Export(language, calculator(model))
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
    writer = Writer(model, PYTHON)
    totals = {f"total_{place}": writer.total(one) for place, one in enumerate(writer.sums, 1)}
    outputs = writer.outputs(list(totals))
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
