"""Sentences as a table with one row for each word."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from paclearn.errors import InputError
from paclearn.tables.sources import Source
from paclearn.tables.table import Table

_CONLLU_WORD = re.compile(r"^\d+(?:\t[^\t\n]*){9}$", re.MULTILINE)
_NEW_DOCUMENT = re.compile(r"# ?newdoc\b(?:\s+id\s*=\s*(.*))?|-DOCSTART-")
_TOKEN = "|".join(
    [
        r"(?:https?://|www\.)\S*[\w/]|\w[\w.+-]*@[\w.-]*\w",
        r"(?i:n['’]t|['’](?:s|re|ve|ll|d|m))\b",
        r"(?:\p{L}\.){2,}|(?:Mrs?|Ms|Dr|Prof|St|Inc|vs)\.",
        r"\d+(?:[.,:/]\d+)+|\w+|[.!?]+|-+|\S",
    ]
)


def read_text(path: str | os.PathLike[str], encoding: str | None = None) -> str:
    """Read a whole text file, or standard input for ``-``."""
    content = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser()
    return b"".join(chunk for chunk, _ in Source(str(path), content, encoding).chunks()).decode()


def read_tagged(path: str | os.PathLike[str], encoding: str | None = None) -> Table:
    """Read CoNLL-U, or lines of a word and its tag, perhaps numbered, in blocks for sentences.

    The columns are ``document`` (if the file marks documents), ``sentence``, ``word``, ``xpos``
    (CoNLL-U only) and ``tag``. Sentences and unnamed documents are numbered after the file's name,
    so that those of two files are never taken for the same.
    """
    source, text = Path("input" if path == "-" else path), read_text(path, encoding)
    conllu = source.suffix.casefold() == ".conllu" or bool(_CONLLU_WORD.search(text[:100_000]))
    rows = list(_words(text.split("\n"), conllu, source))
    names = ["document", "sentence", "word", "xpos", "tag", "second", "third"]
    frame = pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
    if not conllu:
        frame = _without_numbering(frame).drop("xpos")
    frame = frame.drop("second", "third")
    if frame["document"].count():
        frame = frame.with_columns(pl.col("document").fill_null(f"{source.stem}:0"))
    else:
        frame = frame.drop("document")
    return Table.from_columns(frame.to_dict(), source.name)


def _without_numbering(frame: pl.DataFrame) -> pl.DataFrame:
    """If the first field counts the words, as in ``1 The DET``, the word is in the second."""
    places = frame.filter(~pl.col("word").str.contains(r"^\d+[-.]\d+$"))  # Spans and empty words.
    place = pl.col("word").cast(pl.Int64, strict=False)
    steps = places.select(place.diff().over("sentence").drop_nulls()).to_series()
    numbered = places.select(place.is_not_null().all() & pl.col("second").is_not_null().all())
    if not (numbered.item() and len(steps) and (steps == 1).sum() > 0.9 * len(steps)):
        return frame
    return places.with_columns(
        word="second", tag=pl.when(pl.col("third").is_not_null()).then("tag")
    )


def _words(lines: list[str], conllu: bool, source: Path) -> Iterator[tuple[str | None, ...]]:
    document = sentence = None
    documents = sentences = 0
    width, stem = 10 if conllu else 0, source.stem
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line:
            sentence = None
            continue
        if line[0] in "#-" and (mark := _NEW_DOCUMENT.match(line)):
            documents += 1
            document, sentence = mark[1] or f"{stem}:{documents}", None
            continue
        fields = line.split("\t") if "\t" in line else line.split()
        # Outside CoNLL-U, "#" may be a word; a comment stands before a sentence and has an "=".
        if line[0] == "#" and (conllu or (sentence is None and " = " in line)):
            continue
        width = width or len(fields)
        if len(fields) != width:
            raise InputError(
                f"Line {number} of {source.name} has {len(fields)} fields, not {width}: "
                f"{line[:60]!r}. Put one word and its tag on each line, or use CoNLL-U with tabs."
            )
        if sentence is None:
            sentences += 1
            sentence = f"{stem}:{sentences}"
        if not conllu:
            second, third = [*fields, None, None][1:3]
            yield document, sentence, fields[0], None, second and fields[-1], second, third
        elif "-" not in fields[0] and "." not in fields[0]:  # Not a span of words, or an empty one.
            tag, xpos = (None if field == "_" else field for field in fields[3:5])
            yield document, sentence, fields[1], xpos, tag, None, None


def split_words(text: str, *, spaced: bool = False) -> Table:
    """Split plain text into the columns ``sentence`` and ``word``.

    A sentence ends with its line, or with ``.``, ``!`` or ``?``. Punctuation and English endings
    such as ``n't`` become words. If ``spaced``, lines are sentences and spaces alone part words.
    """
    lines = pl.DataFrame({"word": text.splitlines()}, {"word": pl.String}).with_row_index("line")
    word = pl.col("word")
    starts = pl.col("line").is_first_distinct()
    if spaced:
        words = word.str.extract_all(r"\S+")
    else:
        words = word.str.replace_all(r"(?i)(\w)(n['’]t)\b", "$1 $2").str.extract_all(_TOKEN)
        closes = word.str.contains(r"^[)\]”’]$")
        stop = pl.when(~closes).then(word.str.contains(r"^[.!?。！？]+$")).forward_fill()
        starts |= stop.shift().fill_null(False) & ~closes
    frame = lines.with_columns(words).filter(word.list.len() > 0).explode("word")
    return Table.from_columns(frame.select(sentence=starts.cum_sum(), word=word).to_dict(), "text")
