"""Runs the command line as ``python -m paclearn``."""

from paclearn.cli import run

run()
