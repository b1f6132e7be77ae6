"""Names and spellings that suggest an identifier. They lower the evidence that a guard needs."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from paclearn.features.roles import is_free_text, named_like_identifier
from paclearn.tables import Table

_PEOPLE = (
    "(customer|cust|client|patient|user|subject|participant|person|member|account|household"
    "|employee|applicant|borrower|respondent|student|driver|speaker|player|donor)"
)
_NUMBERED_PERSON = re.compile(
    rf"{_PEOPLE}[ _.-]?(id|no|nr|nbr|num|number|code|key|ref|#)"
    "|(客户|用户|患者|学生)(编号|号|id)|mrn",
    re.IGNORECASE,
)
_PERSON = re.compile(
    rf"{_PEOPLE}([ _.-]?name)?|客户|用户|患者|学生|full[ _]?name|phone|mobile|e-?mail|姓名",
    re.IGNORECASE,
)
_CODED_CELL = r"^([A-Za-z]{1,12}[-_ ]?\d{%d,}|[0-9a-fA-F]{8}[0-9a-fA-F-]{8,}|\S+@\S+\.\S+)$"


def numbers_people(name: str) -> bool:
    """Whether a name is like ``patient_id``, which leaves little doubt about what it holds."""
    return _NUMBERED_PERSON.fullmatch(name) is not None


def is_named(table: Table, name: str) -> bool:
    """Whether a column is named like an identifier, or after a kind of person."""
    if named_like_identifier(name) or numbers_people(name):
        return True
    return _PERSON.fullmatch(name) is not None and not is_free_text(_first(table), name)


def foremost(table: Table, columns: Sequence[str], most: int) -> list[str]:
    """The first of a wide table's columns, and as many later ones that `is_named` suspects."""
    return [*columns[:most], *[name for name in columns[most:] if is_named(table, name)][:most]]


def is_coded(table: Table, name: str, digits: int = 1) -> bool:
    """Whether the cells look like ``C00123``, a UUID or an e-mail address."""
    if table.kind(name) != "category":
        return False
    texts = _first(table).cells(name).cast(str).drop_nulls()
    return len(texts) > 0 and bool(texts.str.contains(_CODED_CELL % digits).all())


def identifier_columns(table: Table, columns: Iterable[str]) -> list[str]:
    """The columns whose names or cells look like those of identifiers."""
    return [
        name
        for name in columns
        if is_named(table, name) or name.casefold() == "name" or is_coded(table, name, digits=3)
    ]


def _first(table: Table) -> Table:
    return table.take(np.arange(min(len(table), 50)))
