"""The options of `plan`."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Literal, TypeAlias

from paclearn.errors import InputError
from paclearn.options import Level, NumberRule, Options, Rate, flag

Expected: TypeAlias = Annotated[
    float, NumberRule("0 or more and below 1, such as 0.02 for 2%", Real, lambda x: 0 <= x < 1)
]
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

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_error is None and self.gap is None and self.rows is None:
            raise InputError("Give a goal with --max-error or --gap, or your labels with --rows.")
        for rivals in (
            ("hypotheses", "vc_dim", "learner"),
            *(("gap", other) for other in ("max_error", "expected_error", "power", "rows")),
        ):
            given = [flag(name) for name in rivals if getattr(self, name) is not None]
            if len(given) > 1:
                raise InputError(f"{' and '.join(given)} do not go together. Give one of them.")
        if self.max_error is not None and (self.expected_error or 0) >= self.max_error:
            raise InputError(
                "No number of labels certifies a limit that the model does not keep: "
                "--expected-error must be below --max-error."
            )
