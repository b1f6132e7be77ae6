"""Experiments that draw samples, and run paclearn's own learners and bounds on them."""

import inspect
from importlib import import_module

from paclearn.errors import InputError
from paclearn.lab.options import LabOptions
from paclearn.lab.result import Result
from paclearn.options import flag, verb

__all__ = ["Result", "run"]
_HOMES = {"hoeffding": "chance", "coins": "chance", "occam": "chance", "pla": "pla"}


@verb(LabOptions)
def run(request: LabOptions) -> Result:
    """Run an experiment; ``print`` shows its tables, and ``save`` draws its figure.

    Examples
    --------
    >>> from paclearn.lab import run
    >>> round(run("coins", trials=100).tables[0].rows[0][1], 5)
    0.99145
    """
    import numpy as np  # Help imports this package.

    home = _HOMES.get(request.name, "learning")
    experiment = getattr(import_module(f"paclearn.lab.{home}"), request.name.replace("-", "_"))
    accepted = inspect.signature(experiment).parameters
    options = {key: value for key, value in vars(request).items() if value is not None}
    for key in options.keys() - {"name", "seed", "confidence", *accepted}:
        raise InputError(f"{flag(key)} does not apply to the {request.name} experiment. Drop it.")
    options |= {"rng": np.random.default_rng(request.seed), "delta": request.delta}
    result: Result = experiment(**{key: options[key] for key in options.keys() & accepted})
    return result
