"""From a learner's name and options to the learner. Each is imported only when chosen."""

from dataclasses import fields
from importlib import import_module
from typing import Any

from paclearn.errors import InputError
from paclearn.model.learner import Learner
from paclearn.options import flag, names
from paclearn.tables import Labels, Table
from paclearn.verbs.learn.options import LearnOptions

_LEARNERS = {
    "auto": ("auto", "AutoLearner"),
    "scorecard": ("scorecard", "ScorecardLearner"),
    "linear": ("linear.learners", "LinearLearner"),
    "pla": ("linear.learners", "PlaLearner"),
    "pocket": ("linear.learners", "PocketLearner"),
    "threshold": ("concepts", "ThresholdLearner"),
    "interval": ("concepts", "IntervalLearner"),
    "conjunction": ("concepts", "ConjunctionLearner"),
    "rules": ("concepts", "RulesLearner"),
}
_LIMITS = ("max_terms", "max_columns", "max_conditions", "order", "max_updates")


def settings_of(request: LearnOptions, table: Table, columns: tuple[str, ...]) -> dict[str, Any]:
    """The settings that a request gives for a learner of these columns."""
    settings = {key: value for key in _LIMITS if (value := getattr(request, key)) is not None}
    for key in ("rising", "falling"):
        for name in map(table.find, names(getattr(request, key))):
            if name not in columns:
                raise InputError(f'{flag(key)} names "{name}", which the model does not read.')
            settings[key] = (*settings.get(key, ()), name)
    return settings


def named_learner(request: LearnOptions, **settings: Any) -> Learner[Labels]:
    """Build the classifier's learner that a request names, refusing settings that it lacks."""
    module, name = _LEARNERS[request.learner]
    kind = getattr(import_module(f"paclearn.learners.{module}"), name)
    for key in settings.keys() - {field.name for field in fields(kind)}:
        raise InputError(f"{flag(key)} does not apply to --learner {request.learner}. Drop it.")
    learner: Learner[Labels] = kind(**settings)
    return learner
