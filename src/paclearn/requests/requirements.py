"""What a user may require of a classifier, in `learn` and in `certify`."""

from dataclasses import dataclass

from paclearn.requests.base import LabelName, Positive, Rate, Request


@dataclass(frozen=True, kw_only=True)
class Requirements(Request):
    """Limits and costs.

    Parameters
    ----------
    positive
        The label that counts as positive.
    max_error
        Require at most this share of mistakes.
    max_fpr
        Require that at most this share of the negatives are called positive.
    max_fnr
        Require that at most this share of the positives are missed.
    max_fdr
        Require that at most this share of the rows called positive are not.
    cost_fp
        The cost of calling a negative positive.
    cost_fn
        The cost of missing a positive.
    by
        A column whose groups each get bounds of their own.
    """

    positive: LabelName | None = None
    max_error: Rate | None = None
    max_fpr: Rate | None = None
    max_fnr: Rate | None = None
    max_fdr: Rate | None = None
    cost_fp: Positive | None = None
    cost_fn: Positive | None = None
    by: str | None = None
