"""Robustness tests for communicating systems, generated from Petri nets."""
