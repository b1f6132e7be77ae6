"""A mean from a few true values and a cheap judge on many rows (prediction-powered inference)."""

from dataclasses import replace

import numpy as np

from paclearn.arrays import Bools, Floats
from paclearn.errors import InputError
from paclearn.holdout.pool import Pool, need_fixed_size
from paclearn.holdout.sample import Sample
from paclearn.proof.evidence import Evidence, JudgedLosses
from paclearn.proof.gaffke import histogram

_TRUST = 0.75


def judged_evidence(
    sample: Sample,
    scaled: Floats,
    judged: Floats,
    binary: bool = False,
    *,
    outside: Bools | None = None,
) -> Evidence:
    """Correct each true loss by how far the judge's verdict on it lies from the judge's usual one.

    Both run from 0 at best to 1 at worst, and ``scaled`` is NaN where there is no label. Assumes
    independent units, of which a random few are labelled, and a judge that cannot tell which.
    Each labelled unit gets its own block of unlabelled ones. Its loss, less a fixed multiple of
    (its verdict - the block's mean verdict), has the true mean whatever the judge does, and these
    are independent. A blank verdict counts as whichever end raises the bound.
    """
    need_fixed_size(sample, "--judge")
    if outside is not None:
        sample = replace(sample, tallied=sample.counts * ~outside)
    labelled = ~np.isnan(scaled)
    judged = np.where(np.isnan(judged), ~labelled, np.clip(judged, 0, 1))
    columns = (judged, np.where(labelled, np.clip(scaled, 0, 1), 0), labelled.astype(float))
    means, counts = zip(*map(sample.unit_losses, columns), strict=True)
    if np.any(means[2] % 1):
        noun = sample.unit.noun
        raise InputError(
            f"--judge needs each {noun} to be labelled in all of its rows or in none, since a "
            f"{noun} with more rows would be likelier to have a label. Label whole ones."
        )
    # The last bits of a mean depend on the order of its rows.
    pool = Pool.of(np.column_stack(means).round(12), counts[0])
    known, others = (pool.dealt(pool.values[:, 2] == flag) for flag in (1, 0))
    if not 0 < len(known) <= len(others):
        return sample.evidence(scaled, binary)
    blocks = np.arange(len(others)) % len(known)
    usual = np.bincount(blocks, others[:, 0]) / np.bincount(blocks)
    # A small block's mean is noisy, so it earns less trust.
    trust = round(_TRUST * len(others) / (len(others) + len(known)), 3)
    corrected = known[:, 1] - trust * (known[:, 0] - usual)
    return JudgedLosses(*histogram(np.clip((corrected + trust) / (1 + 2 * trust), 0, 1)), trust)
