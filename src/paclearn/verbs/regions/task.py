"""Flagging unusual rows, finding groups of rows, and finding where most rows lie."""

from dataclasses import replace
from functools import partial

import numpy as np

from paclearn.errors import InputError, suggestion
from paclearn.features.encoder import Encoder
from paclearn.holdout.sample import Sample
from paclearn.holdout.task import no_targets
from paclearn.model.model import Model
from paclearn.options import names, verb
from paclearn.pipeline.batch import certified_model
from paclearn.pipeline.calibration import CalibrateAndRemark, calibrated_task, chosen_columns
from paclearn.pipeline.region_losses import FalseAlarm, Flagged, Near, Outside
from paclearn.pipeline.roles import input_columns, read_rows, with_target
from paclearn.tables import Labels, label_key
from paclearn.verbs.regions.dense_region import DensityLearner
from paclearn.verbs.regions.detector import Anomalies, AnomalyLearner
from paclearn.verbs.regions.groups import KMeansLearner
from paclearn.verbs.regions.options import AnomaliesOptions, ClustersOptions, DensityOptions
from paclearn.wording import counted, listed, quoted

_UNLABELLED = (
    "No rows are known to be normal, so the bound is on the share flagged, not on false alarms; "
    "see --normal and --all-normal."
)


@verb(AnomaliesOptions)
def anomalies(request: AnomaliesOptions) -> Model:
    """Learn to flag unusual rows, and certify the false-alarm rate or the share flagged.

    Examples
    --------
    >>> import paclearn
    >>> model = paclearn.anomalies("example:breast-cancer", normal="benign")
    >>> model.certificate.loss, model.certificate.bound <= 0.05
    ('false-alarm rate', True)
    >>> list(model.outputs("example:breast-cancer"))
    ['prediction', 'oddness', 'odd_columns', 'doubts']
    """
    table, alarm, normal = read_rows(request), FalseAlarm(), request.normal
    if normal is not None:
        table, target = with_target(table, request.target)
        labels = {label_key(label): label for label in Labels.of(table, target).names}
        if label_key(normal) not in labels:
            hint = suggestion(str(normal), map(str, labels.values()))
            raise InputError(f'--normal "{normal}" is not a label in "{target}". {hint}')
        alarm = FalseAlarm(target, labels[label_key(normal)])
    known = request.all_normal or normal is not None
    loss = alarm if known else Flagged()
    task = calibrated_task(
        "anomalies",
        request,
        table,
        input_columns(table, request, alarm.target),
        AnomalyLearner(clean=known),
        CalibrateAndRemark.at(loss, request.max_rate, 0.05, partial(_caught, alarm)),
        targets=alarm.normal_rows,
        target=alarm.target,
        notes=() if known else (_UNLABELLED,),
    )
    return certified_model("anomalies", task, table, request)


def _caught(alarm: FalseAlarm, detector: Anomalies, sample: Sample) -> tuple[str, ...]:
    others = sample.held_out.take(np.flatnonzero(~alarm.normal_rows(sample.held_out)))
    if not len(others):
        return ()
    flagged = np.count_nonzero(detector.scores(others) > detector.cut)
    rows = counted(len(others), "held-out row")
    return (f"Of {rows} with another label, it flagged {flagged:,}; this is not certified.",)


@verb(ClustersOptions)
def clusters(request: ClustersOptions) -> Model:
    """Find groups of rows or texts, and certify the share of new rows near their centre.

    Examples
    --------
    >>> import paclearn
    >>> model = paclearn.clusters("example:breast-cancer", ignore="diagnosis")
    >>> sorted(set(model.predict("example:breast-cancer").tolist()))
    [1, 2]
    """
    table = read_rows(request)
    texts = chosen_columns(table, request, "text")
    columns = texts or input_columns(table, request)
    learner = KMeansLearner(request.k, request.scale, texts)
    aim = CalibrateAndRemark.at(Near(), request.coverage, 0.9)
    task = calibrated_task("clusters", request, table, columns, learner, aim, targets=no_targets)
    return certified_model("clusters", task, table, request)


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
    learner, aim = (
        DensityLearner(request.components),
        CalibrateAndRemark.at(Outside(), outside, 0.05),
    )
    task = calibrated_task("density", request, table, columns, learner, aim, targets=no_targets)
    if chosen:
        task = replace(
            task, encode=partial(Encoder.fit, use=chosen, special=names(request.special))
        )
    elif others:
        task = replace(task, notes=(f"Left out {listed(others)}: not numbers.",))
    return certified_model("density", task, table, request)
