"""Learning from free text, alone or beside other columns."""

from paclearn.learners.text.learner import TextLearner

__all__ = ["TextLearner"]
