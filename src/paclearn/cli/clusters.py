"""The ``clusters`` command."""

from paclearn.cli.annotating import Annotate, run_and_annotate
from paclearn.cli.output import Json, ModelOut, command
from paclearn.requests.clusters import Clusters


@command(Clusters)
def clusters(
    request: Clusters, *, annotate: Annotate = None, out: ModelOut = None, json: Json = False
) -> int:
    """Find and describe groups of rows or texts."""
    return run_and_annotate("clusters", request, annotate, out, json)
