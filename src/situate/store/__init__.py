"""The output folder and the kept tests: every path, format and lock, and what is out of date."""
