"""What ``anomalies``, ``clusters`` and ``density`` share: writing out the rows they were given."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias, TypeVar

from cyclopts import Parameter

from paclearn.cli.output import check_csv_out, deliver, destination, note
from paclearn.options import BatchOptions

if TYPE_CHECKING:
    from paclearn.model.model import Model

R = TypeVar("R", bound=BatchOptions)

Annotate: TypeAlias = Annotated[
    Path | None, Parameter(help="Write the data to this CSV file, with each row's result added.")
]


def run_and_annotate(
    run: Callable[[R], "Model"], request: R, annotate: Path | None, out: Path | None, json: bool
) -> int:
    """Run a verb and deliver its model; ``annotate`` gets the rows with the model's outputs."""
    import polars as pl

    from paclearn.pipeline.predict import predicted_batches
    from paclearn.pipeline.roles import read_rows
    from paclearn.tables.writing import write_csv

    check_csv_out(annotate)
    table = read_rows(request)  # Standard input can be read only once.
    model = run(replace(request, data=table))
    status = deliver(model, out, json)
    if annotate is not None:
        columns = {column: table.cells(column) for column in table.names}
        for output in pl.concat(batch.frame for batch in predicted_batches(model, table)):
            column = output.name
            while table.has(column):
                column += "_"
            columns[column] = output
        with destination(annotate) as file:
            write_csv([pl.DataFrame(columns)], file)
        note(f"The rows, each with its result, are in {annotate}.")
    elif not json:
        note("--annotate FILE writes these rows, each with its result.")
    return status
