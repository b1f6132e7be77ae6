"""Classifying by points for the words and fragments of a text, beside a points table."""

import json
from itertools import combinations
from typing import Any, Self

import msgspec
import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats, Ints
from paclearn.features.fragments import matches, matches_by_word
from paclearn.features.words import word_counts
from paclearn.points.points import Points
from paclearn.points.scoring import Scoring
from paclearn.points.terms import signed
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.wording import counted, quoted

POINTS = 1000
"""The points that learners give for a margin of one; enough that rounding costs nothing."""

_SHOWN = 30  # A model of up to this many fragments prints them all.
_REASONS = 3
_LONGEST_REASON = 24


class Lexicon(Stored, frozen=True, tag="lexicon"):
    """Points for the fragments of one column, which are listed with the most telling first.

    ``points`` holds whole numbers: a row for each sum of the model, and a column for each fragment.
    A text earns a fragment's points once, however often it occurs. In a lexicon of ``words``, the
    fragments are whole words, which earn each time, and their points need not be whole.
    """

    column: str
    fragments: tuple[str, ...]
    points: Array
    words: bool = False

    def __post_init__(self) -> None:
        if self.points.shape[1:] != (len(self.fragments),) or not all(self.fragments):
            raise ValueError("each fragment needs its letters and its points")

    def totals(self, table: Table) -> Floats:
        """The points of each row (first axis) in each sum (second axis)."""
        if self.words:
            return np.asarray(word_counts(table.texts(self.column), self.fragments) @ self.points.T)
        return table.remembered(
            self.column,
            self,
            lambda: matches(table.texts(self.column), self.fragments).totals(self.points.T),
        )

    def reasons(self, table: Table, lines: Ints) -> pl.DataFrame:
        """Each word of each row, with the points that start in it, from that row's sum."""
        if self.words:
            counts = word_counts(table.texts(self.column), self.fragments).tocoo()
            rows, words = counts.row.astype(np.int64), pl.Series(self.fragments).gather(counts.col)
            earned = counts.data * self.points[lines[rows], counts.col]
        else:
            found, homes, words, rows = matches_by_word(table.texts(self.column), self.fragments)
            earned = np.bincount(homes, self.points[lines[rows[homes]], found], len(words))
        words = words.str.replace(rf"^(.{{{_LONGEST_REASON}}}).+", "${1}…")
        reason = quoted(self.column) + ' has "' + words + '"'
        return pl.DataFrame({"row": rows, "reason": reason, "points": earned})

    def listing(self, line: int, signs: tuple[int, ...], most: int | None) -> list[tuple[int, str]]:
        """All of one sum's fragments; or for each sign the ``most`` telling that do not overlap.

        In the short list, a fragment's points include those of the shorter ones inside it.
        """
        points = dict(zip(self.fragments, self.points[line].tolist(), strict=True))
        shown = {fragment: value for fragment, value in points.items() if value}
        if most is not None:
            shown = {}
            for sign in signs:
                shown |= self._telling(points, sign, most)
        column = quoted(self.column)
        wording = "for each {1} in {0}" if self.words else "{0} has {1}"
        return [
            (value, wording.format(column, json.dumps(fragment, ensure_ascii=False)))
            for fragment, value in shown.items()
        ]

    def _telling(self, points: dict[str, int], sign: int, most: int) -> dict[str, int]:
        if self.words:
            heaviest = sorted(points.items(), key=lambda entry: -sign * entry[1])[:most]
            return {word: value for word, value in heaviest if sign * value > 0}
        chosen: dict[str, int] = {}
        for fragment in self.fragments:
            if len(chosen) == most:
                break
            core = fragment.strip()
            if sign * points[fragment] <= 0 or any(_overlap(core, one.strip()) for one in chosen):
                continue
            pieces = {fragment[a:b] for a, b in combinations(range(len(fragment) + 1), 2)}
            value = sum(points.get(piece, 0) for piece in pieces)
            if sign * value > 0:
                chosen[fragment] = value
        return chosen


def _overlap(one: str, other: str) -> bool:
    """Whether two fragments look like parts of the same word."""
    short, long = sorted((one, other), key=len)
    return short in long or (len(short) > 2 and (short[1:] in long or short[:-1] in long))


