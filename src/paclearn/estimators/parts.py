"""Looking inside a scikit-learn estimator: what is fitted already, and what `fit` can pass on."""

from collections.abc import Iterator
from typing import Any

from sklearn import get_config
from sklearn.base import clone
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from paclearn.errors import InputError


def check_unfitted(estimator: Any) -> None:
    """Refuse an estimator with a part that is still fitted after `clone`, as a frozen one is."""
    for part in _parts(clone(estimator)):
        learnt = (name for name, value in vars(part).items() if value is not None)
        if any(name.endswith("_") and not name.startswith("_") for name in learnt):
            raise InputError(
                f"The {type(part).__name__} inside is fitted already, and may have seen the rows "
                "that would certify it. Pass it unfitted and not frozen, or certify the fitted "
                "model on fresh rows with paclearn.certify(X, target=y, model=fitted)."
            )


def _parts(value: Any) -> Iterator[Any]:
    if hasattr(value, "get_params") and not isinstance(value, type):
        yield value
        value = value.get_params(deep=False)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _parts(item)
    elif hasattr(value, "__self__"):
        yield from _parts(value.__self__)


def keywords_for(estimator: Any, name: str) -> list[str]:
    """The keywords under which its `fit` takes ``groups`` or ``sample_weight``, if any."""
    if get_config()["enable_metadata_routing"]:
        return list(get_routing_for_object(estimator).consumes("fit", [name]))
    if isinstance(estimator, Pipeline):
        steps = ((step, part) for step, part in estimator.steps if hasattr(part, "fit"))
        return [f"{step}__{one}" for step, part in steps for one in keywords_for(part, name)]
    if name == "groups":
        splitter = get_routing_for_object(getattr(estimator, "cv", None))
        return list(splitter.consumes("split", [name]))
    if isinstance(estimator, BaseSearchCV):
        return keywords_for(estimator.estimator, name)
    return [name] * has_fit_parameter(estimator, name)
