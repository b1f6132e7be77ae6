"""The ``lab`` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from paclearn.cli.output import Json, command, emit
from paclearn.lab.options import LabOptions

FigureOut = Annotated[Path | None, Parameter(help="Draw a .png, .svg, .pdf or animated .gif.")]


@command(LabOptions)
def lab(request: LabOptions, *, out: FigureOut = None, json: Json = False) -> int:
    """Run an experiment from learning theory, and print theory beside measurement."""
    from paclearn.lab import run

    result = run.run(request)
    if out is not None:
        result.save(out)
    emit(result, json)
    return 0
