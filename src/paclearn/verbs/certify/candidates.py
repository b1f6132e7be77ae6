"""From the options to the candidates, and the subjects that make up each one."""

from dataclasses import replace
from typing import Any, NamedTuple

from paclearn.errors import InputError
from paclearn.holdout.demands import Demand, parse
from paclearn.holdout.metrics import column_loss, requirement_of
from paclearn.model.error import Error
from paclearn.model.given import ColumnMean, ColumnShare
from paclearn.model.hypothesis import Classifier, Hypothesis
from paclearn.model.loss import Loss
from paclearn.model.model import Model
from paclearn.model.rates import Cost
from paclearn.points.scoring import Scoring, SetCoverage
from paclearn.proof.certificate import Claim, Side
from paclearn.tables import Table
from paclearn.verbs.certify.classes import Classes
from paclearn.verbs.certify.means import Means, gain
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.saving import Grades
from paclearn.verbs.certify.scores import Abstaining, ClassSets, Ranks
from paclearn.verbs.certify.subjects import Subject, lead
from paclearn.verbs.certify.truths import positive_of
from paclearn.wording import listed, number


class Candidate(NamedTuple):
    """Something that may be picked. Its main subject comes first."""

    name: str
    subjects: tuple[Subject, ...]


def candidates_of(
    request: CertifyOptions, data: object, target: str | None, name: str, model: Model | None
) -> list[Candidate]:
    """Give each requirement to the subject that can measure it. ``name`` is the model's."""
    demands = tuple(one for one in request.demands if not one.of_column)
    candidates = []
    for rival in request.rivals or [None]:
        own: list[Subject] = []
        if model is not None:
            own = _of_model(request, name, model, demands)
        elif request.has("probabilities"):
            assert isinstance(data, Table)
            _refuse(demands, "needs predictions, and --probabilities gives sets")
            own = [ClassSets.of(request, data, str(target))]
        elif rival is not None and not request.has("loss"):
            own = _of_answers(request, rival, str(target), demands, None)
        means = _of_columns(request, rival, None if own else target, main=not own)
        subjects = [*own, *means]
        if request.abstain is not None:
            subjects[0] = _abstaining(request, own[:1] or subjects)
        columns = dict.fromkeys(one.column.column for one in means if one.column)
        given = request.named("probabilities") or list(columns)
        candidates.append(Candidate(rival or name or listed(given[:6]), tuple(subjects)))
    return candidates


def _refuse(demands: tuple[Demand, ...], reason: str) -> None:
    for one in demands:
        raise InputError(f'"{one.text}" {reason}.')


def _of_answers(
    request: CertifyOptions,
    name: str,
    target: str,
    demands: tuple[Demand, ...],
    model: Model | None,
) -> list[Subject]:
    aucs = tuple(one for one in demands if one.metric == "auc")
    others = tuple(one for one in demands if one.metric != "auc")
    answers = model is not None or request.has("prediction")
    subjects: list[Subject] = []
    if answers or others or not (aucs or request.has("against")):
        subjects.append(Classes(request, name, target, others, model))
    if aucs or not subjects:
        positive = positive_of(request, aucs)
        if model is not None:
            assert isinstance(model.hypothesis, Classifier)
            if len(model.hypothesis.classes) != 2:
                _refuse(aucs, "needs a model of two classes")
            positive = model.hypothesis.classes[1]
        elif any(one.name not in (None, str(positive)) for one in aucs):
            _refuse(aucs, "names a class that high scores may not stand for: use --positive alone")
        column = request.named("score")[0] if request.has("prediction") else name
        incumbent = None if subjects else request.incumbent(name)
        if not subjects:
            request.refuse("does not apply to an AUC", "by", "judge")
        subjects.append(Ranks(request, column, target, aucs, positive, model, incumbent))
    return subjects


