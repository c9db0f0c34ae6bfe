"""The simulators that situate drives itself."""
