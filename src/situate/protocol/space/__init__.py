"""The state space of a net: how many states it has, and the shortest paths through it."""
