"""Where a model came from."""

from typing import Any

import msgspec

from paclearn.model.sketch import Sketch


class Provenance(msgspec.Struct, frozen=True, kw_only=True):
    """Enough to make the model again from the same data, and to recognise that data."""

    command: str
    data: str
    data_digest: str
    seed: int
    options: dict[str, Any]
    version: str
    sketches: tuple[Sketch, ...] = ()

    @property
    def names_the_positive(self) -> bool:
        """Whether the user chose the positive class, as a card always does."""
        return "positive" in self.options or self.command == "certify"
