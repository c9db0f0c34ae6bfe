"""Finds the contacts and near misses between two steps."""
