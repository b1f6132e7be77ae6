"""The ``report`` command."""

import sys
from pathlib import Path

from paclearn.cli.output import Confidence, Json, Out, Seed, emit, note, saved_model
from paclearn.errors import InputError


def report(
    model: Path,
    data: str | None = None,
    *,
    encoding: str | None = None,
    out: Out = None,
    json: Json = False,
    seed: Seed = 0,
    confidence: Confidence = None,
) -> None:
    """Write a saved model as one self-contained HTML page.

    Without --out, the page goes to standard output, unless that is a terminal.

    Parameters
    ----------
    model
        A saved model.
    data
        Rows to illustrate it with: a file, - for standard input, or example:NAME.
    encoding
        The data's text encoding, if the detected one is wrong.
    """
    from paclearn.tables import read

    if out is None and not json and sys.stdout.isatty():
        raise InputError("A page is for a browser. Name a file for it, such as --out page.html.")
    if encoding is not None and data is None:
        raise InputError("--encoding is for the data, and none was given. Drop it.")
    saved, table = saved_model(model, confidence), None if data is None else read(data, encoding)

    from paclearn.report.pages import Page

    page = Page(saved, table)
    if out is not None or not json:
        emit(page, False, out)
    if json:
        emit(page, True)
    note(*(() if table is None else table.notes))
    if out is not None:
        note(f"The page is saved in {out}.")
