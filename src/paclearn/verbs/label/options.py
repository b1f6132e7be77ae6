"""The options of `label`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from paclearn.errors import InputError
from paclearn.options import Count, FeatureOptions, Names, Rate, SavedModel, flag

if TYPE_CHECKING:
    Answers: TypeAlias = str | Callable[[dict[str, Any]], object]
else:
    Answers = str


@dataclass(frozen=True, kw_only=True)
class LabelOptions(FeatureOptions):
    """Who answers, and what the labels are for.

    Parameters
    ----------
    answers
        A column to take the answers from. In Python, also a function from a row to its label.
    budget
        The most questions to ask; 300 by default, and no limit with --model or --prediction.
    target
        What to call the label; a column of that name is never shown or learnt from.
    classes
        A label that an answer may be; repeat for each. Without any, new ones may be typed.
    state
        The file that keeps the answers, and resumes them if it exists.
    model
        A saved classifier to certify, in place of learning one.
    prediction
        A column of any model's predictions to certify. It is hidden from whoever answers.
    certainty
        A column that says how sure that model is of each prediction, which saves labels.
    max_error
        Require at most this share of mistakes. An audit stops once that is proved.
    max_terms
        The most lines in the model.
    audit
        The share of the questions that are drawn at random for the certificate; a third by default.
    """

    answers: Answers | None = None
    budget: Count | None = None
    target: str | None = None
    classes: Names = None
    state: Path | None = None
    model: SavedModel = None
    prediction: str | None = None
    certainty: str | None = None
    max_error: Rate | None = None
    max_terms: Count | None = None
    audit: Rate | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.certainty is not None and self.prediction is None:
            raise InputError("--certainty goes with --prediction. Add that, or drop it.")
        if self.model is None and self.prediction is None:
            return
        given, other = ("--prediction", "model") if self.prediction else ("--model", "classes")
        if self.max_error is None:
            raise InputError(f"{given} needs a claim to prove. Add --max-error, such as 0.1.")
        for name in ("max_terms", "audit", other):
            if getattr(self, name) is not None:
                raise InputError(f"{flag(name)} is not for {given}. Drop it.")
