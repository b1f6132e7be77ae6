"""The learner of cards: a smooth model first, and then the few lines that match it best."""

from paclearn.learners.scorecard.card import ScorecardLearner

__all__ = ["ScorecardLearner"]
