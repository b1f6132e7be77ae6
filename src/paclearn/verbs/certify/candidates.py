"""From the options to the candidates, and the subjects that make up each one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from paclearn.errors import InputError
from paclearn.holdout.demands import Demand
from paclearn.holdout.metrics import column_loss
from paclearn.model.given import ColumnMean, ColumnShare
from paclearn.model.hypothesis import Classifier
from paclearn.proof.certificate import Side
from paclearn.tables import label_key
from paclearn.verbs.certify.classes import Classes
from paclearn.verbs.certify.means import Means
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.scores import Abstaining, ClassSets, Cut, Ranks
from paclearn.verbs.certify.subjects import Subject
from paclearn.wording import listed


def candidates_of(request: CertifyOptions, of_model: Sequence[Subject]) -> dict[str, list[Subject]]:
    """Give each requirement to the subject that can measure it. The main subject comes first."""
    demands = tuple(one for one in request.demands if not one.of_column)
    target, candidates = str(request.target or ""), {}
    for rival in request.rivals or [""]:
        own = list(of_model)
        if request.coverage is not None and not of_model:
            refuse(demands, "needs predictions, and --probabilities gives sets")
            name = listed(request.named("probabilities")[:6])
            own = [ClassSets(request, name, target)]
        elif rival and not request.has("loss"):
            own = of_answers(Subject(request, rival, target, demands))
        means = _of_columns(request, rival, target, main=not own)
        columns = list(dict.fromkeys(one.name for one in means))
        name, subjects = rival or (own[0].name if own else listed(columns[:6])), [*own, *means]
        if request.abstain is not None:
            subjects[0] = _abstaining(request, own[:1] or subjects)
        candidates[name] = subjects
    return candidates


def refuse(demands: Sequence[Demand], reason: str) -> None:
    """Raise `InputError` if there is any such requirement."""
    for one in demands:
        raise InputError(f'"{one.text}" {reason}.')


def of_answers(whole: Subject) -> list[Subject]:
    """Divide what is asked of a classifier between its answers and its ranking."""
    request, name, target, model = whole.request, whole.name, whole.target, whole.model
    aucs = tuple(one for one in whole.demands if one.metric == "auc")
    others = tuple(one for one in whole.demands if one.metric != "auc")
    incumbent = request.incumbent(name if model is None else "prediction")
    subjects: list[Subject] = []
    if model is not None or request.has("prediction"):
        subjects.append(Classes(request, name, target, others, model, incumbent))
    elif others or not (aucs or incumbent):
        subjects.append(Cut(_with_positive(request, others), name, target, others))
    else:
        request.refuse("does not apply to an AUC", "by", "judge")
    if subjects and not aucs:
        return subjects
    if model is not None and isinstance(model.hypothesis, Classifier):
        if len(model.hypothesis.classes) != 2:
            refuse(aucs, "needs a model of two classes")
        request = replace(request, positive=model.hypothesis.classes[1])
    else:
        request = _with_positive(request, aucs)
        if any(one.name not in (None, str(request.positive)) for one in aucs):
            refuse(aucs, "names a class that high scores may not stand for: use --positive alone")
    column = request.named("score")[0] if request.has("prediction") else name
    return [*subjects, Ranks(request, column, target, aucs, model, None if subjects else incumbent)]


def _with_positive(request: CertifyOptions, demands: Sequence[Demand]) -> CertifyOptions:
    """Unless the user said otherwise, high scores stand for the only class that is named."""
    named = {one.name for one in demands} - {None}
    if request.positive is not None or len(named) != 1 or label_key(*named) in {"0", "-1"}:
        return request
    return replace(request, positive=named.pop())


def _of_columns(request: CertifyOptions, rival: str, target: str, *, main: bool) -> list[Means]:
    """The means of ``--loss`` and of the columns that requirements name, with their leads."""
    losses = (rival,) if request.best else request.named("loss")
    ends = (float(request.range[0]), float(request.range[1])) if request.range else None
    asked = defaultdict[ColumnMean, tuple[Demand, ...]](tuple)
    for column in losses:
        demands = [one.about(column, ends) for one in request.demands]
        unfit = [one for one in demands if not one.of_column]
        refuse(unfit, f'needs --prediction. For a column, write "mean({column})"')
        own = [one for one in demands if (one.metric, one.name) == ("mean", column)]
        for demand in own:
            asked[column_loss(demand)] += (demand,)
        if not own and ends:
            asked[ColumnMean(column, ends, "lower" if request.higher_is_better else "upper")] = ()
    compared = list(asked)
    for demand in request.demands:
        if demand.of_column and not (demand.metric == "mean" and demand.name in losses):
            asked[column_loss(demand)] += (demand,)
    compared, target = (compared or list(asked), target) if main else ([], "")
    judged = [loss for loss in compared if not isinstance(loss, ColumnShare)] or compared
    if request.judge and len({loss.column for loss in judged}) > 1 and not request.best:
        raise InputError("--judge stands in for one column. Name that one with --loss.")
    judges = dict.fromkeys(judged, request.judge)
    means = [
        Means(request, loss.column, target, demands, own=loss, judge=judges.get(loss))
        for loss, demands in asked.items()
    ]
    if not (compared and request.has("against")):
        return means
    if len({loss.column for loss in compared}) > 1 and not request.has("on"):
        raise InputError(
            "--against names one column, and several would be compared with it. If they are "
            "candidates, give them as --loss and add --best."
        )
    if losses and any(direction(request) not in (None, one.side) for one in compared):
        raise InputError("The limits on --loss disagree on which way is better. Drop one of them.")
    leads = []
    for one in means[: len(compared)]:
        lead = one.lead(f"{one.own.quantity('').loss}({one.name})")
        leads.append(replace(one, demands=(lead,), incumbent=request.incumbent(one.name)))
    return [*leads, *(one for one in means if one.demands)]


def direction(request: CertifyOptions) -> Side | None:
    """Which side of the mean of ``--loss`` is the bad one, if the options say so."""
    if request.higher_is_better or request.lower_is_better:
        return "lower" if request.higher_is_better else "upper"
    sides, limits = set(), [one for one in request.demands if not one.test]
    for column in request.named("loss"):
        sides |= {one.at_most for one in limits if one.name in (None, column)} or {True, False}
    return None if len(sides) != 1 else "upper" if sides.pop() else "lower"


def _abstaining(request: CertifyOptions, subjects: list[Subject]) -> Subject:
    """Check that the one requirement is on the share of mistakes."""
    answers = subjects[0]
    column = answers.own if isinstance(answers, Means) else None
    marks = isinstance(column, ColumnMean) and column.range == (0, 1)
    if not (marks or (isinstance(answers, Classes) and not request.has("score"))):
        raise InputError("--abstain needs --prediction, --model, or a --loss that is 0 or 1.")
    fitting = [marks or one.metric in ("error", "accuracy") for one in answers.demands]
    if fitting != [True] or len(subjects) > 1:
        raise InputError("--abstain needs one limit to keep, on the error. Give --max-error.")
    return Abstaining(request, request.abstain, answers.target, answers=answers)
