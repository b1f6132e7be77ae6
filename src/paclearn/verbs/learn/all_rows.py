"""Training on every row, and certifying from the training set."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from paclearn.features.encoder import Encoder, Inputs
from paclearn.features.roles import named_like_identifier
from paclearn.holdout.goals import Finding
from paclearn.holdout.readings import worse_of
from paclearn.holdout.task import Entry, Task
from paclearn.holdout.tournament import mixed_seed
from paclearn.model.learner import Fit, Learner
from paclearn.model.sketch import content_hashes
from paclearn.points.concept import Concept
from paclearn.points.points import Points
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, claim
from paclearn.proof.evidence import Described
from paclearn.tables import Labels, Table
from paclearn.verbs.learn.description import descriptions, replayed
from paclearn.wording import counted, percent, quoted

KNOWN_CLASSES = "It also assumes that the target has no other classes."

_PLAIN_GAIN = 0.8
_MOST_ROWS = 10**9
_FAIR_SLACK = 0.1


def all_rows(
    task: Task[Labels],
    table: Table,
    share: Share,
    seed: int,
    *,
    limit: float | None = None,
    rivals: Sequence[Learner[Labels]] = (),
) -> Entry:
    """Fit to all the rows, and bound the error by the length of the hypothesis's description.

    Assumes that the rows are independent draws from one source, that the columns and the classes
    were fixed before them, and that points are added as real numbers. One code describes every
    points table, and each of its messages has its own part of ``share``. All the bounds hold at
    once, so the learner may do anything with the rows, and the lowest bound may be chosen among
    descriptions and among ``rivals``: other learners, tried unless a concept fits every row.
    """
    assert task.unit.column is None
    best = _entry(task, table, share, seed, limit)
    first = best.fit.hypothesis
    if not isinstance(first, Concept) or task.goal.loss.values(first, table).any():
        others = (_entry(replace(task, learner=one), table, share, seed, limit) for one in rivals)
        best = min([best, *others], key=lambda entry: entry.finding.claims[0].bound or 0)
    main = best.finding.claims[0]
    baseline = 1 - float(task.targets(table).counts.max()) / len(table)
    remarks = (f"The model was {best.procedure}.", *_if_useless(main, baseline))
    remarks += best.finding.remarks
    notes = (*best.fit.notes, *_on_counters(table, best.encoder))
    return best._replace(
        fit=replace(best.fit, notes=notes), finding=best.finding._replace(remarks=remarks)
    )


def _entry(task: Task[Labels], table: Table, share: Share, seed: int, limit: float | None) -> Entry:
    encoder, fit = task.train(table, np.random.default_rng(seed))
    table = encoder.read(table)
    hypothesis, loss, visible = fit.hypothesis, task.goal.loss, table.select(task.columns)
    assert isinstance(hypothesis, Points)
    mistakes = int(loss.values(hypothesis, table).sum())
    mixed = mixed_seed(seed, content_hashes(table, (*task.columns, str(task.target))))
    ways = [
        *descriptions(hypothesis, visible, mistakes, mixed),
        *_replays(task, table, encoder, fit, mistakes, seed),
    ]
    evidence = min(ways, key=lambda way: way.bound(share.delta))
    finding = Finding(hypothesis, (claim(loss.quantity(task.unit.rows), evidence, share, limit),))
    if task.twins:
        once = table.take(np.unique(content_hashes(table, task.twins), return_index=True)[1])
        wrong = int(loss.values(hypothesis, once).sum())
        ways = [*descriptions(hypothesis, once.select(task.columns), wrong, mixed)]
        other = min(ways, key=lambda way: way.bound(share.delta))
        made = claim(finding.claims[0], other, share, limit)
        finding = worse_of(finding, Finding(hypothesis, (made,)))
    procedure = (
        f"trained on all {counted(len(table), 'row')}, wrong on {mistakes:,} of them, and "
        f"certified from the same rows by the {evidence.method} bound"
    )
    return Entry(table, encoder, fit, finding, procedure)


def _replays(
    task: Task[Labels], table: Table, encoder: Encoder, fit: Fit, mistakes: int, seed: int
) -> Iterator[Described]:
    """Offer PLA's updates as a description, if running it on those rows alone gives it again."""
    if fit.hypothesis.kind != "pla" or not 0 < (fit.updates or 0) < len(table):
        return
    from paclearn.learners.linear.learners import PlaLearner

    assert isinstance(task.learner, PlaLearner)
    visible, rng = table.select(task.columns), np.random.default_rng(seed)
    log = task.learner.fit_recorded(Inputs(visible, encoder), task.targets(table), rng)[1].log[:, 0]
    used = tuple(name for name in task.columns if name not in encoder.identifiers + encoder.texts)
    again = replace(task, columns=used, learner=PlaLearner("file", len(log)))
    if again.train(table.take(log), rng)[1].hypothesis == fit.hypothesis:
        yield replayed(log, visible, used, mistakes)


def _if_useless(main: Claim, baseline: float) -> tuple[str, ...]:
    """Where the bound does not beat always giving one answer, say what would."""
    evidence = main.evidence
    assert isinstance(evidence, Described)
    if (main.bound or 0) < baseline:
        return ()
    rate = evidence.mistakes / evidence.units
    if rate <= _PLAIN_GAIN * baseline:
        rows = _rows_needed(evidence, main.delta, baseline)
        if rows is None:
            return ("This is no useful bound: always giving one answer does at least as well.",)
        return (
            "This is no useful bound: it does not beat always giving one answer. A model of this "
            f"size that fitted as well would beat that with about {rows:,} rows.",
        )
    goal = min(rate + _FAIR_SLACK, (1 + rate) / 2)
    lead = "This is no useful bound: even on these rows, the model does not do much better than "
    if (main.bound or 0) <= goal or (rows := _rows_needed(evidence, main.delta, goal)) is None:
        return (f"{lead}always giving one answer. More rows help only if they show a pattern.",)
    return (
        f"{lead}always giving one answer. About {rows:,} rows would bound such a model at "
        f"{percent(goal)}, and might show a pattern.",
    )


def _rows_needed(evidence: Described, delta: float, goal: float) -> int | None:
    """Estimate the rows, if any, at which this description and share of mistakes reach a goal."""
    rows = evidence.units
    while rows < _MOST_ROWS:
        rows = int(float(f"{1.1 * rows + 1:.2g}"))
        growth = rows / evidence.units
        larger = msgspec.structs.replace(
            evidence,
            mistakes=round(evidence.mistakes * growth),
            units=rows,
            bits=evidence.bits + evidence.kept * math.log2(growth),
        )
        if larger.bound(delta) < goal:
            return rows
    return None


def _on_counters(table: Table, encoder: Encoder) -> Iterator[str]:
    """A textbook's x = 1, 2, 3, ... looks just like a row number."""
    for name in encoder.identifiers:
        if table.kind(name) == "number" and not named_like_identifier(name):
            yield (
                f"{quoted(name)} looks like a row number, so it was left out. "
                f"If it is an input, add --use {quoted(name)}."
            )
