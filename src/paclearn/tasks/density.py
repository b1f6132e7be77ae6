"""Finding where most rows lie."""

from dataclasses import replace
from functools import partial

from paclearn.errors import InputError
from paclearn.features.encoder import Encoder
from paclearn.learners.mixtures import DensityLearner
from paclearn.losses.regions import Outside
from paclearn.model.model import Model
from paclearn.protocols.batch import certified_model
from paclearn.protocols.task import no_targets
from paclearn.requests.base import verb
from paclearn.requests.density import Density
from paclearn.tasks.calibration import Aim, calibrated_task, chosen_columns
from paclearn.tasks.roles import input_columns, read_rows
from paclearn.wording import listed, quoted

_DEFAULT_OUTSIDE = 0.05


@verb(Density)
def density(request: Density) -> Model:
    """Learn the density of numeric columns, and certify the mass outside its high region.

    Examples
    --------
    >>> import paclearn
    >>> model = paclearn.density("example:diabetes", column=["bmi", "blood_pressure"])
    >>> model.certificate.bound <= 0.05
    True
    """
    table = read_rows(request)
    chosen = chosen_columns(table, request, "column")
    offered = chosen or input_columns(table, request)
    columns = tuple(name for name in offered if table.kind(name) == "number")
    others = [quoted(name) for name in offered if name not in columns]
    if not columns or (chosen and others):
        raise InputError(
            f"A density is over columns of numbers, unlike {listed(others)}. "
            "Name numeric ones with --column."
        )
    outside = request.coverage and float(f"{1 - request.coverage:.12g}")
    task = calibrated_task(
        "density",
        request,
        table,
        columns,
        DensityLearner(request.components),
        Aim.at(Outside(), outside, _DEFAULT_OUTSIDE),
        targets=no_targets,
        notes=(f"Left out {listed(others)}: not numbers.",) if others else (),
    )
    if chosen:
        task = replace(task, encode=partial(Encoder.fit, use=chosen))
    return certified_model("density", task, table, request)
