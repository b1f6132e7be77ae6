"""Playing a bandit whose state and log are kept in files."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from paclearn.errors import InputError
from paclearn.files import BANDIT_LOG, format_of, replacing
from paclearn.holdout.tournament import mixed_seed
from paclearn.keeping import Autosave, owning
from paclearn.model.sketch import content_hashes
from paclearn.options import flag
from paclearn.progress import track
from paclearn.tables import Table
from paclearn.tables.sources import library_errors
from paclearn.tables.writing import write_csv
from paclearn.verbs.bandit.options import BanditOptions
from paclearn.verbs.bandit.player import Bandit
from paclearn.verbs.bandit.policy import rewards_in
from paclearn.wording import listed, quoted


@contextmanager
def kept(
    request: BanditOptions, arms: tuple[str, ...], state: Path | None, log: Path | None
) -> Iterator[tuple[Bandit, Autosave]]:
    """Start or resume a bandit, and keep its state and its log up to date."""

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


def _player(request: BanditOptions, arms: tuple[str, ...], state: Path | None) -> Bandit:
    asked, defaults = vars(request), vars(BanditOptions())
    given = {name: asked[name] for name in defaults if asked[name] != defaults[name]}
    if state is None or not state.exists():
        if not arms:
            raise InputError("Name the arms, as in --arm red --arm blue.")
        return Bandit(arms, **given)
    player = Bandit.load(state)
    changed = [flag(name) for name in given if given[name] != getattr(player.settings, name)]
    if changed := changed + ["--arm"] * (bool(arms) and {*arms} != {*player.arms}):
        raise InputError(
            f"{state} was started with another {listed(changed)}. Drop that, or use a new --state."
        )
    return player


def _is_own_log(player: Bandit, log: Path) -> bool:
    """Whether a file is empty, or holds the start of this bandit's log and nothing else."""
    if format_of(log) != BANDIT_LOG:
        return not log.stat().st_size
    with library_errors(str(log), "a log"):
        written = pl.read_csv(log.read_bytes(), infer_schema=False)[:, :4]
    write_csv([player.log().head(len(written))], buffer := io.BytesIO())
    own = pl.read_csv(buffer.getvalue(), infer_schema=False)[:, :4]
    filled = pl.col("reward").fill_null(own["reward"])
    return len(own) == len(written) and written.with_columns(filled).equals(own)


def play_table(player: Bandit, table: Table, context: Sequence[str], autosave: Autosave) -> int:
    """Play on a table with a column of rewards for each arm; return the number of rows played.

    The rows come in a random order, since files are often sorted, and none is ever played twice.
    """
    rewards = {arm: rewards_in(table, arm).tolist() for arm in player.arms}
    for arm in player.arms:
        if (blank := np.isnan(table.numbers(arm))).any():
            place = table.place(int(blank.argmax()))
            raise InputError(f"{table.name}, {place}: {quoted(arm)} has no reward. Fill it in.")
    cells = {
        name: (table.numbers(name).tolist() if table.kind(name) == "number" else table.texts(name))
        for name in map(table.find, context)
    }
    digest, seed = table.digest(), player.settings.seed
    if digest not in player.replayed:  # A state of version 1 goes on in the order that it began.
        digest, seed = f"{digest} mixed", mixed_seed(seed, content_hashes(table, table.names))
    start = player.replayed.setdefault(digest, 0)
    shuffler = np.random.default_rng(seed).spawn(1)[0]
    rows = shuffler.permutation(len(table))[start:].tolist()
    for row in track(rows, "Playing", len(rows)):
        if player.done:
            break
        with autosave.step():
            choice = player.choose({name: cells[name][row] for name in cells} if cells else None)
            player.replayed[digest] += 1
            player.reward(choice, rewards[choice.arm][row])
    return player.replayed[digest] - start
