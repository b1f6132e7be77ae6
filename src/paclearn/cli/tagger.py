"""The ``tagger`` command."""

from pathlib import Path

from paclearn.cli.output import Json, Out
from paclearn.cli.queries import emit_rows, learning, saved_hypothesis
from paclearn.verbs.tagger.options import TaggerOptions

tagger = learning(
    "tagger",
    TaggerOptions,
    "Learn to tag words from CoNLL-U, a word and tag on each line, or a table of words.",
)


@tagger.command
def tag(
    model: Path,
    text: str,
    *,
    spaced: bool = False,
    encoding: str | None = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Tag plain text with a saved tagger, and write CSV with a row for each word.

    Parameters
    ----------
    model
        A saved tagger.
    text
        A text file, or - for standard input.
    spaced
        Each line is a sentence whose words are already parted by spaces.
    encoding
        The file's text encoding, if the detected one is wrong.
    """
    from paclearn.tables.tagged import read_text
    from paclearn.verbs.tagger.tagger import Tagger

    saved = saved_hypothesis(model, Tagger, "tagger")
    emit_rows(saved.tag(read_text(text, encoding), spaced=spaced), "words", json, out)
