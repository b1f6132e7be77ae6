"""What the commands that put a question to a saved model share."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from paclearn.cli.output import destination
from paclearn.errors import InputError

if TYPE_CHECKING:
    import polars as pl

H = TypeVar("H")


def saved_hypothesis(path: Path, kind: type[H], command: str) -> H:
    """Open a model that ``command`` must have made."""
    from paclearn.model.model import load

    hypothesis = load(path).hypothesis
    if not isinstance(hypothesis, kind):
        raise InputError(
            f"{path} holds a {hypothesis.kind} model. Give one made by paclearn {command}."
        )
    return hypothesis


def emit_rows(
    frame: "pl.DataFrame", name: str, json: bool, out: Path | None, *, private: bool = False
) -> None:
    """Write rows as CSV, or as one JSON object that lists them under ``name``."""
    from paclearn.tables.writing import write_csv

    with destination(out, private=private) as file:
        if json:
            file.write(f'{{"{name}": {frame.write_json()}}}\n'.encode())
        else:
            write_csv([frame], file)
