"""From a learner's name and options to the learner. Each is imported only when chosen."""

from dataclasses import fields
from importlib import import_module

from paclearn.errors import InputError
from paclearn.model.learner import Learner
from paclearn.options import flag
from paclearn.tables import Labels
from paclearn.verbs.learn.options import LearnOptions

_LEARNERS = {
    "auto": ("auto", "AutoLearner"),
    "scorecard": ("scorecard", "ScorecardLearner"),
    "linear": ("linear", "LinearLearner"),
    "pla": ("linear", "PlaLearner"),
    "pocket": ("linear", "PocketLearner"),
    "threshold": ("concepts", "ThresholdLearner"),
    "interval": ("concepts", "IntervalLearner"),
    "conjunction": ("concepts", "ConjunctionLearner"),
    "rules": ("concepts", "RulesLearner"),
}
_SETTINGS = ("max_terms", "order", "max_updates")


def named_learner(request: LearnOptions) -> Learner[Labels]:
    """Build the classifier's learner that a request names, refusing settings that it lacks."""
    module, name = _LEARNERS[request.learner]
    kind = getattr(import_module(f"paclearn.learners.{module}"), name)
    settings = {key: value for key in _SETTINGS if (value := getattr(request, key)) is not None}
    for key in settings.keys() - {field.name for field in fields(kind)}:
        raise InputError(f"{flag(key)} does not apply to --learner {request.learner}. Drop it.")
    learner: Learner[Labels] = kind(**settings)
    return learner
