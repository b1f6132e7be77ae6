"""What pages and notebooks say of a result. Every guarantee is in its certificate's own words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from paclearn.model.bands import band_rows
from paclearn.model.model import Model
from paclearn.model.region import Region
from paclearn.points.blocks import Line, blocks_of
from paclearn.points.concept import Concept
from paclearn.points.intervals import Intervals
from paclearn.points.points import Points
from paclearn.points.printing import LineRows, card_lines, share_words
from paclearn.points.terms import Amount, Sum, signed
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
from paclearn.wording import counted, number, quoted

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


class TableLine(NamedTuple):
    """A line of a card. ``bar`` is the most that it gives, as a share of the card's largest."""

    words: str
    cells: list[str]
    bar: float = 0.0


class CardTable(NamedTuple):
    """A sum, with each block's lines under its name."""

    headings: list[str]
    blocks: list[tuple[str, list[TableLine]]]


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
    """The printed model, with a table in the place of each card."""
    text, card = model.text, model.hypothesis
    tables: list[tuple[CardTable, list[str]]] = []
    if isinstance(card, Intervals):
        write = (lambda one: number(card.shown(one))) if card.multiplies else signed
        headings = ["times"] * card.multiplies
        lines = card_lines([card.centre], headings, write=write)
        tables = [(_table([card.centre], ["Times" if headings else "Amount"], write=write), lines)]
    elif isinstance(card, Points) and card.is_card and not isinstance(card, Concept):
        for sums, lines in card.tables():
            headings = list(map(str, card.labels)) if len(sums) > 1 else ["Points"]
            headings += ["Rows", f"Rate of {card.labels[-1]}"] * bool(card.tallies)
            tables.append((_table(sums, headings, card.tallies), lines))
    for table, lines in tables:
        before, _, text = text.partition("\n".join(lines))
        yield from (before.strip("\n"), table)
    yield text.strip("\n")


def _table(
    sums: Sequence[Sum],
    headings: list[str],
    tallies: Sequence[LineRows] = (),
    write: Callable[[float], str] = signed,
) -> CardTable:
    seen = {
        one.line: [share_words(one.share), share_words(one.rate)]
        for one in tallies
        if one.share < 1
    }
    cards = [blocks_of(total) for total in sums]
    reaches = [abs(_reach(line)) for block in cards[0] for line in block.lines]
    scale = (len(sums) == 1) / (max(reaches, default=0) or 1)
    blocks = [("", [TableLine("to start", [write(total.start) for total in sums])])]
    for alike in zip(*cards, strict=True):
        lines = []
        for place, line in enumerate(alike[0].lines):
            cells = [write(block.lines[place].points) for block in alike]
            cells += seen.get(alike[0].sentence(line), [])
            lines.append(TableLine(line.words, cells, _reach(line) * scale))
        blocks.append((alike[0].name, lines))
    return CardTable(headings, blocks)


def _reach(line: Line) -> float:
    """The most that a line can give; nothing for a slope with an open end."""
    match line.terms:
        case (Amount(_, per, low, high),):
            return 0 if low is None or high is None else line.points * (high - low) / per
    return line.points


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
