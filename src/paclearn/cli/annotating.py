"""What ``anomalies``, ``clusters`` and ``density`` share: writing out the rows they were given."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import Parameter

import paclearn
from paclearn.cli.output import Json, ModelOut, check_csv_out, command, deliver, destination, note
from paclearn.options import BatchOptions

Annotate: TypeAlias = Annotated[
    Path | None, Parameter(help="Write the data to this CSV file, with each row's result added.")
]


def annotating(name: str, options: type[BatchOptions], summary: str) -> Callable[..., int]:
    """A command that runs the verb of this name, and can write the rows with its outputs."""

    def run(
        request: BatchOptions,
        *,
        annotate: Annotate = None,
        out: ModelOut = None,
        json: Json = False,
    ) -> int:
        import polars as pl

        from paclearn.pipeline.predict import predicted_batches
        from paclearn.pipeline.roles import read_rows
        from paclearn.tables.writing import write_csv

        check_csv_out(annotate)
        table = read_rows(request)  # Standard input can be read only once.
        model = getattr(paclearn, name).run(replace(request, data=table))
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

    run.__doc__ = summary
    return command(options)(run)
