"""Certifying any model's predictions or scores, or a saved model on fresh rows."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from paclearn.errors import InputError
from paclearn.model.given import Gain
from paclearn.model.model import Model, load
from paclearn.options import verb
from paclearn.pipeline.batch import RANDOMLY_LABELLED
from paclearn.pipeline.paths import check_outputs
from paclearn.proof.certificate import Certificate, issue
from paclearn.tables import read
from paclearn.verbs.certify.candidates import (
    Candidate,
    candidates_of,
    direction,
    promises,
    weight_of,
)
from paclearn.verbs.certify.gate import Gate, run_gate
from paclearn.verbs.certify.inputs import in_one_table
from paclearn.verbs.certify.means import Means
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.reading import Reader, Reading
from paclearn.verbs.certify.repeats import joined_gate
from paclearn.verbs.certify.result import Certification
from paclearn.verbs.certify.saving import recertified, with_card
from paclearn.verbs.certify.verdict import Verdict
from paclearn.wording import counted, listed, plural, quoted

if TYPE_CHECKING:
    from paclearn.options import Data

__all__ = ["Certification", "certify"]

_UNSEEN = "It also assumes that these rows played no part in training or tuning the model."
_LOOKING_AGAIN = (
    "Adding labels to this sample and looking again would void the bound. "
    "To label until it is settled, use --sequential from the first look."
)
_MOST_ADVICE = 3


class _Outcome(NamedTuple):
    candidate: Candidate
    gate: Gate
    certificate: Certificate


@verb(CertifyOptions)
def certify(request: CertifyOptions) -> Certification:
    """Certify any model's predictions or scores, or a saved model on fresh rows.

    Examples
    --------
    >>> import paclearn
    >>> rows = {"y": ["ham", "spam"] * 250, "guess": ["ham"] * 32 + ["ham", "spam"] * 234}
    >>> paclearn.certify(rows, target="y", prediction="guess", max_error=0.05).verdict
    'pass'
    """
    check_outputs(vars(request))
    given, card, original = with_card(in_one_table(request))
    reader, candidates, data = _prepared(given, card)
    request, reading = reader.request, reader.read(data)
    comparison = _comparison(reader, reading)
    places = iter(range(len(reader.subjects)))
    once = reader.read_once(data, reading)
    outcomes = [
        _assess(reader, reading, once, one, [next(places) for _ in one.subjects])
        for one in candidates
    ]
    outcomes.sort(key=_rank)
    best, gate = outcomes[0], outcomes[0].gate
    verdicts = {one.verdict for one in gate.checks}
    order: tuple[Verdict, ...] = ("fail", "undecided", "pass")
    verdict = next((one for one in order if one in verdicts), None)
    needed = tuple(one.need for one in gate.checks if one.need and verdict == "undecided")
    largest = sorted(needed, key=lambda one: -(one.labels or 1e30))[:_MOST_ADVICE]
    advice = [one.sentence(reading.unit.noun, request.sequential) for one in largest]
    if verdict == "undecided" and not request.sequential:
        advice.append(_LOOKING_AGAIN)
    notes = [*reading.notes, *(x for one in outcomes for own in one.gate.found for x in own.notes)]
    if unlabelled := reading.rows - min(one.labelled for one in gate.found):
        use = "not certified on" if request.judge is None else "only the judge speaks for them"
        notes.append(f"No label in {counted(unlabelled, 'row')}: {use}.")
    remarks = [*(remark for one in gate.found for remark in one.remarks), *comparison]
    model, before = None, original if request.has("card") else reader.model
    if request.keeps_a_model and reader.model is not None:
        given = replace(given, each=request.each)
        model = recertified(reader.model, best.certificate, given, read(data), reading.unit)
        remarks += model.remarks
        notes += [] if request.save is None else [model.save_unless_worse(request.save)]
    return Certification(
        data=reading.name,
        rows=reading.rows,
        best=best.candidate.name,
        certificate=best.certificate,
        verdict=verdict,
        checks=gate.checks,
        threshold=gate.found[0].cut,
        rule=gate.found[0].rule,
        candidates={one.candidate.name: one.certificate for one in outcomes},
        tied=_tied(reader, data, [one.candidate for one in outcomes]),
        refutations=gate.refutations,
        needed=needed,
        remarks=(*_old_beside_new(before, best.certificate), *remarks, *advice),
        notes=tuple(dict.fromkeys(notes)),
        on_groups=gate.on_groups,
        model=model,
    )


def _prepared(
    request: CertifyOptions, card: Model | None
) -> tuple[Reader, list[Candidate], "Data"]:
    data, model, name = request.data, request.model if card is None else card, ""
    assert data is not None
    target = truth = None if request.target is None else str(request.target)
    # Workers get the options alone.
    request = replace(request, data="", model="" if request.has("model") else None)
    if model is not None:
        name = Path(request.card or ("the model" if isinstance(model, Model) else model)).name
        model = model if isinstance(model, Model) else load(model)
        target, truth = model.target, truth or model.target
        if model.hypothesis.reads_neighbours:
            request.refuse(f"would part the rows of a {model.unit.noun}", "scheduler")
            data = read(data, request.encoding)
        if not request.has("each") and not request.demands:  # Its promises were for each group.
            request = replace(request, each=model.provenance.options.get("each"))
        if model.loss.ordered:  # These bets need no shuffle.
            request = replace(request, sequential=True)
    candidates = candidates_of(request, data, target, name, model)
    subjects = tuple(subject for one in candidates for subject in one.subjects)
    gains = [one.loss for one in subjects if isinstance(one, Means) and isinstance(one.loss, Gain)]
    pairs = [
        (one.loss, one.incumbent_loss) for one in gains if one.loss.quantity("").loss == "mean"
    ]
    averaged = [
        *request.rivals * request.best,
        *(vars(x)["column"] for pair in pairs for x in pair),
    ]
    reader = Reader(request, subjects, target, truth, model, tuple(dict.fromkeys(averaged)))
    return reader, candidates, data


def _comparison(reader: Reader, reading: Reading) -> list[str]:
    """State the means that are compared, or stop if nothing says which way is better."""
    if not reader.averaged:
        return []
    means = [
        f"{total / max(count, 1):.3g} for {quoted(name)}"
        for name, (total, count) in zip(reader.averaged, reading.totals, strict=True)
    ]
    seen = f"The mean seen is {listed(means[:12])}."
    if reader.request.has("loss") and direction(reader.request) is None:
        raise InputError(
            f"{seen} Which way is better? Add --higher-is-better, or add --lower-is-better."
        )
    return [seen]


def _assess(
    reader: Reader, reading: Reading, once: Reading | None, candidate: Candidate, places: list[int]
) -> _Outcome:
    """Certify one candidate with its share of delta, so that any of them may be picked."""
    request, model, tried = reader.request, reader.model, reader.request.candidates
    tallies = [reader.tally(reading, place) for place in places]
    gate = run_gate(request, candidate.subjects, tallies, reader.target)
    if once is not None:
        tallies = [reader.tally(once, place) for place in places]
        gate = joined_gate(gate, run_gate(request, candidate.subjects, tallies, reader.target))
    claims = list(gate.claims)
    main = next((one for one in claims if one.bound is not None), None)
    if main is None:
        raise InputError(f"No row of {reading.name} shows the {claims[0].loss}. Give more rows.")
    claims.remove(main)
    assumptions = [reading.unit.assumption]
    own = model is not None and isinstance(candidate.subjects[0], Means)
    if model is not None and own and "time" not in model.provenance.options:
        source, *others = model.certificate.assumptions
        assumptions = [source if reading.unit.noun == model.unit.noun else assumptions[0], *others]
    assumptions.append(_UNSEEN)
    if any(one.labelled < reading.rows for one in gate.found):
        assumptions.append(RANDOMLY_LABELLED)
    if request.sequential:
        units = plural(reading.unit.noun)
        assumptions.append(f"It holds at every look, provided that whole {units} are only added.")
    certificate = issue(
        [main, *claims],
        confidence=request.confidence,
        unit=reading.unit.noun,
        procedure=f"tested on {reading.name}" + f"; paid for {tried:,} candidates" * (tried > 1),
        assumptions=list(dict.fromkeys(assumptions)),
        subject=candidate.name,
    )
    return _Outcome(candidate, gate, certificate)


def _rank(outcome: _Outcome) -> tuple[float, ...]:
    """Prefer none refuted, then more requirements met, then better bounds."""
    verdicts = [one.verdict for one in outcome.gate.checks]
    bounds = [
        float("inf") if one.bound is None else one.bound * (1 if one.side == "upper" else -1)
        for one in outcome.gate.claims
    ]
    return "fail" in verdicts, len(verdicts) - verdicts.count("pass"), *bounds


def _tied(reader: Reader, data: "Data", ranked: list[Candidate]) -> tuple[str, ...] | None:
    """The candidates that the best is not shown to beat on the same rows, paying for every pair."""
    others = [one.name for one in ranked[1:]]
    duels = tuple(filter(None, map(ranked[0].subjects[0].versus, others)))
    if not duels or reader.request.judge is not None:
        return None
    reader = replace(reader, subjects=duels, watched=False)
    reading, share = reader.read(data), reader.request.share.one_of(len(others), "other candidates")
    leads = (one.assess(reader.tally(reading, at), share).claims[0] for at, one in enumerate(duels))
    return tuple(name for name, lead in zip(others, leads, strict=True) if (lead.bound or 0) <= 0)


def _old_beside_new(model: Model | None, new: Certificate) -> list[str]:
    """Set a saved model's main claim and its promises beside what these rows show."""
    if model is None:
        return []
    fresh = {(one.loss, one.subset): one for one in new.all_claims}
    lines, old = [], model.certificate
    for saved in [old, *(one for one in promises(model) if one is not old)]:
        now = None if weight_of(model) else fresh.get((saved.loss, saved.subset))
        if now is not None and now.bound is not None:
            most = "most" if now.side == "upper" else "least"
            lines.append(f"Saved: {saved.statement}. Now: at {most} {now.show(now.bound)}.")
        elif saved.limit is not None:
            lines.append(f"Saved, and not tested here: {saved.statement}.")
    return lines
