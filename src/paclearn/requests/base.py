"""The options that verbs share, and the checks on their values."""

import inspect
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral, Real
from pathlib import PurePath
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Literal,
    ParamSpec,
    TypeAlias,
    TypeVar,
    get_args,
    get_origin,
)

from paclearn.errors import InputError, suggestion

# The command line parses strings; Python callers may pass more.
if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    from numpy.typing import ArrayLike

    from paclearn.tables import Label, Table

    Data: TypeAlias = (
        str | os.PathLike[str] | pl.DataFrame | pd.DataFrame | Mapping[str, Any] | ArrayLike | Table
    )
    Target: TypeAlias = str | ArrayLike | pl.Series
    LabelName: TypeAlias = Label
    Names: TypeAlias = str | Sequence[str] | None
else:
    Data = Target = LabelName = str
    Names = tuple[str, ...] | None

P = ParamSpec("P")
R = TypeVar("R", bound="Request")
T = TypeVar("T")

_FILES = frozenset({"test", "titles", "topics", "model", "state"})


@dataclass(frozen=True)
class Rule:
    """What a numeric option must be; put it in the option's ``Annotated`` type."""

    words: str
    kind: type
    test: Callable[[Any], bool]

    def allows(self, value: Any) -> bool:
        """Whether the value is a finite number that passes."""
        return isinstance(value, self.kind) and abs(value) < math.inf and self.test(value)  # type: ignore[arg-type]


Count: TypeAlias = Annotated[int, Rule("a whole number, 1 or more", Integral, lambda n: n >= 1)]
Whole: TypeAlias = Annotated[int, Rule("a whole number, 0 or more", Integral, lambda n: n >= 0)]
Positive: TypeAlias = Annotated[float, Rule("a number above 0", Real, lambda x: x > 0)]
Rate: TypeAlias = Annotated[
    float, Rule("between 0 and 1, such as 0.05 for 5%", Real, lambda x: 0 < x < 1)
]
Level: TypeAlias = Annotated[
    float, Rule("between 0 and 1, such as 0.95 for 95%", Real, lambda x: 0 < x < 1)
]


def flag(name: str) -> str:
    """Spell an option as the command line does."""
    return "--" + name.replace("_", "-")


def names(given: Names) -> tuple[str, ...]:
    """Take one column name or several."""
    return (given,) if isinstance(given, str) else tuple(() if given is None else given)


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options of every verb.

    Parameters
    ----------
    confidence
        How sure the certificate is.
    seed
        Seeds every random choice.
    """

    confidence: Level = 0.95
    seed: Whole = 0

    def __post_init__(self) -> None:
        for field in fields(self):
            if (value := getattr(self, field.name)) is not None or field.default is not None:
                _check(field.name, value, field.type)
        if self.confidence < 0.5:
            raise InputError(
                f"--confidence {self.confidence} would usually be wrong. "
                f"If that is your delta, use --confidence {1 - self.confidence:.10g}."
            )

    @property
    def delta(self) -> float:
        """The probability that the certificate may fail."""
        return float(f"{1 - self.confidence:.12g}")

    def changed_options(self) -> dict[str, Any]:
        """The options that differ from their defaults, without data or folder names."""
        options: dict[str, Any] = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in {"data", "seed", "scheduler"} or value is None:
                continue
            if isinstance(value, os.PathLike) or (field.name in _FILES and isinstance(value, str)):
                value = PurePath(value).name
            elif field.type == Names:
                value = list(names(value)) or None
            elif field.name == "range":
                value = list(value)
            elif not isinstance(value, str | Real):
                continue
            if value != field.default:
                options[field.name] = value
        return options


@dataclass(frozen=True)
class DataRequest(Request):
    """The options of every verb that reads data.

    Parameters
    ----------
    data
        A file, - for standard input, or example:NAME. In Python, also a frame or an array.
    encoding
        The file's text encoding, if the detected one is wrong.
    """

    data: Data
    _: KW_ONLY
    encoding: str | None = None


@dataclass(frozen=True, kw_only=True)
class SampleRequest(DataRequest):
    """The options of every verb that takes a table as a sample of independent units.

    Parameters
    ----------
    ignore
        A column to leave out; repeat for more.
    use
        A column to accept although it looks like an identifier or shows drift; repeat for more.
    tried
        How many runs with other settings or seeds you are choosing among, this one included.
    group
        The column that says which rows belong together, such as a customer's.
    repeats
        Whether rows that repeat are copies of one record, or genuine and independent.
    """

    ignore: Names = None
    use: Names = None
    tried: Count = 1
    group: str | None = None
    repeats: Literal["copies", "genuine"] | None = None


@dataclass(frozen=True, kw_only=True)
class BatchRequest(SampleRequest):
    """The options of every verb that learns from one table and certifies the result.

    Parameters
    ----------
    test
        Train on all of the data, and certify on this second file.
    time
        A date or number column: train on earlier rows, and backtest on later ones.
    scheduler
        The address of a Dask scheduler to share the work with.
    """

    test: Data | None = None
    time: str | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scheduler is not None and (self.test is not None or self.time is not None):
            raise InputError("With --test or --time there is one fit to share. Drop --scheduler.")


def _check(name: str, value: object, annotation: Any) -> None:
    for part in _parts(annotation):
        if isinstance(part, Rule) and not part.allows(value):
            raise InputError(f"{flag(name)} must be {part.words}, not {value!r}.")
        if get_origin(part) is Literal and value not in get_args(part):
            hint = suggestion(str(value), get_args(part))
            raise InputError(f'{flag(name)} cannot be "{value}". {hint}')


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    if get_origin(annotation) is not tuple:
        for argument in get_args(annotation):
            yield from _parts(argument)


def verb(request: Callable[P, R]) -> Callable[[Callable[[R], T]], Callable[P, T]]:
    """Give a function of one request that request's signature and documented options."""

    def decorate(run: Callable[[R], T]) -> Callable[P, T]:
        def call(*arguments: P.args, **options: P.kwargs) -> T:
            return run(request(*arguments, **options))

        vars(call)["__signature__"] = inspect.signature(request).replace(
            return_annotation=run.__annotations__["return"]
        )
        call.__name__ = call.__qualname__ = run.__name__
        call.__module__ = run.__module__
        call.__doc__ = documented(run, request)
        return call

    return decorate


def documented(run: object, request: object) -> str:
    """A function's docstring, with the options of a request and its bases among its parameters."""
    heading = "\nParameters\n----------"
    text, _, own = (inspect.getdoc(run) or "").partition(heading)
    documents = map(inspect.getdoc, getattr(request, "__mro__", ()))
    options = "".join((document or "").partition(heading)[2] for document in documents)
    return f"{text}\n{heading}{options}{own}"


def unpacked(request: Request) -> dict[str, Any]:
    """A request as keyword arguments for its verb."""
    return {field.name: getattr(request, field.name) for field in fields(request)}
