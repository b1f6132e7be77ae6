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
        The cost of calling a negative positive; 1 if only --cost-fn is given.
    cost_fn
        The cost of missing a positive; 1 if only --cost-fp is given.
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

    @property
    def costs(self) -> tuple[float, float] | None:
        """The costs of a false positive and a false negative; one that is not given is 1."""
        if self.cost_fp is None and self.cost_fn is None:
            return None
        return float(self.cost_fp or 1), float(self.cost_fn or 1)

    @property
    def limits_a_rate(self) -> bool:
        """Whether a rate other than the plain error has a limit."""
        return bool(self.max_fpr or self.max_fnr or self.max_fdr)

    @property
    def two_class_options(self) -> list[str]:
        """The options given that tell a positive class from a negative one."""
        options = ("max_fpr", "max_fnr", "max_fdr", "cost_fp", "cost_fn", "positive")
        return [name for name in options if getattr(self, name) is not None]
