"""Model-based testing of autonomous systems."""
