"""Learning to tag the words of sentences."""

import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from paclearn.arrays import Ints
from paclearn.errors import InputError
from paclearn.features.encoder import Encoder
from paclearn.guards.copies import look_copied, multiplicities
from paclearn.guards.doubts import Findings
from paclearn.guards.overlap import find_overlap
from paclearn.holdout.goals import BoundLoss
from paclearn.holdout.task import Task
from paclearn.model.model import Model
from paclearn.model.sketch import content_hashes
from paclearn.model.unit import Unit
from paclearn.options import Data, names, verb
from paclearn.pipeline.batch import certified_model, labelled_rows
from paclearn.pipeline.classes import class_labels
from paclearn.pipeline.roles import refuse_blanks, role_columns, usual_column
from paclearn.tables import Labels, Table, read
from paclearn.tables.tagged import read_tagged, read_text
from paclearn.verbs.tagger.learner import StructuredPerceptron
from paclearn.verbs.tagger.options import TaggerOptions
from paclearn.verbs.tagger.tagger import Tagger, WordError, sentence_borders
from paclearn.wording import counted, quoted

_USUAL = {
    "word": ("word", "token", "form"),
    "sentence": ("sentence", "sent"),
    "target": ("tag", "upos", "pos", "label", "ner"),
}
_TABLE_SUFFIXES = {".csv", ".parquet", ".xlsx", ".xls", ".json", ".jsonl"}
_HEADER = re.compile(r"(?=.*\bsent)(?=.*\b(word|token|form)\b)[^#]", re.IGNORECASE)


@verb(TaggerOptions)
def tagger(request: TaggerOptions) -> Model[Tagger]:
    """Learn to tag words, and certify the share of a new document's words that it gets wrong.

    The data is CoNLL-U, a word and its tag on each line, or a table with a row for each word.
    Documents are taken to be independent draws from one source; where none are marked, sentences
    are. Each counts once, whatever its length. ``model.hypothesis.tag(text)`` tags plain text.

    Examples
    --------
    >>> import paclearn
    >>> words = {"sentence": [1, 1, 2, 2], "word": ["I", "ran", "I", "sat"], "tag": ["N", "V"] * 2}
    >>> paclearn.tagger(words).hypothesis.tag("I hid")["prediction"].to_list()
    ['N', 'V']
    """
    table = _read_words(request.data, request.encoding).without(names(request.ignore))
    given = {"word": request.word, "sentence": request.sentence, "target": request.target}
    (word, sentence, target), notes = role_columns(table, given, _USUAL)
    document = request.group or usual_column(table, ("document", "doc"))
    unit = Unit("sentence", sentence) if document is None else Unit.of(table, document)
    keys: tuple[str, ...] = (sentence,)
    if document is not None and _scattered(table, keys, (document, sentence)):
        keys = (table.find(document), sentence)  # Sentences are numbered anew in each document.
    _check_sentences(table, word, keys, target)
    class_labels(labelled_rows(table, target)[0], target)
    table, hashes = _without_copies(table, (word, target), unit, request)
    copied = look_copied(multiplicities(hashes))
    if request.test is not None:
        test = _read_words(request.test, request.encoding)
        _check_sentences(test, word, keys, target)
        if document is not None and not test.has(document):
            raise InputError(
                f"{table.name} marks documents and {test.name} does not. Mark them in both, or add "
                f"--ignore {quoted(document)} if the sentences are independent of each other."
            )
        test, tested = _without_copies(test, (word, target), unit, request)
        table = replace(table, notes=tuple(dict.fromkeys((*table.notes, *test.notes))))
        if request.repeats != "genuine":
            Findings.of([find_overlap(test.name, unit.noun, hashes, tested, True)]).settled()
        copied |= look_copied(multiplicities(tested))
        request = replace(request, test=test)
    task = Task(
        name="tagging",
        target=target,
        columns=(*keys, word),
        targets=partial(Labels.of, column=target),
        learner=StructuredPerceptron(word, keys, request.epochs),
        goal=BoundLoss(WordError(target), most_entries=1),
        encode=lambda _: Encoder(),
        unit=unit,
        training_share=0.6,
        identifiers=(*keys, word),
        twins=(word, target) if copied and request.repeats is None else (),
        assumptions=("New text must be split into words and sentences as this was.",),
        notes=() if tuple(_USUAL[role][0] for role in given) == (word, sentence, target) else notes,
    )
    return certified_model("tagger", task, table, request)


def _read_words(data: Data, encoding: str | None) -> Table:
    if not isinstance(data, str | os.PathLike):
        table = read(data, encoding)
    elif data == "-":
        table = read_tagged(data, encoding)
    else:
        path = Path(data).expanduser()
        tabular = not path.is_file() or bool(_TABLE_SUFFIXES & {*map(str.lower, path.suffixes)})
        tabular = tabular or bool(_HEADER.match(read_text(path, encoding)[:1000]))
        table = read(data, encoding) if tabular else read_tagged(path, encoding)
    if not len(table):
        raise InputError(f"{table.name} has no words.")
    return table


def _without_copies(
    table: Table, content: tuple[str, str], unit: Unit, request: TaggerOptions
) -> tuple[Table, Ints]:
    """Compare units by their words and tags alone, since a copy gets new sentence numbers."""
    units, hashes = unit.codes(table), content_hashes(table, content, unit.column)
    firsts = np.unique(hashes, return_index=True)[1]
    if request.repeats != "copies":
        return table, hashes
    note = f"Left out as copies: {counted(len(hashes) - len(firsts), unit.noun)} of {table.name}."
    kept = table.take(np.flatnonzero(np.isin(units, firsts)))
    return replace(kept, notes=(*table.notes, note)), hashes[firsts]


def _scattered(table: Table, keys: tuple[str, ...], runs: tuple[str, ...]) -> bool:
    """Whether the same ``keys`` open more than one of the runs of equal ``runs``."""
    starts = sentence_borders(table, runs)[:-1]
    opened = zip(*(table.categories(key)[0][starts].tolist() for key in keys), strict=True)
    return len(set(opened)) < len(starts)


def _check_sentences(table: Table, word: str, keys: tuple[str, ...], target: str) -> None:
    if table.texts(word).has_nulls():  # Asking this first spares sorting all the words.
        refuse_blanks(table, word)
    refuse_blanks(table, *keys)
    if _scattered(table, keys, keys):
        raise InputError(
            f"In {table.name}, the words of one {quoted(keys[-1])} are not on adjacent rows. "
            "Sort the rows by sentence and by place in it, or name the documents with --group."
        )
    borders = sentence_borders(table, keys)
    tagged = table.categories(target)[0] >= 0
    gaps = ~tagged & np.repeat(np.add.reduceat(tagged, borders[:-1]) > 0, np.diff(borders))
    if gaps.any():
        row = int(gaps.argmax())
        raise InputError(
            f"In {table.name}, {quoted(table.texts(word)[row])} in sentence "
            f"{quoted(table.texts(keys[-1])[row])} has no {quoted(target)}. "
            "Tag all the words of a sentence, or none."
        )
