"""The table of risk bands."""

from collections.abc import Sequence
from typing import NamedTuple

from paclearn.proof.certificate import BAND_RISK, Claim
from paclearn.wording import rounded


class Band(NamedTuple):
    """The rows whose points fall in one range, and their chance of the positive class.

    Attributes
    ----------
    band, points : str
        Its letter, as ``predict`` writes it, and its range in words.
    share, risk : float
        Its share of the training rows, and their mean probability, kept within the certified range.
    at_least, at_most : float
        The certified range.
    """

    band: str
    points: str
    share: float
    risk: float
    at_least: float = 0.0
    at_most: float = 1.0

    @property
    def subset(self) -> str:
        """What the claims about it give as their subset."""
        return f"band {self.band}"


def certified_bands(bands: Sequence[Band], claims: Sequence[Claim]) -> list[Band]:
    """Give each band that the claims speak of its certified range."""
    bounds = {(one.subset, one.side): one.bound for one in claims if one.loss == BAND_RISK}
    certified = []
    for band in (one for one in bands if (one.subset, "upper") in bounds):
        low, high = bounds[band.subset, "lower"] or 0.0, bounds[band.subset, "upper"] or 1.0
        risk = min(max(band.risk, low), high)
        certified.append(band._replace(risk=risk, at_least=low, at_most=high))
    return certified


def band_rows(bands: Sequence[Band], positive: str) -> list[tuple[str, str, str, str, str]]:
    """The table's headings, and then its cells."""
    heading = f"Chance of {positive}"[:40] if positive not in ("1", "True") else "Chance"
    rows = [("Band", "Points", "Rows", heading, "Certified")]
    for band in bands:
        risk = f"{band.risk:.0%}" if 0.0995 <= band.risk <= 0.99 else f"{band.risk:.1%}"
        certified = f"{_end(band.at_least, up=False):>5} to {_end(band.at_most, up=True)}"
        rows.append((band.band, band.points, f"{band.share:.0%}", risk, certified))
    return rows


def band_lines(bands: Sequence[Band], positive: str) -> list[str]:
    """The table as aligned text."""
    rows = band_rows(bands, positive)
    wide, wider = max(len(points) for _, points, *_ in rows), len(rows[0][3])
    return [f"{a:<6}{b:<{wide}}{c:>7}   {d:>{wider}}   {e}" for a, b, c, d, e in rows]


def _end(share: float, *, up: bool) -> str:
    digits = 1 if share < 0.01 else 3 if share > 0.95 else 2
    return f"{rounded(100 * share, up=up, digits=digits)}%"
