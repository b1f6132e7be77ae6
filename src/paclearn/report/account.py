"""What pages and notebooks say of a result. Every guarantee is in its certificate's own words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from paclearn.model.bands import band_rows
from paclearn.model.model import Model
from paclearn.model.region import Region
from paclearn.points.intervals import Intervals
from paclearn.points.points import Points
from paclearn.points.printing import CardTable
from paclearn.proof.certificate import BAND_RISK, Certificate, Claim
from paclearn.proof.evidence import (
    Described,
    Disagreements,
    Mistakes,
    OnlineMistakes,
    Passed,
    RunningMistakes,
    SampledMistakes,
)
from paclearn.wording import counted, quoted

if TYPE_CHECKING:
    from paclearn.verbs.certify.result import Certification

_TRIVIAL = {
    "anomalies": "Flagging nothing would keep this bound too. It does not say how many real "
    "anomalies are caught.",
    "clusters": "A large enough distance would keep this bound too. It does not say that the "
    "groups are real.",
    "density": "A region of everything would keep this bound too. It does not say that the "
    "density is right.",
}
_UNLABELLED = {"anomalies": "Unusual rows", "clusters": "Groups of rows", "density": "Density"}
_MOST_IN_HEADLINE = 4


class Grid(NamedTuple):
    """A table of figures, under its title and the words that say how to read it."""

    title: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    marked: int | None = None


@dataclass(frozen=True)
class Account:
    """A certificate, and the words round it. ``calibrated`` says that its evidence set a cut."""

    certificate: Certificate
    title: str = ""
    origin: str = ""
    body: tuple[str | CardTable, ...] = ()
    bands: Grid | None = None
    checks: Grid | None = None
    baselines: tuple[str, ...] = ()
    verdict: str | None = None
    remarks: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    calibrated: bool = False

    @property
    def headline(self) -> list[Claim]:
        """The claim that leads, then the others that the user required and got, and the AUC."""
        first, *others = sorted(self.certificate.in_order, key=lambda one: one.limit is None)
        asked = [one for one in others if one.limit is not None and one.met]
        ranking = [one for one in others if one.loss == "AUC" and one.limit is None]
        return [first, *asked[:_MOST_IN_HEADLINE], *ranking]

    @property
    def listed(self) -> list[Claim]:
        """The claims, but for those that stand in the table of bands."""
        return [one for one in self.certificate.in_order if one.loss != BAND_RISK or not self.bands]

    @property
    def shortfalls(self) -> list[str]:
        """The certificate's sentences on the requirements that it misses."""
        lines = self.certificate.guarantee()
        return lines[len(lines) - len(self.certificate.unmet) :]

    def tally(self, claim: Claim) -> str:
        """What was counted among a claim's units; nothing if it is not a count."""
        evidence = claim.evidence
        match evidence.test if isinstance(evidence, Passed) else evidence:
            case _ if not claim.units:
                return ""
            case Mistakes(mistakes=count) if self.calibrated:
                return f"at most {count:,} beyond the cut"
            case Described(mistakes=count):
                return f"{counted(count, 'mistake')} in training"
            case OnlineMistakes(mistakes=count):
                return f"{counted(count, 'mistake')} along the way"
            case SampledMistakes(mistakes=count):
                return f"{counted(count, 'mistake')} among those labelled"
            case Mistakes(mistakes=count) | RunningMistakes(mistakes=count):
                return f"{count:,} went against it"
            case Disagreements(won=won, lost=lost):
                return f"{won:,} won and {lost:,} lost"
        return ""


def account_of(subject: "Model | Certification | Certificate") -> Account:
    """Gather the words for any result."""
    if isinstance(subject, Certificate):
        return Account(subject)
    return _of_model(subject) if isinstance(subject, Model) else _of_certification(subject)


def _of_model(model: Model) -> Account:
    baselines = model.baselines
    if model.task in _UNLABELLED:
        title = f"{_UNLABELLED[model.task]} in {model.provenance.data}"
    else:
        title = f"{'Choosing' if model.task == 'policy' else 'Predicting'} {model.target}"
    return Account(
        model.certificate,
        title=title,
        origin=model.origin,
        body=tuple(_body(model)),
        bands=_bands(model),
        baselines=(_TRIVIAL[model.task],) if model.task in _TRIVIAL else baselines,
        remarks=tuple(remark for remark in model.remarks if remark not in baselines),
        notes=model.notes,
        calibrated=isinstance(model.hypothesis, Region) and model.provenance.command != "certify",
    )


def _body(model: Model[Any]) -> Iterator[str | CardTable]:
    """The printed model, as passages of text and tables."""
    card, target = model.hypothesis, model.target or ""
    layout = card.layout(target) if isinstance(card, Points | Intervals) else [model.text]
    for kind, (*run,) in groupby(layout, type):
        yield from ["\n".join(map(str, run)).strip("\n")] if kind is str else run


def _bands(model: Model[Any]) -> Grid | None:
    if not (bands := model.bands):
        return None
    headings, *rows = band_rows(bands, quoted(model.hypothesis.classes[1]))
    caption = (
        "Each band's true chance is in its certified range, together with every other claim. "
        "Its share of the rows, and the single chance, are estimates."
    )
    return Grid("Bands of risk", caption, headings, rows)


def _of_certification(result: "Certification") -> Account:
    headings, *rows = result.table or [[]]
    account = Account(result.overall, body=(result.rule,) if result.rule else ())
    if result.model is not None:
        account = replace(_of_model(result.model), certificate=result.overall)
    return replace(
        account,
        title=f"Certifying {result.best}",
        origin=result.origin,
        checks=Grid("The requirements", " ".join(result.legend), headings, rows) if rows else None,
        verdict=result.verdict,
        remarks=(*result.ruling[1:], *result.remarks),
        rivals=tuple(line.removeprefix("  - ") for line in result.others[1:]),
        notes=result.notes,
    )
