"""The options of `tagger`."""

from dataclasses import dataclass

from paclearn.options import BatchOptions, Count


@dataclass(frozen=True, kw_only=True)
class TaggerOptions(BatchOptions):
    """Which columns to learn from, and for how long.

    Parameters
    ----------
    target
        The column of tags; tag by default. CoNLL-U also has xpos.
    word
        The column of words, in a table with one row for each word.
    sentence
        The column that says which sentence a word is in.
    epochs
        The number of passes over the sentences.
    """

    target: str | None = None
    word: str | None = None
    sentence: str | None = None
    epochs: Count = 15
