"""Judges a trace against the requirements, in one streaming pass."""
