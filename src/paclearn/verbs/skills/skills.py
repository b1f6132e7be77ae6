"""Item response theory: the chance of a right answer, from ability and difficulty."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.special import expit

from paclearn.arrays import Array, Floats, Ints
from paclearn.errors import InputError, suggestion
from paclearn.features.identifiers import place_of, places
from paclearn.model.history import History
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.loss import Loss
from paclearn.proof.certificate import Quantity
from paclearn.stored import Stored
from paclearn.tables import Label, Labels, Table
from paclearn.wording import counted, quoted

_ABILITIES = np.linspace(-6, 6, 64)
_QUESTIONS_SHOWN = 30


class Traits(Stored, frozen=True, tag="traits"):
    """What a set of answers shows of each question, and of each student in each topic.

    ``doubts`` are the standard errors of the abilities. The last entry along each axis of the
    arrays is for a new question, student or topic.
    """

    questions: tuple[str, ...]
    difficulties: Floats
    slopes: Floats
    topic_of: Ints
    topics: tuple[str, ...]
    students: tuple[str, ...]
    abilities: Floats
    doubts: Floats
    answers: int
    log_likelihood: float

    def __post_init__(self) -> None:
        lengths = {len(self.difficulties), len(self.slopes), len(self.topic_of)}
        shapes = {self.abilities.shape, self.doubts.shape}
        whole = (len(self.students) + 1, len(self.topics) + 1)
        if lengths != {len(self.questions) + 1} or shapes != {whole}:
            raise ValueError("each question and student needs its numbers")

    def chances(self, questions: Ints, abilities: Floats, doubts: Floats) -> Floats:
        """The chance of a right answer, drawn towards a half by the doubt about the ability."""
        slopes = self.slopes[questions]
        lead = slopes * (abilities - self.difficulties[questions])
        return np.asarray(expit(lead / np.sqrt(1 + np.pi / 8 * (slopes * doubts) ** 2)))


class Skills(Stored, Hypothesis, frozen=True, tag="skills"):
    """Predicts the second of ``labels`` where the ability exceeds the difficulty.

    Predictions come from ``tested`` alone. ``complete`` also uses the held-out answers, so that no
    student is judged on only a part of theirs; the certificate does not cover it.
    """

    student: str
    question: str
    labels: tuple[Label, Label]
    tested: Traits
    complete: Traits | None = None
    history: History | None = None

    kind = "skills"
    names_people = True

    @property
    def size(self) -> int:
        return len(self.tested.questions)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.student, self.question)

    @property
    def estimates(self) -> Traits:
        """The traits from every answer that was read."""
        return self.complete or self.tested

    def predict(self, table: Table) -> dict[str, Array]:
        chances = self.tested.chances(*self.lookup(table))
        predictions = np.array(self.labels)[(chances > 0.5).astype(int)]
        return {"prediction": predictions, "chance": chances.round(4)}

    def explain(self, table: Table) -> list[str]:
        questions, abilities, _ = self.lookup(table)
        pairs = zip(abilities, self.tested.difficulties[questions], strict=True)
        return [f"ability {one:+.2f} against difficulty {other:+.2f}" for one, other in pairs]

    def students(self) -> pl.DataFrame:
        """Each student's ability, by topic if there are any, with its standard error."""
        traits = self.estimates
        frame = self._frame(
            student=np.repeat(traits.students, len(traits.topics)),
            topic=np.tile(traits.topics, len(traits.students)),
            ability=traits.abilities[:-1, :-1].ravel().round(3) + 0.0,
            standard_error=traits.doubts[:-1, :-1].ravel().round(3),
        )
        return frame.sort(pl.col("student").cast(pl.Float64, strict=False), maintain_order=True)

    def questions(self) -> pl.DataFrame:
        """Each question's difficulty, and its slope: how sharply it tells students apart."""
        traits = self.estimates
        return self._frame(
            question=traits.questions,
            topic=np.array(traits.topics)[traits.topic_of[:-1]],
            difficulty=traits.difficulties[:-1].round(3),
            slope=traits.slopes[:-1].round(3),
        )

    def next_questions(
        self, student: object, answers: Mapping[str, bool] | None = None, count: int = 1
    ) -> pl.DataFrame:
        """The unanswered questions that would most reduce the doubt about a student, best first.

        ``answers`` says which questions they got right or wrong since the model was made.
        """
        if count < 1:
            raise InputError(f"--count must be 1 or more, not {count}.")
        traits, row = self.estimates, place_of(student, self.estimates.students)
        means, doubts = traits.abilities[row].copy(), traits.doubts[row].copy()
        open_ = np.ones(len(traits.questions), dtype=bool)
        if self.history is not None:
            open_[self.history.of_person(student)] = False
        beliefs = -0.5 * ((_ABILITIES - means[:, None]) / doubts[:, None]) ** 2
        for name, right in (answers or {}).items():
            if (asked := place_of(name, traits.questions)) < 0:
                hint = suggestion(str(name), traits.questions)
                raise InputError(f"The model has no question {quoted(name)}. {hint}")
            open_[asked], topic = False, traits.topic_of[asked]
            lead = traits.slopes[asked] * (_ABILITIES - traits.difficulties[asked])
            beliefs[topic] -= np.logaddexp(0, -lead if right else lead)
            weights = np.exp(beliefs[topic] - beliefs[topic].max())
            means[topic] = np.average(_ABILITIES, weights=weights)
            doubts[topic] = np.average((_ABILITIES - means[topic]) ** 2, weights=weights) ** 0.5

        left = np.flatnonzero(open_)
        mean, doubt = means[traits.topic_of[left]], doubts[traits.topic_of[left]]
        chances = traits.chances(left, mean, doubt)
        information = traits.slopes[left] ** 2 * chances * (1 - chances)
        variance_saved = doubt**2 - 1 / (doubt**-2 + information)
        frame = self.questions()[left].with_columns(
            ability=mean.round(3), standard_error=doubt.round(3), chance=chances.round(3)
        )
        return frame[np.argsort(-variance_saved, kind="stable")[:count]]

    def describe(self, target: str) -> str:
        traits, frame = self.estimates, self.questions()
        wrong, right = map(quoted, self.labels)
        width = max(len("question"), *(len(quoted(name)) for name in traits.questions))
        lines = [
            f"Predict {quoted(target)} = {right} when the student's ability is above the "
            f"question's difficulty, else {wrong}",
            f"The abilities of the {counted(len(traits.students), 'student')} are on a scale with "
            "mean 0 and standard deviation 1.",
            "",
            f"   {'question':<{width}}   difficulty   slope" + "   topic" * ("topic" in frame),
        ]
        for row in frame.head(_QUESTIONS_SHOWN).iter_rows(named=True):
            topic = f"   {quoted(row['topic'])}" if "topic" in row else ""
            numbers = f"{row['difficulty']:>+10.3f}   {row['slope']:.3f}"
            lines.append(f"   {quoted(row['question']):<{width}}   {numbers}{topic}")
        if len(frame) > _QUESTIONS_SHOWN:
            lines.append(f"   and {len(frame) - _QUESTIONS_SHOWN:,} more")
        lines += [
            "",
            f"These estimates use all {counted(traits.answers, 'answer')} "
            f"(log-likelihood {traits.log_likelihood:.2f}) and are not certified.",
        ]
        if self.complete is not None:
            tested = f"{self.tested.answers:,} of them"
            lines.append(f"The certified predictions come from the same model fitted to {tested}.")
        return "\n".join(lines)

    def lookup(self, table: Table) -> tuple[Ints, Floats, Floats]:
        """Each row's question, and its student's ability and doubt, among the ``tested``."""
        traits = self.tested
        questions = places(table, self.question, traits.questions)
        cells = places(table, self.student, traits.students), traits.topic_of[questions]
        return questions, traits.abilities[cells], traits.doubts[cells]

    def _frame(self, **columns: Array | tuple[str, ...]) -> pl.DataFrame:
        return pl.DataFrame(columns).drop([] if any(self.estimates.topics) else "topic")


class AnswerError(Stored, Loss[Skills], frozen=True, tag="answer-error"):
    """One where the predicted mark is not the one in ``target``."""

    target: str

    def quantity(self, rows: str) -> Quantity:
        return Quantity(loss="error", words=("it mispredicts at most ", f" of {rows}"))

    def values(self, hypothesis: Skills, table: Table) -> Floats:
        truth = Labels.of(table, self.target, hypothesis.labels).codes
        predicted = hypothesis.tested.chances(*hypothesis.lookup(table)) > 0.5
        return np.asarray(predicted != truth, dtype=np.float64)
