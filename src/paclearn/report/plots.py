"""The three kinds of plot that pages are made of: bars, lines and maps."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from paclearn.arrays import Array, Floats, Ints
from paclearn.report.style import BLUE, GREY, INK, ORANGE, PALETTE, as_svg, label

MOST_BARS = 10

_WIDTH, _HEIGHT = 4.1, 2.9
"""In inches; narrow enough that the text can be read on a phone."""
_SMALL = (2.1, 1.4)
_LONGEST_LINE = 50


class Bar(NamedTuple):
    """A named value, and how to write it."""

    name: str
    value: float
    shown: str


@dataclass(frozen=True)
class Bars:
    """The first few bars, each under its name."""

    bars: Sequence[Bar]
    most: int = MOST_BARS

    @property
    def height(self) -> float:
        return 0.15 + 0.36 * min(len(self.bars), self.most)

    def draw(self, figure: Figure) -> None:
        figure.set_layout_engine("none")
        axes, bars = figure.add_axes((0, 0, 1, 1)), self.bars[: self.most]
        longest = max(abs(bar.value) for bar in bars) or 1.0
        for place, (name, value, shown) in enumerate(bars):
            length = abs(value) / longest
            axes.barh(place, length, height=0.3, color=ORANGE if value < 0 else BLUE)
            axes.text(0, place - 0.24, label(name, _LONGEST_LINE), fontsize=9, color=INK)
            axes.text(length + 0.015, place + 0.02, shown, fontsize=9, color=INK, va="center")
        axes.set(xlim=(0, 1.3), ylim=(len(bars) - 0.65, -0.75))
        axes.set_axis_off()


@dataclass(frozen=True)
class Lines:
    """Named curves of x and y, and perhaps one named place on the x axis.

    With a ``diagonal``, both axes are shares. A ``small`` plot is one of many alike.
    """

    x: str
    y: str
    curves: Sequence[tuple[str, Array, Array]]
    mark: tuple[str, float] | None = None
    shares: bool = False
    filled: bool = False
    diagonal: bool = False
    small: bool = False
    height = _HEIGHT

    def draw(self, figure: Figure) -> None:
        axes, key = _axes(figure, self.x, self.y), []
        for place, (name, x, y) in enumerate(self.curves):
            marker = "." * (len(x) < 30 and not self.small)
            key.append((axes.plot(x, y, color=_colour(place), marker=marker)[0], name))
            if self.filled:
                axes.fill_between(x, y, color=_colour(place), alpha=0.15, linewidth=0)
            if x.dtype.kind == "i":
                axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        if self.mark is not None:
            line = axes.axvline(self.mark[1], color=INK, linestyle="--", linewidth=1)
            key.append((line, self.mark[0]))
        for axis in [axes.yaxis] * self.shares + [axes.xaxis] * self.diagonal:
            axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        if self.diagonal:
            axes.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
            top = max(axes.get_xlim()[1], axes.get_ylim()[1])
            axes.set(xlim=(-0.02 * top, top), ylim=(0, top))
        if self.small:
            axes.locator_params(nbins=3)
        else:
            axes.set_ylim(bottom=0)
        _legend(figure, key)


class Dots(NamedTuple):
    """Rows as points (first axis), and each one's index into a map's names."""

    points: Floats
    codes: Ints


@dataclass(frozen=True)
class Map:
    """A plane with any of: coloured regions on a grid, rows, outlines and numbered centres."""

    x: str
    y: str
    names: Sequence[str] = ()
    dots: Dots | None = None
    regions: tuple[Floats, Floats, Ints] | None = None
    outlines: Sequence[Floats] = ()
    centres: Mapping[str, Floats] | None = None
    height = _HEIGHT + 0.3

    def draw(self, figure: Figure) -> None:
        axes = _axes(figure, self.x, self.y)
        axes.margins(0.1)
        if self.dots is not None:
            colours = [_colour(code) for code in self.dots.codes]
            # As pixels, so that the page holds no row's numbers.
            x, y = self.dots.points.T
            axes.scatter(x, y, s=9, c=colours, alpha=0.6, lw=0, rasterized=True)
        if self.regions is not None:
            x, y, codes = self.regions
            extent = (x[0], x[-1], y[0], y[-1])
            axes.imshow(
                ListedColormap(PALETTE)(codes.clip(max=len(PALETTE) - 1), alpha=0.16),
                aspect="auto",
                origin="lower",
                extent=extent,
                interpolation="nearest",
            )
            axes.axis(extent)
        for outline in self.outlines:
            axes.plot(*outline.T, color=INK, linewidth=0.9)
        for place, (name, (across, up)) in enumerate((self.centres or {}).items()):
            disc = {"boxstyle": "circle,pad=0.25", "fc": "white", "ec": _colour(place), "lw": 2}
            axes.plot(across, up)  # Text alone would not stretch the axes.
            axes.text(across, up, name, ha="center", va="center", fontsize=9, bbox=disc)
        if not self.y:
            axes.set_yticks([])
        names = list(self.names)
        if len(names) > len(PALETTE):
            names[len(PALETTE) - 1 :] = ["the others"]
        spots = (Line2D([], [], color=colour, marker="o", linestyle="") for colour in PALETTE)
        _legend(figure, list(zip(spots, names, strict=False)))


class Picture(NamedTuple):
    """A plot, and the words that say how to read it. An ``illustration`` shows rows."""

    title: str
    caption: str
    plot: Bars | Lines | Map
    illustration: bool = False

    def address(self) -> str:
        """The plot as a data address. As an image, nothing in it can run or touch the page."""
        small = isinstance(self.plot, Lines) and self.plot.small
        svg = as_svg(self.plot.draw, _SMALL if small else (_WIDTH, self.plot.height))
        return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"


def largest_first(bars: Sequence[Bar]) -> Bars:
    """Order bars by length."""
    return Bars(sorted(bars, key=lambda bar: -abs(bar.value)))


def span_of(values: Floats) -> tuple[float, float]:
    """The range of all but the farthest values, with a margin."""
    low, high = np.nanquantile(values, [0.005, 0.995])
    margin = 0.05 * (high - low) or 0.05 * abs(high) or 0.5
    return low - margin, high + margin


def histogram(name: str, values: Floats, span: tuple[float, float]) -> tuple[str, Floats, Floats]:
    """A curve of the share of values in each step of a span; the ends take in those beyond."""
    counts, edges = np.histogram(values.clip(*span), 24, span)
    return name, edges.repeat(2)[1:-1], (counts / len(values)).repeat(2)


def _colour(code: int) -> str:
    return PALETTE[min(code, len(PALETTE) - 1)]


def _axes(figure: Figure, x: str, y: str) -> Axes:
    axes = figure.add_subplot(xlabel=label(x, 44), ylabel=label(y, 32))
    axes.locator_params(nbins=5)
    axes.tick_params(labelsize=9, color=GREY)
    return axes


def _legend(figure: Figure, key: Sequence[tuple[Artist, str]]) -> None:
    if len(key) > 1:
        names = [label(name, 24) for _, name in key]
        columns = 4 if max(len(name.encode()) for name in names) < 9 else 2
        handles = [handle for handle, _ in key]
        figure.legend(handles, names, loc="outside upper center", ncols=columns, handlelength=1.4)
