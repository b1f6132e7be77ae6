"""Applying a model to data of any size, a batch at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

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
    outputs = {}
    for name, values in model.answers(table, explain=explain).items():
        if values.dtype == bool:
            values = values.astype(str)  # Polars would write True as true.
        outputs[name] = pl.Series(values.tolist() if values.dtype == object else values)
    if model.encoder.features:
        outputs["doubts"] = words
    for name in columns.keys() & outputs.keys():
        raise InputError(f'--keep "{name}" clashes with an output column. Rename it.')
    return PredictedBatch(pl.DataFrame(columns | outputs), doubts, table.name, table.notes)
