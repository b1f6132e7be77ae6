"""Delimited text, from its layout to its records."""
