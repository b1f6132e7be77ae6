"""Who has already met what, so that it is not offered to them again."""

import numpy as np

from paclearn.arrays import Ints
from paclearn.features.identifiers import numbered, place_of, places
from paclearn.stored import Stored
from paclearn.tables import Table


class History(Stored, frozen=True, tag="history"):
    """Person i has met ``met[borders[i]:borders[i + 1]]``. No prediction depends on it."""

    people: tuple[str, ...]
    borders: Ints
    met: Ints

    @classmethod
    def of(cls, table: Table, person: str, thing: str, things: tuple[str, ...]) -> "History":
        """List, for each person in the table, their indices into ``things``."""
        people, who = numbered(table, person)
        what = places(table, thing, things)
        who, what = np.divmod(np.sort((who * len(things) + what)[what >= 0]), len(things))
        borders = np.searchsorted(who, np.arange(len(people) + 1))
        return cls(people, borders, what.astype(np.min_scalar_type(len(things))))

    def of_person(self, name: object) -> Ints:
        """What one person has met; nothing if they are new."""
        place = place_of(name, self.people)
        return self.met[self.borders[place] : self.borders[place + 1] if place >= 0 else 0]
