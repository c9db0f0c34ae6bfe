"""`situate shrink`: makes failures small, groups them by their causes, and writes them out as tests."""
