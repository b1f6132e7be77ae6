"""From a user's limits and costs to the goal of a classifier."""

from paclearn.losses.error import Error
from paclearn.protocols.goals import BoundLoss, Goal
from paclearn.requests.requirements import Requirements
from paclearn.tables import Labels, Table


def classifier_goal(
    request: Requirements, table: Table, target: str, labels: Labels
) -> tuple[Labels, Goal]:
    """Return the labels, with their positive class and costs, and what to certify."""
    if request.positive is not None:
        labels = labels.with_positive(request.positive)
    return labels, BoundLoss(Error(target), request.max_error)
