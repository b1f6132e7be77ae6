"""The ``skills`` command."""

from pathlib import Path
from typing import TYPE_CHECKING

from paclearn.cli.output import Json, Out, note
from paclearn.cli.queries import emit_rows, learning, saved_hypothesis
from paclearn.errors import InputError
from paclearn.verbs.skills.options import SkillsOptions
from paclearn.wording import quoted

if TYPE_CHECKING:
    from paclearn.verbs.skills.skills import Skills

skills = learning(
    "skills",
    SkillsOptions,
    "Estimate abilities and difficulties from a table of right and wrong answers.",
)


@skills.command
def students(model: Path, *, out: Out = None, json: Json = False) -> None:
    """Write CSV with each student's ability, from a saved model."""
    emit_rows(_saved(model).students(), "students", json, out, private=True)


@skills.command
def questions(model: Path, *, out: Out = None, json: Json = False) -> None:
    """Write CSV with each question's difficulty and slope, from a saved model."""
    emit_rows(_saved(model).questions(), "questions", json, out)


@skills.command(name="next")
def next_questions(
    model: Path,
    student: str,
    *,
    right: tuple[str, ...] = (),
    wrong: tuple[str, ...] = (),
    count: int = 1,
    out: Out = None,
    json: Json = False,
) -> None:
    """Write CSV with the unanswered question that would show most about a student.

    Parameters
    ----------
    model
        A saved model of skills.
    student
        The student's identifier; they may be new.
    right
        A question that they have since got right; repeat for more.
    wrong
        A question that they have since got wrong; repeat for more.
    count
        How many questions to list.
    """
    from paclearn.features.identifiers import place_of

    if both := sorted({*right} & {*wrong}):
        raise InputError(f"{quoted(both[0])} is given as both --right and --wrong. Drop one.")
    saved = _saved(model)
    answers = dict.fromkeys(right, True) | dict.fromkeys(wrong, False)
    best = saved.next_questions(student, answers, count)
    emit_rows(best, "questions", json, out)
    if place_of(student, saved.estimates.students) < 0:
        note(f"{quoted(student)} is new to the model, and starts from the average ability.")
    if not len(best):
        note(f"{quoted(student)} has answered every question.")


def _saved(model: Path) -> "Skills":
    from paclearn.verbs.skills.skills import Skills

    return saved_hypothesis(model, Skills, "skills")
