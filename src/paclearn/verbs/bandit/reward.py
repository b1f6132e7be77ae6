"""What a policy would have earned, estimated from another policy's log."""

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.model.loss import Loss
from paclearn.proof.certificate import Quantity
from paclearn.stored import Stored
from paclearn.tables import Table, label_key
from paclearn.verbs.bandit.policy import Policy


class WeightedReward(Stored, Loss[Policy], frozen=True, tag="weighted-reward"):
    """The reward over the propensity where the policy agrees with the log, and else zero.

    If the propensities are the true chances of the logged actions, its mean is the policy's mean
    reward. Capping weights at ``max_weight`` and reading a blank reward as 0 can only lower it.
    """

    action: str
    propensity: str
    reward: str
    max_weight: float

    @property
    def binary(self) -> bool:
        return False

    @property
    def ordered(self) -> bool:
        return True

    @property
    def refutable(self) -> bool:
        return False  # Capped weights understate the reward.

    @property
    def repeating(self) -> tuple[str, ...]:
        return (self.action,)

    def quantity(self, rows: str) -> Quantity:
        return Quantity(
            loss="mean reward",
            words=(f"its {self.reward} rate is at least ", f" on {rows}"),
            side="lower",
            range=(0.0, self.max_weight),
        )

    def weights(self, hypothesis: Policy, table: Table) -> Floats:
        """Each row's importance weight; their true mean is at most 1."""
        codes, levels = table.spellings(self.action)
        logged = np.array([*map(label_key, levels), ""])[codes]
        agrees = np.array([*map(label_key, hypothesis.actions)])[hypothesis.decide(table)] == logged
        chances = table.numbers(self.propensity)
        if len(wrong := np.flatnonzero(~((chances > 0) & (chances <= 1)))):
            raise InputError(
                f'{table.name}, {table.place(wrong[0])}: "{self.propensity}" must be a chance '
                "above 0 and at most 1."
            )
        weights: Floats = agrees * np.minimum(1 / chances, self.max_weight)
        return weights

    def values(self, hypothesis: Policy, table: Table) -> Floats:
        return self.weights(hypothesis, table) * np.nan_to_num(table.numbers(self.reward))
