"""What pages and notebooks say of a result. Every guarantee is in its certificate's own words."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from paclearn.model.bands import band_rows
from paclearn.model.hypothesis import Region
from paclearn.model.model import Model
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
from paclearn.wording import counted, harmless, number, plural, quoted

if TYPE_CHECKING:
    from paclearn.verbs.certify.result import Certification

# What each kind finds, what would keep its bound with no model, and what the bound leaves unsaid.
_UNLABELLED = {
    "anomalies": ("Unusual rows", "Flagging nothing", "how many real anomalies are caught"),
    "clusters": ("Groups of rows", "A large enough distance", "that the groups are real"),
    "density": ("Density", "A region of everything", "that the density is right"),
}
_MOST_IN_HEADLINE = 4
_FIRST_COLUMN = re.compile(r" +(\S+ {3,})?")
_DEEPEST_HANG = 14


class Grid(NamedTuple):
    """A table of figures, under its title and the words that say how to read it."""

    title: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    marked: int | None = None


class Account:
    """A certificate, and the words round it. ``calibrated`` says that its evidence set a cut."""

    title = origin = ""
    body: Sequence[str | CardTable] = ()
    bands: Grid | None = None
    checks: Grid | None = None
    verdict: str | None = None
    baselines: Sequence[str] = ()
    remarks: Sequence[str] = ()
    rivals: Sequence[str] = ()
    notes: Sequence[str] = ()
    calibrated = False

    def __init__(self, subject: "Model | Certification | Certificate") -> None:
        if isinstance(subject, Certificate):
            self.certificate = subject
        elif isinstance(subject, Model):
            self._add_model(subject)
        else:
            self._add_certification(subject)

    def _add_model(self, model: Model[Any]) -> None:
        card, target = model.hypothesis, model.target or ""
        self.certificate, self.origin, self.notes = model.certificate, model.origin, model.notes
        self.title = f"{'Choosing' if model.task == 'policy' else 'Predicting'} {model.target}"
        self.baselines = model.baselines
        self.remarks = [remark for remark in model.remarks if remark not in self.baselines]
        if model.task in _UNLABELLED:
            found, trivial, unsaid = _UNLABELLED[model.task]
            self.title = f"{found} in {model.provenance.data}"
            self.baselines = [f"{trivial} would keep this bound too. It does not say {unsaid}."]
        self.calibrated = isinstance(card, Region) and model.provenance.command != "certify"
        layout = card.layout(target) if isinstance(card, Points | Intervals) else [model.text]
        self.body = []
        for kind, (*run,) in groupby(layout, type):
            self.body += ["\n".join(map(str, run)).strip("\n")] if kind is str else run
        if bands := model.bands:
            headings, *rows = band_rows(bands, quoted(model.hypothesis.classes[1]))
            caption = (
                "Each band's true chance is in its certified range, together with every other "
                "claim. Its share of the rows, and the single chance, are estimates."
            )
            self.bands = Grid("Bands of risk", caption, headings, rows)

    def _add_certification(self, result: "Certification") -> None:
        self.body = [result.rule] if result.rule else []
        if result.model is not None:
            self._add_model(result.model)
        self.certificate, self.origin, self.notes = result.overall, result.origin, result.notes
        self.title, self.verdict = f"Certifying {result.best}", result.verdict
        self.remarks = [*result.ruling[1:], *result.remarks]
        self.rivals = [line.removeprefix("  - ") for line in result.others[1:]]
        headings, *rows = result.table or [[]]
        if rows:
            self.checks = Grid("The requirements", " ".join(result.legend), headings, rows)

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


def render(template: str, **values: object) -> str:
    """Fill one of the templates, in which users' words stay text."""
    return _TEMPLATES.get_template(template).render(values)


def _hanging(line: str) -> tuple[str, int]:
    """A line of a printed model, and how many letters in the rest of it hangs if it wraps."""
    if not (found := _FIRST_COLUMN.match(line)):
        return line, 0
    return line.removeprefix("   "), min(max(found.end() - 3, 2), _DEEPEST_HANG)


def _visible(value: object) -> object:
    # A macro's output is a subclass of str, and is already escaped.
    return harmless(value) if type(value) is str else value


_TEMPLATES = Environment(
    loader=PackageLoader("paclearn.report"),
    autoescape=True,
    finalize=_visible,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(hanging=_hanging, counted=counted, number=number, plural=plural)
