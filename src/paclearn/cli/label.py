"""The ``label`` command, with its questions in the terminal."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from paclearn.cli.output import Json, ModelOut, command, deliver, say
from paclearn.errors import InputError
from paclearn.keeping import owning
from paclearn.pipeline.paths import check_outputs
from paclearn.verbs.label.options import LabelOptions
from paclearn.wording import quoted

if TYPE_CHECKING:
    from paclearn.verbs.label.asking import Answer, Command
    from paclearn.verbs.label.task import Session

_LONGEST_CELL = 1500


@command(LabelOptions)
def label(request: LabelOptions, *, out: ModelOut = None, json: Json = False) -> int:
    """Ask for the labels that matter, to learn a model or to certify one."""
    from paclearn.verbs.label.task import Session, label

    if request.answers is not None:
        return deliver(label.run(request), out, json)
    if request.data == "-":
        raise InputError("The answers come from standard input, so the pool must be a file.")
    name = Path(str(request.data).replace(":", "-")).name.partition(".")[0]
    request = replace(request, state=request.state or Path(f"{name}.labels.json"))
    check_outputs({"out": out, "state": request.state})
    with owning(request.state) as path:
        session = Session(request, path)
        say(f"Each answer is saved at once in {request.state}; the same command resumes.")
        model = session.run(partial(_ask, session))
    return deliver(model, out, json)


def _ask(session: "Session", row: int, answers: Sequence["Answer"]) -> "str | Command | None":
    from paclearn.tables import label_key
    from paclearn.verbs.label.asking import Command

    commands = {"/s": None, "/u": Command.UNDO, "/q": Command.QUIT}
    commands |= {"/skip": None, "/undo": Command.UNDO, "/quit": Command.QUIT}
    budget = f" of {session.budget}" if session.budget else ""
    say(f"\nQuestion {len(answers) + 1}{budget}: {session.pool.place(row)}")
    cells = session.row(row)
    for name, cell in cells.items():
        text = " ".join(("" if cell is None else str(cell)).split())
        more = " ..." * (len(text) > _LONGEST_CELL)
        say(f"  {name:<{max(map(len, cells))}}  {text[:_LONGEST_CELL]}{more}")
    known = session.classes or sorted({one.label for one in answers if one.label is not None})
    choices = ", ".join(map(quoted, known)) or "type a label"
    while True:
        say(f"{session.target}? {choices} (or /s to skip, /u to undo, /q to quit)")
        if (reply := _typed()) is None:
            return Command.QUIT
        if reply.casefold() in commands:
            return commands[reply.casefold()]
        if not reply:
            continue
        matching = [name for name in known if label_key(name) == label_key(reply)]
        if session.classes and not matching:
            matching = [name for name in known if name.casefold().startswith(reply.casefold())]
        if len(matching) == 1:
            return matching[0]
        if session.classes:
            say(f"{quoted(reply)} is not one of the classes.")
        elif len(known) < 2 or _confirmed(reply):
            return reply


def _confirmed(reply: str) -> bool:
    """A third class is more often a slip of the finger."""
    say(f"{quoted(reply)} is a new class. Type it again to keep it.")
    return _typed() == reply


def _typed() -> str | None:
    print("> ", end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    return line.strip() if line else None
