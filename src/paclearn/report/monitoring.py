"""The page of a watch: each rate over time, with its limit and its alarm."""

import numpy as np

from paclearn.report.account import render
from paclearn.report.plots import Lines, Picture
from paclearn.verbs.monitor.alarms import LARGE
from paclearn.verbs.monitor.result import Monitored, Shift

_MOST_PICTURES = 16


def monitor_page(result: Monitored) -> str:
    """Write one self-contained HTML page. Alarms come first, then the main claim and columns."""
    x, pictures = result.periods, []
    for place, (one, curve) in enumerate(zip(result.watched, result.curves, strict=True)):
        if isinstance(one, Shift):
            title, limit, y = one.column, LARGE, "population stability index"
            seen = f"Index {one.psi:.2f}, with {one.blank:.1%} blank and {one.unseen:.1%} unseen."
        else:
            title, limit, y = one.requirement, one.limit, "mean in each period"
            seen = f"So far: {one.seen}."
        at = one.row if one.time is None else np.array(one.time).astype(x.dtype)
        curves = [("observed", x, curve), ("limit", x, np.full(len(x), limit))]
        mark = ("alarm", at) if one.alarm else None
        plot = Lines("time" if result.timed else "row", y, curves, mark, shares="%" in title)
        order = not one.alarm, place > 0 and not isinstance(one, Shift)
        if not np.isnan(curve).all():
            pictures.append((order, place, Picture(title, seen, plot)))
    shown = [picture for *_, picture in sorted(pictures)[:_MOST_PICTURES]]
    return render("monitor.html", result=result, pictures=shown)
