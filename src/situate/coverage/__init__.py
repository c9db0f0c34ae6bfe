"""The goals of every metric, and their counting."""
