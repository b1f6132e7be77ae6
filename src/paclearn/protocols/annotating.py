"""Adding to a tested hypothesis what its predictions do not depend on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from paclearn.hypotheses.base import Hypothesis
from paclearn.losses.base import Loss
from paclearn.protocols.goals import Finding
from paclearn.protocols.trial import Trial


@dataclass(frozen=True)
class BoundThenAnnotate:
    """Bound a loss, then let ``annotate`` attach facts, such as what each user has rated.

    ``annotate`` may have seen the held-out rows, so it must leave every prediction as it was.
    ``choices`` counts the losses, fixed beforehand, among which the data picked this one.
    """

    loss: Loss[Any]
    annotate: Callable[[Any], Hypothesis]
    choices: int = 1
    most_entries: int = 1

    def assess(self, hypothesis: Hypothesis, trial: Trial, delta: float) -> Finding:
        promise = trial.measure(self.loss, hypothesis, delta / self.choices)
        return Finding(self.annotate(hypothesis), (promise,))
