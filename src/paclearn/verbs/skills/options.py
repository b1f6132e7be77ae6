"""The options of `skills`."""

from dataclasses import dataclass
from numbers import Integral
from typing import Annotated

from paclearn.options import BatchOptions, Data, LabelName, NumberRule


@dataclass(frozen=True, kw_only=True)
class SkillsOptions(BatchOptions):
    """Which columns to learn from, and which model to fit.

    Parameters
    ----------
    student
        The column that says who answered.
    question
        The column that says what was asked, unless each question has a column of its own.
    target
        The column that says whether the answer was right.
    positive
        The mark of a right answer, if it is not 1, true, yes, right or correct.
    topic
        The column of each question's topic; a student gets an ability in each.
    topics
        Instead of --topic, a second table with each question and its topic.
    parameters
        1 for a difficulty alone (the Rasch model), or 2 for a slope as well.
    """

    student: str | None = None
    question: str | None = None
    target: str | None = None
    positive: LabelName | None = None
    topic: str | None = None
    topics: Data | None = None
    parameters: Annotated[int, NumberRule("1 or 2", Integral, lambda n: n in (1, 2))] = 2
