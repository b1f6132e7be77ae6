"""The options of `separable`."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from paclearn.options import DataOptions, Names, Target


@dataclass(frozen=True)
class SeparableOptions(DataOptions):
    """Which rows to separate.

    Parameters
    ----------
    target
        The column of classes; the last one by default. In Python, also an array.
    ignore
        A column to leave out; repeat for more.
    use
        A column to use although it looks like an identifier; repeat for more.
    transform
        Another view of the columns: bits, poly2 or image:HxW.
    plane
        The widest plane, or the first found; the widest unless rows and weights both exceed 128.
    """

    target: Target | None = None
    _: KW_ONLY
    ignore: Names = None
    use: Names = None
    transform: str | None = None
    plane: Literal["widest", "first"] | None = None
