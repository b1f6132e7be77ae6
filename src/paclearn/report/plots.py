"""Bars, lines and maps, in one look, in which users' words stay text.

A plot is plain data until it is drawn, and only then is Matplotlib loaded.
"""

import io
import os
import warnings
from base64 import b64encode
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import east_asian_width

import numpy as np

from paclearn.arrays import Floats, Ints
from paclearn.errors import InputError
from paclearn.files import replacing
from paclearn.wording import harmless, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, FigureBase

BLUE, ORANGE, GREEN, GREY, INK = "#2166ac", "#d6604d", "#1b9e77", "#8a9099", "#1f2429"
PALETTE = (BLUE, ORANGE, GREEN, "#7b5aa6", "#d9a400", "#3aa6c9", "#a6761d", "#e377c2", GREY, INK)
MOST_BARS, MOST_DOTS = 10, 1500
_CHINESE_FONTS = ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "WenQuanYi Micro Hei")
_WIDTH, _HEIGHT = 4.1, 2.9
"""In inches; narrow enough that the text can be read on a phone."""


class Bars(NamedTuple):
    """The first few named values, or if ``ranked`` the largest, each under its name."""

    values: Sequence[tuple[str, float]]
    show: Callable[[float], str] = percent
    ranked: bool = True
    most: int = MOST_BARS

    @property
    def size(self) -> tuple[float, float]:
        return _WIDTH, 0.15 + 0.36 * min(len(self.values), self.most)

    def draw(self, figure: "Figure") -> None:
        figure.set_layout_engine("none")
        bars = sorted(self.values, key=lambda bar: -abs(bar[1]) * self.ranked)[: self.most]
        axes, longest = figure.add_axes((0, 0, 1, 1)), max(abs(value) for _, value in bars) or 1.0
        for place, (name, value) in enumerate(bars):
            length = abs(value) / longest
            axes.barh(place, length, height=0.3, color=ORANGE if value < 0 else BLUE)
            axes.text(0, place - 0.24, label(name, 50), fontsize=9, color=INK)
            shown = self.show(value)
            axes.text(length + 0.015, place + 0.02, shown, fontsize=9, color=INK, va="center")
        axes.set(xlim=(-0.01, 1.3), ylim=(len(bars) - 0.65, -0.75))
        axes.set_axis_off()


class Lines(NamedTuple):
    """Named curves of x and y, and perhaps one named place on the x axis.

    ``marks`` are like curves whose points are not joined. With a ``diagonal``, both axes are
    shares. A ``small`` plot is one of many alike.
    """

    x: str
    y: str
    curves: Sequence[tuple[str, Any, Any]]
    mark: tuple[str, Any] | None = None
    marks: Sequence[tuple[str, Any, Any]] = ()
    shares: bool = False
    filled: bool = False
    diagonal: bool = False
    small: bool = False

    @property
    def size(self) -> tuple[float, float]:
        return (2.1, 1.4) if self.small else (_WIDTH, _HEIGHT)

    def draw(self, figure: "FigureBase") -> "Axes":
        axes, key = _axes(figure, self.x, self.y), []
        for name, x, y in self.curves:
            (line,) = axes.plot(x, y, marker="." * (len(x) < 30 and not self.small))
            key.append((line, name))
            if self.filled:
                axes.fill_between(x, y, color=line.get_color(), alpha=0.15, linewidth=0)
            if np.asarray(x).dtype.kind == "i":
                axes.locator_params("x", nbins=6, integer=True)
        for (name, x, y), marker in zip(self.marks, "o+xs", strict=False):
            key.append((axes.plot(x, y, marker)[0], name))
        if self.mark is not None:
            line = axes.axvline(self.mark[1], color=INK, linestyle="--", linewidth=1)
            key.append((line, self.mark[0]))
        for axis in [axes.yaxis] * self.shares + [axes.xaxis] * self.diagonal:
            axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        if self.diagonal:
            axes.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
            top = max(axes.get_xlim()[1], axes.get_ylim()[1])
            axes.set(xlim=(-0.02 * top, top), ylim=(0, top))
        if self.small:  # Fixed margins, since fitting them takes longer than all the rest.
            figure.set(layout_engine="none")
            axes.set_position((0.3, 0.2, 0.62, 0.74))
            axes.locator_params(nbins=2)
            axes.yaxis.set_major_formatter(lambda y, _: f"{y:.4g}".replace("e+0", "e"))
        else:
            axes.set_ylim(bottom=0)
        _legend(figure, key)
        return axes


