"""Parquet files, and folders of them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from paclearn.errors import InputError
from paclearn.tables import limits
from paclearn.tables.sources import Source, library_errors
from paclearn.tables.table import Table

BATCH_CELLS = 4_000_000
MAGIC = re.compile(rb"PAR1[\x00-\x1f]")

# These keep deleted and replaced rows in their files, and a log of which ones count.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json*": "Iceberg"}
_PART = "__part__"


def parquet_files(folder: Path) -> list[Path]:
    """The parts in a folder and below, whatever their names end in, with part 2 before part 10."""
    files = [
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part[0] in "._" for part in path.relative_to(folder).parent.parts)
        and path.name[0] not in "._"
        and (path.suffix == ".parquet" or MAGIC.match(Source(path.name, path).first_bytes()))
    ]
    for place in {parent for path in files for parent in path.parents}:
        for pattern, kind in _LOGS.items():
            if any(place.glob(pattern)):
                raise InputError(
                    f"{place.name} is a table of {kind}, whose files also hold deleted rows. "
                    "Export its current rows as Parquet or CSV."
                )
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path)))


def read_parquet(
    name: str, stored: Path | bytes, *, whole: bool, parts: list[Path] | None = None
) -> Iterator[Table]:
    """Yield a file, or the ``parts`` of a folder, whole or in batches."""
    keys = _partitions(stored, parts) if parts and isinstance(stored, Path) else {}
    with library_errors(name, "Parquet"):
        scan = pl.scan_parquet(
            parts or stored,
            glob=False,
            hive_partitioning=False,
            include_file_paths=_PART if keys else None,
        )
        for key in (key for key in keys if key not in scan.collect_schema()):
            values = pl.col(_PART).replace_strict(keys[key], default=None, return_dtype=pl.String)
            scan = scan.with_columns(values.alias(key))
        # pandas stores a shuffled frame's index under such a name.
        unwanted = ("__index_level_", _PART)
        names = scan.collect_schema().names()
        wanted = [place for place, key in enumerate(names) if not key.startswith(unwanted)]
        limits.check_width(name, len(wanted))
        height = max(scan.select(pl.len()).collect().item(), 1)
        size = height if whole else BATCH_CELLS // max(len(wanted), 8)
        if size < height:  # A group of rows that two batches share would be unpacked twice.
            *groups, _ = scan.select(pl.nth(0)).head(size + 1).collect()[:, 0].chunk_lengths()
            size = sum(groups) if 2 * sum(groups) > size else size
        # Joining a column's pieces copies it, so only a few columns are read at a time.
        step = max(BATCH_CELLS // size, len(wanted) // 20, 2)
        for start in range(0, height, size):
            columns: dict[str, pl.Series] = {}
            for first in range(0, len(wanted), step):
                some = scan.slice(start, size).select(pl.nth(wanted[first : first + step]))
                columns |= some.collect().rechunk().to_dict()
            yield replace(Table.from_columns(columns, name), start=start)


def _partitions(folder: Path, parts: list[Path]) -> dict[str, dict[str, str | None]]:
    """Each part's cell in each column that folders such as ``zip=01234`` give, as written."""
    columns: dict[str, dict[str, str | None]] = {}
    for part in parts:
        for step in part.parent.relative_to(folder).parts:
            key, equals, value = map(unquote, step.partition("="))
            if key and equals:
                cell = None if value == "__HIVE_DEFAULT_PARTITION__" else value
                columns.setdefault(key, {})[str(part)] = cell
    return columns
