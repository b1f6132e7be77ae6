"""How many labels a goal needs, and what so many labels can show."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from paclearn.errors import InputError
from paclearn.holdout.demands import Demand, parse
from paclearn.options import names, verb
from paclearn.proof.betting import lowest_refuted
from paclearn.proof.binomial import allowed_mistakes, binomial_bound
from paclearn.proof.hoeffding import hoeffding_gap, hoeffding_rows, hoeffding_tail
from paclearn.proof.planning import (
    at_most,
    clean_rows,
    fewest,
    likely_mistakes,
    mean_rows,
    powered_rows,
)
from paclearn.verbs.plan.options import PlanOptions
from paclearn.verbs.plan.textbook import exact_chance, vc_chance, vc_clean_error, vc_gap
from paclearn.wording import counted, number, percent, rounded

_Found = tuple[dict[str, Any], list[str]]
"""Some fields of a `Labelling`, and its lines."""

_POWER = 0.9
_ENDS = {"threshold": 1, "interval": 2}
_COUNTED = {
    **dict.fromkeys(("recall", "fnr"), "rows of the class"),
    **dict.fromkeys(("precision", "fdr"), "rows that the model puts in the class"),
    "fpr": "rows outside the class",
    "f1": "rows that are in the class, or that the model puts there",
    "auc": "rows of the rarer class",
}
_INDEPENDENT = (
    "This holds if the labelled rows are drawn independently from the source of new ones."
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Labelling:
    """A number of labels, and what they show.

    Attributes
    ----------
    labels : int
        Enough for the goal, as is any larger number; with ``rows`` and no goal, those rows.
    max_error, gap : float or None
        The goal, or with ``rows`` and no goal, what they can show.
    allowed_mistakes : int or None
        The most mistakes that still certify ``max_error``: in ``rows`` if given, else ``labels``.
    power : float or None
        The chance of staying within those, at the expected error.
    hoeffding, textbook : int or None
        The labels that Hoeffding's inequality, or the usual formula for a clean class, asks for.
    bound : float or None
        What ``rows`` can show of the metric of ``require``.
    chance, exact_chance : float or None
        For ``gap`` with ``rows``: the textbook's bound on the chance of a wider gap, and the
        binomial chance times the number of hypotheses.
    """

    labels: int
    method: str
    confidence: float
    rows: int | None
    max_error: float | None = None
    gap: float | None = None
    expected_error: float | None
    allowed_mistakes: int | None = None
    power: float | None = None
    hoeffding: int | None = None
    textbook: int | None = None
    bound: float | None = None
    chance: float | None = None
    exact_chance: float | None = None
    text: str

    def summary(self) -> dict[str, Any]:
        """The plan as plain data, as ``--json`` prints it."""
        return asdict(self)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Plan: {self.text.splitlines()[0]}>"


class _Method(NamedTuple):
    """The labels for an error and the error from some labels, and what that takes for granted."""

    name: str
    labels: Callable[[float], int]
    error: Callable[[int], float]
    condition: str
    textbook: Callable[[float], float] | None = None


@verb(PlanOptions)
def plan(request: PlanOptions) -> Labelling:
    """Say how many labels a goal needs, or what so many labels can show.

    Examples
    --------
    >>> import paclearn
    >>> paclearn.plan(max_error=0.05).labels
    59
    >>> paclearn.plan(max_error=0.05, expected_error=0.02).labels
    361
    """
    dimension = request.vc_dim or _ENDS.get(request.learner or "", 0)
    delta = request.share.delta / (request.hypotheses or 1)
    sure = f"with {_exact(request.confidence)} confidence"
    if required := names(request.require):
        found, lines = _for_requirement(request, parse(required[0]), delta, sure)
    elif request.gap is not None:
        found, lines = _for_gap(request, request.gap, dimension, delta, sure)
    else:
        found, lines = _for_error(request, dimension, delta, sure)
    if request.tried > 1:
        lines.append(f"The choice among {request.tried:,} models tried is paid for.")
    given = {name: getattr(request, name) for name in ("confidence", "rows", "expected_error")}
    return Labelling(**given, **found, text="\n".join([*lines, _INDEPENDENT]))


def _gap(n: int, dimension: int, delta: float) -> float:
    return vc_gap(n, dimension, delta) if dimension else min(hoeffding_gap(n, delta), 1.0)


def _for_gap(request: PlanOptions, gap: float, dimension: int, delta: float, sure: str) -> _Found:
    """The labels for a gap; with rows, the textbook's chance of a wider one, and the exact one."""
    labels = fewest(lambda n: _gap(n, dimension, delta) <= gap)
    found: dict[str, Any] = {"labels": labels, "gap": gap, "method": "VC bound"}
    found |= {} if dimension else {"method": "Hoeffding", "hoeffding": labels}
    enough = f"{_need(labels)} to measure {_errors(request)} within {_exact(gap)}, {sure}."
    if (n := request.rows) is None:
        return found, [enough]
    count, error = (request.hypotheses or 1) * request.tried, request.expected_error
    chance = count * vc_chance(n, dimension, gap) if dimension else hoeffding_tail(n, gap, count)
    formula = "4 m(2N) exp(-N G^2 / 8)" if dimension else f"2{' M' * (count > 1)} exp(-2 N G^2)"
    lines = [
        f"On {counted(n, 'row')}, the chance that {'some' if count > 1 or dimension else 'the'} "
        f"measured error is off by more than {_exact(gap)} is at most {formula} = {chance:.4g}"
        f"{', which says nothing' * (chance >= 1)}."
    ]
    if not dimension:
        one = exact_chance(n, gap, error)
        found["exact_chance"] = every = min(count * one, 1.0)
        truth = "the worst true error" if error is None else f"a true error of {_exact(error)}"
        lines.append(f"The exact binomial chance for one hypothesis is {one:.4g}, at {truth}.")
        lines += [f"For {count:,} of them, it is at most {every:.4g}."] * (count > 1)
    return {**found, "chance": chance}, [*lines, enough]


