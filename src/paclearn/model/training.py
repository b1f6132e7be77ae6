"""What a model remembers of its training."""

import msgspec


class CurvePoint(msgspec.Struct, frozen=True):
    """Error by number of terms, measured within the training rows. It is not certified."""

    terms: int
    training_error: float
    cv_error: float


class Training(msgspec.Struct, frozen=True):
    """The size of the training set, and how the fit went on it."""

    rows: int
    mistakes: int | None = None
    updates: int | None = None
    curve: tuple[CurvePoint, ...] = ()
