"""The ``anomalies`` command."""

from paclearn.cli.annotating import Annotate, run_and_annotate
from paclearn.cli.output import Json, ModelOut, command
from paclearn.requests.anomalies import Anomalies


@command(Anomalies)
def anomalies(
    request: Anomalies, *, annotate: Annotate = None, out: ModelOut = None, json: Json = False
) -> int:
    """Flag unusual rows, at a certified false-alarm rate."""
    return run_and_annotate("anomalies", request, annotate, out, json)
