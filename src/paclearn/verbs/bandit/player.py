"""The choose-then-reward loop."""

import hashlib
import math
import os
import threading
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

import msgspec
import numpy as np
import polars as pl

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.keeping import owning
from paclearn.model.file import read_document, write_document
from paclearn.model.result import result_text
from paclearn.proof.certificate import Certificate, Quantity, claim, issue
from paclearn.proof.evidence import ArmTotals
from paclearn.verbs.bandit.arms import ArmLines, ArmTallies, thompson_chances
from paclearn.verbs.bandit.options import BanditOptions
from paclearn.wording import counted, quoted

FORMAT, VERSION = "paclearn-bandit", 1
_LOG_COLUMNS = {"step": int, "action": str, "propensity": float, "reward": float}

Context: TypeAlias = dict[str, str | float | None]

_DRAWS_AT_ONCE = 1024
# Without a context, the chances are worked out again once the rewards have grown by this share.
_STALE = 0.03
_ASSUMPTION = (
    "This holds if each arm's rewards come from one source that does not change, "
    "independently of each other."
)
# One for all bandits, since a lock of its own would stop a bandit from being copied or pickled.
_TURN = threading.RLock()


class Choice(NamedTuple):
    """The arm chosen at a step, and the exact probability with which it was drawn."""

    step: int
    arm: str
    propensity: float


