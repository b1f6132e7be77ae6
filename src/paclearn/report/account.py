"""What pages and notebooks say of a result. Every guarantee is in its certificate's own words."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from paclearn.model.model import Model
from paclearn.model.region import Region
from paclearn.proof.certificate import Certificate, Claim
from paclearn.proof.evidence import (
    Described,
    Disagreements,
    Mistakes,
    OnlineMistakes,
    Passed,
    RunningMistakes,
    SampledMistakes,
)
from paclearn.wording import counted, listed, quoted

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
_MOST_RIVALS = 20


@dataclass(frozen=True)
class Account:
    """A certificate, and the words round it. ``calibrated`` says that its evidence set a cut."""

    certificate: Certificate
    title: str = ""
    origin: str = ""
    text: str = ""
    baselines: tuple[str, ...] = ()
    verdict: str | None = None
    remarks: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    calibrated: bool = False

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
        text=model.text,
        baselines=(_TRIVIAL[model.task],) if model.task in _TRIVIAL else baselines,
        remarks=tuple(remark for remark in model.remarks if remark not in baselines),
        notes=model.notes,
        calibrated=isinstance(model.hypothesis, Region),
    )


def _of_certification(result: "Certification") -> Account:
    rivals = [
        f"{quoted(name)}: {listed([claim.statement for claim in other.all_claims[:2]])}"
        for name, other in result.candidates.items()
        if name != result.best
    ]
    if len(rivals) > _MOST_RIVALS:
        rivals[_MOST_RIVALS:] = [f"and {len(rivals) - _MOST_RIVALS:,} more"]
    return Account(
        result.certificate,
        title=f"Certifying {result.best}",
        origin=result.origin,
        text=result.rule or "",
        verdict=result.verdict,
        remarks=(*result.ruling[1:], *result.remarks),
        rivals=tuple(rivals),
        notes=result.notes,
    )
