"""What more rows would do for a bound, if they looked like these. None of it is certified.

A bet's stakes are rescaled for the longer game, and `--all-rows` keeps the length of its model. For
a calibrated cut, the share that it may leave out is projected. A promised rate has no projection.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from paclearn.proof import evidence as kinds
from paclearn.proof.binomial import allowed_mistakes
from paclearn.proof.certificate import Certificate, claim
from paclearn.wording import percent, plural

_FACTORS = (1, 2, 4, 10)
_TALLIES = ("mistakes", "units", "won", "lost", "total", "squares")
"""The fields of evidence that grow in step with the sample."""

_FRESH = (
    "Where they are held out from one table, the whole table must grow by the same factor. "
    "A model that was picked as the best of several looks a little better than it is, and so "
    "does its projection."
)


class Forecast(NamedTuple):
    """A sample of ``units``, ``factor`` times the present one, and what it would give."""

    factor: int
    units: int
    value: float
    shown: str


class Projection(NamedTuple):
    """What it assumes, or why there is none; and its steps, which start with the present one."""

    words: str
    heading: str = "Bound"
    steps: tuple[Forecast, ...] = ()


def project(certificate: Certificate, *, calibrated: bool) -> Projection:
    """Work out the main bound again on larger samples with the same share of each outcome."""
    units, delta = plural(certificate.unit), certificate.delta
    lead = "This is a projection and no guarantee. It supposes that"
    match evidence := certificate.evidence:
        case kinds.Mistakes(mistakes=beyond, units=n) if calibrated:
            bound = evidence.bound(delta)
            shares = [allowed_mistakes(by * n, bound, delta) / (by * n) for by in _FACTORS[1:]]
            return Projection(
                f"The cut was placed to give this bound, so more {units} would chiefly let it be "
                "less cautious, or let you ask for a stricter limit. This projection shows the "
                "share of them that could lie beyond the cut, for the same bound.",
                "Allowed beyond the cut",
                _forecasts(n, [beyond / n, *shares], percent),
            )
        case kinds.Passed():
            return Projection(
                f"The cut was placed to keep this limit, so more {units} would not tighten it. "
                "They would let the cut be less cautious, or let you ask for a stricter limit."
            )
        case kinds.OnlineMistakes(doubted=True):
            return Projection(
                "The stream does not look like independent draws from one source, and more of "
                "the same would give no bound. Shuffle it, or certify the model on fresh rows."
            )
        case kinds.OnlineMistakes():
            words = (
                f"{lead} the stream goes on making mistakes at the same rate. The bound would "
                "still be on the average of all its models; for the last one, certify it on "
                "fresh rows."
            )
        case kinds.Described(kept=kept):
            words = (
                f"{lead} a model of the same size would be wrong on the same share of a larger "
                "training set. It leaves out that larger tables tend to give larger models"
                f"{', and that pointing at one of more rows costs more' if kept else ''}."
            )
        case kinds.RunningMistakes() | kinds.RunningLosses():
            words = f"{lead} further {units} go as these did. This bound lets you keep adding them."
        case kinds.Mistakes() | kinds.Disagreements() | kinds.Bets() | kinds.Losses():
            words = f"{lead} a larger, fresh sample of {units} goes just as these did. {_FRESH}"
        case kinds.WeightedMistakes():
            return Projection("This bound depends on the rows' weights, so it is not projected.")
        case _:
            return Projection(
                "This bound depends on which rows are asked about next, so it is not projected. "
                "It holds whenever you stop, so you may go on until it is tight enough."
            )
    grown = (_grown(evidence, factor, delta) for factor in _FACTORS[1:])
    bounds = [
        certificate.bound,
        *(claim(certificate, one, certificate.share).bound for one in grown),
    ]
    steps = _forecasts(certificate.units, bounds, certificate.show)
    return Projection(words, f"Bound on the {certificate.loss}", steps)


def _forecasts(units: int, values: list[Any], show: Callable[[float], str]) -> tuple[Forecast, ...]:
    pairs = zip(_FACTORS, values, strict=True)
    return tuple(Forecast(factor, factor * units, value, show(value)) for factor, value in pairs)


def _grown(evidence: Any, factor: int, delta: float) -> kinds.Evidence:
    if isinstance(evidence, kinds.Losses):
        return replace(evidence, counts=tuple(factor * count for count in evidence.counts))
    if not isinstance(evidence, kinds.Bets):
        tallies = {name: getattr(evidence, name) for name in _TALLIES if hasattr(evidence, name)}
        grown: kinds.Evidence = replace(
            evidence, **{name: factor * x for name, x in tallies.items()}
        )
        return grown
    # A longer game is played for lower stakes, unless the losses hardly vary.
    rounds = [bet._replace(counts=tuple(factor * x for x in bet.counts)) for bet in evidence.rounds]
    calmer = [bet._replace(stake=bet.stake * factor**-0.5) for bet in rounds]
    games = kinds.Bets(tuple(calmer)), kinds.Bets(tuple(rounds))
    return min(games, key=lambda game: game.bound(delta))
