"""The cut on probabilities that gives sets of classes with a promised coverage."""

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.holdout.pool import need_fixed_size, pooled, pooled_rows
from paclearn.holdout.sample import Sample
from paclearn.proof.binomial import allowed_mistakes
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, Quantity, claim
from paclearn.proof.evidence import Mistakes
from paclearn.wording import rounded


def class_set_cut(
    sample: Sample, chances: Floats, coverage: float, share: Share
) -> tuple[float, Claim]:
    """Find the highest cut such that the classes at or above it cover the truth often enough.

    ``chances`` are the probabilities given to the true classes: NaN for a row without a label, and
    -1 for a class that the model lacks. Assumes independent units. The cut is an order statistic,
    as in `calibrated_cut`; the misses at a cut of 0 are charged where they are more.
    """
    need_fixed_size(sample, "--coverage")
    values, counts, _ = pooled(sample, ~np.isnan(chances), chances)
    if not (n := int(counts.sum())):
        raise InputError("No held-out row has a label, so none can set the cut. Give more rows.")
    allowed = max(allowed_mistakes(n, 1 - coverage, share.delta), 0)
    highest = max(float(values[np.searchsorted(np.cumsum(counts), allowed, side="right"), 0]), 0)
    # A lower cut only adds classes, so it may be rounded down for people to read.
    cut = min(float(rounded(highest, up=False, digits=4).replace(",", "")), highest)
    words = ("its set holds the true class on at least ", f" of {pooled_rows(sample)}")
    evidence = Mistakes(max(allowed, int(counts[values[:, 0] < 0].sum())), n)
    return cut, claim(
        Quantity(loss="coverage", words=words, side="lower"), evidence, share, coverage
    )
