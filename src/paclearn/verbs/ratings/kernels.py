"""Stochastic gradient descent for user and item factors."""

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.compiling import vector_kernel

PENALTY = 0.085
OFFSET_PENALTY = 4.0
HINT_PENALTY = 2.0
HINT_PACE = 0.06
TREND_PACE = 0.01


@vector_kernel
def factor_pass(
    order: Ints,
    borders: Ints,
    items: Ints,
    ratings: Floats,
    fame: Floats,
    rarity: Floats,
    pace: float,
    trend: Floats,
    user_offsets: Floats,
    item_offsets: Floats,
    own: Floats,
    hints: Floats,
    user_factors: Floats,
    item_factors: Floats,
) -> None:
    """Visit each user's ratings, ``borders[user]`` to ``borders[user + 1]``, once.

    A user's factors are their ``own`` plus the scaled sum of the ``hints`` of the items that they
    rated. ``trend[0]`` is the weight of an item's ``fame``. An offset is penalised once a pass,
    not once a rating, which takes each item's ``rarity``: one over its number of ratings.
    """
    size = own.shape[1]
    step, decay = np.float32(pace), np.float32(1 - pace * PENALTY)
    shrink = np.float32(pace * OFFSET_PENALTY)
    hint_decay = np.float32(1 - pace * HINT_PACE * HINT_PENALTY)
    hinted, pull = np.empty(size, dtype=np.float32), np.empty(size, dtype=np.float32)
    for user in order:
        start, stop = borders[user], borders[user + 1]
        share, taste = np.float32(1 / np.sqrt(stop - start)), own[user]
        hinted[:], pull[:] = 0, 0
        for row in range(start, stop):
            hint = hints[items[row]]
            for k in range(size):
                hinted[k] += share * hint[k]
        for row in range(start, stop):
            item = items[row]
            traits = item_factors[item]
            error = ratings[row] - user_offsets[user] - item_offsets[item] - trend[0] * fame[item]
            for k in range(size):
                error -= (taste[k] + hinted[k]) * traits[k]
            # A wild rating must not throw the factors so far that the descent diverges.
            move = step * min(max(error, np.float32(-4)), np.float32(4))
            trend[0] += np.float32(TREND_PACE) * move * fame[item]
            user_offsets[user] += move - shrink * share * share * user_offsets[user]
            item_offsets[item] += move - shrink * rarity[item] * item_offsets[item]
            for k in range(size):
                trait = traits[k]
                traits[k] = decay * trait + move * (taste[k] + hinted[k])
                taste[k] = decay * taste[k] + move * trait
                pull[k] += move * trait
        share *= np.float32(HINT_PACE)
        for row in range(start, stop):
            hint = hints[items[row]]
            for k in range(size):
                hint[k] = hint_decay * hint[k] + share * pull[k]
        for k in range(size):
            user_factors[user, k] = taste[k] + hinted[k]
