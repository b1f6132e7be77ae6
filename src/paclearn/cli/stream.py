"""The ``stream`` command."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from paclearn.cli.output import Json, ModelOut, check_out, command, emit, say
from paclearn.errors import InputError
from paclearn.verbs.stream.options import StreamOptions

if TYPE_CHECKING:
    import polars as pl


@command(StreamOptions)
def stream(request: StreamOptions, *, out: ModelOut = None, json: Json = False) -> int:
    """Predict, then learn, row by row."""
    from paclearn.tables.writing import write_csv
    from paclearn.verbs.stream.task import is_pipe, streamed

    if request.predictions and json:
        raise InputError("--predictions and --json both need standard output. Drop one.")
    check_out(out, request.data)
    if out and request.state and out.resolve() == Path(request.state).resolve():
        raise InputError(f"--out {out} would replace the --state file. Choose another name.")
    writing = request.predictions or (is_pipe(request.data) and not json)
    header = True

    def write(frame: "pl.DataFrame") -> None:
        nonlocal header
        write_csv([frame], sys.stdout.buffer, header=header)
        header = False

    # A service is stopped with SIGTERM; as after Ctrl-C, the state is then saved on the way out.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        result = streamed(request, write if writing else None, say)
    finally:
        signal.signal(signal.SIGTERM, before)
    if writing:
        say(str(result))
    else:
        emit(result, json)
    for note in result.notes:
        say(f"Note: {note}")
    if out is not None:
        result.model.save(out)
        say(f"Note: The final model is saved in {out}.")
    return 0
