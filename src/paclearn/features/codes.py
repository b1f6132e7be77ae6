"""Numbers that are no amounts: special codes such as -9999, and names such as occupation 17."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.tables import Table
from paclearn.tables.dates import NO_DATES

_CODE = re.compile(r"-?(?:9+[6-8]?|8{2,}|7{3,}|6{3,}|9{2,}\.9+)|-[1-8]|-200|-32768|365243")
_MOST_CODES = 5
_MOST_ROWS = 20_000


def check_special(table: Table, given: Sequence[str]) -> None:
    """Refuse a ``--special`` that is no number or date, or names no column."""
    for column, _, text in (option.rpartition("=") for option in given):
        if column:
            table.find(column)
        if text.strip().lower() != "none" and _cell(text).kind("code") == "category":
            raise InputError(f'--special takes a number, a date or none, and not "{text}".')


def special_codes(table: Table, name: str, given: Sequence[str], guess: bool) -> tuple[float, ...]:
    """The codes of a column of numbers or dates: those of ``--special``, or else its rows' own."""
    parts = ((column or name, text) for column, _, text in (one.rpartition("=") for one in given))
    texts = [text for column, text in parts if table.has(column) and table.find(column) == name]
    dated = table.kind(name) == "date"
    cells = [cell for cell in map(_cell, texts) if cell.kind("code") == table.kind(name)]
    if cells or "none" in map(str.lower, texts):
        codes = {float((cell.days if dated else cell.numbers)("code")[0]) for cell in cells}
        return tuple(sorted(code for code in codes if not np.isnan(code)))
    if not dated:
        values = table.numbers(name) if guess else np.empty(0)
        return outlying_codes(values) or _negative_codes(values)
    days = np.floor(table.days(name))
    found = np.isin(days, NO_DATES)
    others = days[~found & ~np.isnan(days)]
    met = np.unique(days[found]).tolist() if len(others) else []
    return tuple(day for day in met if np.abs(others - day).min() > 366)


def _cell(text: str) -> Table:
    return Table.from_columns({"code": [text]})


def outlying_codes(values: Floats) -> tuple[float, ...]:
    """Values like -9999 or 999 at an end of a column, further from the rest than those spread."""
    if not len(values) or not any(_is_code(end.reduce(values)) for end in (np.fmin, np.fmax)):
        return ()
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    common = np.where((counts > 2) | (distinct <= -999), distinct, np.nan)
    ends = (common[:_MOST_CODES], common[::-1][:_MOST_CODES])
    low, high = (len(list(takewhile(_is_code, end))) for end in ends)
    # The longest runs are tried first, so that -8888 does not count among the ordinary values.
    for below, above in sorted(np.ndindex(low + 1, high + 1), key=sum, reverse=True):
        rest = distinct[below : len(distinct) - above]
        if len(rest) < 2:
            continue
        codes = np.setdiff1d(distinct, rest)
        gaps = np.maximum(rest[0] - codes, codes - rest[-1])
        far = (gaps > (rest[-1] - rest[0]) * (1 if len(rest) > 4 else 4)) & (np.abs(codes) > 8)
        if (far | (codes <= -99) & (rest[0] >= 0)).all():
            return tuple(codes.tolist())
    return ()


def _negative_codes(values: Floats) -> tuple[float, ...]:
    """A few common values like -1 or -9, in a column that is otherwise never negative."""
    if not len(values) or np.fmin.reduce(values) not in range(-9, 0):
        return ()
    codes, counts = np.unique(values[values < 0], return_counts=True)
    others = np.unique(values[:_MOST_ROWS][values[:_MOST_ROWS] >= 0], return_counts=True)[1]
    if len(codes) > 3 or len(others) < 20 or not all(map(_is_code, codes)):
        return ()
    apart = codes[-1] < -5 or counts.min() > 5 * max(np.median(others[:5]), 1)
    return tuple(codes.tolist()) if apart and counts.min() > 2 else ()


def _is_code(value: float) -> bool:
    return _CODE.fullmatch(f"{value:.15g}") is not None


def has_no_order(values: Floats, outcomes: Floats) -> bool:
    """Whether the outcomes (first axis) jump about from each whole number to the next.

    Along an amount, each value's mean outcome is near that of its two neighbours. Among names it
    is as far from them as from any other.
    """
    known = ~np.isnan(values)
    levels, places, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    rows, common = counts.sum(), counts >= 5
    if len(levels) > min(250, rows / 10) or common.sum() < 5 or (levels % 1).any():
        return False
    if counts[common].sum() < 0.9 * rows or counts.max() > rows / 2:
        return False
    means = np.array([np.bincount(places, one) / counts for one in outcomes[:, known]])
    # A rare class varies most where it is met, so a value's own variance counts if it is larger.
    own = np.array([np.bincount(places, one**2) / counts for one in outcomes[:, known]]) - means**2
    overall = outcomes[:, known].var(axis=1, keepdims=True)
    means, noise = means[:, common], (np.maximum(own, overall) / counts + 1e-300)[:, common]
    bends = means[:, 1:-1] - (means[:, :-2] + means[:, 2:]) / 2
    chance = noise[:, 1:-1] + (noise[:, :-2] + noise[:, 2:]) / 4
    surprise = bends**2 / chance
    clear = surprise.sum() > bends.size + 12 * np.sqrt(bends.size)
    widespread = (surprise > 4).any(axis=0).sum() >= max(3, common.sum() / 6)
    rough = np.mean(bends**2 - chance) / 1.5
    spread = np.mean((means - means.mean(axis=1, keepdims=True)) ** 2 - noise)
    return bool(clear and widespread and rough > spread / 2)
