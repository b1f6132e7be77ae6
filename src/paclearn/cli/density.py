"""The ``density`` command."""

from paclearn.cli.annotating import Annotate, run_and_annotate
from paclearn.cli.output import Json, ModelOut, command
from paclearn.requests.density import Density


@command(Density)
def density(
    request: Density, *, annotate: Annotate = None, out: ModelOut = None, json: Json = False
) -> int:
    """Find where most rows lie."""
    return run_and_annotate("density", request, annotate, out, json)
