"""Splitting units, and spending delta on those that the learner never saw."""
