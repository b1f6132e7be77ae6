"""Certifying any model's predictions or scores, or a saved model on fresh rows."""

from dataclasses import replace
from functools import reduce

from paclearn.errors import InputError
from paclearn.model.given import ColumnMean
from paclearn.model.unit import RANDOMLY_LABELLED, UNSEEN
from paclearn.options import verb
from paclearn.pipeline.paths import check_outputs
from paclearn.proof.certificate import Certificate, issue
from paclearn.verbs.certify.candidates import candidates_of, direction
from paclearn.verbs.certify.gate import Gate, run_gate
from paclearn.verbs.certify.inputs import in_one_table
from paclearn.verbs.certify.means import Means
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.reading import Reader, Reading
from paclearn.verbs.certify.result import Certification
from paclearn.verbs.certify.subjects import Subject
from paclearn.verbs.certify.verdict import Verdict
from paclearn.wording import counted, listed, plural, quoted

__all__ = ["Certification", "certify"]

_LOOKING_AGAIN = (
    "Adding labels to this sample and looking again would void the bound. "
    "To label until it is settled, use --sequential from the first look."
)
_MOST_ADVICE = 3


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
    request, saved = in_one_table(request), None
    if request.has("model") or request.has("card"):
        from paclearn.verbs.certify.saved import Saved  # Other runs do without its imports.

        saved = Saved.of(request)
        request = saved.request
    candidates = candidates_of(request, saved.subjects() if saved else [])
    subjects = tuple(subject for own in candidates.values() for subject in own)
    reader = Reader(request, subjects, saved.model if saved else None, _averaged(request, subjects))
    reading = reader.read()
    comparison, readings = _comparison(reader, reading), reader.tallies(reading)
    gates = {
        name: reduce(Gate.joined, (run_gate(request, own, tallies) for tallies in readings))
        for name, own in candidates.items()
    }
    best, *others = ranked = sorted(gates, key=lambda name: gates[name].rank)
    certificates = {one: _issued(one, candidates[one][0], gates[one], reading) for one in ranked}
    gate, verdicts = gates[best], {one.verdict for one in gates[best].checks}
    order: tuple[Verdict, ...] = ("fail", "undecided", "pass")
    verdict = next((one for one in order if one in verdicts), None)
    needed = tuple(one.need for one in gate.checks if one.need and verdict == "undecided")
    largest = sorted(needed, key=lambda one: -(one.labels or 1e30))[:_MOST_ADVICE]
    advice = [one.sentence(reading.unit.noun, request.sequential) for one in largest]
    if verdict == "undecided" and not request.sequential:
        advice.append(_LOOKING_AGAIN)
    notes = [*reading.notes, *(x for one in ranked for own in gates[one].found for x in own.notes)]
    if unlabelled := reading.rows - min(one.labelled for one in gate.found):
        use = "not certified on" if request.judge is None else "only the judge speaks for them"
        notes.append(f"No label in {counted(unlabelled, 'row')}: {use}.")
    remarks, model = saved.old_beside(certificates[best]) if saved else [], None
    remarks += [*(remark for one in gate.found for remark in one.remarks), *comparison]
    if saved and request.keeps_a_model:
        model = saved.recertified(certificates[best], reading.unit)
        remarks += model.remarks
        notes += [] if request.save is None else [model.save_unless_worse(request.save)]
    return Certification(
        data=reading.name,
        rows=reading.rows,
        best=best,
        certificate=certificates[best],
        verdict=verdict,
        checks=gate.checks,
        threshold=gate.found[0].cut,
        rule=gate.found[0].rule,
        candidates=certificates,
        tied=_tied(reader, reading.copied, candidates[best][0], others),
        needed=needed,
        remarks=(*remarks, *advice),
        notes=tuple(dict.fromkeys(notes)),
        on_groups=gate.on_groups,
        model=model,
    )


def _averaged(request: CertifyOptions, subjects: tuple[Subject, ...]) -> tuple[str, ...]:
    """The columns whose means are compared."""
    columns = [*request.rivals * request.best]
    for one in subjects:
        if isinstance(one, Means) and type(one.own) is ColumnMean and one.incumbent is not None:
            columns += [one.name, one.incumbent]
    return tuple(dict.fromkeys(columns))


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


def _issued(name: str, subject: Subject, gate: Gate, reading: Reading) -> Certificate:
    """One candidate's certificate. It had its share of delta, so any of them may be picked."""
    request, model, unit = subject.request, subject.model, reading.unit
    claims, assumptions = list(gate.claims), [unit.assumption]
    if (main := next((one for one in claims if one.bound is not None), None)) is None:
        raise InputError(f"No row of {reading.name} shows the {claims[0].loss}. Give more rows.")
    claims.remove(main)
    if model is not None and isinstance(subject, Means) and "time" not in model.provenance.options:
        source, *others = model.certificate.assumptions
        assumptions = [source if unit.noun == model.unit.noun else unit.assumption, *others]
    assumptions.append(UNSEEN)
    if any(one.labelled < reading.rows for one in gate.found):
        assumptions.append(RANDOMLY_LABELLED)
    if request.sequential:
        units = plural(unit.noun)
        assumptions.append(f"It holds at every look, provided that whole {units} are only added.")
    paid = f"; paid for {request.candidates:,} candidates" * (request.candidates > 1)
    return issue(
        [main, *claims],
        confidence=request.confidence,
        unit=unit.noun,
        procedure=f"tested on {reading.name}{paid}",
        assumptions=list(dict.fromkeys(assumptions)),
        subject=name,
    )


def _tied(reader: Reader, copied: bool, best: Subject, others: list[str]) -> tuple[str, ...] | None:
    """The candidates that the best is not shown to beat on the same rows, paying for every pair."""
    if not (others and best.compares) or reader.request.judge is not None:
        return None
    duels = tuple(replace(best, demands=(), incumbent=name) for name in others)
    reader = replace(reader, subjects=duels, watched=False)
    share = reader.request.share.one_of(len(others), "other candidates")
    readings = reader.tallies(reader.read()._replace(copied=copied))
    leads = (min(one.assess(x[one], share).claims[0].bound or 0 for x in readings) for one in duels)
    return tuple(name for name, lead in zip(others, leads, strict=True) if lead <= 0)
