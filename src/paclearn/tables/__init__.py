"""Files and frames, read into one typed table."""

import signal

from paclearn.tables.labels import Label, Labels, label_key
from paclearn.tables.reading import read, read_batches
from paclearn.tables.table import Table

__all__ = ["Label", "Labels", "Table", "label_key", "read", "read_batches"]

# Importing Polars has the system restart any wait that Ctrl-C breaks, so Python never hears of it.
if hasattr(signal, "siginterrupt"):
    signal.siginterrupt(signal.SIGINT, True)