class _State(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The settings and the log, from which all beliefs are worked out again."""

    arms: tuple[str, ...]
    epsilon: float | None
    confidence: float
    seed: int
    chosen: Ints
    propensities: Floats
    rewards: Floats
    contexts: list[Context]
    chances: list[float]
    due: int
    verdict: ArmTotals | None
    replayed: dict[str, int]

    def __post_init__(self) -> None:
        chosen, rewards, chances = self.chosen, self.rewards, self.chances
        fits = chosen.shape == self.propensities.shape == rewards.shape == (len(chosen),)
        if not (fits and len(self.contexts) in (0, len(chosen)) and chosen.dtype.kind == "i"):
            raise ValueError("its log is incomplete")
        if ((chosen < 0) | (chosen >= len(self.arms)) | (rewards < 0) | (rewards > 1)).any():
            raise ValueError("its log has an impossible arm or reward")
        if len(chances) != len(self.arms) or min(chances) < 0 or not math.isclose(sum(chances), 1):
            raise ValueError("its chances do not add up to 1")
        if self.verdict and not len(self.verdict.pulls) == len(self.arms) > self.verdict.leader:
            raise ValueError("its verdict is about other arms")


class Bandit:
    """Chooses among arms, learns from rewards between 0 and 1, and logs exact propensities.

    It samples each arm with about its chance of being the best (Thompson, 1933). With ``epsilon``
    it races the leader against its rivals instead; once the leader is certified to be within
    ``epsilon`` of the best arm, `done` is true and only that arm is chosen. Threads may share it.

    Examples
    --------
    >>> bandit = Bandit(["red", "blue"], epsilon=0.1)
    >>> while not bandit.done:
    ...     choice = bandit.choose()
    ...     bandit.reward(choice, choice.arm == "blue")
    >>> bandit.best
    'blue'
    """

    def __init__(
        self,
        arms: Iterable[object],
        *,
        epsilon: float | None = None,
        confidence: float = 0.95,
        seed: int = 0,
    ) -> None:
        self.settings = BanditOptions(epsilon=epsilon, confidence=confidence, seed=seed)
        self.arms = (arms,) if isinstance(arms, str) else tuple(map(str, arms))
        self._places = {arm: place for place, arm in enumerate(self.arms)}
        if not 2 <= len(self._places) == len(self.arms) or not all(map(str.strip, self.arms)):
            raise InputError("A bandit needs two or more arms, each with a name of its own.")
        self.replayed: dict[str, int] = {}
        """How many rows of each table of rewards, by digest, have been played."""
        self._choices: list[Choice] = []
        self._rewards: dict[int, float] = {}
        self._contexts: list[Context] = []
        self._tallies, self._lines = ArmTallies(len(self.arms)), ArmLines(len(self.arms))
        self._chances: list[float] = []
        self._borders: list[float] = []
        self._draws: list[float] = []
        self._due = 0
        self._verdict: ArmTotals | None = None
        self._known_files: dict[Path, bytes | None] = {}
        self._refresh()

    def choose(self, context: Mapping[str, object] | None = None) -> Choice:
        """Draw an arm. Give a context of texts and numbers at every step, or at none."""
        with _TURN:
            step = len(self._choices)
            if context is not None or self._contexts:
                self._take_context(context)
            if not step % _DRAWS_AT_ONCE or not self._draws:
                rng = np.random.default_rng([self.settings.seed, step // _DRAWS_AT_ONCE])
                self._draws = rng.random(_DRAWS_AT_ONCE).tolist()
            arm = bisect_right(self._borders, self._draws[step % _DRAWS_AT_ONCE])
            choice = Choice(step, self.arms[arm], self._chances[arm])
            self._choices.append(choice)
            self._tallies.pulls[arm] += 1
            return choice

    def reward(self, choice: Choice | int, reward: float) -> None:
        """Report what a choice, or the one with this step, earned. Rewards may come late."""
        with _TURN:
            step = choice.step if isinstance(choice, Choice) else choice
            if not 0 <= step < len(self._choices) or step in self._rewards:
                raise InputError(f"Step {step} awaits no reward: it has one, or was never chosen.")
            if not (isinstance(reward, int | float | np.bool_ | Real) and 0 <= reward <= 1):
                raise InputError(
                    f"A reward must be a number from 0 to 1, not {reward!r}. "
                    "Divide rewards by the largest that is possible."
                )
            self._learn(step, float(reward))
            if len(self._rewards) >= self._due and not self._contexts:
                self._refresh()

    @property
    def done(self) -> bool:
        """Whether an arm has been certified to be within ``epsilon`` of the best."""
        return self._verdict is not None

    @property
    def best(self) -> str | None:
        """The arm that looks best; None with a context, on which that depends."""
        with _TURN:
            leader = (self._verdict or self._tallies.evidence()).leader
            return None if self._contexts else self.arms[leader]

    @property
    def awaiting(self) -> list[Choice]:
        """The choices that have no reward yet."""
        with _TURN:
            return [choice for choice in self._choices if choice.step not in self._rewards]

    @property
    def certificate(self) -> Certificate | None:
        """How far `best` may lie below the best arm; valid however often one looks.

        None before the first reward, and with a context: learn a policy from `log` instead.
        """
        with _TURN:
            if self._contexts or not self._rewards:
                return None
            evidence = self._verdict or self._tallies.evidence()
        best = self.arms[evidence.leader]
        words = (f"the mean reward of {quoted(best)} is at most ", " below the best arm's")
        gap = Quantity(loss="gap to the best arm", words=words, form="number")
        return issue(
            [claim(gap, evidence, self.settings.share, self.settings.epsilon)],
            confidence=self.settings.confidence,
            unit="round",
            procedure="bounded each arm's mean reward at every round at once",
            assumptions=(_ASSUMPTION,),
            subject=best,
        )

    def log(self) -> pl.DataFrame:
        """Every choice in order, with its context, as `paclearn.bandit` reads it."""
        with _TURN:
            rows = [(*choice, self._rewards.get(choice.step)) for choice in self._choices]
            contexts = pl.DataFrame(self._contexts, infer_schema_length=None, strict=False)
            return pl.DataFrame(rows, _LOG_COLUMNS, orient="row").hstack(contexts.get_columns())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state and the log as one file; a failure leaves any existing one as it was.

        It stops if another bandit is using the file, or has saved there since this one last did.
        """
        with _TURN, owning(path):
            file, content = _content(path)
            if content not in (None, self._known_files.get(file, content)):
                raise InputError(
                    f"Another bandit has saved its rounds in {path} since this one read it. "
                    "Save this one under another name."
                )
            self.write(path)
            self._known_files.update([_content(path)])

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save, for a caller that already holds the file's lock."""
        with _TURN:
            settings, choices = self.settings, self._choices
            state = _State(
                *(self.arms, settings.epsilon, settings.confidence, int(settings.seed)),
                chosen=np.array([self._places[choice.arm] for choice in choices], dtype=np.int32),
                propensities=np.array([choice.propensity for choice in choices]),
                rewards=np.array([self._rewards.get(choice.step, np.nan) for choice in choices]),
                contexts=self._contexts[: len(choices)],
                chances=self._chances,
                due=self._due,
                verdict=self._verdict,
                replayed=self.replayed,
            )
            write_document(path, FORMAT, VERSION, state)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Resume a saved bandit, which goes on as if it had never stopped."""
        known = _content(path)  # First, so that a save in between is noticed.
        state = read_document(path, FORMAT, VERSION, _State)
        self = cls(state.arms, epsilon=state.epsilon, confidence=state.confidence, seed=state.seed)
        self._known_files.update([known])
        self._contexts, self.replayed = state.contexts, state.replayed
        log = (state.chosen.tolist(), state.propensities.tolist(), state.rewards.tolist())
        for step, (arm, propensity, reward) in enumerate(zip(*log, strict=True)):
            self._choices.append(Choice(step, self.arms[arm], propensity))
            self._tallies.pulls[arm] += 1
            if not math.isnan(reward):
                self._learn(step, reward)
        self._due, self._verdict = state.due, state.verdict
        self._use(np.array(state.chances))
        return self

    def summary(self) -> dict[str, Any]:
        """The state of play as plain data, as ``--json`` prints it."""
        with _TURN:
            tallies, certificate = self._tallies, self.certificate
            counts = zip(self.arms, tallies.pulls, tallies.rewarded, tallies.totals, strict=True)
            return {
                "rounds": len(self._choices),
                "reward": sum(tallies.totals),
                "arms": [
                    {"arm": arm, "pulls": pulls, "mean": total / rewarded if rewarded else None}
                    for arm, pulls, rewarded, total in counts
                ],
                "best": self.best,
                "done": self.done,
                "certificate": None if certificate is None else certificate.summary(),
            }

    def __str__(self) -> str:
        with _TURN:
            facts, certificate = self.summary(), self.certificate
        width = max(3, *(len(quoted(arm)) for arm in self.arms))
        origin = f"{counted(facts['rounds'], 'round')} earned {facts['reward']:,.10g}."
        lines = [f"{'arm':<{width}}   {'pulls':>9}   mean reward"]
        for arm in facts["arms"]:
            mean = "" if arm["mean"] is None else f"   {arm['mean']:.4f}"
            lines.append(f"{quoted(arm['arm']):<{width}}   {arm['pulls']:>9,}{mean}")
        unbounded = "For a bound, learn a policy from the log." if self._contexts else "No rewards."
        remarks = [] if certificate else [unbounded]
        return result_text(origin, "\n".join(lines), certificate, remarks=remarks)

    def _learn(self, step: int, reward: float) -> None:
        arm = self._places[self._choices[step].arm]
        self._rewards[step] = reward
        self._tallies.add(arm, reward)
        if self._contexts:
            self._lines.add(arm, self._lines.encoded(self._contexts[step]), reward)

    def _take_context(self, context: Mapping[str, object] | None) -> None:
        if context is None or len(self._contexts) != len(self._choices):
            raise InputError("Give a context at every step of a bandit, or at none.")
        if self.settings.epsilon is not None:
            raise InputError("--epsilon is for a bandit without a context. Drop one of the two.")
        plain = _plain_context(context)
        self._use(self._lines.chances(self._lines.encoded(plain), self._tallies))
        self._contexts.append(plain)

    def _refresh(self) -> None:
        epsilon, delta, tallies = self.settings.epsilon, self.settings.delta, self._tallies
        self._due = len(self._rewards) + max(1, int(_STALE * len(self._rewards)))
        if epsilon is None:
            self._use(thompson_chances(*tallies.beliefs(), len(self._rewards)))
            return
        standard_errors = math.sqrt(2 * math.log(len(self.arms) / delta))
        # The rough threats only save working out the true bound while it is clearly too wide.
        if not self.done and tallies.threats(standard_errors / 2).max() <= 2 * epsilon:
            evidence = tallies.evidence()
            self._verdict = evidence if evidence.bound(delta) <= epsilon else None
        if self._verdict is None:
            self._use(tallies.racing_chances(standard_errors))
        else:
            self._use(np.eye(1, len(self.arms), self._verdict.leader)[0])

    def _use(self, chances: Floats) -> None:
        self._chances, self._borders = chances.tolist(), chances.cumsum()[:-1].tolist()


def _content(path: str | os.PathLike[str]) -> tuple[Path, bytes | None]:
    """Where a file really is, and a digest of what it holds, if it can be read."""
    file = Path(path).expanduser().resolve()
    readable = file.is_file() and os.access(file, os.R_OK)
    return file, hashlib.sha256(file.read_bytes()).digest() if readable else None


def _plain_context(context: object) -> Context:
    if not isinstance(context, Mapping):
        raise InputError('A context must give names and values, such as {"device": "phone"}.')
    plain: Context = {}
    for name, value in context.items():
        if not isinstance(name, str) or name.strip().casefold() in _LOG_COLUMNS:
            raise InputError(f"{name!r} cannot name a part of the context. Rename it.")
        if value is None or isinstance(value, str | bool | np.bool_):
            plain[name] = None if value is None else str(value)
        elif isinstance(value, Real) and not math.isinf(value):
            plain[name] = None if math.isnan(value) else float(value)
        else:
            raise InputError(f"{quoted(name)} must be a text or a finite number, not {value!r}.")
    return plain
