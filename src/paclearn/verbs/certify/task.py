"""Certifying any model's predictions or scores, or a saved model on fresh rows."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from paclearn.errors import InputError
from paclearn.holdout.goals import Finding
from paclearn.holdout.sample import Sample
from paclearn.model.error import Error
from paclearn.model.hypothesis import Classifier
from paclearn.model.model import Model, load
from paclearn.model.rates import Cost
from paclearn.model.unit import Unit
from paclearn.options import names, verb
from paclearn.pipeline.batch import RANDOMLY_LABELLED
from paclearn.pipeline.roles import with_target
from paclearn.proof.certificate import Certificate, Claim, issue
from paclearn.tables import read
from paclearn.verbs.certify.answers import Scores
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.reading import Reader, Reading
from paclearn.verbs.certify.result import Certification
from paclearn.verbs.certify.subjects import Case, Classes, Means, Subject
from paclearn.verbs.certify.verdict import Need, need, refutation
from paclearn.wording import counted, number, plural, quoted

if TYPE_CHECKING:
    from paclearn.options import Data

__all__ = ["Certification", "certify"]

_UNSEEN = "It also assumes that these rows played no part in training or tuning the model."
_LOOKING_AGAIN = (
    "Adding labels to this sample and looking again would void the bound. "
    "To label until it is settled, use --sequential from the first look."
)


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
    reader, data = _reader(request)
    reading, sequential = reader.read(data), reader.request.sequential
    outcomes = [_assess(reader, reading, place) for place in range(len(reader.subjects))]
    outcomes.sort(key=_rank)
    best = outcomes[0]
    verdict: Literal["pass", "fail", "undecided"] | None = None
    if any(one.limit is not None for one in best.finding.claims):
        verdict = "fail" if best.refutations else "undecided" if best.certificate.unmet else "pass"
    needed = _needed(best) if verdict == "undecided" else ()
    advice = [one.sentence(reading.unit.noun, sequential) for one in needed]
    if verdict == "undecided" and not sequential:
        advice.append(_LOOKING_AGAIN)
    notes = [*reading.notes, *(note for outcome in outcomes for note in outcome.case.notes)]
    if unlabelled := reading.rows - int(best.sample.counts.sum()):
        notes.append(f"No label in {counted(unlabelled, 'row')}: not certified on.")
    threshold = rule = None
    if isinstance(cut := best.finding.hypothesis, Scores):
        threshold, (negative, positive) = cut.cut, map(quoted, cut.labels)
        rule = (
            f"Predict {quoted(cut.target)} = {positive} when {quoted(best.name)} is more than "
            f"{number(threshold)}, else {negative}"
        )
    return Certification(
        data=reading.name,
        rows=reading.rows,
        best=best.name,
        certificate=best.certificate,
        verdict=verdict,
        threshold=threshold,
        rule=rule,
        candidates={outcome.name: outcome.certificate for outcome in outcomes},
        refutations=best.refutations,
        needed=needed,
        remarks=(*best.finding.remarks, *advice),
        notes=tuple(dict.fromkeys(notes)),
    )


def _reader(request: CertifyOptions) -> tuple[Reader, "Data"]:
    data, truth = request.data, request.target
    if truth is not None and not isinstance(truth, str):
        data, truth = with_target(read(data, request.encoding), truth)
    # Workers get the options alone.
    model, request = request.model, replace(request, data="", target=truth)
    subjects: list[Subject]
    if model is None:
        if names(request.loss):
            subjects = [Means.of_column(request, column) for column in request.columns]
        else:
            subjects = [Classes(request, column, str(truth)) for column in request.columns]
        return Reader(request, tuple(subjects), truth, truth, Unit()), data

    name = "the model" if isinstance(model, Model) else Path(model).name
    model = model if isinstance(model, Model) else load(model)
    if model.target is None:
        request.refuse("does not apply: this model was learnt without labels", "target")
    if isinstance(model.hypothesis, Classifier) and isinstance(model.loss, Error | Cost):
        request.refuse("does not apply to a classifier", "min_mean")
        subjects = [Classes(request, name, str(model.target), model)]
    else:
        options = (*request.two_class_options, "against")
        request.refuse(f"is for classifiers, and this is a {model.task} model", *options)
        subjects = [Means(request, name, model.loss, model.hypothesis)]
    if model.hypothesis.reads_neighbours:
        request.refuse(f"would part the rows of a {model.unit.noun}", "scheduler")
        data = read(data, request.encoding)
    if model.loss.ordered:  # These bets need no shuffle.
        request = replace(request, sequential=True)
    own = isinstance(subjects[0], Means) and "time" not in model.provenance.options
    assumptions = model.certificate.assumptions if own else ()
    truth = truth or model.target
    inputs = (*model.columns, *model.loss.repeating)
    own_parts = (model.unit, assumptions, model.provenance.sketches, inputs)
    return Reader(request, tuple(subjects), model.target, truth, *own_parts), data


class _Outcome(NamedTuple):
    name: str
    sample: Sample
    case: Case
    finding: Finding
    certificate: Certificate
    refutations: tuple[Claim, ...]


def _assess(reader: Reader, reading: Reading, place: int) -> _Outcome:
    """Certify one candidate with its share of delta, so that any of them may be picked."""
    request, subject, sample = reader.request, reader.subjects[place], reader.sample(reading, place)
    tried = request.candidates
    case = subject.case(sample.held_out, sample.counts)
    finding = case.goal.assess(case.hypothesis, sample, request.share)
    claims = list(finding.claims)
    main = next((one for one in claims if one.bound is not None), None)
    if main is None:
        raise InputError(f"No row of {reading.name} shows the {claims[0].loss}. Give more rows.")
    claims.remove(main)

    refutations = []
    # A cut that misses its promise shows nothing of other cuts.
    if not isinstance(case.hypothesis, Scores) and case.goal.loss.refutable:
        limits = max(sum(one.limit is not None for one in finding.claims), 1)
        level = request.share.one_of(limits, "requirements that might fail")
        for requirement, made in zip(case.goal.requirements, finding.claims, strict=False):
            if not made.met and (found := refutation(sample, case.hypothesis, requirement, level)):
                refutations.append(found)

    units = plural(reading.unit.noun)
    source = reader.assumptions[:1] if reading.unit == reader.unit else ()
    assumptions = [*(source or [reading.unit.assumption]), *reader.assumptions[1:], _UNSEEN]
    if sample.counts.sum() < reading.rows:
        assumptions.append(RANDOMLY_LABELLED)
    if request.sequential:
        assumptions.append(f"It holds at every look, provided that whole {units} are only added.")
    certificate = issue(
        [main, *claims],
        confidence=request.confidence,
        unit=reading.unit.noun,
        procedure=f"tested on {reading.name}" + f"; paid for {tried:,} candidates" * (tried > 1),
        assumptions=list(dict.fromkeys(assumptions)),
        subject=subject.name,
    )
    return _Outcome(subject.name, sample, case, finding, certificate, tuple(refutations))


def _rank(outcome: _Outcome) -> tuple[float, ...]:
    """Prefer met requirements, then none refuted, then better bounds."""
    bounds = [
        float("inf") if one.bound is None else one.bound * (1 if one.side == "upper" else -1)
        for one in outcome.finding.claims
    ]
    return bool(outcome.refutations), len(outcome.certificate.unmet), *bounds


def _needed(outcome: _Outcome) -> tuple[Need, ...]:
    if isinstance(outcome.case.hypothesis, Scores):
        return ()
    pairs = zip(outcome.case.goal.requirements, outcome.finding.claims, strict=False)
    hypothesis = outcome.finding.hypothesis
    return tuple(need(outcome.sample, hypothesis, one, made) for one, made in pairs if not made.met)
