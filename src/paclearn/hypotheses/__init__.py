"""Frozen values that predict and describe themselves. They never fit."""
