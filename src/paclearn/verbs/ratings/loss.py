"""The squared error of a predicted rating."""

import numpy as np

from paclearn.arrays import Floats
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.proof.certificate import Quantity
from paclearn.stored import Stored
from paclearn.tables import Table


class RatingError(Stored, Loss[Hypothesis], frozen=True, tag="rating-error"):
    """The square of a miss, where a miss counts as at most ``width``."""

    target: str
    width: float

    @property
    def binary(self) -> bool:
        return False

    def quantity(self, rows: str) -> Quantity:
        return Quantity(
            loss="root mean squared error",
            words=("its root mean squared error is at most ", f" on {rows}"),
            range=(0.0, self.width),
            form="root",
        )

    def values(self, hypothesis: Hypothesis, table: Table) -> Floats:
        misses = hypothesis.predict(table)["prediction"] - table.numbers(self.target)
        return np.minimum(np.square(misses), self.width**2, dtype=np.float64)
