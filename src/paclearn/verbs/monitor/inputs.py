"""Alarms on the shares of a column's bins, which need no label."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.model.shares import Shares
from paclearn.proof.betting import lowest_refuted
from paclearn.proof.binomial import binomial_bound
from paclearn.proof.budget import Share
from paclearn.wording import number, quoted

LARGE = 0.1
"""The population stability index from which a shift is commonly held to matter."""


@dataclass(frozen=True)
class ColumnAlarms:
    """An alarm for each event, such as "above 50", that sounds if its share has risen far.

    The reference is a sample, so each share is first bounded from above. The limit lies beyond that
    by as much as gives the event alone an index of `LARGE`. The whole column's index is no lower,
    so unless that exceeds `LARGE`, any alarm has at most the probability ``share``.
    """

    shares: Shares
    share: Share

    @cached_property
    def events(self) -> dict[str, Floats]:
        """The words of each event, and the bins that it takes in."""
        edges, size = list(map(number, self.shares.edges)), len(self.shares.counts)
        bins, filled = np.eye(size), size - 2
        events = {
            "unlike any in the reference": bins[-1],
            "blank": bins[-2],
            "filled": 1 - bins[-2],
        }
        for place, level in enumerate(map(quoted, self.shares.levels)):
            events |= {level: bins[place], f"not {level}": 1 - bins[place]}
        if self.shares.levels:
            events["a rare category"] = bins[filled - 1]
        for place, edge in enumerate(edges):
            events[f"{edge} or less"] = bins[: place + 1].sum(axis=0)
            events[f"above {edge}"] = bins[place + 1 : filled].sum(axis=0)
            if place:
                events[f"above {edges[place - 1]} and up to {edge}"] = bins[place]
        return events

    @cached_property
    def members(self) -> Floats:
        """Which bins (second axis) each event takes in."""
        return np.array(list(self.events.values()))

    @cached_property
    def budget(self) -> list[list[Share]]:
        """Each event's share for the reference, and for its alarm. Unseen values get a third."""
        first, *others = self.events
        parts = self.share.split([(first, 1 / 3), *((one, 2 / 3 / len(others)) for one in others)])
        return [one.split([("the reference", 0.5), ("the alarm", 0.5)]) for one in parts]

    @property
    def alarm_shares(self) -> list[Share]:
        return [share for _, share in self.budget]

    @cached_property
    def limits(self) -> Floats:
        """The share that each event may reach."""
        counts = self.shares.counts
        pairs = zip(self.members @ counts, self.budget, strict=True)
        highest = (binomial_bound(int(k), sum(counts), own.delta) for k, (own, _) in pairs)
        return np.array([_beyond(share) for share in highest])


def _beyond(low: float) -> float:
    def large(high: float) -> bool:
        return high > low and (high - low) * math.log(high * (1 - low) / low / (1 - high)) >= LARGE

    return lowest_refuted(large)


def stability_index(reference: Ints, counts: Floats) -> Floats:
    """The population stability index of some counts (last axis). Each bin gets half a row more."""
    used = (counts + reference > 0) / 2
    old, new = ((one + used) / (one + used).sum(-1, keepdims=True) for one in (reference, counts))
    return np.asarray(((new - old) * np.log((new + 1e-300) / (old + 1e-300))).sum(-1))
