"""Several claims that hold together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
from scipy.special import betaincc

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.holdout.goals import Finding
from paclearn.holdout.sample import Tally, Trial
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.model.rates import ClassError, FalseDiscoveries, Within
from paclearn.proof.binomial import allowed_mistakes
from paclearn.proof.certificate import Claim
from paclearn.tables import Labels, Table

MAX_GROUPS = 100

_GROUPS_SHARE = 0.4
_NEARLY_ALL = 0.995


class Requirement(NamedTuple):
    """A loss to bound, what the user requires of it, and its part of delta."""

    loss: Loss[Any]
    limit: float | None = None
    delta: float = 0.0


@dataclass(frozen=True)
class BoundAll:
    """Bound several losses of the hypothesis as it stands, the main one first.

    Each group in the column ``by`` also gets a bound on each of the ``group_losses``. The claims
    share delta, so they hold together; those with a limit, or else the main one, get most of it.
    """

    demands: tuple[Requirement, ...]
    by: str | None = None
    group_losses: tuple[Loss[Any], ...] = ()
    most_entries: int = 32
    unlimited_share: float = 0.1

    @property
    def loss(self) -> Loss[Any]:
        return self.demands[0].loss

    def assess(self, hypothesis: Hypothesis, trial: Trial, delta: float) -> Finding:
        demands = self.budget(trial, delta)
        claims = [trial.measure(loss, hypothesis, share, limit) for loss, limit, share in demands]
        return Finding(hypothesis, tuple(claims), group_remarks(demands, claims))

    def budget(self, trial: Trial, delta: float) -> list[Requirement]:
        """Every claim to be made, with its part of ``delta``."""
        tally = Tally.of(trial)
        groups = self._groups(tally, delta * _GROUPS_SHARE)
        delta *= 1 - _GROUPS_SHARE * bool(groups)
        first = [one.limit is not None for one in self.demands]
        first[0] |= not any(first)
        major = delta * (1 if all(first) else 1 - self.unlimited_share)
        if self._rates_only and sum(first) == 1 and tally.plain:
            major = max(major, _needed(self.demands[first.index(True)], tally, delta))
        shares = {True: major, False: delta - major}
        return [
            *(
                one._replace(delta=shares[leads] / first.count(leads))
                for one, leads in zip(self.demands, first, strict=True)
            ),
            *groups,
        ]

    @property
    def _rates_only(self) -> bool:
        """Whether every claim holds given the sizes of the classes, so shares may rest on those."""
        return all(isinstance(one.loss, ClassError) for one in self.demands)

    def _groups(self, trial: Tally, delta: float) -> list[Requirement]:
        if self.by is None:
            return []
        tables = [trial.held_out] if trial.training is None else [trial.held_out, trial.training]
        found = dict.fromkeys(name for table in tables for name in groups_in(table, self.by))
        # Groups that turn up between two looks must find some delta left: 1/2 + 1/6 + ... = 1.
        parts = len(found) * (len(found) + 1 if trial.sequential else 1) * len(self.group_losses)
        return [
            Requirement(Within(loss, self.by, category), None, delta / parts)
            for category in found
            for loss in self.group_losses
        ]


def groups_in(table: Table, by: str) -> list[str | None]:
    """The categories of the ``--by`` column, which must be few; None stands for a blank."""
    codes, levels = table.categories(by)
    present = np.flatnonzero(np.bincount(codes % (len(levels) + 1)))
    if len(present) > MAX_GROUPS:
        raise InputError(
            f'--by "{by}" has over {MAX_GROUPS} different values, too many to bound one by one. '
            "Give a column of a few categories, such as bands of this one."
        )
    return [levels[code] if code < len(levels) else None for code in present]


def group_remarks(demands: Sequence[Requirement], claims: Sequence[Claim]) -> tuple[str, ...]:
    """Warn where a requirement that is met overall is not shown for some group."""
    pairs = list(zip(demands, claims, strict=True))
    limits = {one.loss: one.limit for one, made in pairs if one.limit is not None and made.met}
    behind = [
        made.loss
        for one, made in pairs
        if isinstance(one.loss, Within)
        and not msgspec.structs.replace(made, limit=limits.get(one.loss.loss)).met
    ]
    return tuple(
        f"The requirement on the {loss} is for all rows together; it is not shown for "
        f"{count} of the groups."
        for loss, count in Counter(behind).items()
    )


def truth_of(loss: ClassError | FalseDiscoveries, table: Table) -> Ints:
    """Each row's class: 0 for a negative, 1 for a positive."""
    return Labels.of(table, loss.target, loss.labels).codes


def _needed(demand: Requirement, trial: Tally, delta: float) -> float:
    """The level at which a rate's test allows as many mistakes as it would with all of delta."""
    loss, limit, _ = demand
    assert isinstance(loss, ClassError)
    n = int(trial.counts[truth_of(loss, trial.held_out) == loss.code].sum())
    if limit is None or (allowed := allowed_mistakes(n, limit, delta * _NEARLY_ALL)) < 0:
        return delta * _NEARLY_ALL
    return float(betaincc(allowed + 1, n - allowed, limit)) * (1 + 1e-6)
