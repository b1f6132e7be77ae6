"""One look for every plot, in which users' words stay text."""

import io
import os
import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from paclearn.errors import InputError
from paclearn.files import replacing
from paclearn.wording import harmless

BLUE, ORANGE, GREEN, GREY, INK = "#2166ac", "#d6604d", "#1b9e77", "#8a9099", "#1f2429"
PALETTE = (BLUE, ORANGE, GREEN, "#7b5aa6", "#d9a400", "#3aa6c9", "#a6761d", "#e377c2", GREY, INK)

_FORMATS = ("png", "svg", "pdf", "gif")
_CHINESE_FONTS = ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "WenQuanYi Micro Hei")
_LONGEST_LABEL = 28

Draw = Callable[[Figure], Any]
"""Draws on a figure. It may return frames: an iterable whose every step changes the figure."""


def label(text: object, longest: int = _LONGEST_LABEL) -> str:
    """Fit a user's name or value on one short line, where a Chinese character counts as two."""
    # An SVG file cannot hold the last two.
    line = harmless(" ".join(str(text).split())).replace("\ufffe", "").replace("\uffff", "")
    ends = list(accumulate(1 + (east_asian_width(letter) in "WF") for letter in line))
    return line if not line or ends[-1] <= longest else f"{line[: bisect_left(ends, longest)]}…"


@contextmanager
def _styled(size: tuple[float, float]) -> Iterator[Figure]:
    installed = {font.name for font in fontManager.ttflist}
    style: Any = {
        "font.family": [
            "DejaVu Sans",
            *(name for name in _CHINESE_FONTS if name in installed),
            "sans-serif",
        ],
        "font.size": 10,
        "text.parse_math": False,
        "text.usetex": False,
        "axes.formatter.use_mathtext": False,
        "axes.prop_cycle": cycler(color=PALETTE),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.titlesize": 11,
        "legend.frameon": False,
        "legend.fontsize": 9,
        "svg.fonttype": "none",  # The reader's own fonts then draw any script.
        "svg.hashsalt": "paclearn",
        "date.converter": "concise",
    }
    with matplotlib.rc_context(style):
        yield Figure(figsize=size, layout="constrained")


def as_svg(draw: Draw, size: tuple[float, float]) -> bytes:
    """Return a plot as an SVG document."""
    content = io.BytesIO()
    with _styled(size) as figure, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(figure)
        figure.savefig(
            content,
            format="svg",
            dpi=150,
            metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")),
        )
    return content.getvalue()


def figure_format(path: str | os.PathLike[str]) -> str:
    """Return the format that a file's name asks for."""
    if (kind := Path(path).suffix.lower().lstrip(".")) not in _FORMATS:
        raise InputError(
            f"Cannot write a figure as {path}. End its name in .png, .svg, .pdf or .gif."
        )
    return kind


def save(draw: Draw, size: tuple[float, float], path: str | os.PathLike[str]) -> None:
    """Write a plot atomically. A GIF shows every frame, and other formats the last."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    kind = figure_format(path)
    with _styled(size) as figure, replacing(path) as file:
        canvas, pictures = FigureCanvasAgg(figure), []
        for _ in draw(figure) or [None]:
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
