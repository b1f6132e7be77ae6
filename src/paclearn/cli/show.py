"""The ``show`` command."""

from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from cyclopts import Parameter

from paclearn.cli.output import Confidence, Json, Out, Seed, emit, saved_model
from paclearn.errors import InputError

Language: TypeAlias = Literal["sql", "python", "html", "card"]
Output: TypeAlias = Literal["prediction", "points", "probability", "band", "lower", "upper"]


def show(
    model: Path,
    *,
    language: Annotated[Language | None, Parameter(name="--as")] = None,
    output: Output | None = None,
    dialect: Literal["sqlite", "duckdb", "postgres"] | None = None,
    out: Out = None,
    json: Json = False,
    seed: Seed = 0,
    confidence: Confidence = None,
) -> None:
    """Print a saved model and its certificate, or export it.

    Parameters
    ----------
    model
        A saved model.
    language
        Print it as one SQL expression, a Python function with no dependencies, a page that scores
        one case, or a card to edit in a spreadsheet.
    output
        What the SQL or the function gives, if not the prediction.
    dialect
        The database. Without it, the SQL runs in both SQLite and DuckDB.
    """
    if language is None and (output or dialect):
        raise InputError("--output and --dialect are for an export. Add --as sql.")
    saved = saved_model(model, confidence)
    if language is None:
        emit(saved, json, out, saved.notes)
    else:
        from paclearn.report.exports import export

        emit(export(saved, language, output=output, dialect=dialect), json, out, verbatim=True)
