"""The ``bandit`` command."""

import sys
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import msgspec
from cyclopts import Parameter

from paclearn.cli.output import Json, command, destination, emit, say
from paclearn.cli.queries import learning
from paclearn.errors import InputError
from paclearn.verbs.bandit.options import BanditOptions, PolicyOptions, ReplayOptions
from paclearn.wording import harmless

State: TypeAlias = Annotated[
    Path | None, Parameter(help="Keep the bandit in this file, and resume it if it exists.")
]
Log: TypeAlias = Annotated[
    Path | None, Parameter(help="Write every choice, its propensity and its reward here, as CSV.")
]

bandit = learning(
    "bandit", PolicyOptions, "Learn a policy from a log of actions, propensities and rewards."
)


@bandit.command
@command(BanditOptions)
def run(
    request: BanditOptions,
    *,
    arm: tuple[str, ...] = (),
    context: bool = False,
    state: State = None,
    log: Log = None,
) -> int:
    """Print an arm, read its reward from standard input, and repeat.

    Parameters
    ----------
    arm
        An arm's name; repeat for each. A saved state knows its own.
    context
        Before each choice, read one line with a JSON object of texts and numbers.
    """
    from paclearn.verbs.bandit.playing import kept

    lines = filter(None, map(bytes.strip, sys.stdin.buffer))
    with kept(request, arm, state, log) as (player, autosave), destination(None) as screen:
        # The last run ended by offering an arm, so the first reward belongs to that one.
        offered = [] if context else player.awaiting[-1:]
        while not player.done:
            if context and not (line := next(lines, b"")):
                break
            with autosave.step():
                given = _json(line) if context else None
                choice = offered.pop() if offered else player.choose(given)
            screen.write(f"{harmless(choice.arm)}\n".encode())
            screen.flush()
            if not (line := next(lines, b"")):
                break
            with autosave.step():
                player.reward(choice, _json(line))
    say(str(player))
    return int(player.settings.epsilon is not None and not player.done)


@bandit.command
@command(ReplayOptions)
def replay(
    request: ReplayOptions,
    *,
    arm: tuple[str, ...] = (),
    context: tuple[str, ...] = (),
    state: State = None,
    log: Log = None,
    json: Json = False,
) -> int:
    """Play on a table with a column of rewards for each arm, in a random order of its rows.

    Parameters
    ----------
    arm
        A column of rewards; repeat for more. By default, all but the context.
    context
        A column that is known before the choice; repeat for more.
    """
    from paclearn.tables import read
    from paclearn.verbs.bandit.playing import kept, play_table

    table = read(request.data, request.encoding)
    if not arm and not (state and state.exists()):
        arm = table.without(context).names
    with kept(request, arm, state, log) as (player, autosave):
        played = play_table(player, table, context, autosave)
    emit(player, json, notes=[f"Played {played:,} of the {len(table):,} rows of {table.name}."])
    return int(player.settings.epsilon is not None and not player.done)


def _json(line: bytes) -> Any:
    try:
        return msgspec.json.decode(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(
            f"Cannot read the line {line[:60].decode(errors='replace')!r}. Write a reward like 0, "
            '1 or 0.5, and a context like {"device": "phone"}.'
        ) from error
