"""Other views of numeric columns: binary digits, products, and the ink and symmetry of an image."""

import re
from collections.abc import Callable
from functools import partial
from itertools import combinations_with_replacement
from typing import Literal, TypeAlias

import msgspec
import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.features.base import Feature, Number
from paclearn.features.encoder import Encoder
from paclearn.stored import Stored
from paclearn.tables import Table
from paclearn.wording import counted, quoted

Encode: TypeAlias = Callable[[Table], Encoder]
_View: TypeAlias = Callable[[list[Number], Table], list[Feature]]

MOST_BITS = 53
"""A float holds no more binary digits than this."""
MOST_FACTORS = 64
_HAS_NONE = (
    "has none to learn from. Drop it, or keep a column that looks like an identifier with --use."
)


class Bit(Stored, Feature, frozen=True, tag="bit"):
    """The binary digit worth 2 ** ``place``: floor(x / 2 ** place) modulo 2.

    So a fraction is rounded down, a negative number is in two's complement, and a blank is blank.
    """

    column: str
    place: int

    @property
    def name(self) -> str:
        return f"the bit worth {2**self.place} of {quoted(self.column)}"

    def values(self, table: Table) -> Floats:
        shifted = np.floor(table.numbers(self.column) / 2.0**self.place)
        digits: Floats = shifted - 2 * np.floor(shifted / 2)
        return digits

    def range_words(self, low: float | None, high: float | None, includes_high: bool) -> str:
        def admits(digit: int) -> bool:
            under = high is None or digit < high or (includes_high and digit == high)
            return under and (low is None or digit >= low)

        states = [state for digit, state in ((1, "on"), (0, "off")) if admits(digit)]
        return " or ".join(states) or "neither on nor off"


class Product(Stored, Feature, frozen=True, tag="product"):
    """One column times another, or itself. It is blank if either is, or if it overflows."""

    left: str
    right: str

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((self.left, self.right)))

    @property
    def name(self) -> str:
        if self.left == self.right:
            return f"{quoted(self.left)} squared"
        return f"{quoted(self.left)} times {quoted(self.right)}"

    def values(self, table: Table) -> Floats:
        with np.errstate(over="ignore"):
            product = table.numbers(self.left) * table.numbers(self.right)
        return np.where(np.isinf(product), np.nan, product)


class Image(Stored, Feature, frozen=True, tag="image"):
    """A measure of the image whose ``pixels`` run row by row. It is blank if any pixel is.

    Ink is the mean pixel. An asymmetry is the mean distance of a pixel from its mirror image.
    """

    pixels: tuple[str, ...]
    width: int
    measure: Literal["ink", "left-right asymmetry", "top-bottom asymmetry"]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.pixels

    @property
    def name(self) -> str:
        return f"the image's {self.measure}"

    def values(self, table: Table) -> Floats:
        grid = np.array([table.numbers(name) for name in self.pixels])
        grid = grid.reshape(len(grid) // self.width, self.width, len(table))
        if self.measure != "ink":
            grid = np.abs(grid - np.flip(grid, axis=int(self.measure == "left-right asymmetry")))
        # Pixel by pixel, so that a row's value is the same alone as among other rows.
        total = sum((pixel for line in grid for pixel in line), np.zeros(len(table)))
        return total / len(self.pixels)


def with_transform(encode: Encode, transform: str | None) -> Encode:
    """Return an encoder's fit that sees numeric columns as ``--transform`` says."""
    if transform is None:
        return encode
    view: _View | None = {"bits": _bits, "poly2": _poly2}.get(transform)
    if shape := re.fullmatch(r"image:([1-9]\d{0,5})[x×]([1-9]\d{0,5})", transform.casefold()):
        view = partial(_image, int(shape[1]), int(shape[2]))
    if view is None:
        raise InputError(
            f'--transform cannot be "{transform}". Choose bits, poly2, or image:HxW with the '
            "image's height and width, such as image:8x8."
        )
    return partial(_transformed, encode, view)


def bits_of(column: str, values: Floats) -> list[Bit]:
    """List a column's binary digits, highest first; none unless its values are whole numbers."""
    values = values[~np.isnan(values)]
    if not len(values) or not np.array_equal(values, np.floor(values)):
        return []
    low, high = int(values.min()), int(values.max())
    width = max(high, -low - 1).bit_length() + (low < 0)
    return [Bit(column, place) for place in reversed(range(min(max(width, 1), MOST_BITS)))]


def _transformed(encode: Encode, view: _View, table: Table) -> Encoder:
    encoder = encode(table)
    numbers = [feature for feature in encoder.features if isinstance(feature, Number)]
    if not numbers:
        raise InputError(f"--transform needs a column of numbers, and {table.name} {_HAS_NONE}")
    others = [feature for feature in encoder.features if not isinstance(feature, Number)]
    return msgspec.structs.replace(encoder, features=(*view(numbers, table), *others))


def _bits(numbers: list[Number], table: Table) -> list[Feature]:
    features: list[Feature] = []
    for number in numbers:
        features += bits_of(number.column, table.numbers(number.column)) or [number]
    if features == numbers:
        raise InputError(
            f"--transform bits needs a column of whole numbers, and {table.name} {_HAS_NONE}"
        )
    return features


def _poly2(numbers: list[Number], table: Table) -> list[Feature]:
    if len(numbers) > MOST_FACTORS:
        raise InputError(
            f"--transform poly2 takes at most {MOST_FACTORS} numeric columns, and {table.name} "
            f"has {len(numbers):,}. Leave some out with --ignore."
        )
    pairs = combinations_with_replacement([number.column for number in numbers], 2)
    return [*numbers, *(Product(*pair) for pair in pairs)]


def _image(height: int, width: int, numbers: list[Number], table: Table) -> list[Feature]:
    if len(numbers) != height * width:
        raise InputError(
            f"--transform image:{height}x{width} needs {counted(height * width, 'numeric column')}"
            f", and {table.name} has {len(numbers):,}. Correct the size, or --ignore the columns "
            "that are not pixels."
        )
    image = partial(Image, tuple(number.column for number in numbers), width)
    return [image("ink"), image("left-right asymmetry"), image("top-bottom asymmetry")]
