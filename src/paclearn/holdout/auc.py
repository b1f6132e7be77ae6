"""Bounds on the AUC: the chance that a positive row outranks a negative one, a tie counting half.

Assumes independent units, and scores from a rule that was fixed before they were seen. Given every
row's class, the rows of each class are independent draws from it. Deal both classes at random into
blocks whose sizes depend on the classes' sizes alone. The blocks' own AUCs are then independent,
and each has the true AUC as its mean, so Gaffke's bound applies.
"""

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.holdout.cuts import Ranking
from paclearn.holdout.pool import need_fixed_size, pooled, pooled_rows
from paclearn.holdout.sample import Sample
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, Quantity, Side, claim
from paclearn.proof.evidence import Losses
from paclearn.proof.gaffke import histogram
from paclearn.wording import quoted


def auc_claim(
    sample: Sample,
    scores: Floats,
    truth: Ints,
    share: Share,
    limit: float | None = None,
    *,
    side: Side = "lower",
    rival: tuple[str, Floats] | None = None,
) -> Claim:
    """Bound the AUC, or its lead over the name and scores of a ``rival`` in the same blocks.

    ``truth`` is 1, 0, or -1 for a row to leave out. A blank score counts against the claim.
    """
    lower, rows = side == "lower", pooled_rows(sample)
    own, most = _filled(scores, truth, worst=lower), "least" if lower else "most"
    if rival is None:
        loss, ends, words = "AUC", (0.0, 1.0), (f"its AUC is at {most} ", f" over {rows}")
        (gains,) = _block_aucs(sample, truth, own)
    else:
        loss, ends = "gain in AUC", (-1, 1)
        words = (f"its lead over {quoted(rival[0])} is at {most} ", f" in AUC over {rows}")
        ours, theirs = _block_aucs(sample, truth, own, _filled(rival[1], truth, worst=not lower))
        gains = (1 + ours - theirs) / 2
    quantity = Quantity(loss=loss, words=words, side=side, range=ends, form="number")
    return claim(quantity, Losses(*histogram(1 - gains if lower else gains)), share, limit)


def observed_auc(sample: Sample, scores: Floats, truth: Ints) -> float:
    """The AUC of these rows, with a blank score as the worst; NaN if a class is absent."""
    filled = _filled(scores, truth, worst=True)
    _, negatives, positives = Ranking.of(filled, truth, sample.counts * (truth >= 0))
    pairs = float(negatives.sum()) * float(positives.sum())
    return float(positives @ (np.cumsum(negatives) - negatives / 2)) / pairs if pairs else np.nan


def _filled(scores: Floats, truth: Ints, *, worst: bool) -> Floats:
    return np.where(np.isnan(scores), np.where((truth == 1) == worst, -np.inf, np.inf), scores)


def _block_aucs(sample: Sample, truth: Ints, *scores: Floats) -> list[Floats]:
    """For each column of scores, the AUC within each block."""
    need_fixed_size(sample, "A bound on AUC")
    pool = pooled(sample, truth >= 0, *scores, truth)
    ranks = [np.unique(column, return_inverse=True)[1] for column in pool.values.T[:-1]]
    ranked = pool._replace(values=np.column_stack(ranks))
    negatives, positives = (ranked.dealt(pool.values[:, -1] == code) for code in (0, 1))
    rarer, commoner = sorted((len(negatives), len(positives)))
    if not rarer:
        return [np.zeros(0) for _ in scores]
    # Larger blocks compare more pairs, which lowers the variance, but leave Gaffke's added worst
    # value more weight. The size that balances the two grows as the fourth root of the rows.
    count = rarer // max(round((rarer**3 / (150 * commoner**2)) ** 0.25), 1)
    low_blocks, high_blocks = (np.arange(len(rows)) % count for rows in (negatives, positives))
    sizes, levels = np.bincount(low_blocks), len(pool.counts)
    earlier, pairs = np.cumsum(sizes) - sizes, sizes * np.bincount(high_blocks)
    aucs = []
    for low, high in zip(negatives.T, positives.T, strict=True):
        keys, sought = np.sort(low_blocks * levels + low), np.sort(high_blocks * levels + high)
        beaten = (np.searchsorted(keys, sought) + np.searchsorted(keys, sought, side="right")) / 2
        blocks = sought // levels
        aucs.append(np.bincount(blocks, beaten - earlier[blocks]) / pairs)
    return aucs
