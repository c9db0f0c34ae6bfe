"""Runs many tests on workers, and keeps the output folder and its results."""
