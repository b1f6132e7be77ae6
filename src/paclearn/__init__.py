"""Readable models with certificates: a bound on the error on new rows.

Names are imported on first use, so ``import paclearn`` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from paclearn.errors import InputError as InputError
from paclearn.version import __version__ as __version__

if TYPE_CHECKING:
    from paclearn.certificate import Certificate as Certificate
    from paclearn.model.model import Model as Model
    from paclearn.model.model import load as load
    from paclearn.protocols.bandit import Bandit as Bandit
    from paclearn.tasks.anomalies import anomalies as anomalies
    from paclearn.tasks.bandit import bandit as bandit
    from paclearn.tasks.certify import certify as certify
    from paclearn.tasks.clusters import clusters as clusters
    from paclearn.tasks.density import density as density
    from paclearn.tasks.label import label as label
    from paclearn.tasks.learn import learn as learn
    from paclearn.tasks.plan import plan as plan
    from paclearn.tasks.ratings import ratings as ratings
    from paclearn.tasks.separable import separable as separable
    from paclearn.tasks.skills import skills as skills
    from paclearn.tasks.stream import stream as stream
    from paclearn.tasks.tagger import tagger as tagger

_VERBS = (
    *("learn", "certify", "plan", "separable", "stream", "label"),
    *("anomalies", "clusters", "density", "tagger", "ratings", "skills", "bandit"),
)
_HOMES = {
    "Certificate": "certificate",
    "Bandit": "protocols.bandit",
    "Model": "model.model",
    "load": "model.model",
    **{name: f"tasks.{name}" for name in _VERBS},
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'paclearn' has no attribute {name!r}")
    return getattr(import_module(f"paclearn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "InputError", "__version__"])
