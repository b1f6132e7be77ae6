"""The labels that a requirement of `certify` needs, such as a recall, a mean or an AUC."""

import math
from typing import Any

from paclearn.errors import InputError
from paclearn.holdout.demands import Demand, parse
from paclearn.proof.betting import lowest_refuted
from paclearn.proof.binomial import binomial_bound
from paclearn.proof.planning import likely_mistakes, mean_rows
from paclearn.verbs.plan.options import PlanOptions
from paclearn.wording import number, percent, rounded

_COUNTED = {
    **dict.fromkeys(("recall", "fnr"), "rows of the class"),
    **dict.fromkeys(("precision", "fdr"), "rows that the model puts in the class"),
    "fpr": "rows outside the class",
    "f1": "rows that are in the class, or that the model puts there",
    "auc": "rows of the rarer class",
}


def sized(
    text: str, request: PlanOptions, delta: float, power: float
) -> tuple[dict[str, Any], list[str]]:
    """Size one requirement, as a loss from 0 to 1 with a mean and a variance."""
    demand = parse(text)
    if demand.metric == "cost":
        raise InputError('Plan a cost as a mean up to the highest cost: "mean(cost,0,5)<=0.4".')
    low, high = demand.range or (0.0, 1.0)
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
    lines = [f"if the true value is {number(expected)}."]
    if mean:
        lines = [f"{'' if binary else 'about '}{percent(power)} of the time, {lines[0]}"]
    if counted := _COUNTED.get(demand.metric):
        lines.append(f"Only {counted} count.{_in_all(demand, request, labels, expected)}")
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
