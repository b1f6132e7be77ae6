"""The ``bandit`` command."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from cyclopts import App, Parameter

from paclearn.cli.output import Json, ModelOut, command, deliver, destination, emit, say
from paclearn.errors import InputError
from paclearn.files import BANDIT_LOG, format_of, replacing
from paclearn.keeping import Autosave, owning
from paclearn.options import flag
from paclearn.verbs.bandit.options import BanditOptions, PolicyOptions
from paclearn.wording import harmless, listed

if TYPE_CHECKING:
    from paclearn.verbs.bandit.player import Bandit

State: TypeAlias = Annotated[
    Path | None, Parameter(help="Keep the bandit in this file, and resume it if it exists.")
]
Log: TypeAlias = Annotated[
    Path | None, Parameter(help="Write every choice, its propensity and its reward here, as CSV.")
]

bandit = App(name="bandit")


@bandit.default
@command(PolicyOptions)
def learn(request: PolicyOptions, *, out: ModelOut = None, json: Json = False) -> int:
    """Learn a policy from a log of actions, propensities and rewards."""
    from paclearn.verbs.bandit.task import bandit

    return deliver(bandit.run(request), out, json)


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
    lines = filter(None, map(bytes.strip, sys.stdin.buffer))
    with _kept(request, arm, state, log) as (player, autosave), destination(None) as screen:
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
    return _status(player)


@bandit.command
def replay(
    data: str,
    *,
    arm: tuple[str, ...] = (),
    context: tuple[str, ...] = (),
    epsilon: float | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    encoding: str | None = None,
    state: State = None,
    log: Log = None,
    json: Json = False,
) -> int:
    """Play on a table with a column of rewards for each arm, in a random order of its rows.

    Parameters
    ----------
    data
        A file, or - for standard input.
    arm
        A column of rewards; repeat for more. By default, all but the context.
    context
        A column that is known before the choice; repeat for more.
    epsilon
        Stop once an arm's mean reward is certified to be within this much of the best arm's.
    confidence
        How sure the certificate is.
    seed
        Seeds every random choice.
    encoding
        The file's text encoding, if the detected one is wrong.
    """
    from paclearn.tables import read
    from paclearn.verbs.bandit.task import replay as play

    table = read(data, encoding)
    if not arm and not (state and state.exists()):
        arm = table.without(context).names
    request = BanditOptions(epsilon=epsilon, confidence=confidence, seed=seed)
    with _kept(request, arm, state, log) as (player, autosave):
        played = play(player, table, context, autosave.step)
    emit(player, json, notes=[f"Played {played:,} of the {len(table):,} rows of {table.name}."])
    return _status(player)


def _player(request: BanditOptions, arms: tuple[str, ...], state: Path | None) -> "Bandit":
    from paclearn.verbs.bandit.player import Bandit

    if state is None or not state.exists():
        if not arms:
            raise InputError("Name the arms, as in --arm red --arm blue.")
        return Bandit(arms, **vars(request))
    player = Bandit.load(state)
    saved, defaults = vars(player.settings), vars(BanditOptions())
    changed = [
        flag(name)
        for name, value in vars(request).items()
        if value not in (defaults[name], saved[name])
    ] + ["--arm"] * (bool(arms) and {*arms} != {*player.arms})
    if changed:
        raise InputError(
            f"{state} was started with another {listed(changed)}. Drop that, or use a new --state."
        )
    return player


@contextmanager
def _kept(
    request: BanditOptions, arms: tuple[str, ...], state: Path | None, log: Path | None
) -> Iterator[tuple["Bandit", Autosave]]:
    """Start or resume a bandit, and keep its state and its log up to date."""
    from paclearn.tables.writing import write_csv

    def save() -> None:
        if state is not None:  # First, so that the log never runs ahead of it.
            player.write(state)
        if log is not None:
            with replacing(log, BANDIT_LOG, private=True) as file:
                write_csv([player.log()], file)

    with owning(state), owning(log):
        player = _player(request, arms, state)
        if log is not None and log.is_file() and not _is_own_log(player, log):
            raise InputError(
                f"--log {log} exists, and no --state here carries it on. Choose another name."
            )
        with Autosave(save) as autosave:
            with autosave.step():  # Write both, even if no round is played.
                pass
            yield player, autosave


def _is_own_log(player: "Bandit", log: Path) -> bool:
    """Whether a file is empty, or holds the start of this bandit's log and nothing else."""
    import polars as pl

    from paclearn.tables.sources import library_errors
    from paclearn.tables.writing import write_csv

    if format_of(log) != BANDIT_LOG:
        return not log.stat().st_size
    with library_errors(str(log), "a log"):
        written = pl.read_csv(log.read_bytes(), infer_schema=False)
        buffer = io.BytesIO()
        write_csv([player.log().head(len(written))], buffer)
        own = pl.read_csv(buffer.getvalue(), infer_schema=False)
    if len(own) < len(written):
        return False
    same = written.with_columns(pl.col("reward").fill_null(own["reward"]))
    return same[:, :4].equals(own[:, :4])


def _json(line: bytes) -> Any:
    import msgspec

    try:
        return msgspec.json.decode(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(
            f"Cannot read the line {line[:60].decode(errors='replace')!r}. Write a reward like 0, "
            '1 or 0.5, and a context like {"device": "phone"}.'
        ) from error


def _status(player: "Bandit") -> int:
    return int(player.settings.epsilon is not None and not player.done)
