"""Flagging unusual rows."""

from functools import partial

import numpy as np

from paclearn.errors import InputError, suggestion
from paclearn.holdout.sample import Sample
from paclearn.model.model import Model
from paclearn.model.region import Region
from paclearn.options import verb
from paclearn.pipeline.batch import certified_model
from paclearn.pipeline.calibration import CalibrateAndRemark, calibrated_task
from paclearn.pipeline.region_losses import FalseAlarm, Flagged
from paclearn.pipeline.roles import input_columns, read_rows, with_target
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.verbs.regions.mixture_learners import AnomalyLearner
from paclearn.verbs.regions.options import AnomaliesOptions
from paclearn.wording import counted

_DEFAULT_RATE = 0.05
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
    table, alarm = read_rows(request), FalseAlarm()
    if request.normal is not None:
        table, target = with_target(table, request.target)
        alarm = FalseAlarm(target, _normal_label(table, target, request.normal))
    known = request.all_normal or request.normal is not None
    loss = alarm if known else Flagged()
    aim = CalibrateAndRemark.at(loss, request.max_rate, _DEFAULT_RATE, partial(_caught, alarm))
    task = calibrated_task(
        "anomalies",
        request,
        table,
        input_columns(table, request, alarm.target),
        AnomalyLearner(clean=known),
        aim,
        targets=alarm.normal_rows,
        target=alarm.target,
        notes=() if known else (_UNLABELLED,),
    )
    return certified_model("anomalies", task, table, request)


def _normal_label(table: Table, target: str, given: Label) -> Label:
    labels = Labels.of(table, target).names
    for label in labels:
        if label_key(label) == label_key(given):
            return label
    hint = suggestion(str(given), map(str, labels))
    raise InputError(f'--normal "{given}" is not a label in "{target}". {hint}')


def _caught(alarm: FalseAlarm, detector: Region, sample: Sample) -> tuple[str, ...]:
    others = sample.held_out.take(np.flatnonzero(~alarm.normal_rows(sample.held_out)))
    if not len(others):
        return ()
    flagged = np.count_nonzero(detector.scores(others) > detector.cut)
    rows = counted(len(others), "held-out row")
    return (f"Of {rows} with another label, it flagged {flagged:,}; this is not certified.",)
