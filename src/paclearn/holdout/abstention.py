"""The confidence above which answers may be automated."""

import math
from typing import NamedTuple

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.holdout.cuts import Ranking, discovery_cut
from paclearn.holdout.pool import need_fixed_size, pooled, pooled_rows
from paclearn.holdout.sample import Sample
from paclearn.model.rates import narrowed
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, Quantity, claim
from paclearn.proof.evidence import Mistakes, MistakesAtCut, Passed

_PARTS = (("the error among the answers", 0.95), ("the share answered", 0.05))
_PILOT_SHARE, _ENOUGH_FOR_A_PILOT = 0.04, 30
_UNLABELLED = -1


class Abstention(NamedTuple):
    """Answer where the confidence exceeds ``cut``; None if no cut could be certified."""

    cut: float | None
    error: Claim
    answered: Claim


def abstention(
    sample: Sample,
    confidences: Floats,
    wrong: Floats,
    limit: float,
    share: Share,
    pilot: Floats | None = None,
) -> Abstention:
    """Find the lowest cut above which the error is within ``limit``, and bound the share above it.

    ``wrong`` is 1, 0, or NaN for a row without a label; a blank confidence is never answered.
    Assumes independent units. The error is a false-discovery rate, so `discovery_cut` tests it,
    from starts that are fixed without the rows that it tests: by the confidences of the ``pilot``,
    else of the unlabelled rows, else of a few rows set aside. The share's bound holds at every cut.
    """
    need_fixed_size(sample, "--abstain")
    error_share, answered_share = share.split(_PARTS)
    labelled = ~np.isnan(wrong)
    scores = np.where(np.isnan(confidences), -np.inf, confidences)
    right = np.where(labelled, wrong == 0, _UNLABELLED)
    # The unlabelled rows of a unit are not independent of its labelled ones.
    values, counts, rng = pooled(sample, labelled | sample.plain, scores, right)
    scores, right = values[:, 0], values[:, 1].astype(int)
    tested = counts * (right != _UNLABELLED)
    if not tested.any():
        raise InputError("No held-out row has a label, so none can set the cut. Give more rows.")
    guide = scores, counts - tested
    if pilot is not None:
        guide = np.where(np.isnan(pilot), -np.inf, pilot), np.ones(len(pilot), np.int64)
    elif guide[1].sum() < _ENOUGH_FOR_A_PILOT:
        tested = tested - rng.binomial(tested, _PILOT_SHARE)
        guide = scores, counts - tested
    ranking, delta = Ranking.of(scores, right, tested), error_share.delta
    starts = _starts(*guide, ranking.rows, limit, delta)
    found, level = discovery_cut(ranking, starts, limit, delta, -np.inf, costs=(-1, 1))
    cut, above = None if level is None else found, scores > found
    test: Mistakes = Mistakes(1, 1)
    if level is not None:
        error_share = error_share.weighted(level / delta, "the start of the search")
        test = Mistakes(int(tested[above & (right == 0)].sum()), int(tested[above].sum()))
    rows, n = pooled_rows(sample), int(counts.sum())
    words = ("it is wrong on at most ", f" of {narrowed(rows, 'it answers')}")
    error = Quantity(loss="error", words=words, subset="rows where it answers")
    answered = Quantity(
        loss="share answered", words=("it answers at least ", f" of {rows}"), side="lower"
    )
    referred = n if cut is None else n - int(counts[above].sum())
    return Abstention(
        cut,
        claim(error, Passed(test, limit), error_share, limit),
        claim(answered, MistakesAtCut(referred, n), answered_share),
    )


def _starts(scores: Floats, counts: Ints, n: int, limit: float, delta: float) -> Floats:
    """Cuts that should leave enough of ``n`` rows for a test, and then twice as many, and so on."""
    guide = Ranking.of(scores, np.ones_like(counts), counts)
    cuts = np.append(guide.finite[:1] - 1e-9, guide.finite) if len(guide.finite) else np.zeros(1)
    expected = guide.above(cuts)[1] * n / max(guide.rows, 1)
    fewest = math.log(delta) / math.log1p(-limit)
    sizes = [size for size in n * 0.7 / 2.0 ** np.arange(5) if size >= 1.5 * fewest] or [n]
    return np.unique([cuts[max(np.count_nonzero(expected >= size), 1) - 1] for size in sizes])
