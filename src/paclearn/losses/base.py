"""What every loss can do."""

from typing import Generic, TypeVar

from paclearn.arrays import Floats
from paclearn.certificate import Quantity
from paclearn.hypotheses.base import Hypothesis
from paclearn.stored import Family
from paclearn.tables import Table

H_contra = TypeVar("H_contra", bound=Hypothesis, contravariant=True)


class Loss(Family, Generic[H_contra]):
    """A bounded number for each row. It reads the truth from the table by itself."""

    __slots__ = ()

    @property
    def binary(self) -> bool:
        """Whether, by its definition, it takes only the two ends of its range."""
        return True

    def quantity(self, rows: str) -> Quantity:
        """Its name, range and wording; ``rows`` says over what, such as "new rows"."""
        raise NotImplementedError

    def values(self, hypothesis: H_contra, table: Table) -> Floats:
        """Its value on each row; NaN on rows outside the subset that it is about."""
        raise NotImplementedError


class CutLoss(Loss[H_contra]):
    """A binary loss that is at its worst just where a score exceeds the hypothesis's cut."""

    __slots__ = ()

    def scores(self, hypothesis: H_contra, table: Table) -> Floats:
        """Each row's score, which must not depend on the cut; NaN outside the subset."""
        raise NotImplementedError
