"""What the hypotheses with a calibrated cut have in common."""

from collections.abc import Sequence
from typing import Any, Self, cast

import msgspec

from paclearn.model.hypothesis import Scorer

DECIMALS = 6
"""Scores are rounded, so that a row gets the same one however a matrix product is batched."""


class Region(Scorer):
    """A hypothesis that leaves out the rows whose score exceeds ``cut``."""

    __slots__ = ()

    cut: float

    def with_cut(self, cut: float) -> Self:
        return cast(Self, msgspec.structs.replace(cast(Any, self), cut=float(cut)))


def profile(heading: str, traits: Sequence[str]) -> list[str]:
    """Lay out one group or component, after an empty line."""
    return ["", f"   {heading}", *(f"      {trait}" for trait in traits)]
