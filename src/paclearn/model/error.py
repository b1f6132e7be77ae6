"""The plain error of a classifier."""

import numpy as np

from paclearn.arrays import Floats
from paclearn.model.hypothesis import Classifier
from paclearn.model.loss import Loss
from paclearn.proof.certificate import Quantity
from paclearn.stored import Stored
from paclearn.tables import Labels, Table


class Error(Stored, Loss[Classifier], frozen=True, tag="error"):
    """One where the prediction is not the label in ``target``."""

    target: str

    def quantity(self, rows: str) -> Quantity:
        return Quantity(loss="error", words=("it is wrong on at most ", f" of {rows}"))

    def values(self, hypothesis: Classifier, table: Table) -> Floats:
        truth = Labels.of(table, self.target, hypothesis.classes).codes
        wrong = (hypothesis.decide(table) != truth) | (truth < 0)
        return np.asarray(wrong, dtype=np.float64)
