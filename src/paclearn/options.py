"""The options that verbs share, and the checks on their values."""

import inspect
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral, Real
from pathlib import Path, PurePath
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Literal,
    ParamSpec,
    Protocol,
    TypeAlias,
    TypeVar,
    cast,
    get_args,
    get_origin,
)

from paclearn.errors import InputError, suggestion, warn

# The command line parses strings; Python callers may pass more.
if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    from numpy.typing import ArrayLike

    from paclearn.model.model import Model
    from paclearn.proof.budget import Share
    from paclearn.tables import Label, Table

    Data: TypeAlias = (
        str | os.PathLike[str] | pl.DataFrame | pd.DataFrame | Mapping[str, Any] | ArrayLike | Table
    )
    Target: TypeAlias = str | ArrayLike | pl.Series
    LabelName: TypeAlias = Label
    Names: TypeAlias = str | Sequence[str] | None
    File: TypeAlias = str | Path | None
    SavedModel: TypeAlias = File | Model[Any]
else:
    Data = Target = LabelName = str
    Names = tuple[str, ...] | None
    File = SavedModel = Path | None

P = ParamSpec("P")
R = TypeVar("R", bound="Options")
T = TypeVar("T")
R_contra = TypeVar("R_contra", contravariant=True)
T_co = TypeVar("T_co", covariant=True)

_FILES = frozenset({"test", "titles", "topics", "model", "state", "card", "save"})


@dataclass(frozen=True)
class NumberRule:
    """What a numeric option must be; put it in the option's ``Annotated`` type."""

    words: str
    kind: type
    test: Callable[[Any], bool]

    def allows(self, value: Any) -> bool:
        """Whether the value is a finite number that passes."""
        return isinstance(value, self.kind) and abs(value) < math.inf and self.test(value)  # type: ignore[arg-type]


Count: TypeAlias = Annotated[
    int, NumberRule("a whole number, 1 or more", Integral, lambda n: n >= 1)
]
Whole: TypeAlias = Annotated[
    int, NumberRule("a whole number, 0 or more", Integral, lambda n: n >= 0)
]
Positive: TypeAlias = Annotated[float, NumberRule("a number above 0", Real, lambda x: x > 0)]
Rate: TypeAlias = Annotated[
    float, NumberRule("between 0 and 1, such as 0.05 for 5%", Real, lambda x: 0 < x < 1)
]
Level: TypeAlias = Annotated[
    float, NumberRule("between 0 and 1, such as 0.95 for 95%", Real, lambda x: 0 < x < 1)
]


def flag(name: str) -> str:
    """Spell an option as the command line does."""
    return "--" + name.replace("_", "-")


def names(given: Names) -> tuple[str, ...]:
    """Take one column name or several."""
    if isinstance(given, str | Real):
        return (str(given),)
    return tuple(map(str, () if given is None else given))


@dataclass(frozen=True, kw_only=True)
class Options:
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
            if (value := getattr(self, field.name)) is not field.default:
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

    @property
    def candidates(self) -> int:
        """How many runs or models the user is choosing among."""
        return getattr(self, "tried", None) or 1

    @property
    def share(self) -> "Share":
        """What one candidate may spend of delta. This is where ``--tried`` is paid."""
        from paclearn.proof.budget import Share  # Help does without it.

        return Share(self.delta).one_of(self.candidates, "candidates tried")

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
class DataOptions(Options):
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
class SampleOptions(DataOptions):
    """The options of every verb that takes a table as a sample of independent units.

    Parameters
    ----------
    ignore
        A column to leave out; repeat for more.
    use
        A column to take as it is, though it looks like an identifier, a code or a weight, or
        shows drift; repeat for more.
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
class FeatureOptions(SampleOptions):
    """The options of every verb that makes features of a table's columns.

    Parameters
    ----------
    category
        A column whose cells are names, though they look like numbers or dates; repeat for more.
    special
        A code such as -999 or age=0 that is no amount; repeat for more, or give none.
    """

    category: Names = None
    special: Names = None


@dataclass(frozen=True, kw_only=True)
class BatchOptions(SampleOptions):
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
        if isinstance(part, NumberRule) and not part.allows(value):
            raise InputError(f"{flag(name)} must be {part.words}, not {value!r}.")
        if get_origin(part) is Literal and value not in get_args(part):
            hint = suggestion(str(value), get_args(part))
            raise InputError(f'{flag(name)} cannot be "{value}". {hint}')


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    if get_origin(annotation) is not tuple:
        for argument in get_args(annotation):
            yield from _parts(argument)


class Verb(Protocol[P, R_contra, T_co]):
    """A public function. It takes keywords, and `run` takes them as one value."""

    def __call__(self, *arguments: P.args, **options: P.kwargs) -> T_co: ...

    def run(self, options: R_contra, /) -> T_co: ...


def verb(options: Callable[P, R]) -> Callable[[Callable[[R], T]], Verb[P, R, T]]:
    """Give a function of one value of options their signature and documentation."""

    def decorate(run: Callable[[R], T]) -> Verb[P, R, T]:
        def call(*arguments: P.args, **keywords: P.kwargs) -> T:
            result = run(options(*arguments, **keywords))
            warn(*getattr(result, "notes", ()))
            return result

        signature = inspect.signature(options)
        vars(call).update(
            run=run,
            __signature__=signature.replace(return_annotation=run.__annotations__["return"]),
        )
        call.__name__ = call.__qualname__ = run.__name__
        call.__module__ = run.__module__
        call.__doc__ = documented(run, options)
        return cast(Verb[P, R, T], call)

    return decorate


def documented(run: object, request: object) -> str:
    """A function's docstring, with the options of a request and its bases among its parameters."""
    heading = "\nParameters\n----------"
    text, _, own = (inspect.getdoc(run) or "").partition(heading)
    documents = map(inspect.getdoc, getattr(request, "__mro__", ()))
    options = "".join((document or "").partition(heading)[2] for document in documents)
    return f"{text}\n{heading}{options}{own}"


@dataclass(frozen=True, kw_only=True)
class LimitOptions(Options):
    """Limits on a classifier's rates.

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
    """

    positive: LabelName | None = None
    max_error: Rate | None = None
    max_fpr: Rate | None = None
    max_fnr: Rate | None = None
    max_fdr: Rate | None = None


@dataclass(frozen=True, kw_only=True)
class RequirementOptions(LimitOptions):
    """Limits and costs.

    Parameters
    ----------
    cost_fp
        The cost of calling a negative positive; 1 if only --cost-fn is given.
    cost_fn
        The cost of missing a positive; 1 if only --cost-fp is given.
    by
        A column whose groups each get bounds of their own.
    """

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
