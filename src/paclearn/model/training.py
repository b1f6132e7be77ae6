"""What a model remembers of its training."""

import msgspec


class CurvePoint(msgspec.Struct, frozen=True):
    """Error by number of terms, measured within the training rows. It is not certified."""

    terms: int
    training_error: float
    cv_error: float


class GroupCounts(msgspec.Struct, frozen=True, array_like=True):
    """The rows of one group by true class, and how many of each were answered wrongly."""

    category: str | None
    rows: tuple[int, int]
    wrong: tuple[int, int]


class TestedRows(msgspec.Struct, frozen=True):
    """How rows of two classes fell, by their points and by group. It is not certified.

    ``edges`` are the points, as people see them, at which the next step starts. From the step of
    lowest risk on, ``rows`` counts each class, and ``chances`` has the mean probability.
    """

    edges: tuple[float, ...]
    rows: tuple[tuple[int, int], ...]
    chances: tuple[float, ...]
    by: str | None = None
    groups: tuple[GroupCounts, ...] = ()


class Training(msgspec.Struct, frozen=True):
    """The size of the training set, and how the fit went on it.

    ``chosen`` estimates, for each column of a card, how often it would be on the card if the
    training rows were drawn again.
    """

    rows: int
    mistakes: int | None = None
    updates: int | None = None
    curve: tuple[CurvePoint, ...] = ()
    tested: TestedRows | None = None
    chosen: tuple[tuple[str, float], ...] = ()
