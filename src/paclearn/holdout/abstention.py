"""The confidence above which answers may be automated.

The rows are ranked by confidence, with ties in a random order, and the error among the first m is
tested for each m in turn; see `passed_levels`. Each start is a rank s that depends on the number
of rows alone, so no row is spent on choosing it. A run can reach a cut that is too wrong only by
passing the first such cut after its start, and that test is an exact one:

- If that cut is the start itself, then given row s + 1, the first s are draws from above it.
- Otherwise the start lies in a stretch of good cuts. The error moves continuously with the cut,
  so it equals the limit at both ends of the stretch, and therefore within it too. Given the
  numbers of rows above each end, which fix the starts between them, the mistakes are binomial.
"""

from typing import NamedTuple

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.holdout.cuts import cut_between, passed_levels
from paclearn.holdout.pool import need_fixed_size, pooled, pooled_rows
from paclearn.holdout.sample import Sample
from paclearn.model.error import narrowed
from paclearn.proof.binomial import allowed_mistakes
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, Quantity, claim
from paclearn.proof.evidence import Mistakes, MistakesAtCut, Passed
from paclearn.proof.planning import clean_rows

_PARTS = (("the error among the answers", 0.98), ("the share answered", 0.02))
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
    floor: float = -np.inf,
) -> Abstention:
    """Find the lowest cut from ``floor`` up that keeps the error within ``limit``.

    ``wrong`` is 1, 0, or NaN for a row without a label; a blank confidence is never answered.
    Assumes independent units. The bound on the share answered holds at every cut, and counts
    unlabelled rows.
    """
    need_fixed_size(sample, "--abstain")
    error_share, answered_share = share.split(_PARTS)
    scores = np.where(np.isnan(confidences), -np.inf, confidences)
    marks = np.where(np.isnan(wrong), _UNLABELLED, wrong != 0)
    # Where a unit gives just one row, that should be a labelled one.
    pool = pooled(sample, (marks != _UNLABELLED) | sample.plain, scores, marks)
    tested = pool.dealt(pool.values[:, 1] != _UNLABELLED)
    if not len(tested):
        raise InputError("No held-out row has a label, so none can set the cut. Give more rows.")
    ranked, marks = tested[np.argsort(-tested[:, 0], kind="stable")].T
    mistakes, below = np.cumsum(marks).astype(int), np.append(ranked[1:], -np.inf)
    firsts, weights = _starts(len(ranked), limit, error_share.delta)
    sizes = np.arange(1, len(ranked) + 1)
    levels = passed_levels(mistakes, sizes - mistakes, limit, firsts, weights * error_share.delta)
    levels[firsts] = 0  # A start's own test vouches for one cut only, which may lie within a tie.
    usable = np.flatnonzero((levels > 0) & (ranked > np.maximum(below, floor)))
    cut, test, n = None, Mistakes(1, 1), int(pool.counts.sum())
    referred = n
    if len(usable):
        last = usable[-1]
        fits = -np.inf < floor >= below[last]
        cut = floor if fits else cut_between(below[last], ranked[last])
        test = Mistakes(int(mistakes[last]), int(last) + 1)
        reached = min(float(levels[last]) / error_share.delta, 1)
        error_share = error_share.weighted(reached, "the start of the search")
        referred = int(pool.counts[pool.values[:, 0] <= cut].sum())
    rows = pooled_rows(sample)
    words = ("it is wrong on at most ", f" of {narrowed(rows, 'it answers')}")
    error = Quantity(loss="error", words=words, subset="rows where it answers")
    words = ("it answers at least ", f" of {rows}")
    answered = Quantity(loss="share answered", words=words, side="lower")
    return Abstention(
        cut,
        claim(error, Passed(test, limit), error_share, limit),
        claim(answered, MistakesAtCut(referred, n), answered_share),
    )


def _starts(n: int, limit: float, delta: float) -> tuple[Ints, Floats]:
    """The places of the tests that start a run among ``n``, and their weights.

    An early start has few rows to go on, and a late one may be past the best cut. One start
    between the two gets most of delta; the others get more as rows grow plentiful. Each moves
    back to the fewest rows that allow as many mistakes.
    """
    fewest = clean_rows(limit, delta)
    plenty = n / fewest
    main = min(max(0.85 * n * plenty**-0.4, 1.05 * fewest), n - 1)
    others = [size for size in main * 3.0 ** np.arange(-4, 9) if 3 * fewest <= size < n / 1.5]
    sizes = np.unique([main, *others, *[n - 1] * (plenty > 4)])
    weights = np.where(sizes == main, 1, min(plenty / 200, 0.3))
    weights /= weights.sum()
    firsts = []
    # Two ways to compute one tail round differently.
    for size, level in zip(sizes.astype(int), weights * delta * (1 - 1e-6), strict=True):
        allowed = max(allowed_mistakes(size, limit, level), 0)
        firsts.append(max(min(clean_rows(limit, level, allowed), size), 1) - 1)
    return np.maximum.accumulate(firsts), weights
