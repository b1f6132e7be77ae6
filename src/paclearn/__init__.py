"""Readable models with certificates: a bound on the error on new rows.

Names are imported on first use, so ``import paclearn`` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from paclearn.errors import InputError as InputError
from paclearn.version import __version__ as __version__

if TYPE_CHECKING:
    from paclearn.model.model import Model as Model
    from paclearn.model.model import load as load
    from paclearn.proof.certificate import Certificate as Certificate
    from paclearn.verbs.bandit.player import Bandit as Bandit
    from paclearn.verbs.bandit.task import bandit as bandit
    from paclearn.verbs.certify.task import certify as certify
    from paclearn.verbs.label.task import label as label
    from paclearn.verbs.learn.task import learn as learn
    from paclearn.verbs.monitor.task import monitor as monitor
    from paclearn.verbs.plan.task import plan as plan
    from paclearn.verbs.ratings.task import ratings as ratings
    from paclearn.verbs.regions.anomalies import anomalies as anomalies
    from paclearn.verbs.regions.clusters import clusters as clusters
    from paclearn.verbs.regions.density import density as density
    from paclearn.verbs.separable.task import separable as separable
    from paclearn.verbs.skills.task import skills as skills
    from paclearn.verbs.stream.task import stream as stream
    from paclearn.verbs.tagger.task import tagger as tagger

_VERBS = (
    *("learn", "certify", "monitor", "plan", "separable", "stream", "label"),
    *("tagger", "ratings", "skills", "bandit"),
)
_HOMES = {
    "Certificate": "proof.certificate",
    "Bandit": "verbs.bandit.player",
    "Model": "model.model",
    "load": "model.model",
    **{name: f"verbs.{name}.task" for name in _VERBS},
    **{name: f"verbs.regions.{name}" for name in ("anomalies", "clusters", "density")},
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'paclearn' has no attribute {name!r}")
    return getattr(import_module(f"paclearn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "InputError", "__version__"])
