"""What the tasks with a calibrated cut share: the split, the goal, and what is said beside it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from paclearn.errors import InputError
from paclearn.holdout.goals import Calibrate, Finding
from paclearn.holdout.sample import Sample
from paclearn.holdout.task import Task
from paclearn.model.hypothesis import Scorer
from paclearn.model.learner import Learner
from paclearn.model.loss import CutLoss
from paclearn.model.unit import Unit
from paclearn.options import BatchOptions, flag, names
from paclearn.pipeline.roles import encoding_for, input_columns
from paclearn.proof.budget import Share
from paclearn.tables import Table
from paclearn.wording import counted, percent

Y = TypeVar("Y")
Remarks = Callable[[Any, Sample], tuple[str, ...]]

ROWS_BEYOND = 30
"""With this many held-out rows beyond the cut, the true rate is about 3/4 of its bound."""


@dataclass(frozen=True, kw_only=True)
class CalibrateAndRemark(Calibrate):
    """Calibrate, and remark on the result. The limit is a requirement only if it was ``stated``."""

    stated: bool
    remarks: Remarks | None = None

    @classmethod
    def at(
        cls, loss: CutLoss[Any], given: float | None, default: float, remarks: Remarks | None = None
    ) -> "CalibrateAndRemark":
        """Aim at the user's limit, or else at the default."""
        return cls(loss, given or default, stated=given is not None, remarks=remarks)

    @property
    def rate(self) -> float:
        """The share of rows that may be beyond the cut."""
        return self.limit if self.loss.quantity("").side == "upper" else 1 - self.limit

    def assess(self, hypothesis: Scorer, sample: Sample, share: Share) -> Finding:
        calibrated, (promise,), _ = super().assess(hypothesis, sample, share)
        remarks = self.remarks(calibrated, sample) if self.remarks else ()
        if not promise.met:
            needed = math.ceil(math.log(share.delta) / math.log1p(-self.rate))
            takes = f"Reaching {percent(self.limit)} takes {counted(needed, sample.unit.noun)}"
            remarks += (f"{takes} to set the cut on, and there were {promise.units:,}.",)
        if not self.stated:
            promise = msgspec.structs.replace(promise, limit=None)
        return Finding(calibrated, (promise,), remarks)


def calibrated_task(
    name: str,
    request: BatchOptions,
    table: Table,
    columns: tuple[str, ...],
    learner: Learner[Y],
    aim: CalibrateAndRemark,
    *,
    targets: Callable[[Table], Y],
    target: str | None = None,
    notes: tuple[str, ...] = (),
) -> Task[Y]:
    """Assemble a task that holds out from a fifth to a half of the units, as its rate needs."""
    unit = Unit.of(table, request.group)
    wanted = ROWS_BEYOND / aim.rate / (int(unit.codes(table).max()) + 1)
    return Task(
        name=name,
        target=target,
        columns=columns,
        targets=targets,
        learner=learner,
        goal=aim,
        encode=encoding_for(table, request),
        unit=unit,
        training_share=1 - min(max(wanted, 0.2), 0.5),
        notes=notes,
    )


def chosen_columns(table: Table, request: BatchOptions, option: str) -> tuple[str, ...]:
    """The columns that an option names, which must have no other role."""
    chosen = tuple(dict.fromkeys(map(table.find, names(getattr(request, option)))))
    for name in sorted(set(chosen) - set(input_columns(table, request))):
        raise InputError(
            f'"{name}" is named by {flag(option)} and by --ignore, --group or --time. Drop one.'
        )
    return chosen
