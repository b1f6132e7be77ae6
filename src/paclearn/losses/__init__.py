"""Bounded losses: what a certificate is about."""
