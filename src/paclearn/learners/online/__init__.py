"""Learning one row at a time, in constant memory, from text and other columns."""

from paclearn.learners.online.learner import OnlineLearner, Snapshot

__all__ = ["OnlineLearner", "Snapshot"]
