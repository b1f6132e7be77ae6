"""Asking for labels one at a time, with every answer on disk at once."""

from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec

from paclearn.errors import InputError
from paclearn.model.file import read_document, write_document

FORMAT = "paclearn-labels"
VERSION = 1


class Command(Enum):
    """What an oracle may return in place of a label, or of None for a skip."""

    UNDO = "undo"
    QUIT = "quit"


class Answer(NamedTuple):
    """The label given to a row of the pool, counted from 0; None if it was skipped."""

    row: int
    label: str | None


class Journal(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The answers so far, and all that was fixed before the first.

    ``budget`` is the first run's. The rest must be the same for a later run to resume. The
    shuffles have a seed that is ``mixed`` with the rows, except in the files of version 1.
    """

    fixed: dict[str, str]
    budget: int | None
    answers: tuple[Answer, ...] = ()
    mixed: bool = False


Oracle = Callable[[int, Sequence[Answer]], str | Command | None]


class Questions(Protocol):
    """A choice of rows that depends on the seed and the answers alone, so it can be resumed."""

    def next_row(self, answers: Sequence[Answer]) -> int | None:
        """The row to ask about next, or None if there is no more to ask."""


def is_mixed(path: Path | None) -> bool:
    """Whether the shuffles of this file's answers, or of new ones, go by a mixed seed."""
    return path is None or not path.exists() or read_document(path, FORMAT, VERSION, Journal).mixed


def open_journal(path: Path | None, fresh: Journal, rows: int) -> Journal:
    """Resume the answers in a file, if it exists and is about the same pool and choices."""
    if path is None or not path.exists():
        return fresh
    journal = read_document(path, FORMAT, VERSION, Journal)
    for name in sorted(journal.fixed.keys() | fresh.fixed.keys()):
        if journal.fixed.get(name) != fresh.fixed.get(name):
            raise InputError(
                f"The answers in {path} were given with another {name}. "
                "Use the same as then, or name a new file with --state."
            )
    unasked = set(range(rows))
    for row, _ in journal.answers:
        if row not in unasked:
            why = " twice" if 0 <= row < rows else f", and the pool has rows 0 to {rows - 1:,}"
            raise InputError(f"{path} answers row {row}{why}. Take that answer out of the file.")
        unasked.remove(row)
    return journal


def interview(
    questions: Questions, oracle: Oracle, journal: Journal, path: Path | None, budget: int | None
) -> tuple[Answer, ...]:
    """Ask until the budget or the questions run out, or the oracle quits."""
    answers = list(journal.answers)

    def save() -> None:
        if path is not None:
            write_document(
                path, FORMAT, VERSION, msgspec.structs.replace(journal, answers=(*answers,))
            )

    save()  # Find out now if the answers could not be kept.
    while budget is None or len(answers) < budget:
        if (row := questions.next_row(answers)) is None:
            break
        reply = oracle(row, answers)
        if reply is Command.QUIT:
            break
        if reply is Command.UNDO:
            del answers[-1:]
        else:
            answers.append(Answer(row, reply))
        save()
    return tuple(answers)
