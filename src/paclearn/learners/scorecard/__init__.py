"""The scorecard learner: a short table of points, searched for and then rounded."""

from paclearn.learners.scorecard.learner import ScorecardLearner, fit_sum

__all__ = ["ScorecardLearner", "fit_sum"]
