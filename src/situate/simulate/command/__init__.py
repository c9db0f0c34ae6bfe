"""Runs the user's own simulator as a command, and checks its trace against the test."""
