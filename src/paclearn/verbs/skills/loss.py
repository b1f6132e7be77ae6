"""The error in predicting whether an answer is right."""

import numpy as np

from paclearn.arrays import Floats
from paclearn.model.loss import Loss
from paclearn.proof.certificate import Quantity
from paclearn.stored import Stored
from paclearn.tables import Labels, Table
from paclearn.verbs.skills.skills import Skills


class AnswerError(Stored, Loss[Skills], frozen=True, tag="answer-error"):
    """One where the predicted mark is not the one in ``target``."""

    target: str

    def quantity(self, rows: str) -> Quantity:
        return Quantity(loss="error", words=("it mispredicts at most ", f" of {rows}"))

    def values(self, hypothesis: Skills, table: Table) -> Floats:
        truth = Labels.of(table, self.target, hypothesis.labels).codes
        return np.asarray(hypothesis.decide(table) != truth, dtype=np.float64)
