"""What every loss can do."""

from typing import ClassVar, Generic, TypeVar

from paclearn.arrays import Floats
from paclearn.model.hypothesis import Hypothesis
from paclearn.proof.certificate import Quantity
from paclearn.stored import Family
from paclearn.tables import Table

H_contra = TypeVar("H_contra", bound=Hypothesis, contravariant=True)


class Loss(Family, Generic[H_contra]):
    """A bounded number for each row. It reads the truth from the table by itself."""

    __slots__ = ()

    ordered: ClassVar[bool] = False
    """Whether earlier rows may have shaped later ones, so that they cannot be shuffled."""

    @property
    def binary(self) -> bool:
        """Whether, by its definition, it takes only the two ends of its range."""
        return True

    @property
    def refutable(self) -> bool:
        """Whether its mean is the very thing claimed, so that bad values can disprove a limit."""
        return True

    @property
    def repeating(self) -> tuple[str, ...]:
        """The columns that it reads whose values are meant to repeat."""
        return ()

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
