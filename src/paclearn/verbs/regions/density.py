"""Finding where most rows lie."""

from dataclasses import replace
from functools import partial

from paclearn.errors import InputError
from paclearn.features.encoder import Encoder
from paclearn.holdout.task import no_targets
from paclearn.model.model import Model
from paclearn.options import names, verb
from paclearn.pipeline.batch import certified_model
from paclearn.pipeline.calibration import CalibrateAndRemark, calibrated_task, chosen_columns
from paclearn.pipeline.region_losses import Outside
from paclearn.pipeline.roles import input_columns, read_rows
from paclearn.verbs.regions.mixture_learners import DensityLearner
from paclearn.verbs.regions.options import DensityOptions
from paclearn.wording import listed, quoted

_DEFAULT_OUTSIDE = 0.05


@verb(DensityOptions)
def density(request: DensityOptions) -> Model:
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
        CalibrateAndRemark.at(Outside(), outside, _DEFAULT_OUTSIDE),
        targets=no_targets,
        notes=(f"Left out {listed(others)}: not numbers.",) if others else (),
    )
    if chosen:
        task = replace(
            task, encode=partial(Encoder.fit, use=chosen, special=names(request.special))
        )
    return certified_model("density", task, table, request)
