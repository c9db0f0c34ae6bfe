"""Makes abstract tests that cover goals."""
