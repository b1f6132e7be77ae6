"""A small sketch of the training rows."""

import msgspec


class Sketch(msgspec.Struct, frozen=True):
    """Shows overlap with a later file."""
