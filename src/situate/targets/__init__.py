"""Writes a scene as the files of a simulator."""
