"""Bounds, evidence, certificates and the budget of delta. Nothing here knows of a table."""
