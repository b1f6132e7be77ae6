"""What the commands that learn a model and then put questions to it share."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from cyclopts import App

import paclearn
from paclearn.cli.output import Json, ModelOut, command, deliver, destination
from paclearn.errors import InputError
from paclearn.options import Options

if TYPE_CHECKING:
    import polars as pl

H = TypeVar("H")


def learning(name: str, options: type[Options], summary: str) -> App:
    """A command that runs the verb of this name, unless it is given a subcommand."""

    def learn(request: Options, *, out: ModelOut = None, json: Json = False) -> int:
        return deliver(getattr(paclearn, name).run(request), out, json)

    learn.__doc__ = summary
    return App(name=name, default_command=command(options)(learn))


def saved_hypothesis(path: Path, kind: type[H], verb: str) -> H:
    """Open a model that ``verb`` must have made."""
    from paclearn.model.model import load

    hypothesis = load(path).hypothesis
    if not isinstance(hypothesis, kind):
        raise InputError(
            f"{path} holds a {hypothesis.kind} model. Give one made by paclearn {verb}."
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
