"""Tagging the words of a sentence together."""

import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats, Ints
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.proof.certificate import Quantity
from paclearn.stored import Stored
from paclearn.tables import Label, Labels, Table
from paclearn.verbs.tagger.clues import clues
from paclearn.wording import counted, quoted

_CLUES_SHOWN = 5


def padded(points: Array) -> Floats:
    """Lay points out as `kernels` wants its weights: after a row for no clue, and in blocks."""
    return np.pad(points.astype(np.float32), ((1, 0), (0, -points.shape[1] % 8)))


def sentence_borders(table: Table, columns: tuple[str, ...]) -> Ints:
    """The row at which each sentence starts, and then the number of rows."""
    starts = np.zeros(len(table), dtype=bool)
    starts[:1] = True
    for column in columns:
        codes = table.categories(column)[0]
        starts[1:] |= codes[1:] != codes[:-1]
    return np.append(np.flatnonzero(starts), len(table))


class Tagger(Stored, Hypothesis, frozen=True, tag="tagger"):
    """Points for each clue and tag, and for each tag after another; the best sequence wins.

    A sentence is a run of rows that agree in the ``sentence`` columns. The last row of ``follows``
    is for a sentence's first word.
    """

    kind = "tagger"
    reads_neighbours = True

    word: str
    sentence: tuple[str, ...]
    tags: tuple[Label, ...]
    clues: tuple[str, ...]
    points: Ints
    follows: Ints

    def __post_init__(self) -> None:
        tags = len(self.tags)
        if (self.points.shape, self.follows.shape) != ((len(self.clues), tags), (tags + 1, tags)):
            raise ValueError("each clue and each tag needs its points")

    @property
    def size(self) -> int:
        return len(self.clues)

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.sentence, self.word)

    def decide(self, table: Table) -> Ints:
        """Each row's index into ``tags``."""
        return self._decode(table, self.word, self.sentence)[0]

    def predict(self, table: Table) -> dict[str, Array]:
        return {"prediction": np.array(self.tags)[self.decide(table)]}

    def tag(self, text: str, *, spaced: bool = False) -> pl.DataFrame:
        """Split plain text into words and tag them: the columns sentence, word and prediction.

        With ``spaced``, each line is a sentence whose words are already parted by spaces.
        """
        from paclearn.tables.tagged import split_words

        table = split_words(text, spaced=spaced)
        path, _ = self._decode(table, "word", ("sentence",))
        tags = pl.Series("prediction", self.tags).gather(path)
        return pl.DataFrame([table.cells("sentence"), table.cells("word"), tags])

    def explain(self, table: Table) -> list[str]:
        path, rows = self._decode(table, self.word, self.sentence)
        earned = padded(self.points)[rows, path[:, None]]
        return [
            "; ".join(f"{self.clues[row[j] - 1]} ({points[j]:+.0f})" for j in best if points[j] > 0)
            or "the neighbouring tags"
            for row, points, best in zip(rows, earned, np.argsort(-earned)[:, :3], strict=True)
        ]

    def describe(self, target: str) -> str:
        width = max(len(quoted(tag)) for tag in self.tags)
        lines = [
            f"Give each sentence the sequence of {quoted(target)} values with the most points",
            f"Points come from neighbouring tags and {counted(self.size, 'clue')}, such as "
            "the last letters or the word before (-1). The strongest:",
            "",
        ]
        for tag, points in zip(self.tags, self.points.T, strict=True):
            best = np.argsort(-points, kind="stable")[:_CLUES_SHOWN]
            shown = "   ".join(f"{self.clues[j]} {points[j]:+}" for j in best if points[j] > 0)
            lines.append(f"   {quoted(tag):<{width}}   {shown}".rstrip())
        return "\n".join(lines)

    def _decode(self, table: Table, word: str, sentence: tuple[str, ...]) -> tuple[Ints, Ints]:
        """Each row's tag, and the numbers of its clues, from 1; an unknown one is 0."""
        from paclearn.verbs.tagger.kernels import visit

        words, borders = table.texts(word), sentence_borders(table, sentence)
        texts, indices = clues(words, borders)
        # Words with spaces in them can give two clues one text, and then the first counts.
        known = pl.Series(self.clues, dtype=pl.String)
        firsts = known.arg_unique()
        found = texts.replace_strict(known[firsts], firsts + 1, default=0, return_dtype=pl.Int32)
        rows, (truth, path) = found.to_numpy()[indices], np.zeros((2, len(words)), np.int64)
        weights = padded(np.vstack([self.points, self.follows]))
        all_shown = rows, np.full(len(words), -1), truth, path
        order, state = np.arange(len(borders) - 1), (weights, weights)
        visit(all_shown, borders, order, np.empty(0), len(self.tags), 0.0, state)
        return path, rows


class WordError(Stored, Loss[Tagger], frozen=True, tag="word-error"):
    """One where a word does not get the tag in ``target``."""

    target: str

    def quantity(self, rows: str) -> Quantity:
        words = rows.replace("the rows", "the words", 1)
        return Quantity(loss="word error", words=("it mistags at most ", f" of {words}"))

    def values(self, hypothesis: Tagger, table: Table) -> Floats:
        truth = Labels.of(table, self.target, hypothesis.tags).codes
        return np.asarray(hypothesis.decide(table) != truth, dtype=np.float64)
