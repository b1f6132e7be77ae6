"""Asking for labels one at a time, with every answer on disk at once."""

from collections import Counter
from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from paclearn.errors import InputError
from paclearn.model.file import write_document

FORMAT, VERSION = "paclearn-labels", 1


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

    def check(self, fixed: dict[str, str], rows: int, path: Path | None) -> None:
        """Stop unless the answers are about a pool of so many rows, with these choices."""
        for name in sorted(self.fixed.keys() | fixed.keys()):
            if self.fixed.get(name) != fixed.get(name):
                raise InputError(
                    f"The answers in {path} were given with another {name}. "
                    "Use the same as then, or name a new file with --state."
                )
        for row, times in Counter(row for row, _ in self.answers).items():
            if times > 1 or not 0 <= row < rows:
                why = " twice" if 0 <= row < rows else f", and the pool has rows 0 to {rows - 1:,}"
                raise InputError(f"{path} answers row {row}{why}. Take that answer out of it.")


Oracle = Callable[[int, Sequence[Answer]], str | Command | None]
Questions = Callable[[Sequence[Answer]], int | None]
"""Gives the next row, if any. It depends on the seed and the answers alone, so it can resume."""


def interview(
    questions: Questions, oracle: Oracle, journal: Journal, path: Path | None, budget: int | None
) -> list[Answer]:
    """Ask until the budget or the questions run out, or the oracle quits."""
    answers = list(journal.answers)
    while True:
        if path is not None:  # The first save finds out whether the answers can be kept.
            write_document(path, FORMAT, VERSION, replace(journal, answers=tuple(answers)))
        row = questions(answers) if budget is None or len(answers) < budget else None
        if row is None or (reply := oracle(row, answers)) is Command.QUIT:
            return answers
        if reply is Command.UNDO:
            del answers[-1:]
        else:
            answers.append(Answer(row, reply))
