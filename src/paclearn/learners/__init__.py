"""Fitting: training rows in, hypothesis out. A learner never sees held-out rows."""