class TextFilter(Stored, Scoring, frozen=True, tag="text-filter"):
    """A points table for the ordinary columns, to whose sums each lexicon adds its points."""

    table: Points
    lexicons: tuple[Lexicon, ...]

    def __post_init__(self) -> None:
        if any(len(lexicon.points) != len(self.table.sums) for lexicon in self.lexicons):
            raise ValueError("each lexicon needs points for each sum")

    @property
    def size(self) -> int:
        return self.table.size + sum(len(lexicon.fragments) for lexicon in self.lexicons)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(one.column for one in self.lexicons), *self.table.columns]))

    def scores(self, table: Table) -> Floats:
        """One total for each row, or with many classes a row of totals."""
        scores = self.table.scores(table)
        for lexicon in self.lexicons:
            scores = scores + lexicon.totals(table).reshape(scores.shape)
        return scores

    @property
    def card(self) -> Points:
        return self.table

    def with_card(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, table=self.table.with_card(**changes))

    def explain(self, table: Table) -> list[str]:
        """The words and lines that push each row furthest towards its prediction."""
        decided, binary = self.decide(table), len(self.classes) == 2
        lines = np.zeros_like(decided) if binary else decided
        directions = 2.0 * decided - 1 if binary else np.ones(len(table))
        parts = [lexicon.reasons(table, lines) for lexicon in self.lexicons]
        for line, total in enumerate(self.table.sums):
            rows = np.flatnonzero(lines == line)
            earned = total.contributions(table.take(rows))
            words = pl.Series(list(map(str, total.terms)), dtype=pl.String)
            row, term = np.nonzero(earned)
            columns = {"row": rows[row], "reason": words.gather(term), "points": earned[row, term]}
            parts.append(pl.DataFrame(columns))
        push = pl.col("points") * pl.lit(pl.Series(directions)).gather(pl.col("row"))
        strongest = (
            pl.concat(parts)
            .group_by("row", "reason")
            .agg(pl.sum("points").round_sig_figs(4))
            .filter(push > 0)
            .sort(-push, "reason")
            .group_by("row", maintain_order=True)
            .head(_REASONS)
        )
        reasons: list[list[str]] = [[] for _ in range(len(table))]
        for row, reason, points in strongest.iter_rows():
            reasons[row].append(f"{reason} ({signed(points)})")
        starts = [f"the starting points ({signed(total.start)})" for total in self.table.sums]
        return ["; ".join(given) or starts[at] for given, at in zip(reasons, lines, strict=True)]

    def describe(self, target: str) -> str:
        binary = len(self.classes) == 2
        fragments = self.size - self.table.size
        signs = (1, -1) if binary else (1,)
        most = None if fragments <= _SHOWN else max((10 if binary else 6) // len(self.lexicons), 3)
        lines, shown = [self.table.rule(target), *self.rules_beyond()], set()
        for line, total in enumerate(self.table.sums):
            listed = [entry for one in self.lexicons for entry in one.listing(line, signs, most)]
            shown |= {words for _, words in listed}
            entries = [
                (total.start, "to start"),
                *zip(total.points, map(str, total.terms), strict=True),
                *sorted(listed, key=lambda entry: -entry[0]),
            ]
            width = max(len(signed(points)) for points, _ in entries)
            lines += [""] if binary else ["", f"Points for {quoted(self.classes[line])}"]
            lines += [f"   {signed(points):>{width}}   {words}" for points, words in entries]
        lines.append("")
        if any(lexicon.words for lexicon in self.lexicons):
            if more := fragments - len(shown):
                lines.append(
                    f"These are the heaviest words; the weights of {more:,} more are kept."
                )
            return "\n".join([*lines, "Text is read in lower case, with 0 for each digit."])
        if most is not None:
            lines += [
                f"These are the most telling. {counted(fragments - len(shown), 'more fragment')} "
                "earn points too; the saved model lists them all.",
                "The points shown for one include those of the shorter fragments inside it.",
            ]
        lines.append(
            "A fragment counts once. Text is read in lower case, with 0 for each digit and a "
            "space at each end."
        )
        return "\n".join(lines)
