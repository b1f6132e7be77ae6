"""Readable models with certificates: a bound on the error on new rows.

Names are imported on first use, so ``import paclearn`` is quick. Editors read ``__init__.pyi``.
"""

from importlib import import_module
from typing import Any

_VERBS = (
    *("learn", "certify", "monitor", "plan", "separable", "stream", "label"),
    *("tagger", "ratings", "skills", "bandit"),
)
_HOMES = {
    **{name: f"verbs.{name}.task" for name in _VERBS},
    **dict.fromkeys(("anomalies", "clusters", "density"), "verbs.regions.task"),
    "load": "model.model",
    "Model": "model.model",
    "Certificate": "proof.certificate",
    "Claim": "proof.certificate",
    "Certification": "verbs.certify.result",
    "Monitored": "verbs.monitor.result",
    "Streamed": "verbs.stream.task",
    "Labelling": "verbs.plan.task",
    "Separability": "verbs.separable.task",
    "Bandit": "verbs.bandit.player",
    "InputError": "errors",
    "DataWarning": "errors",
    "__version__": "version",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'paclearn' has no attribute {name!r}")
    return getattr(import_module(f"paclearn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
