"""A benchmark that tells test suites apart: model-written slips of the examples' controllers."""
