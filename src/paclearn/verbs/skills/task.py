"""Estimating students' abilities and questions' difficulties."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import compress

import msgspec
import numpy as np
import polars as pl

from paclearn.errors import InputError
from paclearn.features.encoder import Encoder
from paclearn.holdout.goals import BoundLoss
from paclearn.holdout.task import Task
from paclearn.model.history import History
from paclearn.model.model import Model
from paclearn.model.unit import Unit
from paclearn.options import names, verb
from paclearn.pipeline.batch import certified_model, labelled_rows
from paclearn.pipeline.classes import majority_remark
from paclearn.pipeline.roles import look_up, read_rows, refuse_blanks, role_columns, usual_column
from paclearn.tables import Labels, Table, label_key, read
from paclearn.tables.numerals import are_missing
from paclearn.verbs.skills.learner import SLOPES, ItemResponses
from paclearn.verbs.skills.options import SkillsOptions
from paclearn.verbs.skills.skills import AnswerError, Skills
from paclearn.wording import counted, listed, quoted

_STUDENTS = ("student", "user", "learner", "pupil", "person", "name", "id", "学生", "学号", "姓名")
_USUAL = {
    "student": _STUDENTS,
    "question": ("question", "item", "problem", "exercise", "题目", "题号"),
    "target": ("correct", "iscorrect", "right", "score", "result", "mark", "response"),
}
_TOPICS = ("topic", "skill", "subject", "知识点")
_RIGHT = frozenset({"1", "yes", "y", "right", "correct", "pass", "对", "正确", "✓"})
_UNIT = Unit("answer", scope=" by these same students, to these same questions")
_SOURCE = (
    "This holds if answers are drawn independently from one population of students and questions, "
    "and new ones come from it too: the students have not learnt or forgotten since."
)


@verb(SkillsOptions)
def skills(request: SkillsOptions) -> Model[Skills]:
    """Estimate abilities and difficulties, and certify the error in predicting new answers.

    The data has a row for each answer, or a row for each student and a column for each question.
    The unit is one answer, drawn independently from the same population of students and
    questions. ``model.hypothesis`` has ``students()``, ``questions()`` and ``next_questions()``.

    Examples
    --------
    >>> import paclearn
    >>> marks = {"student": [*"abcd"], "easy": [1, 1, 1, 0], "hard": [1, 0, 0, 0]}
    >>> paclearn.skills(marks).hypothesis.questions().sort("difficulty")["question"].to_list()
    ['easy', 'hard']
    """
    table = read_rows(request).without(names(request.ignore))
    given = {role: getattr(request, role) for role in _USUAL}
    if _is_wide(table, request):
        if request.test is not None:
            test = read(request.test, request.encoding)
            test = test.without(filter(test.has, names(request.ignore)))
            request = replace(request, test=_lengthened(test, request, first=len(table) + 1))
        table = _lengthened(table, request, first=1)
        given = dict(zip(_USUAL, table.names, strict=False))
    (student, question, target), notes = role_columns(table, given, _USUAL, by_place=True)
    refuse_blanks(table, student, question)
    if request.topic is not None and request.topics is not None:
        raise InputError("Give --topic or --topics, not both.")
    answered, _ = labelled_rows(table, target)
    marks = _marks(answered, target, request)
    topic = request.topic or usual_column(table.without((student, question, target)), _TOPICS)
    topics = {} if request.topics is None else look_up(request.topics, question, _TOPICS)
    if topic and request.topics is None:
        topics = _topics_in(table, question, topic)
        notes += () if request.topic else (f"The topics are taken from {quoted(topic)}.",)
    loose = len({*table.categories(question)[1]} - {*topics})
    if loose and (topic or request.topics is not None):
        notes += (f"No topic for {counted(loose, 'question')}: they count as one.",)
    learner = ItemResponses(student, question, request.parameters, topics)
    task = Task(
        name="skills",
        target=target,
        columns=(student, question),
        targets=partial(Labels.of, column=target, names=marks.names),
        learner=learner,
        goal=BoundLoss(AnswerError(target), 1, partial(_completed, learner, answered, marks)),
        encode=lambda _: Encoder(),
        unit=_UNIT if request.group is None else Unit.of(table, request.group),
        training_share=0.75 if request.group is None else 0.5,
        source=_SOURCE if request.group is None else None,
        identifiers=(student, question, *names(request.topic)),
        remarks=(majority_remark(marks),),
        notes=notes,
    )
    model = certified_model("skills", task, table, request)
    return msgspec.structs.replace(model, remarks=(*model.remarks, *_cautions(model, marks)))


def _is_wide(table: Table, request: SkillsOptions) -> bool:
    if request.question or request.target or usual_column(table, _USUAL["question"]):
        return False
    return len(table.names) != 3 or all(_is_marks(table, name) for name in table.names[1:])


def _is_marks(table: Table, name: str) -> bool:
    keys = {*map(label_key, _answers(table, name).drop_nulls().unique())}
    return keys <= {"0", "1"} if table.kind(name) == "number" else len(keys) <= 2


def _answers(table: Table, name: str) -> pl.Series:
    """One question's marks, with null for ``?`` and the like, and 1 for the 1.0 of a frame."""
    texts = table.texts(name)
    return texts.set(are_missing(texts), None).str.strip_suffix(".0")


