"""The averaged structured perceptron (Collins, 2002), with a margin and with dropout."""

from dataclasses import dataclass

import numpy as np

from paclearn.features.encoder import Inputs
from paclearn.model.learner import Fit
from paclearn.privacy import fewest_rows
from paclearn.tables import Labels
from paclearn.verbs.tagger.clues import clues
from paclearn.verbs.tagger.kernels import count_holders, visit
from paclearn.verbs.tagger.tagger import Tagger, padded, sentence_borders

_MARGIN = 20.0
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
        count_holders(indices, borders, holders := np.zeros((2, len(texts)), np.int32))
        # A clue that few sentences hold may be someone's address or number.
        common = holders[0] >= fewest_rows(inputs.table.height)
        rows, texts = (common.cumsum() * common).astype(np.int32)[indices], texts.filter(common)
        tags, sentences = len(y.names), len(borders) - 1
        weights = padded(np.zeros((len(texts) + tags + 1, tags)))
        state = weights, late = weights, np.zeros_like(weights)
        truth, path, updates = y.codes.astype(np.int64), np.empty(len(y), np.int64), 0
        for times in np.linspace(0, 1, self.epochs * sentences).reshape(self.epochs, -1):
            # Hiding a quarter of the clues readies the spelling and the context for new words.
            words = rows, rng.integers(2**63, size=len(y)), truth, path
            updates += visit(
                words, borders, rng.permutation(sentences), times, tags, _MARGIN, state
            )
        average = (weights - late)[1:, :tags]
        scale = min(_POINTS_PER_UPDATE, np.iinfo(np.int16).max / max(np.abs(average).max(), 1))
        points, follows = np.split(np.rint(average * scale).astype(np.int16), [len(texts)])
        kept = np.flatnonzero(points.any(axis=1))
        names = tuple(texts[kept].to_list())
        tagger = Tagger(self.word, self.sentence, y.names, names, points[kept], follows)
        return Fit(tagger, updates=updates)
