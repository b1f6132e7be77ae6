"""The expectation step of item response theory."""

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.compiling import vector_kernel


@vector_kernel
def expect(
    persons: Ints,
    outcomes: Ints,
    chances: Floats,
    prior: Floats,
    grid: Floats,
    counts: Floats,
    moments: Floats,
) -> float:
    """Share each person's answers among the abilities on the grid; return the log-likelihood.

    Each of ``persons`` is a start and a stop in ``outcomes``, which index ``chances`` and
    ``counts``, and how many it stands for. ``moments`` gets the mean ability and mean square.
    """
    size, log_likelihood = len(grid), 0.0
    belief = np.empty(size)
    for person in range(len(persons)):
        start, stop, many = persons[person, 0], persons[person, 1], persons[person, 2]
        for k in range(size):
            belief[k] = prior[k]
        for answer in range(start, stop):
            chance = chances[outcomes[answer]]
            for k in range(size):
                belief[k] *= chance[k]
            if (answer - start) % 16 == 15 or answer == stop - 1:  # Before the product underflows.
                total = 0.0
                for k in range(size):
                    total += belief[k]
                log_likelihood += many * np.log(total)
                scale = 1 / total
                for k in range(size):
                    belief[k] = max(belief[k] * scale, 1e-100)
        mean = square = 0.0
        for k in range(size):
            mean += belief[k] * grid[k]
            square += belief[k] * grid[k] * grid[k]
        moments[person, 0], moments[person, 1] = mean, square
        for answer in range(start, stop):
            count = counts[outcomes[answer]]
            for k in range(size):
                count[k] += many * belief[k]
    return log_likelihood
