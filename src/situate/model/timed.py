"""Tells the tests that `situate run` has timed from one system's runs from those of the generated suite."""

import re

TIMED = "timed-"
"""Opens their ids, before ten hexadecimal digits."""


def is_timed(test: str) -> bool:
    return re.fullmatch(f"{TIMED}[0-9a-f]{{10}}", test) is not None
