"""Wheeled robots as a catalogue describes them, for any simulator: their drives, lidars and URDF or MJCF models."""
