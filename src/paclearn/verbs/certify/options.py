"""The options of `certify`."""

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

from paclearn.errors import InputError
from paclearn.options import (
    Count,
    DataOptions,
    Names,
    NumberRule,
    RequirementOptions,
    Target,
    flag,
    names,
)

if TYPE_CHECKING:
    from paclearn.model.model import Model

    SavedModel: TypeAlias = str | Path | Model
else:
    SavedModel = Path

Finite: TypeAlias = Annotated[float, NumberRule("a number", Real, math.isfinite)]

_SUBJECTS = ("prediction", "score", "loss", "model")


@dataclass(frozen=True)
class CertifyOptions(RequirementOptions, DataOptions):
    """What to certify, and against what.

    Parameters
    ----------
    target
        The column of true labels. A saved model knows its own.
    prediction
        A column of predicted labels; repeat to pick the best of several.
    score
        A column of scores, higher for positives, to cut so as to keep a --max-fpr, --max-fnr or
        --max-fdr; repeat to pick the best of several.
    model
        A saved model, to certify on rows that it has never seen.
    loss
        A column of numbers within --range, such as grades; repeat to pick the best of several.
    range
        The lowest and highest values that --loss could take, fixed before seeing them.
    higher_is_better
        Bound the mean of --loss from below; --min-mean implies it.
    max_mean
        Require at most this mean of --loss, or of a saved model's loss.
    min_mean
        Require at least this mean of --loss, or of a saved model's coverage or value.
    against
        The column of an incumbent, which must be beaten on the same rows.
    tried
        How many candidates you are choosing among on these rows, those in the file included.
    sequential
        Stay valid however often you add rows and look again. Use it from the first look.
    group
        The column that says which rows belong together, such as a customer's.
    repeats
        Whether equal rows are copies of one record, or genuine separate ones.
    scheduler
        The address of a Dask scheduler, to share the files of a Parquet folder with.
    """

    target: Target | None = None
    _: KW_ONLY
    prediction: Names = None
    score: Names = None
    model: SavedModel | None = None
    loss: Names = None
    range: tuple[float, float] | None = None
    higher_is_better: bool = False
    max_mean: Finite | None = None
    min_mean: Finite | None = None
    against: str | None = None
    tried: Count | None = None
    sequential: bool = False
    group: str | None = None
    repeats: Literal["copies", "genuine"] | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [flag(name) for name in _SUBJECTS if self._has(name)]
        if len(given) != 1:
            raise InputError(
                f"{' and '.join(given)} do not go together. Give one of them."
                if given
                else "Say what to certify: --prediction, --score or --loss COLUMN, or --model FILE."
            )
        if not all(isinstance(name, str) for name in self.columns):
            raise InputError(f"{given[0]} takes column names. Put the values in the data.")
        if self.target is None and (self._has("prediction") or self._has("score")):
            raise InputError("Name the column of true labels with --target.")
        if self.tried is not None and self.tried < len(self.columns):
            raise InputError(
                f"--tried counts every candidate, and {len(self.columns)} are named here. "
                "Raise it, or drop it."
            )
        if self._has("loss"):
            self._check_loss()
        else:
            self.refuse("is for --loss", "range", "higher_is_better")
        if self._has("prediction") or self._has("score"):
            self.refuse("is for --loss or --model", "max_mean", "min_mean")
        if self._has("score"):
            self._check_score()

    def _has(self, name: str) -> bool:
        value = getattr(self, name)
        return (
            len(value) > 0 if hasattr(value, "__len__") else not (value is None or value is False)
        )

    def refuse(self, reason: str, *options: str) -> None:
        """Raise `InputError` if any of these options was given."""
        for name in filter(self._has, options):
            raise InputError(f"{flag(name)} {reason}. Drop it.")

    def _check_loss(self) -> None:
        self.refuse("is for classes, not for --loss", *self.two_class_options)
        ends = self.range if isinstance(self.range, tuple | list) else ()
        if len(ends) != 2 or not all(isinstance(end, Real) for end in ends):
            raise InputError("--loss needs --range LOW HIGH: the values that it could ever take.")
        if not 0 < ends[1] - ends[0] < 1e300:
            raise InputError("--range needs two finite numbers, the lower one first.")

    def _check_score(self) -> None:
        if not self.limits_a_rate:
            raise InputError("--score needs a promise to keep: --max-fpr, --max-fnr or --max-fdr.")
        self.refuse("compares fixed predictions, and --score has yet to be cut", "against")
        if self.group is not None:
            self.refuse("cannot search for a cut with --group", "sequential")
        if self.max_fdr:
            self.refuse("cannot search for a cut with --max-fdr", "sequential")

    @property
    def candidates(self) -> int:
        return self.tried or len(self.columns) or 1

    @property
    def columns(self) -> tuple[str, ...]:
        """The candidates' columns."""
        return (*names(self.prediction), *names(self.score), *names(self.loss))
