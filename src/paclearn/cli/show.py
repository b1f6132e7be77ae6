"""The ``show`` command."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from paclearn.cli.output import Confidence, Json, Out, Seed, emit, saved_model


def show(
    model: Path,
    *,
    language: Annotated[Literal["sql", "python"] | None, Parameter(name="--as")] = None,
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
        Print it as one SQL expression, or as a Python function with no dependencies.
    """

    saved = saved_model(model, confidence)
    if language is None:
        emit(saved, json, out, saved.notes)
    else:
        from paclearn.report.exports import export

        emit(export(saved, language), json, out, verbatim=True)
