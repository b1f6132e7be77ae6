"""The ``predict`` command."""

from collections.abc import Iterator
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING

from paclearn.cli.output import (
    Confidence,
    Json,
    Out,
    Seed,
    check_csv_out,
    destination,
    note,
    saved_model,
)

if TYPE_CHECKING:
    import polars as pl


def predict(
    model: Path,
    data: str,
    *,
    keep: tuple[str, ...] = (),
    explain: bool = False,
    encoding: str | None = None,
    scheduler: str | None = None,
    out: Out = None,
    json: Json = False,
    seed: Seed = 0,
    confidence: Confidence = None,
) -> None:
    """Write CSV with a prediction for each row, in order.

    Parameters
    ----------
    model
        A saved model.
    data
        A file, - for standard input, or example:NAME.
    keep
        A column to copy into the output; repeat for more.
    explain
        Add each row's main reasons.
    encoding
        The file's text encoding, if the detected one is wrong.
    scheduler
        The address of a Dask scheduler, to share the files of a Parquet folder with.
    """
    from paclearn.features.doubts import Doubts
    from paclearn.pipeline.predict import predicted_batches
    from paclearn.tables.writing import write_csv

    check_csv_out(out)
    doubts = Doubts()
    notes: dict[str, None] = {}
    batches = predicted_batches(
        saved_model(model, confidence), data, keep, explain, encoding, scheduler
    )

    def frames() -> Iterator["pl.DataFrame"]:
        nonlocal doubts
        for batch in batches:
            doubts = batch.doubts
            notes.update(dict.fromkeys(batch.notes))
            yield batch.frame

    with destination(out) as file:
        if json:
            rows = 0
            file.write(b'{"predictions": [')
            for frame in filter(len, frames()):
                file.write(b"," * bool(rows) + frame.write_json().encode()[1:-1])
                rows += len(frame)
            file.write(f'], "rows": {rows}, "unseen": {dumps(doubts.unseen)}}}\n'.encode())
        else:
            write_csv(frames(), file)
    note(*notes, *doubts.notes)
