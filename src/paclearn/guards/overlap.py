"""Noticing that the rows given to certify a model are rows that it has seen."""

from math import sqrt

import numpy as np

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.model.sketch import Sketch, in_sample
from paclearn.proof.binomial import binomial_bound
from paclearn.wording import counted, plural

_FALSE_ALARMS = 1e-3


def check_overlap(name: str, noun: str, trained: Ints, tested: Ints, by_chance: bool) -> None:
    """Stop if more of the tested units are training units than chance explains, if it can."""
    if len(tested) == len(trained) and tested.sum() == trained.sum():
        raise _stop(name, f"holds the very {plural(noun)} that the model learns from")
    values, counts = np.unique(trained, return_counts=True)
    shared = len(np.intersect1d(values[counts == 1], tested))
    pairs = int(np.count_nonzero(counts == 2))
    if shared and (not by_chance or _beyond_chance(shared, len(tested), pairs, len(trained))):
        raise _stop(name, f"shares {counted(shared, noun)} with the training data")


def check_sketch(
    name: str, sketch: Sketch, sampled: Ints, halvings: int, rows: int, total: int
) -> None:
    """Stop if a file overlaps a model's sketch.

    ``sampled`` holds the file's hashes after some ``halvings``; ``rows`` counts all its
    rows, and ``total`` sums all its hashes.
    """
    if rows == sketch.rows and f"{total % 2**64:x}" == sketch.total:
        raise _stop(name, "holds the very rows that the model was made from")
    distinct = np.unique(sampled[in_sample(sampled, sketch.halvings)])
    hits, stray = sketch.hits(distinct)
    sure = int(hits - stray * len(distinct) - 3.5 * sqrt(stray * len(distinct)) - 2)
    tested = rows >> max(halvings - sketch.halvings, 0)
    if sure > 0 and (not sketch.columns or _beyond_chance(sure, tested, sketch.pairs, sketch.rows)):
        what = "rows" if sketch.columns else f'values of "{sketch.group}"'
        raise _stop(name, f"shares {what} with the data that the model was made from")


def _beyond_chance(shared: int, tested: int, pairs: int, trained: int) -> bool:
    """Compare the test rows that match a lone training row with the training rows seen twice.

    A fresh row matches a lone one with probability about 2 * pairs / trained (Good and Turing).
    Both counts are about Poisson, so given their sum, the split between them is binomial.
    """
    fair_share = trained / (trained + 2 * tested)
    return binomial_bound(pairs, pairs + shared, _FALSE_ALARMS) < fair_share


def _stop(name: str, overlap: str) -> InputError:
    return InputError(
        f"{name} {overlap}, which is more than chance explains. A model looks too good on rows "
        "that it has seen. Certify on fresh rows, or add --repeats genuine if these are fresh."
    )
