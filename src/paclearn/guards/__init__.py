"""Checks that the rows look like independent draws from one source.

A guard may stop and name the cause, or add a remark. It never lowers a bound, drops a row or
splits again: that would itself void the proof. Only what the user declares changes the method.
"""
