"""A mean from a few true values and a cheap judge on many rows (prediction-powered inference)."""

import math

import numpy as np
import scipy

from paclearn.arrays import Bools, Floats
from paclearn.errors import InputError
from paclearn.holdout.pool import gathered, need_fixed_size
from paclearn.holdout.sample import Sample
from paclearn.proof.evidence import Evidence, JudgedLosses
from paclearn.proof.gaffke import histogram

_CORRELATION = 0.8
_PILOT_SHARE = 0.05
_FALSE_STOPS = 1e-4


def judged_evidence(
    sample: Sample, scaled: Floats, judged: Floats, binary: bool = False
) -> Evidence:
    """Correct each true loss by how far the judge's verdict on it lies from the judge's usual one.

    Both run from 0 at best to 1 at worst, and ``scaled`` is NaN where there is no label. Assumes
    independent units, of which a random few are labelled, and a judge that cannot tell which.
    Each labelled unit gets its own block of unlabelled ones. Its loss, less a multiple of
    (its verdict - the block's mean verdict), has the true mean whatever the judge does, and these
    are independent. A few unlabelled units, which join no block, set the multiple. A blank verdict
    counts as whichever end raises the bound.
    """
    need_fixed_size(sample, "--judge")
    labelled = ~np.isnan(scaled)
    _check_random(sample, np.nan_to_num(judged, nan=0.5).clip(0, 1), labelled)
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
    pool = gathered(np.column_stack(means).round(12), counts[0])[0]
    known, others = (pool.dealt(pool.values[:, 2] == flag) for flag in (1, 0))
    pilot, others = np.split(others, [int(_PILOT_SHARE * len(others))])
    if not (trust := _trust(pilot[:, 0], len(known), len(others))):
        return sample.evidence(scaled, binary)
    blocks = np.arange(len(others)) % len(known)
    usual = np.bincount(blocks, others[:, 0]) / np.bincount(blocks)
    corrected = known[:, 1] - trust * (known[:, 0] - usual)
    return JudgedLosses(*histogram(np.clip((corrected + trust) / (1 + 2 * trust), 0, 1)), trust)


def _check_random(sample: Sample, judged: Floats, labelled: Bools) -> None:
    """Stop if the judge tells the labelled units from the rest, by Chernoff's bound."""
    verdicts, counts = sample.unit_losses(judged)
    chosen = counts * (sample.unit_losses(labelled.astype(float))[0] == 1)
    if not chosen.any():
        return
    some, every = (np.average(verdicts, weights=one) for one in (chosen, counts))
    divergence = scipy.special.rel_entr(
        [some, 1 - some], np.clip([every, 1 - every], 1e-12, 1)
    ).sum()
    if chosen.sum() * divergence > -math.log(_FALSE_STOPS / 2):
        raise InputError(
            "The labelled rows are no random sample: the judge's verdicts on them are clearly "
            "unlike those on the rest, so a bound would be false. Label rows picked at random."
        )


def _trust(pilot: Floats, labelled: int, unlabelled: int) -> float:
    """The multiple that would suit a good judge whose verdicts vary as much as these.

    Trust lowers the variance, but widens the range, which costs about 2 / n of it. So few labels,
    or a judge that hardly varies, get little or none; and so do small, noisy blocks.
    """
    if not (len(pilot) and 0 < labelled <= unlabelled):
        return 0.0
    price = 1.2 / max(float(pilot.std()) * labelled**0.5, 1.5)
    best = _CORRELATION - price * math.sqrt((1 - _CORRELATION**2) / (1 - price**2))
    return round(best * unlabelled / (unlabelled + labelled), 2)
