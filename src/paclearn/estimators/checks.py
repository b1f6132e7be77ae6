"""The checks on labels and settings that the estimators share."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite

from paclearn.arrays import Array, Ints
from paclearn.errors import InputError
from paclearn.learners.linear.classes import whole_classes

Seed: TypeAlias = int | np.random.RandomState | None


def label_vector(y: Any, rows: int) -> Array:
    """Return class labels as a vector, which must have one for each row."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    labels: Array = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    if len(labels) != rows:
        raise InputError(f"X has {rows:,} rows and y has {len(labels):,}. Give one label a row.")
    return labels


def classes_and_codes(y: Any, rows: int) -> tuple[Array, Ints]:
    """Return the sorted classes, at least two, and each row's index into them."""
    found = whole_classes(y)
    if found is None or len(y) != rows:
        y = label_vector(y, rows)
        found = whole_classes(y) or np.unique(y, return_inverse=True)
    if len(found[0]) < 2:
        raise InputError("y has only one class, or no rows. Add rows of another class.")
    return found


def check_count(name: str, value: object) -> None:
    """Refuse a setting that is neither ``None`` nor a positive whole number."""
    if value is not None and not (isinstance(value, int | Integral) and int(value) >= 1):
        raise InputError(f"{name} must be a whole number, 1 or more, not {value!r}.")


def seed_of(random_state: Seed) -> int:
    """Turn scikit-learn's ``random_state`` into a seed."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
