"""The options of `certify`."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from paclearn.errors import InputError
from paclearn.holdout.demands import Demand, demands_of
from paclearn.options import (
    Count,
    Data,
    DataOptions,
    File,
    Level,
    Names,
    NumberRule,
    RequirementOptions,
    Target,
    flag,
    names,
)

# Python callers may pass the values in place of a column's name, and any model that can predict.
if TYPE_CHECKING:
    OneColumn: TypeAlias = Any
    SomeColumns: TypeAlias = Any
    AnyModel: TypeAlias = Any
else:
    OneColumn, SomeColumns, AnyModel = str | None, Names, Path | None

Finite: TypeAlias = Annotated[float, NumberRule("a number", Real, math.isfinite)]
Margin: TypeAlias = Annotated[float, NumberRule("a number, 0 or more", Real, lambda x: x >= 0)]

_SUBJECTS = ("prediction", "score", "loss", "probabilities", "model")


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
        A column of scores, higher for positives: for their AUC, or to cut so as to keep a limit
        on a rate. Repeat to pick the best of several.
    model
        A saved model, to certify on rows that it has never seen. In Python, anything with predict.
    card
        A card from show --as card, edited or typed in, to certify on rows that it has never seen.
    save
        Keep the card or the model, with its new certificate, in this file.
    loss
        A column of numbers within --range, such as grades. Repeat it, and all must meet the limit.
    require
        What must hold, such as 'error<=0.05', 'recall(spam)>=0.9', 'precision(spam)>=0.9',
        'f1(spam)>=0.8', 'auc>=0.8', 'mean(grade,1,5)>=3.5' or 'share(latency>2)<=0.05'. Repeat it.
    each
        A column in each of whose groups every requirement must hold too; repeat for more.
    range
        The lowest and highest values that --loss could take, fixed before seeing them.
    higher_is_better
        Bound the mean of --loss from below; --min-mean implies it.
    lower_is_better
        Bound the mean of --loss from above; --max-mean implies it.
    best
        Take the --loss columns as candidates, and pick the best.
    max_mean
        Require at most this mean of --loss, of the costs, or of a saved model's loss.
    min_mean
        Require at least this mean of --loss, or of a saved model's coverage or value.
    against
        An incumbent to beat on the same rows: its column, or with --on its file.
    on
        The key that joins the rows of --against to these; repeat for a key of several columns.
    margin
        Require only to be no worse than the incumbent by more than this.
    judge
        A column with a cheap stand-in for the truth on every row. The truth is on a random few.
    abstain
        A column of confidences: find the one above which the error is within --max-error.
    probabilities
        The columns of each class's probability, as a pattern such as 'p*'.
    coverage
        Find the cut on --probabilities whose sets of classes hold the truth this often.
    spellings
        Whether true labels such as c and C are the same, or distinct.
    na
        Whether a true label such as NA or none is a blank, or a class.
    tried
        How many candidates you are choosing among on these rows, those in the file included.
    sequential
        Stay valid however often you add rows and look again. Use it from the first look.
    group
        The column that says which rows belong together, such as a customer's.
    use
        A column to accept although it looks like an identifier or shows drift; repeat for more.
    repeats
        Whether equal rows are copies of one record, or genuine separate ones.
    scheduler
        The address of a Dask scheduler, to share the files of a Parquet folder with.
    """

    data: Data | None = None
    target: Target | None = None
    _: KW_ONLY
    prediction: SomeColumns = None
    score: SomeColumns = None
    model: AnyModel = None
    card: File = None
    save: File = None
    loss: SomeColumns = None
    require: Names = None
    each: SomeColumns = None
    range: tuple[float, float] | None = None
    higher_is_better: bool = False
    lower_is_better: bool = False
    best: bool = False
    max_mean: Finite | None = None
    min_mean: Finite | None = None
    against: OneColumn = None
    on: Names = None
    margin: Margin | None = None
    judge: OneColumn = None
    abstain: OneColumn = None
    probabilities: SomeColumns = None
    coverage: Level | None = None
    spellings: Literal["same", "distinct"] | None = None
    na: Literal["blank", "class"] | None = None
    tried: Count | None = None
    sequential: bool = False
    group: OneColumn = None
    use: Names = None
    repeats: Literal["copies", "genuine"] | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        given = [name for name in _SUBJECTS if self.has(name)]
        if self.has("card"):
            self.refuse("does not go with --card", *given)
            given = ["model"]
        if given != ["model"]:
            self.refuse("is for --card or --model", "save")
        if self.keeps_a_model:
            self.refuse("finds a cut that a card or a saved model cannot keep", "abstain")
        self._check_subjects(given)
        if self.target is None and set(given) - {"loss", "model"}:
            raise InputError("Name the column of true labels with --target.")
        if self.tried is not None and self.tried < len(self.rivals):
            raise InputError(
                f"--tried counts every candidate, and {len(self.rivals)} are named here. "
                "Raise it, or drop it."
            )
        if self.has("loss"):
            self._check_loss()
        else:
            self.refuse("is for --loss", "range", "higher_is_better", "lower_is_better", "best")
        if not self.has("against"):
            self.refuse("is for --against", "on", "margin")
        if self.has("probabilities") != self.has("coverage") and not self.has("model"):
            raise InputError("--probabilities and --coverage go together. Give both.")
        for one in filter(self.has, ("judge", "abstain", "coverage")):
            others = {"judge", "abstain", "coverage", "against", "by"} - {one}
            self.refuse(f"does not go with {flag(one)}", *sorted(others))

    def _check_subjects(self, given: list[str]) -> None:
        ranked = any(one.metric == "auc" for one in self.demands)
        pair = given == ["prediction", "score"] and ranked and len(self.rivals) == 1
        if len(given) > 1 and not (pair and len(self.named("score")) == 1):
            raise InputError(
                f"{' and '.join(map(flag, given))} do not go together. Give one of them."
            )
        if not given and not (self.demands and all(one.of_column for one in self.demands)):
            raise InputError(
                "Say what to certify: --prediction, --score or --loss COLUMN, "
                "or --model or --card FILE."
            )
        if ranked and not {"score", "model"} & set(given):
            raise InputError("AUC needs scores. Name their column with --score.")

    def _check_loss(self) -> None:
        self.refuse("is for classes, not for --loss", *self.two_class_options)
        ends = self.range if isinstance(self.range, tuple | list) else ()
        if len(ends) != 2 or not all(isinstance(end, Real) for end in ends):
            raise InputError("--loss needs --range LOW HIGH: the values that it could ever take.")
        if not 0 < ends[1] - ends[0] < 1e300:
            raise InputError("--range needs two finite numbers, the lower one first.")
        if self.higher_is_better:
            options = ("lower_is_better", "max_mean", "max_error")
            self.refuse("does not fit here: --min-mean sets the limit", *options)
        if self.lower_is_better:
            self.refuse("does not fit here: --max-mean sets the limit", "min_mean")

    def has(self, option: str) -> bool:
        """Whether an option was given."""
        value = getattr(self, option)
        return not (value is None or value is False or (type(value) in (list, tuple) and not value))

    def refuse(self, reason: str, *options: str) -> None:
        """Raise `InputError` if any of these options was given."""
        for name in filter(self.has, options):
            raise InputError(f"{flag(name)} {reason}. Drop it.")

    def holds_values(self, option: str) -> bool:
        """Whether an option was given a column's values, and not its name."""
        value = getattr(self, option)
        if isinstance(value, list | tuple) and self.data is not None:
            return not all(isinstance(one, str) for one in value)
        return self.has(option) and not isinstance(value, str)

    def named(self, option: str) -> tuple[str, ...]:
        """The columns of an option. Values get the option's own name."""
        return (option,) if self.holds_values(option) else names(getattr(self, option))

    @property
    def keeps_a_model(self) -> bool:
        """Whether the result holds a model with a new certificate."""
        return self.has("card") or self.has("save")

    @cached_property
    def demands(self) -> tuple[Demand, ...]:
        return demands_of(self)

    @property
    def rivals(self) -> tuple[str, ...]:
        """The columns that are candidates, of which the best is picked."""
        losses = self.named("loss") if self.best else ()
        return self.named("prediction") or self.named("score") or losses

    @property
    def candidates(self) -> int:
        return self.tried or len(self.rivals) or 1

    def incumbent(self, column: str) -> str | None:
        """The column that ``--against`` compares with this one."""
        return f"{column} in {self.against}" if self.has("on") else self.against
