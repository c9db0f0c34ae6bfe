"""Searches over simulations: for failures, for their simplest form and their causes, and for repairs."""
