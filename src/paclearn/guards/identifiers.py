"""Noticing that many rows belong to one customer, patient or user."""

import re
from collections.abc import Iterable

import numpy as np

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.features.roles import is_free_text, named_like_identifier
from paclearn.guards.copies import multiplicities
from paclearn.tables import Table
from paclearn.wording import quoted

_PERSON = re.compile(
    r"(customer|cust|client|patient|user|subject|participant|person|member|account|household"
    r"|employee|applicant|borrower|respondent|student|driver|speaker|player)"
    r"[ _.-]?(id|no|nr|nbr|num|number|code|key|ref|name|#)?|(客户|用户|患者|学生)(编号|号|id)?"
    r"|(full[ _]?)?name|phone|mobile|e-?mail|姓名",
    re.IGNORECASE,
)
# New rows mostly share these with old ones, unless there are very many.
_CATALOGUE = re.compile(
    r"item|product|store|shop|branch|category|type|status|region|country|state|city|channel"
    r"|company|employer|公司|campaign|plan|department|dept|sku",
    re.IGNORECASE,
)
_CODED_CELL = r"^([A-Za-z]{1,8}[-_]?\d{3,}|[0-9a-fA-F]{8}[0-9a-fA-F-]{8,}|\S+@\S+\.\S+)$"
_NEGLIGIBLE = 0.02

GROUP_OR = "Add --group {name} to certify for a new one of them, or %s if the rows are independent."


def check_identifiers(table: Table, columns: Iterable[str], mend: str) -> None:
    """Stop if a column that names people or things repeats, so that its rows may be alike."""
    for name in identifier_columns(table, columns):
        counts = multiplicities(table.cell_codes(name)[~table.blanks(name)])
        check_repeats(table.name, name, counts, 1, mend)


def identifier_columns(table: Table, columns: Iterable[str]) -> list[str]:
    """The columns whose names or cells look like those of identifiers."""
    first = table.take(np.arange(min(len(table), 50)))
    return [
        name
        for name in columns
        if named_like_identifier(name)
        or (_PERSON.fullmatch(name) and not is_free_text(first, name))
        or name.casefold() in {"company", "employer", "公司"}
        or _coded(first, name)
    ]


def repeats_too_often(name: str, counts: Ints, scale: int) -> bool:
    """Whether an identifier repeats; ``counts`` covers one in ``scale`` of its values."""
    values, rows = len(counts) * scale, int(counts.sum()) * scale
    fewest = 5 if _PERSON.fullmatch(name) else 50 if _CATALOGUE.search(name) else 10
    return values >= fewest and rows - values > max(_NEGLIGIBLE * rows, 2)


def check_repeats(data: str, name: str, counts: Ints, scale: int, mend: str) -> None:
    """Stop if an identifier `repeats_too_often`. In ``mend``, {name} stands for the column."""
    if repeats_too_often(name, counts, scale):
        about = "about " if scale > 1 else ""
        raise InputError(
            f'"{name}" looks like an identifier, and it repeats: {about}{len(counts) * scale:,} '
            f"values in {counts.sum() * scale:,} rows of {data}. Rows that share one are rarely "
            f"independent, which would make the certificate false. {mend.format(name=quoted(name))}"
        )


def _coded(table: Table, name: str) -> bool:
    if table.kind(name) != "category":
        return False
    texts = table.cells(name).cast(str).drop_nulls()
    return len(texts) > 0 and bool(texts.str.contains(_CODED_CELL).all())
