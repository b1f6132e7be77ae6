"""Requirements as users write them, such as ``recall(spam)>=0.9``. They are parsed, never run."""

import math
import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from paclearn.errors import InputError
from paclearn.options import names
from paclearn.wording import number

_AT_MOST = ("error", "fpr", "fnr", "fdr", "cost")
_AT_LEAST = ("accuracy", "recall", "precision", "f1", "auc")
_OF_COLUMNS = ("mean", "share")
_NEAR = {name: name for name in (*_AT_MOST, *_AT_LEAST, *_OF_COLUMNS)} | {
    **dict.fromkeys(("sensitivity", "specificity", "tpr"), "recall"),
    **dict.fromkeys(("average", "avg"), "mean"),
    "acc": "accuracy",
    "ppv": "precision",
    "roc_auc": "auc",
    "fraction": "share",
}
_SHORT_FORMS = {"max_error": "error<=", "max_fpr": "fpr<=", "max_fnr": "fnr<=", "max_fdr": "fdr<="}

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?"
_WHOLE = re.compile(rf"(\w+)\s*(?:\((.+)\))?\s*(<=?|>=?|≤|≥)\s*({_NUMBER})\s*(%?)")
_RANGED = re.compile(rf"(.+?),\s*({_NUMBER})\s*,\s*({_NUMBER})\s*")
_WORDS = r"""\s*("[^"]+"|'[^']+'|[^<>=\s][^<>=]*?)\s*"""
_TEST = re.compile(f"{_WORDS}([<>=!]=|[<>=]){_WORDS}")
_SECOND = re.compile(r"[<>]=?\s*[\d.%]+\s*(?:[,;&|]|\band\b|\bor\b).*[<>]", re.IGNORECASE)


@dataclass(frozen=True)
class Demand:
    """A limit on a metric. ``name`` is the class or the column that it is about, if any.

    ``range`` is what a mean's column could hold, and ``test`` the operator and value of a share.
    """

    text: str
    metric: str
    at_most: bool
    limit: float
    name: str | None = None
    range: tuple[float, float] | None = None
    test: tuple[str, str] | None = None

    @property
    def of_column(self) -> bool:
        """Whether it reads a column that it names, and no model's answers."""
        return self.metric in _OF_COLUMNS and self.name is not None

    @property
    def loss_limit(self) -> float:
        """The limit on the loss that is bounded, such as the share missed for a recall."""
        if self.metric == "f1":
            return 1 - self.limit / (2 - self.limit)
        return round(1 - self.limit, 15) if self.metric in _AT_LEAST[:3] else self.limit

    def of_loss(self, loss: float) -> float:
        """The metric, given that loss. F1 is 2J / (1 + J), where J is TP / (TP + FP + FN)."""
        if self.metric == "f1":
            return 2 * (1 - loss) / (2 - loss)
        return 1 - loss if self.metric in _AT_LEAST[:3] else loss

    def about(self, column: str, ends: tuple[float, float] | None) -> "Demand":
        """As it applies to a column of ``--loss``, which a bare mean or error stands for."""
        if self.name is None and self.metric in ("mean", "error"):
            return limit_on(f"mean({column})", self.at_most, self.limit, name=column, range=ends)
        own = self.metric == "mean" and self.name == column
        return replace(self, range=self.range or ends) if own else self


def limit_on(what: str, at_most: bool, limit: float, metric: str = "mean", **more: Any) -> Demand:
    """A requirement that the user did not write, in the form that they would have."""
    text = f"{what}{'<=' if at_most else '>='}{number(limit)}"
    return Demand(text, metric, at_most, limit, **more)


def demands_of(request: Any) -> tuple[Demand, ...]:
    """Every requirement of a command that has --require, with the short forms first."""
    forms = {**_SHORT_FORMS, "max_mean": "mean<=", "min_mean": "mean>="}
    limits = ((start, getattr(request, name)) for name, start in forms.items())
    texts = [start + number(limit) for start, limit in limits if limit is not None]
    return tuple(map(parse, dict.fromkeys([*texts, *names(request.require)])))


