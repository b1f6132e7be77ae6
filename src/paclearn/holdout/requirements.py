"""Several claims that hold together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy
from msgspec.structs import replace

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.holdout.goals import Finding
from paclearn.holdout.sample import Sample
from paclearn.model.error import ClassError, FalseDiscoveries, Within
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.privacy import fewest_rows
from paclearn.proof.binomial import allowed_mistakes
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim
from paclearn.tables import Labels, Table
from paclearn.wording import counted, listed, quoted

MAX_GROUPS = 100

_GROUPS_SHARE = 0.4
_NEARLY_ALL = 0.995


class Requirement(NamedTuple):
    """A loss to bound, and what the user requires of it."""

    loss: Loss[Any]
    limit: float | None = None


@dataclass(frozen=True)
class BoundAll:
    """Bound several losses of the hypothesis as it stands, the main one first.

    Each group in the column ``by`` also gets a bound on each of the ``group_losses``. The claims
    share delta, so they hold together; those with a limit, or else the main one, get most of it.
    """

    requirements: tuple[Requirement, ...]
    by: str | None = None
    group_losses: tuple[Loss[Any], ...] = ()
    most_entries: int = 32
    unlimited_share: float = 0.1

    @property
    def loss(self) -> Loss[Any]:
        return self.requirements[0].loss

    def assess(self, hypothesis: Hypothesis, sample: Sample, share: Share) -> Finding:
        required, shares = self.budget(sample, share)
        claims = [
            sample.measure(loss, hypothesis, part, limit)
            for (loss, limit), part in zip(required, shares, strict=True)
        ]
        return Finding(hypothesis, tuple(claims), group_remarks(required, claims))

    def budget(self, sample: Sample, share: Share) -> tuple[list[Requirement], list[Share]]:
        """Every claim to be made, and each one's part of ``share``."""
        groups, group_shares = self._groups(sample), []
        if groups:
            share, rest = share.split([("all rows", 1 - _GROUPS_SHARE), ("groups", _GROUPS_SHARE)])
            if sample.sequential:
                # Groups that turn up between two looks must find some left: 1/2 + 1/6 + ... = 1.
                seen = len(groups) // len(self.group_losses)
                rest = rest.weighted(1 / (seen + 1), "groups yet to turn up")
            if sample.unit.column is not None and sample.training is None:
                # Which groups a unit's rows fall in may go with its losses.
                present = len(groups) / len(self.group_losses)
                rest = rest.weighted(present / MAX_GROUPS, "groups that might have turned up")
            group_shares = rest.split([(_name(one), 1 / len(groups)) for one in groups])
        first = [one.limit is not None for one in self.requirements]
        first[0] |= not any(first)
        major = 1 if all(first) else 1 - self.unlimited_share
        if self._rates_only and sum(first) == 1 and sample.plain:
            needed = _needed(self.requirements[first.index(True)], sample, share.delta)
            major = max(major, needed / share.delta)
        parts = [
            (_name(one), (major if leads else 1 - major) / first.count(leads))
            for one, leads in zip(self.requirements, first, strict=True)
        ]
        return [*self.requirements, *groups], [*share.split(parts), *group_shares]

    @property
    def _rates_only(self) -> bool:
        """Whether every claim holds given the sizes of the classes, so shares may rest on those."""
        return all(isinstance(one.loss, ClassError) for one in self.requirements)

    def _groups(self, sample: Sample) -> list[Requirement]:
        if self.by is None:
            return []
        tables = [sample.held_out]
        if sample.training is not None:
            # Given each row's group, single rows are still independent draws; larger units are not.
            tables = [*tables * (sample.unit.column is None), sample.training]
        sizes: Counter[str | None] = Counter()
        for table in tables:
            sizes.update(groups_in(table, self.by))
        # A saved model may not name a rare group; a row or two give no useful bound anyway.
        fewest = 0 if sample.training is None else fewest_rows(max(one.height for one in tables))
        return [
            Requirement(Within(loss, self.by, category))
            for category, size in sizes.items()
            if size >= fewest or category is None
            for loss in self.group_losses
        ]


def _name(requirement: Requirement) -> str:
    quantity = requirement.loss.quantity("")
    return f"{quantity.loss} of {quantity.subset}" if quantity.subset else quantity.loss


def groups_in(
    table: Table, column: str, option: str = "--by", most: int = MAX_GROUPS
) -> dict[str | None, int]:
    """The rows of each category in a column, which must have few; None stands for a blank."""
    codes, levels = table.categories(column)
    names, sizes = (*levels, None), np.bincount(codes % (len(levels) + 1))
    if np.count_nonzero(sizes) > most:
        raise InputError(
            f'{option} "{column}" has over {most:,} different values, too many to bound one by '
            "one. Give a column of a few categories, such as bands of this one."
        )
    return {names[code]: int(sizes[code]) for code in np.flatnonzero(sizes)}


def group_remarks(requirements: Sequence[Requirement], claims: Sequence[Claim]) -> tuple[str, ...]:
    """Warn where a requirement that is met overall is not shown for some group."""
    pairs = list(zip(requirements, claims, strict=True))
    limits = {one.loss: one.limit for one, made in pairs if one.limit is not None and made.met}
    behind: dict[str, list[str]] = defaultdict(list)
    for (loss, _), made in sorted(pairs, key=lambda pair: -(pair[1].bound or 0)):
        if isinstance(loss, Within) and not replace(made, limit=limits.get(loss.loss)).met:
            name = "blank" if loss.category is None else quoted(loss.category)
            shown = "no data" if made.bound is None else f"at most {made.show(made.bound)}"
            behind[made.loss].append(f"{name} ({shown})")
    return tuple(
        f"The requirement on the {loss} is for all rows together. It is not shown for "
        f"{counted(len(groups), 'group')}: {listed(groups)}."
        for loss, groups in behind.items()
    )


def truth_of(loss: ClassError | FalseDiscoveries, table: Table) -> Ints:
    """Each row's class: 0 for a negative, 1 for a positive."""
    return Labels.of(table, loss.target, loss.labels).codes


def _needed(requirement: Requirement, sample: Sample, delta: float) -> float:
    """The level at which a rate's test allows as many mistakes as it would with all of delta."""
    loss, limit = requirement
    assert isinstance(loss, ClassError)
    n = int(sample.counts[truth_of(loss, sample.held_out) == loss.code].sum())
    if limit is None or (allowed := allowed_mistakes(n, limit, delta * _NEARLY_ALL)) < 0:
        return delta * _NEARLY_ALL
    return float(scipy.special.betaincc(allowed + 1, n - allowed, limit)) * (1 + 1e-6)
