"""Viterbi decoding, and the perceptron that learns through it.

``clues[word]`` lists rows of ``weights``; ``follows[a, b]`` scores tag b after tag a, and its last
row scores the first tag of a sentence.
"""

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.compiling import kernel


@kernel
def _add_up(clues: Ints, weights: Floats, scores: Floats) -> None:
    for word in range(len(clues)):
        total = scores[word]
        total[:] = 0
        for clue in clues[word]:
            row = weights[clue]
            for tag in range(len(total)):
                total[tag] += row[tag]


@kernel
def _best_path(scores: Floats, follows: Floats, path: Ints) -> None:
    """Turn ``scores`` into those of the best paths so far, then trace the best one back."""
    tags = scores.shape[1]
    reach = np.empty(tags, dtype=np.float32)
    for tag in range(tags):
        scores[0, tag] += follows[tags, tag]
    for word in range(1, len(path)):
        reach[:] = -np.inf
        for earlier in range(tags):
            so_far, row = scores[word - 1, earlier], follows[earlier]
            for tag in range(tags):
                reach[tag] = max(reach[tag], so_far + row[tag])
        for tag in range(tags):
            scores[word, tag] += reach[tag]
    for word in range(len(path) - 1, -1, -1):
        best = -np.inf
        for tag in range(tags):
            score = scores[word, tag]
            if word + 1 < len(path):
                score += follows[tag, path[word + 1]]
            if score > best:
                best, path[word] = score, tag


@kernel
def decode(clues: Ints, borders: Ints, weights: Floats, follows: Floats, path: Ints) -> None:
    """Write each sentence's highest-scoring tags into ``path``; a tie goes to the first tag."""
    for sentence in range(len(borders) - 1):
        start, stop = borders[sentence], borders[sentence + 1]
        scores = np.empty((stop - start, weights.shape[1]), dtype=np.float32)
        _add_up(clues[start:stop], weights, scores)
        _best_path(scores, follows, path[start:stop])


@kernel
def _move(
    weights: Floats, late: Floats, gains: tuple[int, int], loses: tuple[int, int], time: float
) -> None:
    weights[gains] += 1
    weights[loses] -= 1
    late[gains] += time
    late[loses] -= time


@kernel
def perceptron_pass(
    clues: Ints,
    borders: Ints,
    truth: Ints,
    order: Ints,
    times: Floats,
    margin: float,
    weights: Floats,
    late: Floats,
    follows: Floats,
    late_follows: Floats,
) -> int:
    """Visit sentences, moving the weights from the best wrong tags to the true ones.

    Each true tag must win by ``margin``. ``times`` run from 0 to 1 over all passes, and the late
    arrays add up each change times its time, so that ``weights - late`` is the average. Row 0 of
    ``weights`` stands for no clue and stays zero. Returns the number of sentences updated on.
    """
    tags, updates = weights.shape[1], 0
    for visit in range(len(order)):
        start, stop = borders[order[visit]], borders[order[visit] + 1]
        scores = np.empty((stop - start, tags), dtype=np.float32)
        path = np.empty(stop - start, dtype=np.int64)
        _add_up(clues[start:stop], weights, scores)
        for word in range(stop - start):
            scores[word, truth[start + word]] -= margin
        _best_path(scores, follows, path)
        true_before, found_before, erred = tags, tags, False
        for word in range(stop - start):
            true, found = truth[start + word], path[word]
            if true != found:
                erred = True
                for clue in clues[start + word]:
                    if clue:
                        _move(weights, late, (clue, true), (clue, found), times[visit])
            if true != found or true_before != found_before:
                _move(
                    follows, late_follows, (true_before, true), (found_before, found), times[visit]
                )
            true_before, found_before = true, found
        updates += erred
    return updates
