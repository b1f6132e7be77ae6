"""Experiments that draw samples, and run paclearn's own learners and bounds on them."""

import inspect
from importlib import import_module

import numpy as np

from paclearn.errors import InputError
from paclearn.lab.result import Result
from paclearn.requests.base import flag, unpacked, verb
from paclearn.requests.lab import Lab

__all__ = ["Result", "run"]


@verb(Lab)
def run(request: Lab) -> Result:
    """Run an experiment; ``print`` shows its tables, and ``save`` draws its figure.

    Examples
    --------
    >>> from paclearn.lab import run
    >>> round(run("coins", trials=100).tables[0].rows[0][1], 5)
    0.99145
    """
    experiment = import_module(f"paclearn.lab.{request.name.replace('-', '_')}").experiment
    accepted = inspect.signature(experiment).parameters
    options = {key: value for key, value in unpacked(request).items() if value is not None}
    for key in options.keys() - {"name", "seed", "confidence", *accepted}:
        raise InputError(f"{flag(key)} does not apply to the {request.name} experiment. Drop it.")
    options |= {"rng": np.random.default_rng(request.seed), "delta": request.delta}
    result: Result = experiment(**{key: options[key] for key in options.keys() & accepted})
    return result
