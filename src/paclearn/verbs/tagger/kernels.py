"""Viterbi decoding, and the perceptron that learns through it.

``weights`` has a column for each tag, and zeros up to a multiple of 8. ``clues[word]`` lists its
rows, of which row 0 stands for no clue and stays zero. The last rows score a tag after each other
tag, and then as the first of a sentence.
"""

from typing import TypeAlias

import numpy as np
from numba import uint64

from paclearn.arrays import Floats, Ints
from paclearn.compiling import inlined, kernel
from paclearn.learners.linear.lanes import choose, load, multiply_add, splat, store

Words: TypeAlias = tuple[Ints, Ints, Ints, Ints]
"""Each word's clues; two bits for each, of which 00 hides it; its true tag; and the tag found."""
State: TypeAlias = tuple[Floats, Floats]
"""The weights, and the sum of each change times its time. Their difference is the average."""


@kernel
def count_holders(clues: Ints, borders: Ints, holders: Ints) -> None:
    """Fill two lines: the number of sentences that hold each clue, and the last of them."""
    for sentence in range(1, len(borders)):
        for word in range(borders[sentence - 1], borders[sentence]):
            for kind in range(clues.shape[1]):
                holders[0, clues[word, kind]] += holders[1, clues[word, kind]] != sentence
                holders[1, clues[word, kind]] = sentence


@kernel
def _best_path(words: Words, tags: int, margin: float, weights: Floats, scores: Floats) -> None:
    """Find the best tags of one sentence; a tie goes to the first tag."""
    clues, shown, truth, path = words
    width, follows, ones = weights.shape[1], len(weights) - tags - 1, splat(1.0, 8)
    for word in range(len(path)):  # Its scores become those of the best paths that end there.
        for block in range(0, width, 8):
            best = splat(-1e300, 8) if word else load(weights, weights.size - width + block, 8, 8)
            for before in range(tags if word else 0):
                step = load(weights, (follows + before) * width + block, 8, 8)
                reach = multiply_add(step, ones, splat(scores[uint64(word - 1), before], 8))
                best = choose(reach, best, reach, best)
            own = splat(0.0, 8)
            for kind in range(clues.shape[1]):
                row = clues[word, kind] * (shown[word] >> 2 * kind & 3 != 0)
                own = multiply_add(load(weights, row * width + block, 8, 8), ones, own)
            store(scores, word * width + block, 8, multiply_add(own, ones, best))
        scores[word, truth[word]] -= margin
    for word in range(len(path) - 1, -1, -1):
        top, chosen = -1e300, 0
        for tag in range(tags):
            score = scores[uint64(word), tag]
            if word + 1 < len(path):
                score += weights[uint64(follows + tag), uint64(path[word + 1])]
            top, chosen = (score, tag) if score > top else (top, chosen)
        path[word] = chosen


@inlined
def _move(state: State, gains: tuple[int, int], loses: tuple[int, int], time: float) -> None:
    weights, late = state
    weights[gains], late[gains] = weights[gains] + 1, late[gains] + time
    weights[loses], late[loses] = weights[loses] - 1, late[loses] - time


@kernel
def visit(
    words: Words, borders: Ints, order: Ints, times: Floats, tags: int, margin: float, state: State
) -> int:
    """Tag the sentences in ``order``, with the true tags made to win by ``margin``.

    With ``times``, which run from 0 to 1 over all passes, the weights also move from the wrong tags
    to the true ones. Returns the number of sentences updated on.
    """
    (clues, shown, truth, path), weights = words, state[0]
    follows, updates = len(weights) - tags - 1, 0
    for turn, sentence in enumerate(order):
        own = slice(borders[sentence], borders[sentence + 1])
        scores = np.empty((own.stop - own.start, weights.shape[1]))
        _best_path((clues[own], shown[own], truth[own], path[own]), tags, margin, weights, scores)
        if not len(times):
            continue
        true_before, found_before, erred = tags, tags, False
        for word in range(own.start, own.stop):
            true, found = truth[word], path[word]
            if true != found:
                erred = True
                for kind, row in enumerate(clues[word]):
                    if row and shown[word] >> 2 * kind & 3:
                        _move(state, (row, true), (row, found), times[turn])
            if true != found or true_before != found_before:
                gains, loses = (follows + true_before, true), (follows + found_before, found)
                _move(state, gains, loses, times[turn])
            true_before, found_before = true, found
        updates += erred
    return updates