class Map(NamedTuple):
    """A plane with any of: rows, coloured regions on a grid, outlines and numbered centres.

    ``dots`` holds the rows' places and their indexes into ``names``.
    """

    x: str
    y: str
    names: Sequence[str] = ()
    dots: tuple[Floats, Ints] | None = None
    regions: tuple[Floats, Floats, Ints] | None = None
    outlines: Sequence[Floats] = ()
    centres: Iterable[Floats] = ()
    size: tuple[float, float] = (_WIDTH, _HEIGHT + 0.3)

    def draw(self, figure: "FigureBase") -> "Axes":
        from matplotlib.colors import ListedColormap

        axes, colours = _axes(figure, self.x, self.y), ListedColormap(PALETTE)
        axes.margins(0.1)
        if self.dots is not None:
            (x, y), codes = self.dots[0][:MOST_DOTS].T, self.dots[1][:MOST_DOTS]
            # As pixels, so that the page holds no row's numbers.
            area = 9 if len(x) > 200 else 20
            axes.scatter(x, y, s=area, c=colours(codes), alpha=0.6, lw=0, rasterized=True)
        if self.regions is not None:
            x, y, codes = self.regions
            extent, pixels = (x[0], x[-1], y[0], y[-1]), colours(codes[::-1], alpha=0.16)
            axes.imshow(pixels, aspect="auto", extent=extent, interpolation="nearest")
            axes.axis(extent)
        for outline in self.outlines:
            axes.plot(*outline.T, color=INK, linewidth=0.9)
        for place, (across, up) in enumerate(self.centres):
            disc = {"boxstyle": "circle,pad=0.25", "fc": "white", "ec": colours(place), "lw": 2}
            axes.plot(across, up)  # Text alone would not stretch the axes.
            axes.text(across, up, str(place + 1), ha="center", va="center", fontsize=9, bbox=disc)
        if not self.y:
            axes.set_yticks([])
        names = list(self.names)
        if len(names) > len(PALETTE):
            names[len(PALETTE) - 1 :] = ["the others"]
        spots = (axes.plot([], [], "o", color=colour)[0] for colour in PALETTE)
        _legend(figure, list(zip(spots, names, strict=False)))
        return axes


class Picture(NamedTuple):
    """A plot, and the words that say how to read it. An ``illustration`` shows rows."""

    title: str
    caption: str
    plot: Bars | Lines | Map
    illustration: bool = False

    def address(self) -> str:
        """The plot as a data address. As an image, nothing in it can run or touch the page."""
        svg, unsigned = io.BytesIO(), dict.fromkeys(("Date", "Creator", "Format", "Type"))
        with _styled(self.plot.size) as figure, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.plot.draw(figure)
            figure.savefig(svg, format="svg", dpi=150, metadata=unsigned)
        return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"


def save(
    draw: Callable[["Figure"], Any], size: tuple[float, float], path: str | os.PathLike[str]
) -> None:
    """Write a plot atomically. If ``draw`` yields frames, a GIF shows all, and others the last."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    if (kind := Path(path).suffix.lower().lstrip(".")) not in ("png", "svg", "pdf", "gif"):
        raise InputError(
            f"Cannot write a figure as {path}. End its name in .png, .svg, .pdf or .gif."
        )
    with _styled(size) as figure, replacing(path) as file:
        canvas, drawn, pictures = FigureCanvasAgg(figure), draw(figure), []
        for _ in drawn if isinstance(drawn, Iterator) else [None]:
            if kind == "gif":
                pixels, shape = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
                pictures.append(Image.frombytes("RGBA", shape, pixels).quantize(64))
                figure.set_layout_engine("none")  # Hold the axes still, and save time.
        if pictures:
            pauses = [300] * (len(pictures) - 1) + [2500]
            pictures[0].save(
                file, "GIF", save_all=True, append_images=pictures[1:], duration=pauses, loop=0
            )
        else:
            figure.savefig(file, format=kind, dpi=130)


def label(text: object, longest: int) -> str:
    """Fit a user's name or value on one short line, where a Chinese character counts as two."""
    # An SVG file cannot hold the last two.
    line = harmless(" ".join(str(text).split())).replace("\ufffe", "").replace("\uffff", "")
    ends = list(accumulate(1 + (east_asian_width(letter) in "WF") for letter in line))
    return line if not line or ends[-1] <= longest else f"{line[: bisect_left(ends, longest)]}…"


def span_of(values: Floats) -> tuple[float, float]:
    """The range of all but the farthest values, with a margin."""
    low, high = np.nanquantile(values, [0.005, 0.995])
    margin = 0.05 * (high - low) or 0.05 * abs(high) or 0.5
    return low - margin, high + margin


def histogram(name: str, values: Floats, span: tuple[float, float]) -> tuple[str, Floats, Floats]:
    """A curve of the share of values in each step of a span; the ends take in those beyond."""
    counts, edges = np.histogram(values.clip(*span), 24, span)
    return name, edges.repeat(2)[1:-1], (counts / len(values)).repeat(2)


@contextmanager
def _styled(size: tuple[float, float]) -> Iterator["Figure"]:
    from matplotlib import cycler, figure, font_manager, rc_context  # type: ignore[attr-defined]

    installed = {font.name for font in font_manager.fontManager.ttflist}
    chinese = (name for name in _CHINESE_FONTS if name in installed)
    style: Any = {
        "font.family": ["DejaVu Sans", *chinese, "sans-serif"],
        "font.size": 10,
        "text.parse_math": False,
        "text.usetex": False,
        "axes.formatter.use_mathtext": False,
        "axes.prop_cycle": cycler(color=PALETTE),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "legend.frameon": False,
        "legend.fontsize": 9,
        "svg.fonttype": "none",  # The reader's own fonts then draw any script.
        "svg.hashsalt": "paclearn",
        "date.converter": "concise",
    }
    with rc_context(style):
        yield figure.Figure(figsize=size, layout="constrained")


def _axes(figure: "FigureBase", x: str, y: str) -> "Axes":
    axes = figure.add_subplot(xlabel=label(x, 44), ylabel=label(y, 32))
    axes.locator_params(nbins=5)
    axes.tick_params(labelsize=9, color=GREY)
    return axes


def _legend(figure: "FigureBase", key: Sequence[tuple[Any, str]]) -> None:
    if len(key) > 1:
        names = [label(name, 24) for _, name in key]
        columns = 4 if max(len(name.encode()) for name in names) < 9 else 2
        handles = [handle for handle, _ in key]
        figure.legend(handles, names, loc="outside upper center", ncols=columns, handlelength=1.4)
