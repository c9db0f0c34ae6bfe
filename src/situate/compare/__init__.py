"""Compares two versions of a system under test, run by run."""