def _of_columns(
    request: CertifyOptions, rival: str | None, target: str | None, *, main: bool
) -> list[Means]:
    """The means of ``--loss`` and of the columns that requirements name, with their leads."""
    losses = (rival,) if request.best and rival else request.named("loss")
    ends = (float(request.range[0]), float(request.range[1])) if request.range else None
    asked: dict[ColumnMean, tuple[Demand, ...]] = {}
    for column in losses:
        own = [_about(one, column, ends) for one in request.demands if not one.of_column]
        own += [
            replace(one, range=one.range or ends)
            for one in request.demands
            if one.metric == "mean" and one.name == column
        ]
        for demand in own:
            loss = column_loss(demand)
            asked[loss] = (*asked.get(loss, ()), demand)
        if not own and ends:
            asked[ColumnMean(column, ends, "lower" if request.higher_is_better else "upper")] = ()
    compared = list(asked)
    for demand in request.demands:
        if demand.of_column and not (demand.metric == "mean" and demand.name in losses):
            loss = column_loss(demand)
            asked[loss] = (*asked.get(loss, ()), demand)
    compared = (compared or list(asked)) if main else []
    judged = [loss for loss in compared if not isinstance(loss, ColumnShare)] or compared
    if request.judge and len({loss.column for loss in judged}) > 1 and not request.best:
        raise InputError("--judge stands in for one column. Name that one with --loss.")
    means = [
        Means(request, loss, own, Hypothesis(), target, request.judge if loss in judged else None)
        for loss, own in asked.items()
    ]
    leads = [
        Means(request, gain(loss, request.against, theirs), (demand,), Hypothesis(), target)
        for loss in compared
        if (theirs := request.incumbent(loss.column))
        for demand in [lead(request, f"{loss.quantity('').loss}({loss.column})")]
    ]
    if len({loss.column for loss in compared}) > 1 and leads and not request.has("on"):
        raise InputError(
            "--against names one column, and several would be compared with it. If they are "
            "candidates, give them as --loss and add --best."
        )
    if leads and losses and any(direction(request) not in (None, one.side) for one in compared):
        raise InputError("The limits on --loss disagree on which way is better. Drop one of them.")
    return [*leads, *(one for one in means if one.demands or not leads)]


def _about(demand: Demand, column: str, ends: tuple[float, float] | None) -> Demand:
    """Apply a limit on the mean, which ``--max-error`` also gives, to a column of ``--loss``."""
    if demand.metric not in ("mean", "error"):
        _refuse((demand,), f'needs --prediction. For a column, write "mean({column})"')
    text = f"mean({column}){'<=' if demand.at_most else '>='}{number(demand.limit)}"
    return replace(demand, text=text, metric="mean", name=column, range=ends)


def direction(request: CertifyOptions) -> Side | None:
    """Which side of the mean of ``--loss`` is the bad one, if the options say so."""
    if request.higher_is_better or request.lower_is_better:
        return "lower" if request.higher_is_better else "upper"
    sides = set()
    for column in request.named("loss"):
        own = {
            one.at_most for one in request.demands if one.name in (None, column) and not one.test
        }
        sides |= own or {True, False}
    return None if len(sides) != 1 else "upper" if sides.pop() else "lower"


def _abstaining(request: CertifyOptions, subjects: list[Subject]) -> Subject:
    """Check that the one requirement is on the share of mistakes."""
    answers = subjects[0]
    if isinstance(answers, Classes) and not request.has("score"):
        fitting = [one.metric in ("error", "accuracy") for one in answers.demands]
    elif isinstance(answers, Means) and answers.column and answers.column.range == (0, 1):
        fitting = [True for _ in answers.demands]
    else:
        raise InputError("--abstain needs --prediction, --model, or a --loss that is 0 or 1.")
    if fitting != [True] or len(subjects) > 1:
        raise InputError("--abstain needs one limit to keep, on the error. Give --max-error.")
    return Abstaining(request, answers)


