"""Learning to predict one column from the others."""

from paclearn.errors import InputError
from paclearn.model.model import Model
from paclearn.options import flag, verb
from paclearn.pipeline.batch import certified_model
from paclearn.pipeline.roles import read_rows, with_target
from paclearn.verbs.learn.classification import classifier_model
from paclearn.verbs.learn.options import LearnOptions
from paclearn.verbs.learn.targets import settle_target

_CLASSIFICATION_OPTIONS = (
    *("positive", "max_error", "max_fpr", "max_fnr", "max_fdr", "cost_fp", "cost_fn", "by"),
    *("all_rows", "order", "max_updates", "transform", "scale", "abstain"),
)


@verb(LearnOptions)
def learn(request: LearnOptions) -> Model:
    """Learn a readable model of a class or a number, and certify it.

    Examples
    --------
    >>> import paclearn
    >>> model = paclearn.learn("example:loans", target="repaid", max_terms=8)
    >>> model.certificate.bound < 0.25
    True
    """
    table, target = with_target(read_rows(request), request.target)
    given = [flag(name) for name in _CLASSIFICATION_OPTIONS if getattr(request, name)]
    if request.learner not in {"auto", "scorecard"}:
        given.append(f"--learner {request.learner}")
    table, request, task, notes = settle_target(table, target, request, for_classes=bool(given))
    if task == "classification":
        return classifier_model(request, table, target, notes)

    from paclearn.verbs.learn.regression import regression_task

    if given:
        raise InputError(
            f'{given[0]} is for classes, and "{target}" is taken as a number. '
            "Drop it, or add --task classification."
        )
    return certified_model("learn", regression_task(request, table, target, notes), table, request)
