"""Asking for the labels that matter, to learn a model or to certify one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from paclearn.errors import InputError, suggestion
from paclearn.features.encoder import Encoder
from paclearn.guards.copies import multiplicities
from paclearn.guards.doubts import COPIED, Findings
from paclearn.guards.overlap import find_sketched, sketched_rows
from paclearn.guards.screening import screened
from paclearn.holdout.goals import BoundLoss, Finding
from paclearn.holdout.task import Entry, Task
from paclearn.holdout.tournament import mixed_seed
from paclearn.keeping import owning
from paclearn.learners.auto import AutoLearner
from paclearn.model.error import Error
from paclearn.model.file import read_document
from paclearn.model.hypothesis import Classifier
from paclearn.model.learner import Fit
from paclearn.model.model import Model, load
from paclearn.model.unit import UNSEEN, Unit
from paclearn.options import names, verb
from paclearn.pipeline.batch import assemble
from paclearn.pipeline.roles import encoding_for, input_columns, read_rows
from paclearn.proof.certificate import claim, issue
from paclearn.stored import digest
from paclearn.tables import Labels, label_key
from paclearn.tables.numerals import is_missing
from paclearn.verbs.label.active_learning import ActiveLearning
from paclearn.verbs.label.active_test import ActiveTest
from paclearn.verbs.label.asking import FORMAT, VERSION, Answer, Command, Journal, Oracle, interview
from paclearn.verbs.label.audited import Audited, check_spellings
from paclearn.verbs.label.options import LabelOptions
from paclearn.wording import counted

_DEFAULT_BUDGET = 300
_TRUE_ANSWERS = (
    "It takes the answers as true, and counts a skipped row that it needed as a mistake."
)


@verb(LabelOptions)
def label(request: LabelOptions) -> Model:
    """Learn a model from few labels, or certify a ``model`` or a column of ``prediction``.

    A function given as ``answers`` gets each row as a dictionary. It returns the label, or None
    to skip; raising ``StopIteration`` ends the questions.

    Examples
    --------
    >>> import paclearn
    >>> model = paclearn.label("example:loans", answers="repaid", budget=90)
    >>> model.training.rows, model.certificate.units
    (60, 30)
    """
    if request.answers is None:
        raise InputError("Give answers: a column, or a function from a row to its label.")
    with owning(request.state) as path:
        session = Session(request, path)
        if callable(request.answers):
            return session.run(partial(_from_function, session, request.answers))
        cells, spellings = session.pool.spellings(request.answers)
        # Among numbers a ? or an NA is a blank, unless it was named as a class.
        numeric = session.pool.kind(request.answers) == "number"
        blanks = {*filter(is_missing, spellings)} - {*session.classes} if numeric else set()
        known = [*(None if one in blanks else session.accepted(one) for one in spellings), None]
        return session.run(lambda row, answers: known[cells[row]])


def _from_function(
    session: "Session", ask: Callable[[dict[str, Any]], object], row: int, answers: Sequence[Answer]
) -> str | Command | None:
    try:
        reply = ask(session.row(row))
    except StopIteration:
        return Command.QUIT
    return None if reply is None or reply != reply else session.accepted(str(reply))


class Session:
    """A pool of independent rows, what to ask about them, and the earlier answers in ``path``."""

    def __init__(self, request: LabelOptions, path: Path | None) -> None:
        table, model = read_rows(request), request.model
        if model is not None and not isinstance(model, Model):
            model = load(model)
        self.classes, hidden = names(request.classes), (request.prediction, request.certainty)
        self.tested: Classifier | None = None
        if model is not None:
            if model.task != "classification" or not isinstance(model.hypothesis, Classifier):
                raise InputError(f"--model needs a classifier, and this is a {model.task} model.")
            self.tested = model.hypothesis
            self.classes = tuple(map(str, self.tested.classes))
            table = model.read(table)
            model.encoder.check_known(table)
        column = table.find(request.answers) if isinstance(request.answers, str) else None
        if request.prediction is not None:
            self.tested = Audited.of(table, request.prediction, request.certainty, self.classes)
            if self.tested.column == column:
                raise InputError("--prediction and --answers name one column. Give two.")
            for name in filter(None, (self.tested.column, column)):
                check_spellings(table, name)
        target = request.target or getattr(model, "target", None) or column or "label"
        others = (column, target if table.has(target) else None, *hidden)
        task = Task(
            name="classification",
            target=None,
            columns=input_columns(table, request, *others),
            targets=partial(Labels.of, column=target),
            learner=AutoLearner(),
            goal=BoundLoss(Error(target)),
            encode=encoding_for(table, request),
            unit=Unit.of(table, request.group or (None if model is None else model.unit.column)),
            assumptions=(_TRUE_ANSWERS,),
        )
        task, pool, hashes = screened(task, table, table, request)
        # Copying leaves the counts far more even than those of a catalogue with best sellers.
        counts = multiplicities(hashes)
        found = [COPIED if task.twins and counts.var() < 2 * counts.mean() else None]
        if model is not None and request.repeats != "genuine":
            found.append(find_sketched(pool.name, sketched_rows(pool, model.provenance.sketches)))
        Findings.of(found).settled()
        saved = read_document(path, FORMAT, VERSION, Journal) if path and path.exists() else None
        self.seed = request.seed if saved and not saved.mixed else mixed_seed(request.seed, hashes)
        if task.unit.column is not None:  # One random row stands for each unit.
            rows = np.random.default_rng([self.seed, 5]).permutation(len(pool))
            firsts = np.unique(task.unit.codes(pool)[rows], return_index=True)[1]
            pool = pool.take(np.sort(rows[firsts]))
        fixed = {"--seed": str(request.seed), "--audit": str(request.audit)}
        fixed["pool"] = pool.select(task.columns).digest()
        if model is not None:
            fixed["--model"] = digest(model.hypothesis)
        elif self.tested is not None:
            fixed["--prediction"] = pool.select(filter(None, hidden)).digest()
        if self.tested is not None:
            fixed["--max-error"] = str(request.max_error)
        budget = request.budget or (_DEFAULT_BUDGET if self.tested is None else None)
        self.journal = saved or Journal(fixed, budget, mixed=True)
        self.journal.check(fixed, len(pool), path)
        self.budget = request.budget or self.journal.budget  # It counts earlier runs' questions.
        self.request, self.path, self.model, self.target = request, path, model, target
        self.table, self.pool, self.task = table, pool, task

    def row(self, row: int) -> dict[str, Any]:
        """The cells of one row of the pool, without its answer."""
        one = self.pool.take(np.array([row]))
        return {name: one.cells(name).item() for name in self.task.columns}

    def accepted(self, reply: str) -> str | None:
        """Spell an answer as its class is spelled; None if it is blank."""
        if not self.classes or not reply.strip():
            return reply.strip() or None
        for name in self.classes:
            if label_key(name) == label_key(reply):
                return name
        if self.tested is not None and self.request.answers is not None:
            return reply  # A class that the model lacks is a mistake of the model's.
        raise InputError(f'"{reply}" is not one of the classes. {suggestion(reply, self.classes)}')

    def run(self, oracle: Oracle) -> Model:
        """Ask, and then learn or certify."""
        return self._learn(oracle) if self.tested is None else self._certify(self.tested, oracle)

    def _ask(
        self, course: ActiveLearning | ActiveTest, oracle: Oracle
    ) -> tuple[list[Answer], Task[Labels]]:
        answers = interview(course.next_row, oracle, self.journal, self.path, self.budget)
        skipped = sum(answer.label is None for answer in answers)
        note = f"Asked about {counted(len(answers), 'row')}, of which {skipped:,} were skipped."
        return answers, replace(self.task, notes=(*self.task.notes, note))

    def _learn(self, oracle: Oracle) -> Model:
        planned = self.journal.budget or _DEFAULT_BUDGET
        course = ActiveLearning(self.task, self.pool, self.request, planned, self.seed)
        answers, task = self._ask(course, oracle)
        seen = self.pool.take(np.array([answer.row for answer in answers])), None
        model = assemble("label", task, self.table, self.request, course.entry(answers), seen)
        return msgspec.structs.replace(model, target=self.target)

    def _certify(self, tested: Classifier, oracle: Oracle) -> Model:
        request, unit, loss = self.request, self.task.unit, self.task.goal.loss
        share, model, limit = request.share, self.model, request.max_error
        assert limit is not None
        ranked = model is not None or request.certainty is not None
        test = ActiveTest(tested, self.pool, limit, share.delta, self.seed, ranked=ranked)
        answers, task = self._ask(test, oracle)
        if not answers:
            raise InputError("There are no labels to certify on. Give a few, or a larger pool.")
        made = claim(loss.quantity(unit.rows), test.evidence(answers), share, limit)
        proved = f"Proved with {counted(len(answers), 'label')}."
        remark = proved if made.met else test.outlook(answers)
        procedure = f"tested on rows of {self.pool.name}" + ", the doubted ones more often" * ranked
        if model is None:
            task = replace(task, assumptions=(*task.assumptions, UNSEEN))
            finding, nothing = Finding(tested, (made,), (remark,)), self.pool.take(np.arange(0))
            entry = Entry(nothing, Encoder(), Fit(tested), finding, procedure)
            audit = assemble("label", task, self.table, request, entry)
            return msgspec.structs.replace(audit, target=self.target, columns=tested.columns)
        certificate = issue(
            [made],
            confidence=request.confidence,
            unit=unit.noun,
            procedure=procedure,
            assumptions=(unit.assumption, _TRUE_ANSWERS),
            subject=(model.encoder, model.hypothesis, loss),
        )
        notes = (*self.table.notes, *task.notes)
        return msgspec.structs.replace(
            model, certificate=certificate, loss=loss, unit=unit, remarks=(remark,), notes=notes
        )
