"""Noticing that many rows belong to one customer, patient or user."""

import re
from collections.abc import Iterable

import numpy as np

from paclearn.errors import InputError
from paclearn.tables import Table
from paclearn.wording import quoted

_ENTITY = re.compile(
    r"(customer|cust|client|patient|user|subject|participant|person|member|account|household"
    r"|employee|applicant|borrower|respondent)[ _.-]?(id|no|nr|num|number|code|key|ref|name)?"
    r"|(客户|用户|患者)(编号|号|id)?",
    re.IGNORECASE,
)
_NAMED_ID = re.compile(r"(?i:(^|[\W_])(id|uid|uuid|guid))$|[a-z]I[Dd]$|(编号|学号|工号)$")
_CODED_CELL = r"^([A-Za-z]{1,8}[-_]?\d{3,}|[0-9a-fA-F-]{16,}|\S+@\S+\.\S+)$"
_NEGLIGIBLE = 0.02


def check_identifiers(table: Table, columns: Iterable[str]) -> None:
    """Stop if a column that names people or things repeats, so that its rows may be alike."""
    for name in columns:
        if (fewest := _fewest_values(table, name)) is None:
            continue
        cells = table.categories(name)[0]
        counts = np.unique(cells[cells >= 0], return_counts=True)[1]
        repeats = int(counts.sum()) - len(counts)
        if len(counts) >= fewest and repeats > max(_NEGLIGIBLE * len(table), 2):
            raise InputError(
                f'"{name}" looks like an identifier, and it repeats: {len(counts):,} values in '
                f"{len(table):,} rows of {table.name}. Rows that share one are rarely independent, "
                f"which would make the certificate false. Add --group {quoted(name)} to certify "
                "for a new one of them, or --repeats genuine if the rows are independent."
            )


def _fewest_values(table: Table, name: str) -> int | None:
    """How many values the column needs to be an identifier and not a category; None if never."""
    if _ENTITY.fullmatch(name):
        return 5
    if _NAMED_ID.search(name):
        return 20
    if table.kind(name) == "category":
        first = table.take(np.arange(min(len(table), 50))).texts(name).drop_nulls()
        if len(first) and first.str.contains(_CODED_CELL).all():
            return 30
    return None
