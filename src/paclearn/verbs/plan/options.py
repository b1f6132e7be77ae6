"""The options of `plan`."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Literal, TypeAlias

from paclearn.errors import InputError
from paclearn.options import Level, Names, NumberRule, Options, Rate, flag, names

Expected: TypeAlias = Annotated[
    float, NumberRule("0 or more and below 1, such as 0.02 for 2%", Real, lambda x: 0 <= x < 1)
]
Value: TypeAlias = Annotated[float, NumberRule("a number", Real, lambda x: True)]
Spread: TypeAlias = Annotated[float, NumberRule("a number, 0 or more", Real, lambda x: x >= 0)]
Size: TypeAlias = Annotated[
    int, NumberRule("a whole number from 1 to a trillion", Integral, lambda n: 1 <= n <= 10**12)
]
Many: TypeAlias = Annotated[
    int, NumberRule("a whole number from 1 to 10^140", Integral, lambda n: 1 <= n <= 10**140)
]


@dataclass(frozen=True, kw_only=True)
class PlanOptions(Options):
    """A goal, or a number of rows.

    Parameters
    ----------
    max_error
        The error to be certified. It may be any rate, and the labels are then those of its class.
    expected_error
        The error that you expect the model to have, or the best hypothesis; 0 by default.
    power
        How likely the labels should be to certify, if --expected-error is right; 0.9 by default.
    tried
        How many models will be compared on the same labels.
    gap
        Instead of --max-error: how far the measured error may be from the true one, either way.
    hypotheses
        Plan a training set for a class of this many hypotheses.
    vc_dim
        Plan a training set for a class of this VC dimension.
    learner
        Plan a training set for a threshold or an interval on one number.
    rows
        The labels that you have: say what they can show.
    require
        Instead of --max-error: a requirement as certify takes it, such as 'auc>=0.8'.
    expected
        The value that you expect the metric of --require to have; the best one by default.
    spread
        The standard deviation that you expect among the values of a mean; the widest by default.
    class_share
        The share of the rows that are in the class of --require, or are positive.
    """

    max_error: Rate | None = None
    expected_error: Expected | None = None
    power: Level | None = None
    tried: Many = 1
    gap: Rate | None = None
    hypotheses: Many | None = None
    vc_dim: Size | None = None
    learner: Literal["threshold", "interval"] | None = None
    rows: Size | None = None
    require: Names = None
    expected: Value | None = None
    spread: Spread | None = None
    class_share: Rate | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "require", names(self.require) or None)
        if len(names(self.require)) > 1:
            raise InputError(
                "Plan one --require at a time. A gate pays nothing for having several, so it "
                "needs the most labels that any of them does."
            )
        if not (self.max_error or self.gap or self.rows or self.require):
            raise InputError(
                "Give a goal with --max-error, --require or --gap, or your labels with --rows."
            )
        for name in ("expected", "spread", "class_share"):
            if getattr(self, name) is not None and not self.require:
                raise InputError(f"{flag(name)} describes a requirement. Add --require.")
        for rivals in (
            ("require", "hypotheses", "vc_dim", "learner"),
            ("require", "max_error", "gap"),
            ("require", "expected_error"),
            ("gap", "power"),
            ("gap", "expected_error") if self.rows is None or self.vc_dim or self.learner else (),
        ):
            given = [flag(name) for name in rivals if getattr(self, name) is not None]
            if len(given) > 1:
                raise InputError(f"{' and '.join(given)} do not go together. Give one of them.")
        if self.max_error is not None and (self.expected_error or 0) >= self.max_error:
            raise InputError(
                "No number of labels certifies a limit that the model does not keep: "
                "--expected-error must be below --max-error."
            )