def _for_error(request: PlanOptions, dimension: int, delta: float, sure: str) -> _Found:
    """The labels for a limit on the error, or else what the rows can show."""
    method, limit, rows = _method(request, dimension, delta), request.max_error, request.rows
    if limit is None:
        assert rows is not None
        limit, gap = method.error(rows), _gap(rows, dimension, delta)
        shown = percent(limit, up=True)
        return {"labels": rows, "method": method.name, "max_error": limit, "gap": gap}, [
            f"{counted(rows, 'label')} can show an error of at most {shown}, {sure},",
            method.condition,
            f"They also measure {_errors(request)} within {percent(gap, up=True)}, either way.",
        ]
    labels, expected = method.labels(limit), request.expected_error or 0.0
    found: dict[str, Any] = {"labels": labels, "method": method.name, "max_error": limit}
    lines = [f"{_need(labels)} for an error of at most {_exact(limit)}, {sure},", method.condition]
    if rows is not None:
        lines.append(
            f"Your {counted(rows, 'label')} can show {percent(method.error(rows), up=True)}."
        )
    if not dimension:
        allowed = allowed_mistakes(size := rows or labels, limit, delta)
        power, hoeffding = at_most(allowed, size, expected), hoeffding_rows(limit - expected, delta)
        found |= {"power": power, "hoeffding": hoeffding}
        found["allowed_mistakes"] = allowed if allowed >= 0 else None
        lines.append(_pass_mark(size, allowed, power if expected else None))
        lines.append(f"Hoeffding's inequality would ask for {hoeffding:,}.")
    if method.textbook is not None:
        found["textbook"] = math.ceil(method.textbook(limit))
        lines.append(f"The textbook formula asks for {found['textbook']:,}.")
    return found, lines


def _method(request: PlanOptions, dimension: int, delta: float) -> _Method:
    expected, power = request.expected_error or 0.0, request.power or _POWER
    whose = "the best hypothesis" if dimension or request.hypotheses else "the model"
    condition = (
        f"{_exact(power)} of the time, if {whose} is wrong on {_exact(expected)} of all rows."
        if expected
        else f"if {whose} makes no mistake on them."
    )
    if not dimension:
        # The hypothesis with the fewest mistakes has no more than the best one.
        return _Method(
            "exact binomial" + " with a union bound" * (delta < request.delta),
            lambda limit: powered_rows(limit, expected, delta, power),
            lambda n: binomial_bound(likely_mistakes(n, expected, power), n, delta),
            condition,
            (lambda limit: -math.log(delta) / limit)
            if request.hypotheses and not expected
            else None,
        )
    if request.learner is not None and not expected:
        # The tightest fit misses the mass beyond its ends: one uniform spacing for each end.
        ends = dimension
        return _Method(
            "exact, for the tightest fit",
            lambda limit: clean_rows(limit, delta, ends - 1),
            lambda n: binomial_bound(min(ends - 1, n), n, delta),
            f"if some {request.learner} labels every row rightly, new ones too, and the learner "
            "takes the tightest fit round the positives.",
            lambda limit: ends / limit * math.log(ends / delta),
        )

    def error(n: int) -> float:
        if not expected:
            return vc_clean_error(n, dimension, delta)
        training = expected + hoeffding_gap(n, 1 - power, sides=1)
        return min(training + vc_gap(n, dimension, delta), 1.0)

    return _Method("VC bound", lambda limit: fewest(lambda n: error(n) <= limit), error, condition)


