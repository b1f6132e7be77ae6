"""Noticing that many rows belong to one customer, patient or user."""

import re
from collections.abc import Iterable

import numpy as np

from paclearn.arrays import Ints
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
_CODED_CELL = r"^([A-Za-z]{1,8}[-_]?\d{3,}|[0-9a-fA-F]{8}[0-9a-fA-F-]{8,}|\S+@\S+\.\S+)$"
_NEGLIGIBLE = 0.02


def check_identifiers(table: Table, columns: Iterable[str]) -> None:
    """Stop if a column that names people or things repeats, so that its rows may be alike."""
    for name in identifier_columns(table, columns):
        cells = table.cell_codes(name)[~table.blanks(name)]
        check_repeats(table.name, name, np.unique(cells, return_counts=True)[1])


def identifier_columns(table: Table, columns: Iterable[str]) -> list[str]:
    """The columns whose names or cells look like those of identifiers."""
    first = table.take(np.arange(min(len(table), 50)))
    return [
        name
        for name in columns
        if _ENTITY.fullmatch(name) or _NAMED_ID.search(name) or _coded(first, name)
    ]


def check_repeats(data: str, name: str, counts: Ints, scale: int = 1) -> None:
    """Stop if an identifier repeats; ``counts`` covers one in ``scale`` of its values."""
    values, rows = len(counts) * scale, int(counts.sum()) * scale
    # With fewer values than this, it is a category that new rows will share, such as a shop.
    fewest = 5 if _ENTITY.fullmatch(name) else 50
    if values >= fewest and rows - values > max(_NEGLIGIBLE * rows, 2):
        about = "about " if scale > 1 else ""
        raise InputError(
            f'"{name}" looks like an identifier, and it repeats: {about}{values:,} '
            f"values in {rows:,} rows of {data}. Rows that share one are rarely independent, "
            f"which would make the certificate false. Add --group {quoted(name)} to certify "
            "for a new one of them, or --repeats genuine if the rows are independent."
        )


def _coded(table: Table, name: str) -> bool:
    if table.kind(name) != "category":
        return False
    texts = table.cells(name).cast(str).drop_nulls()
    return len(texts) > 0 and bool(texts.str.contains(_CODED_CELL).all())
