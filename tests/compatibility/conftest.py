"""The samples are data, though they hold projects that the pytest plugin would collect."""

collect_ignore = ["0.1", "0.2", "0.3"]
