"""The example projects, installed as `situate.examples`."""

DEFAULT = "vacuum"
"""What `situate init` copies when no example is named."""