def parse(text: str) -> Demand:
    """Read one requirement, or raise an `InputError` that shows the nearest right form.

    >>> parse("recall(spam) >= 90%").limit, parse("mean(grade,1,5)>=3.5").range
    (0.9, (1.0, 5.0))
    """
    text = str(text).strip()
    if _SECOND.search(text):
        raise InputError(f'"{text}" holds several requirements. Repeat --require for each one.')
    if not (found := _WHOLE.fullmatch(text)):
        unquoted = " A shell takes < and > for itself, so use quotes." * (
            not re.search(r"[<>=]|\d$", text)
        )
        raise _refusal(text, f"is not a metric, <= or >=, and a number.{unquoted}")
    metric, inside, sign, digits, percent = found.groups()
    metric, at_most = metric.lower(), sign[0] in "<≤"
    limit = float(f"{float(digits) / 100:.15g}" if percent else digits)
    if _NEAR.get(metric) != metric:
        raise _refusal(text, "names no metric that is known.")
    if metric in (_AT_LEAST if at_most else _AT_MOST):
        raise _refusal(text, f"would ask for a bad {metric}.")
    if inside and metric in ("error", "accuracy", "cost"):
        raise _refusal(text, "is about all rows; for groups there is --each.")
    ends = test = None
    if metric == "mean" and (ranged := _RANGED.fullmatch(inside or "")):
        inside, ends = ranged[1], (float(ranged[2]), float(ranged[3]))
        if not ends[0] < limit < ends[1] or (percent and ends != (0, 1)):
            raise InputError(
                f'"{text}" needs the lowest value, then the highest, and a plain number between '
                'them as the limit, as in "mean(grade,1,5)>=3.5".'
            )
    elif metric == "share":
        parts = _TEST.fullmatch(inside or "")
        if not parts or (
            parts[2][0] in "<>" and not re.fullmatch(f"{_NUMBER}%?", parts[3].strip())
        ):
            raise InputError(
                f'"{text}" needs a column, a sign and a value in its brackets, as in '
                '"share(latency>2)<=0.05" or "share(status==timeout)<=0.01".'
            )
        inside, test = parts[1], ("==" if parts[2] == "=" else parts[2], _bare(parts[3]))
    if metric not in ("mean", "cost") and not 0 < limit < 1:
        raise _refusal(text, "needs a limit above 0 and below 1: no sample can show perfection.")
    return Demand(text, metric, at_most, limit, inside and _bare(inside), ends, test)


def _bare(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] and text[0] in "\"'" else text


def _refusal(text: str, problem: str) -> InputError:
    """Say what is wrong, and put the user's own words and number into a form that is right."""
    parts = re.fullmatch(r"(?s)\W*([\w.]*)(.*?)([<>=≤≥ ]*)(\d*[.,]?\d+)?\s*(%?)\W*", text[:200])
    assert parts is not None
    word, inside, sign, digits, percent = parts.groups("")
    near = get_close_matches(word.lower().removesuffix("_score").removesuffix("_rate"), _NEAR, 1)
    metric = _NEAR[near[0]] if near else "mean"
    inside = inside.strip(" ()[]{}:") if near or inside else word
    at_most = metric in _AT_MOST or (metric in _OF_COLUMNS and not set(sign) & set(">≥"))
    limit = float(digits.replace(",", ".") or math.nan) / (100 if percent else 1)
    if metric not in ("mean", "cost") and 1 < limit < 100:
        limit /= 100
    if not (0 < limit < 1 or (metric in ("mean", "cost") and limit > 0)):
        limit = 0.01 if at_most else 0.99
    if inside and metric in ("error", "accuracy"):
        metric, at_most, limit = "recall", False, max(limit, 1 - limit)
    if not near and inside == word and limit > 1:
        return InputError(f'"{text}" {problem} Did you mean "share({text})>=0.95"?')
    nearest = f"{metric}{f'({inside})' if inside else ''}{'<=' if at_most else '>='}{limit:g}"
    metrics = "" if near else f" The metrics are {', '.join(dict.fromkeys(_NEAR.values()))}."
    return InputError(f'"{text}" {problem} Did you mean "{nearest}"?{metrics}')
