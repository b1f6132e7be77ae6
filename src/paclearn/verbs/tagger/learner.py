"""The averaged structured perceptron (Collins, 2002), with a margin and with dropout."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from paclearn.arrays import Ints
from paclearn.features.encoder import Inputs
from paclearn.model.learner import Fit
from paclearn.privacy import fewest_rows
from paclearn.tables import Labels
from paclearn.verbs.tagger.clues import clues
from paclearn.verbs.tagger.kernels import perceptron_pass
from paclearn.verbs.tagger.tagger import Tagger, sentence_borders

_MARGIN = 20.0
# Hiding clues at random makes the spelling and the context ready for words never seen.
_HIDDEN = 0.25
_POINTS_PER_UPDATE = 4


@dataclass(frozen=True)
class StructuredPerceptron:
    """Learns a `Tagger` from the words in ``word``; see there for ``sentence``."""

    word: str
    sentence: tuple[str, ...]
    epochs: int

    def fit(self, inputs: Inputs, y: Labels, rng: np.random.Generator) -> Fit:
        borders = sentence_borders(inputs.table, self.sentence)
        texts, indices = clues(inputs.table.texts(self.word), borders)
        # A clue that few sentences hold may be someone's address or number.
        common = _holders(indices, borders, len(texts)) >= fewest_rows(inputs.table.height)
        rows = (indices + 1) * common[indices]
        tags, sentences = len(y.names), len(borders) - 1
        weights, late = np.zeros((2, len(texts) + 1, tags), dtype=np.float32)
        follows, late_follows = np.zeros((2, tags + 1, tags), dtype=np.float32)
        truth, updates = y.codes.astype(np.int64), 0
        for times in np.linspace(0, 1, self.epochs * sentences).reshape(self.epochs, -1):
            draws = np.frombuffer(rng.bytes(rows.size), np.uint8).reshape(rows.shape)
            shown = rows * (draws >= int(256 * _HIDDEN))
            order = rng.permutation(sentences)
            updates += perceptron_pass(
                shown, borders, truth, order, times, _MARGIN, weights, late, follows, late_follows
            )
        averages = weights[1:] - late[1:], follows - late_follows
        largest = max(1.0, *(float(np.abs(part).max()) for part in averages))
        scale = min(_POINTS_PER_UPDATE, np.iinfo(np.int16).max / largest)
        points, after = (np.rint(part * scale).astype(np.int16) for part in averages)
        kept = np.flatnonzero(points.any(axis=1))
        names = tuple(texts.gather(kept).to_list())
        tagger = Tagger(self.word, self.sentence, y.names, names, points[kept], after)
        return Fit(tagger, updates=updates)


def _holders(indices: Ints, borders: Ints, count: int) -> Ints:
    """The number of sentences that hold each clue."""
    sentences = np.repeat(np.arange(len(borders) - 1), np.diff(borders))
    pairs = pl.Series((sentences[:, None] * count + indices).ravel()).unique().to_numpy()
    return np.bincount(pairs % count, minlength=count)
