"""What happens in the world of a run: the test's events, the behaviours, the hook and the perception rules."""
