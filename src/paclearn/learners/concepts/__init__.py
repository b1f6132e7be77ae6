"""The classic concept classes: thresholds, intervals, conjunctions and ordered rules."""

from paclearn.learners.concepts.one_rule import (
    ConjunctionLearner,
    IntervalLearner,
    ThresholdLearner,
)
from paclearn.learners.concepts.search import RulesLearner

__all__ = ["ConjunctionLearner", "IntervalLearner", "RulesLearner", "ThresholdLearner"]
