"""Where objects go: from an abstract test to a scene with coordinates."""
