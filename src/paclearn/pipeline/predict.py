"""Applying a model to data of any size, a batch at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from paclearn.arrays import Array
from paclearn.errors import InputError
from paclearn.features.doubts import Doubts
from paclearn.model.model import Model
from paclearn.options import Data
from paclearn.pipeline.workers import map_batches
from paclearn.tables import Table, read


class PredictedBatch(NamedTuple):
    """Some rows of output, a count of their odd cells, and the reader's name and notes."""

    frame: pl.DataFrame
    doubts: Doubts
    name: str
    notes: tuple[str, ...]


def predicted_batches(
    model: Model,
    data: Data,
    keep: Sequence[str] = (),
    explain: bool = False,
    encoding: str | None = None,
    scheduler: str | None = None,
) -> Iterator[PredictedBatch]:
    """Yield the kept columns and the model's outputs, in order, with the doubts so far."""
    if model.hypothesis.reads_neighbours:
        if scheduler is not None:
            raise InputError(f"--scheduler would part the rows of a {model.unit.noun}. Drop it.")
        data = read(data, encoding)
    so_far = Doubts()
    predict = partial(_predict, model, keep, explain)
    for batch in map_batches(predict, data, encoding, scheduler, every_row=True):
        so_far = so_far.joined(batch.doubts)
        model.check(batch.name, so_far)
        yield batch._replace(doubts=so_far)


def _predict(model: Model, keep: Sequence[str], explain: bool, table: Table) -> PredictedBatch:
    columns = {table.find(name): table.cells(name) for name in keep}
    table = model.read(table)
    doubts, words = model.encoder.doubts(table)
    outputs = {name: _series(one) for name, one in model.answers(table, explain=explain).items()}
    if model.encoder.features:
        outputs["doubts"] = words
    notes = table.notes
    for name, values in outputs.items():
        free = name
        while free in columns:
            free = f"model_{free}"
        if free != name:
            notes += (f"{name} is a kept column, so the model's own is written as {free}.",)
        columns[free] = values
    return PredictedBatch(pl.DataFrame(columns), doubts, table.name, notes)


def _series(values: Array) -> pl.Series:
    # Polars takes a list of strings twice as fast as an array of them.
    series = pl.Series(values.tolist() if values.dtype.kind in "OU" else values)
    if series.dtype == pl.Boolean:  # Polars would write True as true.
        return pl.Series(["False", "True"]).gather(series.cast(pl.UInt8))
    return series
