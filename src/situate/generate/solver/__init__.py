"""Finds the smallest valid context for a demand, or proves that there is none."""
