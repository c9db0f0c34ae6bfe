"""The strategies: each adds tests for its kinds of goal to a suite."""