def _exact(share: float) -> str:
    return f"{number(round(100 * share, 10))}%"


def _need(labels: int) -> str:
    return f"{counted(labels, 'label')} {'is' if labels == 1 else 'are'} enough"


def _errors(request: PlanOptions) -> str:
    many = request.hypotheses or request.vc_dim or request.learner
    return "every hypothesis's error" if many else "the error"


def _pass_mark(n: int, allowed: int, power: float | None) -> str:
    if allowed < 0:
        return f"A test on {counted(n, 'label')} cannot pass, even with no mistake."
    within = f"up to {counted(allowed, 'mistake')}" if allowed else "no mistake"
    chance = "" if power is None else f", which happens {percent(power, up=False)} of the time"
    return f"A test on {counted(n, 'label')} passes with {within}{chance}."


def _for_requirement(request: PlanOptions, demand: Demand, delta: float, sure: str) -> _Found:
    """Size one requirement, as a loss from 0 to 1 with a mean and a variance."""
    if demand.metric == "cost":
        raise InputError('Plan a cost as a mean up to the highest cost: "mean(cost,0,5)<=0.4".')
    (low, high), power = demand.range or (0.0, 1.0), request.power or _POWER
    best, worst = (low, high) if demand.at_most else (high, low)
    expected = best if request.expected is None else request.expected
    if not low < demand.limit < high:
        raise InputError(f'"{demand.text}" needs its range, as in "mean(grade,1,5)>=3.5".')
    if not 0 <= (expected - best) / (demand.limit - best) < 1:
        raise InputError(
            f'No number of labels certifies "{demand.text}" unless the model keeps it: --expected '
            f"must lie between {number(best)} and {number(demand.limit)}."
        )
    limit, mean = ((value - best) / (worst - best) for value in (demand.limit, expected))
    if demand.metric == "f1":
        limit, mean = (2 * missed / (1 + missed) for missed in (limit, mean))
    variance = min(_variance(demand, request, mean, high - low), mean * (1 - mean))
    binary = variance == mean * (1 - mean)
    labels, bound = mean_rows(limit, mean, variance, delta, power), None
    often = f"{'' if binary else 'about '}{percent(power)} of the time, " if mean else ""
    lines = [
        f"{_need(labels)} for {demand.text}, {sure},",
        f"{often}if the true value is {number(expected)}.",
    ]
    if rows := _COUNTED.get(demand.metric):
        lines.append(f"Only {rows} count.{_in_all(demand, request, labels, expected)}")
    if demand.metric == "mean" and request.spread is None and mean:
        lines.append("That allows for the widest spread; with --spread, fewer may do.")
    if n := request.rows:
        if binary:
            loss = binomial_bound(likely_mistakes(n, mean, power), n, delta)
        else:
            loss = lowest_refuted(
                lambda level: level > mean and mean_rows(level, mean, variance, delta, power) <= n
            )
        bound = demand.of_loss(loss) if demand.metric == "f1" else best + loss * (worst - best)
        shown = f"{'most' if demand.at_most else 'least'} {rounded(bound, up=demand.at_most)}"
        lines.append(f"Your {n:,} can show that it is at {shown}.")
    method = "exact binomial" if binary else "Gaffke"
    return {"labels": labels, "method": method, "bound": bound}, lines


def _variance(demand: Demand, request: PlanOptions, mean: float, width: float) -> float:
    if request.spread is not None:
        if demand.metric != "mean":
            raise InputError(f'--spread is for a mean, not for "{demand.text}". Drop it.')
        return (request.spread / width) ** 2
    if demand.metric != "auc":
        return math.inf
    # One rare row against its block of the others, by Hanley and McNeil's formula (1982).
    area, rarer = 1 - mean, min(share := request.class_share or 0.5, 1 - share)
    own = 2 * area**2 / (1 + area) - area**2
    return own + (area * mean - own) * rarer / (1 - rarer)


def _in_all(demand: Demand, request: PlanOptions, labels: int, expected: float) -> str:
    """How many rows hold so many that count, if false alarms and misses are about as common."""
    if (share := request.class_share) is None:
        return " --class-share gives the number of rows in all."
    shares = {"fpr": 1 - share, "auc": min(share, 1 - share), "f1": share * (2 - expected)}
    rows = math.ceil(labels / min(shares.get(demand.metric, share), 1))
    return f" That is about {rows:,} in all."
