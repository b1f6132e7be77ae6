"""Matrix factorisation that also learns from which items a user rated (SVD++; Koren, 2008)."""

from dataclasses import dataclass

import numpy as np

from paclearn.arrays import Floats
from paclearn.features.encoder import Inputs
from paclearn.features.identifiers import numbered
from paclearn.model.learner import Fit
from paclearn.verbs.ratings.factors import Factors, Side
from paclearn.verbs.ratings.kernels import factor_pass

_FIRST_PACE = 0.06
_FIRST_FACTORS = 0.04


@dataclass(frozen=True)
class Factorisation:
    """Learns `Factors` from standardised ratings, so that their scale does not matter."""

    user: str
    item: str
    factors: int
    epochs: int

    def fit(self, inputs: Inputs, y: Floats, rng: np.random.Generator) -> Fit:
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
