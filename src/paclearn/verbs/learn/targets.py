"""What is judged from the labels: whether they are classes, and which numbers are no amounts."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from itertools import islice

import numpy as np
from msgspec.structs import replace

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.features.codes import outlying_codes, special_codes
from paclearn.features.encoder import Encoder
from paclearn.features.roles import is_quantity
from paclearn.options import names
from paclearn.pipeline.roles import input_columns, used_columns
from paclearn.proof.budget import Share
from paclearn.tables import Labels, Table
from paclearn.tables.style import Style
from paclearn.verbs.learn.options import LearnOptions
from paclearn.wording import number, quoted

_MOST_CLASSES = 20
_FEWEST_GRADES = 5
_MARKERS = ("na", "n/a", "#n/a", "nan", "null", "?")
_NO_LABEL = 'Read %s in %s as no label; add --special "none" to keep it.'
_READINGS = {
    "classification": ("classes", "regression"),
    "regression": ("amounts", "classification"),
}
_LARGEST = 1e75
"""Beyond this, the squares of squares that fitting takes would overflow."""
_MOST_ROWS, _MOST_COLUMNS = 20_000, 200
_CLASS_NAME = re.compile(r"class(?!_)|label|type|categor|digit|species|cluster|类", re.IGNORECASE)


@dataclass(frozen=True)
class _Guessed(LearnOptions):
    """A run whose target was read with the help of held-out labels. It pays for both readings."""

    @property
    def share(self) -> Share:
        return super().share.one_of(2, "readings of the target")


def settle_target(
    table: Table, target: str, request: LearnOptions, for_classes: bool
) -> tuple[Table, LearnOptions, str, tuple[str, ...]]:
    """Say whether the task is classification or regression, with a note on any guess.

    ``for_classes`` says that an option was given that only classes have. A guess is free if any
    training half of the rows would have led to it. Otherwise the options come back with half of
    delta, so that the certificates of both readings hold together.
    """
    if table.kind(target) == "category" and (marker := _marker(table, target, request)):
        others = [level for level in table.categories(target)[1] if level != marker]
        table = table.read_as([Style(target, "category", had_blanks=True)], {target: others})
        note = _NO_LABEL % (marker, quoted(target))
        return table, _paying(request), request.task or "classification", (note,)
    if request.task == "classification" or table.kind(target) != "number":
        return table, request, request.task or "classification", ()
    values, special = table.numbers(target), names(request.special)
    codes = special_codes(table, target, special, guess=False)
    guessed = not special and bool(codes := outlying_codes(values))
    if codes := tuple(code for code in codes if code in values):
        table = table.read_as([replace(table.style(target, codes), voids=codes)])
        values = table.numbers(target)
    notes = tuple(_NO_LABEL % (number(code), quoted(target)) for code in codes)
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    task = request.task or "classification"
    if request.task is None and len(distinct) > 2:
        whole = distinct == distinct.round()
        few = whole.all() and len(distinct) <= min(_MOST_CLASSES, counts.sum() / 2)
        graded = few and not for_classes and _are_grades(table, target, request, counts)
        covered = request.coverage is not None and not for_classes
        task = "classification" if few and not (graded or covered) else "regression"
        guessed |= 2 * np.sort(counts[whole])[-_MOST_CLASSES:].sum() >= counts.sum()
        taken, other = _READINGS[task]
        notes += (
            f"The {len(distinct):,} different numbers in {quoted(target)} are taken as {taken} "
            f"({task}){', since they have an order' * bool(graded)}; "
            f"--task {other} overrides this.",
        )
    if task == "regression" and np.abs(distinct).max(initial=0) > _LARGEST:
        row = int(np.nanargmax(np.abs(values)))
        raise InputError(
            f"{table.name}, {table.place(row)}: {number(values[row])} in {quoted(target)} is too "
            "large to compute with. Correct it, or name it with --special."
        )
    return table, _paying(request) if guessed else request, task, notes


def _paying(request: LearnOptions) -> LearnOptions:
    return _Guessed(**{one.name: getattr(request, one.name) for one in fields(request)})


def _marker(table: Table, target: str, request: LearnOptions) -> str | None:
    """A rare label such as NA that the file also writes for its missing numbers."""
    cells, levels = table.categories(target)
    found = [level for level in levels if level.lower() in _MARKERS]
    if len(found) != 1 or len(levels) < 3 or request.special or table.blanks(target).any():
        return None
    if np.mean(cells == levels.index(found[0])) > 0.1:
        return None
    numeric = (name for name in table.names if table.kind(name) == "number")
    gappy = islice((name for name in numeric if table.blanks(name).any()), 3)
    return found[0] if any((table.texts(name) == found[0]).any() for name in gappy) else None


def _are_grades(table: Table, target: str, request: LearnOptions, counts: Ints) -> bool:
    """Whether the other columns change steadily from each value of the target to the next."""
    if len(counts) < _FEWEST_GRADES or _CLASS_NAME.search(target):
        return False
    if is_quantity(target):
        return True
    labelled = np.flatnonzero(~table.blanks(target))
    rows = table.take(labelled[:: len(labelled) // _MOST_ROWS + 1])
    levels, places, sizes = np.unique(rows.numbers(target), return_inverse=True, return_counts=True)
    shown, steady, steps = 0.0, 0.0, levels - levels[0]
    for values in _views(rows, input_columns(table, request, target)[:_MOST_COLUMNS]):
        ranks = np.searchsorted(np.sort(values), values).astype(float)
        if ranks.any():
            means = np.bincount(places, (ranks - ranks.mean()) / ranks.std()) / sizes
            # Chi-squares: of any difference between the values, and of what a line leaves of it.
            line = np.polyval(np.polyfit(steps, means, 1, w=sizes**0.5), steps)
            total, left = (float(sizes @ part**2) for part in (means, means - line))
            if total > len(levels) + 4 * len(levels) ** 0.5:
                shown += total - (len(levels) - 1)
                steady += total - left - 1
    if not shown:  # Then only the counts can tell: grades thin out towards both ends.
        return bool(len(counts) > 6 and 4 * max(counts[0], counts[-1]) < counts.max())
    # Counts of events start at 0 and soon thin out. They need not move the columns in a line.
    counted = levels[0] == 0 and (np.diff(counts[:4]) < 0).all() and counts[0] > 20 * counts[-1]
    return steady > (0.5 if counted else 0.7) * shown


def _views(table: Table, columns: tuple[str, ...]) -> Iterator[Floats]:
    """Each column as numbers. Of categories, that is whether a cell holds the commonest."""
    for name in columns:
        if table.kind(name) == "category":
            cells = table.categories(name)[0] + 1
            yield (cells == np.bincount(cells).argmax()).astype(float)
        else:
            with suppress(InputError):  # A stray word is named later, with its mend.
                yield np.nan_to_num(table.values(name), nan=-np.inf)


def recoding(
    table: Table, request: LearnOptions, target: str, labels: Labels | None = None
) -> Callable[[Encoder, Table], Encoder] | None:
    """How training rows revise the features. A learner chosen by name takes numbers as they are."""
    if request.learner not in ("auto", "scorecard") or request.transform:
        return None
    return partial(_recoded, target, labels, used_columns(table, request), names(request.special))


def _recoded(
    target: str,
    labels: Labels | None,
    use: tuple[str, ...],
    special: tuple[str, ...],
    encoder: Encoder,
    training: Table,
) -> Encoder:
    some = training.take(np.arange(0, len(training), len(training) // _MOST_ROWS + 1))
    if labels is None:
        amounts = some.numbers(target)
        outcomes = np.searchsorted(np.sort(amounts), amounts)[None, :]
        encoder = replace(encoder, styles=(*encoder.styles, training.style(target)))
    else:
        own = Labels.of(some, target, labels.names)
        outcomes = own.codes == np.argsort(-own.counts)[: min(len(own.names) - 1, 5), None]
    return encoder.with_codes(training, some, outcomes.astype(float), use, special)
