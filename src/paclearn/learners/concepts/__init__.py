"""The classic concept classes: thresholds, intervals, conjunctions and ordered rules."""

from paclearn.learners.concepts.conjunction import ConjunctionLearner
from paclearn.learners.concepts.rules import RulesLearner
from paclearn.learners.concepts.single import IntervalLearner, ThresholdLearner

__all__ = ["ConjunctionLearner", "IntervalLearner", "RulesLearner", "ThresholdLearner"]
