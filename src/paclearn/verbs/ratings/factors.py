"""Predicting a rating from nothing but who gives it and to what."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats, Ints
from paclearn.errors import InputError
from paclearn.features.encoder import Inputs
from paclearn.features.identifiers import numbered, place_of, places
from paclearn.model.history import History
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.learner import Fit
from paclearn.model.loss import Loss
from paclearn.proof.certificate import Quantity
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.wording import counted, number, quoted

_ITEMS_SHOWN = 5
_FIRST_PACE = 0.06
_FIRST_FACTORS = 0.04


class Side(Stored, frozen=True, tag="factors-side"):
    """The users or the items. The last offset and row of factors are for a new one."""

    column: str
    names: tuple[str, ...]
    offsets: Floats
    factors: Floats

    def __post_init__(self) -> None:
        if not len(self.offsets) == len(self.factors) == len(self.names) + 1:
            raise ValueError("each user and item needs an offset and factors")


class Factors(Stored, Hypothesis, frozen=True, tag="factors"):
    """``mean`` + two offsets + the product of two rows of factors, kept within ``scale``.

    ``titles`` is empty, or has one for each item.
    """

    mean: float
    scale: tuple[float, float]
    users: Side
    items: Side
    history: History | None = None
    titles: tuple[str | None, ...] = ()

    kind = "factor"
    names_people = True

    @property
    def size(self) -> int:
        return 2 + int(self.users.factors.shape[1])

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.users.column, self.items.column)

    def predict(self, table: Table) -> dict[str, Array]:
        users, items = self._places(table)
        new = np.array(["neither", "user", "item", "user and item"])[(users < 0) + 2 * (items < 0)]
        return {"prediction": self._kept(sum(self._parts(users, items), self.mean)), "new": new}

    def explain(self, table: Table) -> list[str]:
        parts = self._parts(*self._places(table))
        return [
            f"{number(self.mean)} to start; {user:+.2f} for the user; {item:+.2f} for the item; "
            f"{match:+.2f} for their match"
            for user, item, match in zip(*parts, strict=True)
        ]

    def top(self, user: object, count: int = 10) -> pl.DataFrame:
        """The items that a user has not rated with the highest predictions, best first.

        A new user gets the items that are best liked in general. The certificate does not cover
        this choice: it is about items that users choose to rate.
        """
        if count < 1:
            raise InputError(f"--count must be 1 or more, not {count}.")
        items = np.arange(len(self.items.names))
        if self.history is not None:
            items = np.setdiff1d(items, self.history.of_person(user))
        users = np.full(len(items), place_of(user, self.users.names))
        scores = np.sum(self._parts(users, items), axis=0) + self.mean
        best = np.argsort(-scores, kind="stable")[:count]
        columns = {"item": pl.Series(self.items.names).gather(items[best])}
        if self.titles:
            columns["title"] = pl.Series(self.titles, dtype=pl.String).gather(items[best])
        return pl.DataFrame({**columns, "prediction": self._kept(scores[best])})

    def describe(self, target: str) -> str:
        low, high = map(number, self.scale)
        lines = [f"Predict {quoted(target)} by adding up, within {low} to {high}", ""]
        lines.append(f"   {number(self.mean)} to start")
        for side in (self.users, self.items):
            lines.append(
                f"   {side.offsets.min():+.2f} to {side.offsets.max():+.2f} for the "
                f"{quoted(side.column)} ({len(side.names):,} known; "
                f"{side.offsets[-1]:+.2f} for a new one)"
            )
        factors = counted(self.size - 2, "learned factor")
        lines += [f"   how well the two match on {factors}", "", "The best liked", ""]
        for item in np.argsort(-self.items.offsets[:-1], kind="stable")[:_ITEMS_SHOWN]:
            title = (self.titles and self.titles[item]) or self.items.names[item]
            lines.append(f"   {self.items.offsets[item]:+.2f}   {quoted(title)}")
        return "\n".join(lines)

    def _places(self, table: Table) -> list[Ints]:
        return [places(table, side.column, side.names) for side in (self.users, self.items)]

    def _parts(self, users: Ints, items: Ints) -> tuple[Floats, Floats, Floats]:
        match = np.vecdot(self.users.factors[users], self.items.factors[items], dtype=np.float64)
        return self.users.offsets[users].astype(np.float64), self.items.offsets[items], match

    def _kept(self, scores: Floats | float) -> Floats:
        return np.asarray(scores).round(4).clip(self.scale[0], self.scale[1])


class RatingError(Stored, Loss[Hypothesis], frozen=True, tag="rating-error"):
    """The square of a miss, where a miss counts as at most ``width``."""

    target: str
    width: float

    binary = False

    def quantity(self, rows: str) -> Quantity:
        return Quantity(
            loss="root mean squared error",
            words=("its root mean squared error is at most ", f" on {rows}"),
            range=(0.0, self.width),
            form="root",
        )

    def values(self, hypothesis: Hypothesis, table: Table) -> Floats:
        misses = hypothesis.predict(table)["prediction"] - table.numbers(self.target)
        return np.minimum(np.square(misses), self.width**2, dtype=np.float64)


@dataclass(frozen=True)
class Factorisation:
    """Learns `Factors` from standardised ratings, and from who rated what (SVD++; Koren, 2008)."""

    user: str
    item: str
    factors: int
    epochs: int

    def fit(self, inputs: Inputs, y: Floats, rng: np.random.Generator) -> Fit:
        from paclearn.verbs.ratings.kernels import factor_pass  # Predicting needs no Numba.

        user_names, users = numbered(inputs.table, self.user)
        item_names, items = numbered(inputs.table, self.item)
        mean, spread = float(f"{y.mean():.4g}"), float(y.std()) or 1.0
        rows = np.argsort((users << 32) + rng.integers(1 << 32, size=len(y)), kind="stable")
        borders = np.searchsorted(users[rows], np.arange(len(user_names) + 1))
        items, ratings = items[rows], ((y[rows] - mean) / spread).astype(np.float32)
        # Items that many people rate tend to be rated differently, which also places a new one.
        counts = np.bincount(items).astype(np.float32)
        fame = np.log1p(np.append(counts, np.float32(0)))
        fame -= fame[items].mean()

        own, user_factors = np.zeros((2, len(user_names) + 1, self.factors), dtype=np.float32)
        hints, item_factors = np.zeros((2, len(fame), self.factors), dtype=np.float32)
        item_factors[:-1] = _FIRST_FACTORS * (2 * rng.random(hints[:-1].shape, np.float32) - 1)
        trend, user_offsets, item_offsets = (
            np.zeros(size, dtype=np.float32) for size in (1, len(own), len(fame))
        )
        learnt = trend, user_offsets, item_offsets, own, hints, user_factors, item_factors
        for pace in np.linspace(_FIRST_PACE, 0, self.epochs, endpoint=False):
            order = rng.permutation(len(user_names))
            factor_pass(order, borders, items, ratings, fame, 1 / counts, pace, *learnt)

        # A new user is taken to have the average taste.
        usual = user_factors[:-1].mean(axis=0)
        user_factors[:-1] -= usual
        item_offsets += trend * fame + item_factors @ usual
        return Fit(
            Factors(
                mean,
                (float(y.min()), float(y.max())),
                Side(self.user, user_names, spread * user_offsets, spread * user_factors),
                Side(self.item, item_names, spread * item_offsets, item_factors.astype(np.float16)),
            )
        )