def _of_model(
    request: CertifyOptions, name: str, model: Model, demands: tuple[Demand, ...]
) -> list[Subject]:
    has_sets = (
        isinstance(model.hypothesis, Scoring) and model.hypothesis.card.least_chance is not None
    )
    if not has_sets:
        request.refuse("needs --probabilities, or a model that gives sets of classes", "coverage")
    if model.target is None:
        request.refuse("does not apply: this model was learnt without labels", "target")
    hypothesis, target, promised = model.hypothesis, str(model.target), promises(model)
    if weight := weight_of(model):
        if promised and not demands:
            raise InputError(
                f'The promises of {name} are about rows weighted by "{weight}", and certify counts '
                "all rows alike. Draw the rows with chances in proportion to their weights, and "
                "give the limits again, as with --max-error."
            )
        promised = []
    if isinstance(hypothesis, Classifier) and isinstance(model.loss, Error | Cost):

        def loss_of(demand: Demand) -> Loss[Any] | str:
            if demand.metric in ("mean", "cost", "auc"):
                return "auc" if demand.metric == "auc" else "cost"
            positive = hypothesis.classes[-1] if request.positive is None else request.positive
            return requirement_of(demand, target, hypothesis.classes, positive).loss

        replaced = set(map(loss_of, demands))
        saved = (_promise(one, target, hypothesis) for one in promised)
        if request.abstain is None:
            demands += tuple(one for one in saved if one and loss_of(one) not in replaced)
        if promised and not (demands or has_sets):
            raise InputError(
                f"The saved promise on the {promised[0].loss} of {promised[0].subset or 'rows'} "
                "cannot be tested here. Say what to require now, as with --max-error."
            )
        subjects = _of_answers(request, name, target, demands, model)
        levels = [
            request.coverage,
            *(one.limit for one in promised if one.loss == "coverage"),
        ]
        if has_sets and (level := next(filter(None, levels), None)):
            covering = Demand(f"coverage>={number(level)}", "mean", False, level)
            subjects.append(Means(request, SetCoverage(target), (covering,), hypothesis, target))
        if request.keeps_a_model and isinstance(hypothesis, Scoring) and hypothesis.bands:
            subjects.append(Grades(request, hypothesis, target))
        return subjects
    options = (*request.two_class_options, "against", "judge")
    request.refuse(f"is for classifiers, and this is a {model.task} model", *options)
    quantity = model.loss.quantity("")
    (low, high), at_most = quantity.range, quantity.side == "upper"
    for one in demands:
        if one.metric not in ("mean", "error") or one.at_most != at_most:
            fitting = "--max-mean" if at_most else "--min-mean"
            _refuse((one,), f"does not fit here: {fitting} sets the limit")
        if not low < one.limit < high:
            _refuse((one,), f"needs a limit that must lie between {number(low)} and {number(high)}")
    saved_limits = [one.limit for one in promised if one.loss == quantity.loss]
    start = f"{quantity.loss}{'<=' if at_most else '>='}"
    limits = [one.limit for one in demands] or saved_limits[:1]
    own = tuple(Demand(start + number(x), "mean", at_most, x) for x in limits if x is not None)
    return [Means(request, model.loss, own, hypothesis, model.target)]


def weight_of(model: Model) -> str | None:
    """The column by which the rows count in a saved model's claims, if they count unequally."""
    return model.provenance.options.get("weight")


def promises(model: Model) -> list[Claim]:
    """The claims of a saved model that were required of it."""
    return [one for one in model.certificate.all_claims if one.limit is not None]


def _promise(saved: Claim, target: str, hypothesis: Classifier) -> Demand | None:
    """The requirement that a saved claim met. Its subset of the rows tells which one that was."""
    assert saved.limit is not None
    if saved.subset is None:
        start = {"error": "error<=", "cost": "cost<=", "AUC": "auc>="}.get(saved.loss)
        return parse(start + number(saved.limit)) if start else None
    for label in reversed(hypothesis.classes):
        for metric in ("fpr", "fnr", "fdr", "f1"):
            demand = Demand("", metric, metric != "f1", saved.limit, str(label))
            loss = requirement_of(demand, target, hypothesis.classes).loss
            if loss.quantity("").subset == saved.subset:
                limit = round(demand.of_loss(saved.limit), 12)
                text = f"{metric}({label}){'<=' if demand.at_most else '>='}{number(limit)}"
                return replace(demand, text=text, limit=limit)
    return None
