"""The ``learn`` command."""

from typing import Annotated

from paclearn.cli.output import FLAT, Json, ModelOut, run_model_verb
from paclearn.requests.learn import Learn


def learn(request: Annotated[Learn, FLAT], *, out: ModelOut = None, json: Json = False) -> int:
    """Learn a readable model from a table, and certify it."""
    return run_model_verb("learn", request, out, json)
