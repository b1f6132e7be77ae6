"""The independent unit: a row, or all the rows of one customer, patient or sentence."""

import re

import msgspec
import numpy as np

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.tables import Table
from paclearn.wording import counted, plural

RANDOMLY_LABELLED = "It also assumes that the labelled rows are a random sample of all rows."
UNSEEN = "It also assumes that these rows played no part in training or tuning the model."


class Unit(msgspec.Struct, frozen=True):
    """What is drawn independently. Rows that agree in ``column`` are one unit.

    ``scope`` narrows the units that claims are about, as in " from these 12 values of site".
    """

    noun: str = "row"
    column: str | None = None
    scope: str = ""

    @classmethod
    def of(cls, table: Table, group: str | None) -> "Unit":
        """The unit that ``--group`` names: ``customer_id`` gives "customer"."""
        if group is None:
            return cls()
        column = table.find(group)
        noun = re.sub(r"(?i:(^|[\W_]+)(id|no|nr|number|key|code))$|(?<=[a-z])I[Dd]$", "", column)
        return cls(noun.replace("_", " ").lower() or "group", column)

    @property
    def rows(self) -> str:
        """The rows that a claim is about."""
        if self.column is None:
            return f"new {plural(self.noun)}{self.scope}"
        return f"the rows of a new {self.noun}{self.scope}, on average"

    @property
    def assumption(self) -> str:
        """What every certificate assumes."""
        return (
            f"This holds if new {plural(self.noun)} come from the same source as these, "
            "independently of each other."
        )

    def codes(self, table: Table) -> Ints:
        """Number the units from 0, and give each row's."""
        if self.column is None:
            return np.arange(len(table))
        cells = table.categories(self.column)[0]
        if blanks := int(np.count_nonzero(cells < 0)):
            raise InputError(
                f'"{self.column}" is blank in {counted(blanks, "row")} of {table.name}, so their '
                f"{self.noun} is unknown. Fill it in, or remove those rows."
            )
        return np.asarray(np.cumsum(np.bincount(cells) > 0)[cells] - 1)
