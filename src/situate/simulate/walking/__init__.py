"""Moves what no simulator drives: people who walk, wait and give way, and objects that coast."""
