"""Talks to the system under test."""
