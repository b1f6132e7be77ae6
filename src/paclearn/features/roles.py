"""Telling identifiers, codes and free text from ordinary columns."""

import re
from functools import lru_cache

import numpy as np

from paclearn.tables import Table

_FEWEST_ROWS = 10

_THINGS = (
    "(?:account|acct|applicant|application|booking|card|case|claim|client|contract|cust|customer"
    "|device|doc|document|emp|employee|household|invoice|item|line|loan|member|message|mobile|movie"
    "|order|participant|passenger|passport|patient|person|phone|policy|product|record|ref|reference"
    "|registration|respondent|roll|row|sample|security|serial|session|sr|student|subject|telephone"
    "|ticket|tracking|transaction|user)"
)
# These match a name as `_words` gives it.
_IDENTIFIER = re.compile(
    r"(?:^| )(?:id|uid|uuid|guid|identifier|ssn|iban|mrn)$|^id |^(?:unnamed 0|row ?names?)$"
    rf"|(?:^| ){_THINGS} ?(?:id|no|nr|num|number|key|ref)$|(?:^| )(?:row|record) index$"
    r"|(?:编号|序号|学号|工号|账号|单号|手机号)$"
)
_NUMBERING = re.compile(
    r"(?:^| )(?:no|nr|number|key|code|phone|serial|idx)$|^(?:index|row)$|nummer$"
)
_QUANTITY = re.compile(
    r"(?:^| )(?:age|year|quarter|month|week|day|hour|time|floor|count|total|amount|price|score"
    r"|dose|size|rank|of|pct|percent|percentage|rate|income|duration|length)s?(?: |$)|. index$"
)
_POSTCODE = re.compile(r"(?:^| )(?:zip|zipcode|post ?code|postal|pin ?code|plz)(?: |$)|邮编$")
_CODE = re.compile(rf"{_POSTCODE.pattern}|(?:^| )(?:fips|naics|sku)(?: |$)|(?:^| )code$|[代编]码$")
_PERSONAL = re.compile(
    r"(?:^| )(?:sur|last|first|family|given|fore|full|host|owner|customer|client|patient|employee"
    r"|passenger|player|student|user) ?name$|^(?:姓名|姓)$"
)
_OWN = re.compile(r"(?:^| )(?:name|address|e ?mail|url)$|名称$|地址$")
_LISTED_NAME = re.compile(r"[^\s,\d]+(?: [^\s,\d]+){0,2}, (\w)[^,\d]{1,60}")
_GRADE = re.compile(r"(?:^| )(?:grade|rating|stars?|points|mark|minutes|children)(?: |$)")
_WEIGHT = re.compile(
    r"(?:^| )(?:sample|sampling|survey|case|row|obs|observation|freq|frequency|person|design|final"
    r"|instance|importance|population|household|hh|p|f) ?(?:weights?|wg?t|wght)$|^fnlwgt$|权重$"
)
_WORD = re.compile(
    r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{1,2}"  # Scripts without spaces.
    r"|[^\W\d_][^\s,.;:!?/，。]*"
)


@lru_cache(maxsize=2**16)
def _words(name: str) -> str:
    """Write ``applicationNo.`` as ``application no``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " no ")
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.casefold()))


def named_like_identifier(name: str) -> bool:
    """Whether a name is like ``customer_id`` or ``phoneNumber``, and unlike ``week_number``."""
    return _IDENTIFIER.search(_words(name)) is not None


def named_like_postcode(name: str) -> bool:
    """Whether a name is like ``zip`` or ``postalCode``."""
    return _POSTCODE.search(_words(name)) is not None


def is_weight(table: Table, name: str) -> bool:
    """Whether a column such as ``sample_weight`` says how much a row counts, not what it is."""
    return _WEIGHT.search(_words(name)) is not None and table.kind(name) == "number"


def names_rows(table: Table, name: str) -> bool:
    """Whether a column holds people's names, or each row's own name or address beside others."""
    if table.kind(name) != "category":
        return False
    if (personal := bool(_PERSONAL.search(_words(name)))) or len(table.names) <= 3:
        return personal
    texts = _sample(table, name)
    if len(set(texts)) <= 0.95 * len(texts):
        return False
    if _OWN.search(_words(name)) or named_like_identifier(name):
        return True
    found = filter(None, map(_LISTED_NAME.fullmatch, texts))  # As in "Hopper, Mrs. Grace".
    return sum(one[1].isupper() for one in found) > 0.9 * len(texts)


def is_quantity(name: str) -> bool:
    """Whether a name such as ``age`` or ``rating`` says that numbers are amounts."""
    return bool(_QUANTITY.search(_words(name)) or _GRADE.search(_words(name)))


def is_code(table: Table, name: str) -> bool:
    """Whether a name such as ``zip`` or ``store_id`` says that whole numbers are not amounts."""
    words = _words(name)
    named = named_like_identifier(name) or (_CODE.search(words) and not _QUANTITY.search(words))
    return bool(named) and _is_whole(table, name)


def is_identifier(table: Table, name: str) -> bool:
    """Whether a column names its rows instead of describing them."""
    if len(table.names) == 1 or table.kind(name) == "date":
        return False
    named = named_like_identifier(name)
    if table.kind(name) == "category":
        cells = _spread(table, 10_000).texts(name).drop_nulls()
        some = cells.head(50).to_list()
        if len(set(some)) < len(some) / 2 or (not named and len(cells) < _FEWEST_ROWS):
            return False
        return cells.n_unique() > 0.9 * len(cells)
    first = table.take(np.arange(min(_FEWEST_ROWS, len(table))))
    if not len(table) or first.loosely(name)[0] % 1 > 0:
        return False
    if not named and (len(table) < _FEWEST_ROWS or _QUANTITY.search(_words(name))):
        return False
    if is_code(table, name) or (_NUMBERING.search(_words(name)) and _is_whole(table, name)):
        codes = np.sort(table.cell_codes(name))
        return bool(np.count_nonzero(np.diff(codes)) + 1 > 0.9 * len(codes))
    return len(first) > 1 and _counts_rows(first, name, np.inf) and _counts_rows(table, name, 4)


def _is_whole(table: Table, name: str) -> bool:
    """Whether no cell of a sample has a fraction. Stray words do not matter here."""
    return not any(re.search(r"\.\d*[1-9]", text) for text in _sample(table, name))


def _counts_rows(table: Table, name: str, mean_step: float) -> bool:
    """Whether whole numbers rise down the file in small steps, as in a part of 1, 2, 3, ..."""
    values = table.loosely(name)
    steps = np.diff(values if table.rows is None else values[np.argsort(table.rows)])
    return bool(steps.min() > 0 and steps.mean() <= mean_step and not (values % 1).any())


def is_free_text(table: Table, name: str) -> bool:
    """Whether a column holds sentences: varied cells of several words, or of unspaced script."""
    if table.kind(name) != "category" or table.is_declared(name):
        return False
    texts = _sample(table, name)
    distinct = list(dict.fromkeys(texts))
    if len(distinct) <= min(0.3 * len(texts), 20):
        return False
    some = distinct[:: len(distinct) // 50 + 1]
    words = sum(len(_WORD.findall(text[:120])) for text in some) / len(some)
    return words >= (3 if len(distinct) > 0.6 * len(texts) else 6)


def _sample(table: Table, name: str) -> list[str]:
    return [text for text in _spread(table, 200).texts(name).to_list() if text is not None]


def _spread(table: Table, rows: int) -> Table:
    """At most so many rows, from all over a table."""
    return table.take(np.arange(0, len(table), len(table) // rows + 1))
