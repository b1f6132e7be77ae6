"""What every kind of evidence can do."""

from paclearn.stored import Family


class Evidence(Family):
    """Observations of a loss, scaled so that 0 is the best value and 1 the worst."""

    __slots__ = ()

    @property
    def units(self) -> int:
        """The number of independent units."""
        raise NotImplementedError

    @property
    def method(self) -> str:
        """The name of the bound."""
        raise NotImplementedError

    def bound(self, delta: float) -> float:
        """An upper bound on the mean loss that fails with probability at most ``delta``."""
        raise NotImplementedError