def _lengthened(table: Table, request: SkillsOptions, first: int) -> Table:
    """Give a row for each answer. Students without names are numbered from ``first``."""
    others = [table.find(name) for name in (request.group, request.time) if name is not None]
    student = request.student or usual_column(table, _STUDENTS)
    if student is None and not _is_marks(table, table.names[0]):
        student = table.names[0]
    if student is None:
        student, who = "student", pl.Series(first + np.arange(len(table)))
    else:
        refuse_blanks(table, student := table.find(student))
        who = table.texts(student)
    questions = [name for name in table.names if name not in (student, *others)]
    if not questions:
        raise InputError(f"{table.name} has no column of answers.")
    for name in questions:
        if not _is_marks(table, name):
            raise InputError(
                f"{quoted(name)} in {table.name} is not a column of right and wrong answers. Leave "
                "it out with --ignore or, if each row is one answer, give --question and --target."
            )
    correct = pl.concat([_answers(table, name) for name in questions])
    which, rows = np.divmod(np.flatnonzero(correct.is_not_null()), len(table))
    columns = {student: who.gather(rows), "question": pl.Series(questions).gather(which)}
    columns |= {"correct": correct.drop_nulls()}
    columns |= {name: table.cells(name).gather(rows) for name in others}
    note = (
        f"Each row is taken as a student, and {counted(len(questions), 'column')} as questions; a "
        f"blank was not asked. predict needs the columns {quoted(student)} and question."
    )
    return Table.from_columns(columns, table.name, (*table.notes, note))


def _marks(table: Table, target: str, request: SkillsOptions) -> Labels:
    """Read the marks, with the right one second."""
    marks = Labels.of(table, target)
    found = listed([quoted(name) for name in marks.names[:6]])
    if len(marks.names) != 2:
        raise InputError(
            f"The answers need two marks, right and wrong, and {quoted(target)} has "
            f"{len(marks.names):,}, such as {found}. Recode them, or name the column with --target."
        )
    right = [name for name in marks.names if label_key(name) in _RIGHT]
    unclear = len(right) != 1 or {*map(label_key, marks.names)} == {"1", "2"}
    if request.positive is None and unclear:
        raise InputError(f"Say with --positive which of {found} marks a right answer.")
    return marks.with_positive(right[0] if request.positive is None else request.positive)


def _topics_in(table: Table, question: str, column: str) -> dict[str, str]:
    """Each question's topic, which all of its rows must agree on."""
    (asked, questions), filed = table.categories(question), table.categories(column)[0]
    rows, examples = np.flatnonzero(filed >= 0), np.full(len(questions), -1)
    examples[asked[rows]] = rows
    if len(torn := rows[filed[rows] != filed[examples[asked[rows]]]]):
        raise InputError(
            f"Question {quoted(questions[asked[torn].min()])} has more than one {quoted(column)}. "
            "Give it one, or leave that column out with --ignore."
        )
    pairs = table.select([question, column]).take(examples[examples >= 0])
    return look_up(pairs, question, _TOPICS)


def _completed(learner: ItemResponses, answered: Table, marks: Labels, model: Skills) -> Skills:
    if model.tested.answers < len(answered):
        model = msgspec.structs.replace(model, complete=learner.traits(answered, marks.codes))
    history = History.of(answered, model.student, model.question, model.estimates.questions)
    return msgspec.structs.replace(model, history=history)


def _cautions(model: Model[Skills], marks: Labels) -> Iterator[str]:
    if model.certificate.bound >= marks.counts.min() / len(marks):
        yield "The bound does not show that the model does any better than that."
    traits = model.hypothesis.estimates
    if flat := [*map(quoted, compress(traits.questions, traits.slopes <= SLOPES[0]))]:
        yield f"Abler students do no better on {listed(flat[:10])}: check the marking."
