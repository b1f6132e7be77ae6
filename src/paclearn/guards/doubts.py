"""What the guards find, and the one message that asks about all of it."""

from collections.abc import Sequence
from typing import NamedTuple

from paclearn.errors import InputError

GENUINE = "--repeats genuine"


class Doubt(NamedTuple):
    """A reason to stop, what the user can do, and the arguments that most likely settle it."""

    cause: str
    mend: str
    arguments: tuple[str, ...] = ()


COPIED = Doubt(
    "The rows look copied, which would make the certificate false.",
    f"Add --repeats copies to count each once, or {GENUINE} if each is a separate case.",
    ("--repeats", "copies"),
)
"""For a command whose bound cannot be made to hold under both readings."""


class Scope(NamedTuple):
    """Words that narrow "new rows" to those that the evidence is about, and a note on why."""

    words: str
    note: str


Found = Doubt | Scope | bool | None
"""What a guard returns. True stands for rows that look copied."""


class Findings(NamedTuple):
    """All that some guards found. Rows that are ``copied`` need a bound under both readings."""

    doubts: tuple[Doubt, ...] = ()
    scopes: tuple[Scope, ...] = ()
    copied: bool = False

    @classmethod
    def of(cls, found: Sequence[Found]) -> "Findings":
        """Sort out what several guards returned."""
        doubts = tuple(one for one in found if isinstance(one, Doubt))
        return cls(doubts, tuple(one for one in found if isinstance(one, Scope)), True in found)

    @property
    def scope(self) -> str:
        """What follows "new rows" in each claim."""
        return "".join(f" {one.words}" for one in self.scopes)

    @property
    def notes(self) -> tuple[str, ...]:
        """Why the claims are narrowed."""
        return tuple(one.note for one in self.scopes)

    def settled(self) -> "Findings":
        """Stop with every doubt at once, if there is any."""
        if self.doubts:
            raise self.error()
        return self

    def error(self) -> InputError:
        """One message for all the doubts, with the arguments that settle them, if all have some."""
        parts = [f"{one.cause} {one.mend}" for one in dict.fromkeys(self.doubts)]
        if len(parts) > 1:
            numbered = (f"{place}. {part}" for place, part in enumerate(parts, 1))
            parts = [f"{len(parts)} things would make the certificate false.", *numbered]
        error = InputError("\n".join(parts))
        if all(one.arguments for one in self.doubts):
            mends = dict.fromkeys(one.arguments for one in self.doubts)
            error.arguments = tuple(word for mend in mends for word in mend)
        return error
