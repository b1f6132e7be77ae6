"""paclearn's learners and certificates as scikit-learn estimators."""

from paclearn.estimators.certified import CertifiedClassifier
from paclearn.estimators.linear import Perceptron, Pocket
from paclearn.estimators.scorecard import Scorecard

__all__ = ["CertifiedClassifier", "Perceptron", "Pocket", "Scorecard"]
