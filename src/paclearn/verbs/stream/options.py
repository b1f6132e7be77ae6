"""The options of `stream`."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from paclearn.options import Count, DataOptions, File, Names


@dataclass(frozen=True)
class StreamOptions(DataOptions):
    """What to learn from a stream, and where to keep it.

    Parameters
    ----------
    target
        The column of labels; the last one by default. A row where it is blank is only predicted.
    state
        The file that keeps the learner between runs; resumed if it exists.
    ignore
        A column to leave out; repeat for more.
    use
        A column to use although it is named like an identifier; repeat for more.
    text
        A column to read as free text, however short its cells; repeat for more.
    category
        A column to read as categories, whatever its cells look like; repeat for more.
    predictions
        Write each prediction as CSV, and the summary on standard error; the default on a pipe. In
        Python, gather them in the result.
    keep
        A column to copy beside the predictions; repeat for more.
    every
        Report the mistakes after this many labelled rows; by default after 100, 1,000 and so on.
    repeats
        Say that equal rows are genuine separate ones, and not copies.
    """

    target: str | None = None
    _: KW_ONLY
    state: File = None
    ignore: Names = None
    use: Names = None
    text: Names = None
    category: Names = None
    predictions: bool = False
    keep: Names = None
    every: Count | None = None
    repeats: Literal["genuine"] | None = None
