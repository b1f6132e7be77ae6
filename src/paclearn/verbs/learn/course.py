"""The two questions of learning theory: is the training error small, and does it carry over?"""

import msgspec

from paclearn.model.model import Model
from paclearn.proof.evidence import Mistakes
from paclearn.verbs.learn.options import LearnOptions
from paclearn.wording import counted, percent


def with_course_remarks(model: Model, request: LearnOptions) -> Model:
    """For a textbook's learner, say how many updates it made, and both of its errors."""
    training, tested = model.training, model.certificate.evidence
    if request.learner in {"auto", "scorecard"} or training.mistakes is None:
        return model
    remarks = (
        [] if training.updates is None else [f"It made {counted(training.updates, 'update')}."]
    )
    if isinstance(tested, Mistakes) and model.certificate.loss == "error":
        remarks.append(
            f"Its training error is {_share(training.mistakes, training.rows)}, and its test "
            f"error is {_share(tested.mistakes, tested.units)}."
        )
        if request.test is None and request.time is None:
            remarks.append("A test error that won among splits looks too good; rely on the bound.")
    return msgspec.structs.replace(model, remarks=(*remarks, *model.remarks))


def _share(mistakes: int, rows: int) -> str:
    return f"{percent(mistakes / rows)} ({mistakes:,} of {rows:,})"
