"""The ``learn`` command."""

from paclearn.cli.output import Json, ModelOut, command, run_model_verb
from paclearn.requests.learn import Learn


@command(Learn)
def learn(request: Learn, *, out: ModelOut = None, json: Json = False) -> int:
    """Learn a readable model from a table, and certify it."""
    return run_model_verb("learn", request, out, json)
