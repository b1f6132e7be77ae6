"""The ``stream`` command."""

from typing import TYPE_CHECKING

from paclearn.cli.output import Json, ModelOut, command, destination, emit, note, say
from paclearn.errors import InputError
from paclearn.verbs.stream.options import StreamOptions

if TYPE_CHECKING:
    import polars as pl


@command(StreamOptions)
def stream(request: StreamOptions, *, out: ModelOut = None, json: Json = False) -> int:
    """Predict, then learn, row by row."""
    from paclearn.tables.sources import is_pipe
    from paclearn.tables.writing import write_csv
    from paclearn.verbs.stream.task import streamed

    if request.predictions and json:
        raise InputError("--predictions and --json both need standard output. Drop one.")
    writing = request.predictions or (is_pipe(request.data) and not json)
    header = True

    def write(frame: "pl.DataFrame") -> None:
        nonlocal header
        with destination(None) as file:
            write_csv([frame], file, header=header)
        header = False

    result = streamed(request, write if writing else None, say)
    if writing:
        say(str(result))
    else:
        emit(result, json)
    note(*result.notes)
    if out is not None:
        result.model.save(out)
        note(f"The final model is saved in {out}.")
    return 0
