"""How a model's rows were spread over each column, for `monitor` to compare later rows with."""

from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from paclearn.arrays import Ints
from paclearn.features.base import Category
from paclearn.features.encoder import Encoder
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.sketch import content_hashes
from paclearn.privacy import FEWEST_ROWS, fewest_rows
from paclearn.tables import Table
from paclearn.tables.style import round_limits

_MOST_ROWS, _MOST_FOR_BINS, _MOST_LEVELS = 20_000, 1000, 15


class Shares(msgspec.Struct, frozen=True, omit_defaults=True):
    """The rows in each bin of a column, or of the bands where ``column`` is None.

    Numbers are cut at ``edges``, and categories are one of ``levels`` or another. The last two bins
    hold blanks and unseen values: unknown, unreadable, beyond ``ends``, or fractions among whole
    numbers. The bins were chosen on other rows than were counted, so each count is binomial.
    """

    column: str | None
    counts: tuple[int, ...] = ()
    edges: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()
    ends: tuple[float | None, float | None] = (None, None)
    whole: bool = False

    def bins(self, table: Table, encoder: Encoder) -> Ints:
        """Each row's bin, in a table that the encoder has read. No cell is an error."""
        assert self.column is not None
        blank = len(self.edges) + len(self.levels) + 1
        if table.kind(self.column) == "category":
            cells, levels = table.categories(self.column)
            bins = dict.fromkeys(_known(encoder, self.column), blank - 1)
            bins |= {level: place for place, level in enumerate(self.levels)}
            return np.array([*(bins.get(level, blank + 1) for level in levels), blank])[cells]
        values = table.loosely(self.column)
        low, high = self.ends
        unseen = np.isnan(values) | (self.whole and values != np.floor(values))
        if low is not None and high is not None:
            unseen |= (values < low) | (values > high)
        found = sum((values > edge for edge in self.edges), np.zeros(len(values), np.int8))
        return np.where(table.blanks(self.column), blank, np.where(unseen, blank + 1, found))


def shares_of(
    table: Table,
    encoder: Encoder,
    hypothesis: Hypothesis,
    group: str | None,
    fresh: Table | None,
    copied: bool = False,
) -> tuple[Shares, ...]:
    """Count a sample of the rows, or of each ``group``'s first; the bands on ``fresh`` ones.

    Rows that may be ``copied`` count for only as many as are distinct.
    """
    names = list(dict.fromkeys(name for one in encoder.features for name in one.columns))
    rows = _drawn(encoder.read(table), group) if names else table.take(np.arange(0))
    few = min(len(rows) // 4, _MOST_FOR_BINS)
    pilot, others = map(rows.take, np.split(np.arange(len(rows)), [few]))
    worth = 1.0
    if copied and names:
        worth = len(np.unique(content_hashes(rows, names), return_counts=True)[0]) / len(rows)

    def counted(shares: Shares, bins: Ints) -> Shares:
        counts = np.bincount(bins, minlength=len(shares.edges) + len(shares.levels) + 3)
        return replace(shares, counts=tuple(np.ceil(counts * worth).astype(int).tolist()))

    chosen = (_binned(pilot, name, _known(encoder, name)) for name in names)
    found = [counted(one, one.bins(others, encoder)) for one in chosen]
    if fresh is not None and (letters := tuple(one.band for one in hypothesis.bands)):
        bands = hypothesis.predict(_drawn(encoder.read(fresh), group))["band"]
        found.append(counted(Shares(None, levels=letters), np.searchsorted(letters, bands)))
    return tuple(found)


def _drawn(table: Table, group: str | None) -> Table:
    firsts, rng = np.arange(len(table)), np.random.default_rng(len(table))
    if group is not None:
        firsts = np.unique(table.categories(group)[0], return_index=True)[1]
    return table.take(rng.choice(firsts, min(len(firsts), _MOST_ROWS), replace=False))


def _known(encoder: Encoder, column: str) -> Sequence[str]:
    own = (one for one in encoder.features if isinstance(one, Category) and one.column == column)
    return next((one.levels for one in own), ())


def _binned(pilot: Table, name: str, known: Sequence[str]) -> Shares:
    """Choose bins. Later dates are to be expected, so a column of dates is only filled or not."""
    if pilot.kind(name) == "category":
        cells, levels = pilot.categories(name)
        counts = np.bincount(cells + 1, minlength=1)[1:]
        common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        kept = {levels[code] for code in common if counts[code] >= fewest_rows(pilot.height)}
        return Shares(name, levels=tuple(level for level in known if level in kept))
    values = np.sort(pilot.loosely(name))
    values = values[~np.isnan(values)]
    if pilot.kind(name) == "date" or len(values) < 2 * FEWEST_ROWS:
        return Shares(name)
    # Each edge is the roundest number among several rows, so it gives no row's value away.
    reach, edges = max(len(values) // 100, FEWEST_ROWS - 1), set()
    tenths = np.arange(1, 10) * len(values) // 10
    for low, high in values.take(np.add.outer(tenths, [-reach, reach]), mode="clip").tolist():
        middles = (float(f"{low / 2 + high / 2:.{digits}g}") for digits in range(1, 17))
        edges.add(next((middle for middle in middles if low <= middle <= high), low))
    ends = round_limits(values[0], values[-1])
    return Shares(name, edges=tuple(sorted(edges)), ends=ends, whole=not (values % 1).any())
