"""The error of a tagger."""

import numpy as np

from paclearn.arrays import Floats
from paclearn.model.loss import Loss
from paclearn.proof.certificate import Quantity
from paclearn.stored import Stored
from paclearn.tables import Labels, Table
from paclearn.verbs.tagger.tagger import Tagger


class WordError(Stored, Loss[Tagger], frozen=True, tag="word-error"):
    """One where a word does not get the tag in ``target``."""

    target: str

    def quantity(self, rows: str) -> Quantity:
        words = rows.replace("the rows", "the words", 1)
        return Quantity(loss="word error", words=("it mistags at most ", f" of {words}"))

    def values(self, hypothesis: Tagger, table: Table) -> Floats:
        truth = Labels.of(table, self.target, hypothesis.tags).codes
        return np.asarray(hypothesis.decide(table) != truth, dtype=np.float64)
