"""Turns abstract tests into scenes, and scenes into simulator files."""
