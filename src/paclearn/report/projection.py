"""What more rows would do for a bound, if they looked like these. None of it is certified.

A bet's stakes are rescaled for the longer game, and `--all-rows` keeps the length of its model. For
a calibrated cut, the share that it may leave out is projected. A promised rate has no projection.
"""

from typing import Any, NamedTuple

from msgspec.structs import replace

from paclearn.proof.betting import Round
from paclearn.proof.binomial import allowed_mistakes
from paclearn.proof.certificate import Certificate, claim
from paclearn.proof.evidence import (
    Bets,
    Described,
    Disagreements,
    Evidence,
    Losses,
    Mistakes,
    OnlineMistakes,
    Passed,
    RunningLosses,
    RunningMistakes,
    WeightedMistakes,
)
from paclearn.wording import percent, plural

_FACTORS = (2, 4, 10)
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
    units = plural(certificate.unit)
    lead = "This is a projection and no guarantee. It supposes that"
    match certificate.evidence:
        case Mistakes() if calibrated:
            return _of_cut(certificate)
        case Passed():
            return Projection(
                f"The cut was placed to keep this limit, so more {units} would not tighten it. "
                "They would let the cut be less cautious, or let you ask for a stricter limit."
            )
        case OnlineMistakes(doubted=True):
            return Projection(
                "The stream does not look like independent draws from one source, and more of "
                "the same would give no bound. Shuffle it, or certify the model on fresh rows."
            )
        case OnlineMistakes():
            words = (
                f"{lead} the stream goes on making mistakes at the same rate. The bound would "
                "still be on the average of all its models; for the last one, certify it on "
                "fresh rows."
            )
        case Described(kept=kept):
            words = (
                f"{lead} a model of the same size would be wrong on the same share of a larger "
                "training set. It leaves out that larger tables tend to give larger models"
                f"{', and that pointing at one of more rows costs more' if kept else ''}."
            )
        case RunningMistakes() | RunningLosses():
            words = f"{lead} further {units} go as these did. This bound lets you keep adding them."
        case Mistakes() | Disagreements() | Bets() | Losses():
            words = f"{lead} a larger, fresh sample of {units} goes just as these did. {_FRESH}"
        case WeightedMistakes():
            return Projection("This bound depends on the rows' weights, so it is not projected.")
        case _:
            return Projection(
                "This bound depends on which rows are asked about next, so it is not projected. "
                "It holds whenever you stop, so you may go on until it is tight enough."
            )
    steps = [Forecast(1, certificate.units, certificate.bound, certificate.show(certificate.bound))]
    for factor in _FACTORS:
        evidence = _grown(certificate.evidence, factor, certificate.delta)
        bound = claim(certificate, evidence, certificate.share).bound
        assert bound is not None
        steps.append(Forecast(factor, factor * certificate.units, bound, certificate.show(bound)))
    return Projection(words, f"Bound on the {certificate.loss}", tuple(steps))


def _grown(evidence: Any, factor: int, delta: float) -> Evidence:
    if isinstance(evidence, Losses):
        return replace(evidence, counts=tuple(factor * count for count in evidence.counts))
    if not isinstance(evidence, Bets):
        tallies = {name: getattr(evidence, name) for name in _TALLIES if hasattr(evidence, name)}
        grown: Evidence = replace(evidence, **{name: factor * x for name, x in tallies.items()})
        return grown
    # A longer game is played for lower stakes, unless the losses hardly vary.
    games = [
        Bets(
            tuple(
                Round(bet.stake * scale, bet.losses, tuple(factor * x for x in bet.counts))
                for bet in evidence.rounds
            )
        )
        for scale in (factor**-0.5, 1.0)
    ]
    return min(games, key=lambda game: game.bound(delta))


def _of_cut(certificate: Certificate) -> Projection:
    evidence, delta = certificate.evidence, certificate.delta
    assert isinstance(evidence, Mistakes)
    shares = {1: evidence.mistakes / evidence.units}
    for factor in _FACTORS:
        n = factor * evidence.units
        shares[factor] = allowed_mistakes(n, evidence.bound(delta), delta) / n
    return Projection(
        f"The cut was placed to give this bound, so more {plural(certificate.unit)} would chiefly "
        "let it be less cautious, or let you ask for a stricter limit. This projection shows the "
        "share of them that could lie beyond the cut, for the same bound.",
        "Allowed beyond the cut",
        tuple(
            Forecast(by, by * evidence.units, share, percent(share)) for by, share in shares.items()
        ),
    )
