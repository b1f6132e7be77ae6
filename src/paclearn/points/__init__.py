"""Hypotheses that add up points, which people can read line by line."""
