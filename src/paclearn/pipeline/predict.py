"""Applying a model to data of any size, a batch at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from paclearn.errors import InputError
from paclearn.model.model import Model
from paclearn.options import Data
from paclearn.pipeline.workers import map_batches
from paclearn.tables import Table, read


class PredictedBatch(NamedTuple):
    """Some rows of output, counts of unknown and of filled cells, and the reader's notes."""

    frame: pl.DataFrame
    unseen: dict[str, int]
    filled: dict[str, int]
    notes: tuple[str, ...]


def predicted_batches(
    model: Model,
    data: Data,
    keep: Sequence[str] = (),
    explain: bool = False,
    encoding: str | None = None,
    scheduler: str | None = None,
) -> Iterator[PredictedBatch]:
    """Yield the kept columns and the model's outputs, in the order of the rows."""
    if model.hypothesis.reads_neighbours:
        if scheduler is not None:
            raise InputError(f"--scheduler would part the rows of a {model.unit.noun}. Drop it.")
        data = read(data, encoding)
    return map_batches(partial(_predict, model, keep, explain), data, encoding, scheduler)


def _predict(model: Model, keep: Sequence[str], explain: bool, table: Table) -> PredictedBatch:
    columns = {table.find(name): table.cells(name) for name in keep}
    for name, values in model.outputs(table, explain=explain).items():
        if name in columns:
            raise InputError(f'--keep "{name}" clashes with an output column. Rename it.')
        if values.dtype == bool:
            values = values.astype(str)  # Polars would write True as true.
        columns[name] = pl.Series(values.tolist() if values.dtype == object else values)
    needed = {name for feature in model.encoder.features for name in feature.columns}
    filled = {name: int((~table.blanks(name)).sum()) for name in sorted(needed) if len(table)}
    return PredictedBatch(
        pl.DataFrame(columns), model.unseen_categories(table), filled, table.notes
    )
