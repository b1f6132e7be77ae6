"""Running paclearn's learners on arrays."""

import numpy as np

from paclearn.arrays import Array
from paclearn.features.base import Number
from paclearn.features.encoder import Encoder, Inputs
from paclearn.model.hypothesis import Classifier
from paclearn.model.learner import Learner
from paclearn.tables import Labels, Table
from paclearn.verbs.learn.choosing import named_learner
from paclearn.verbs.learn.options import LearnerName, LearnOptions


def learner_named(name: LearnerName) -> Learner[Labels]:
    """The learner that ``--learner`` gives."""
    return named_learner(LearnOptions("", learner=name))


def as_table(X: Array) -> Table:
    """Name an array's columns x1, x2, and so on."""
    return Table.from_columns({f"x{j + 1}": column.astype(float) for j, column in enumerate(X.T)})


def fitted(
    learner: Learner[Labels], table: Table, y: Array, rng: np.random.Generator
) -> Classifier:
    """Learn to predict 0 or 1 from a table of numbers."""
    inputs = Inputs(table, Encoder(tuple(map(Number, table.names))))
    hypothesis = learner.fit(inputs, Labels(y.astype(np.int32), (0, 1)), rng).hypothesis
    assert isinstance(hypothesis, Classifier)
    return hypothesis
