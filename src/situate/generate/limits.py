"""Refuses a project for which tests cannot be generated in any reasonable time."""

import math
from itertools import islice
from pathlib import Path

from situate.base.diagnostic import Diagnostic, InputError
from situate.coverage.pairs import pairs_of
from situate.model.specification import Specification

MAX_REQUIREMENTS = 1000
"""Each gets a run, in which all are judged."""
MAX_OVERLAPS = 20_000
"""Of three or more requirements. Unlike pairs, each is a listed goal and may take a test."""


def require_within_limits(specification: Specification, combine: int, settings_file: Path) -> None:
    requirements = specification.requirements
    for extra in islice(requirements.values(), MAX_REQUIREMENTS, None):
        message = (
            f"tests are generated for at most {MAX_REQUIREMENTS:,} requirements, and there are {len(requirements):,}"
        )
        hint = "split them among several projects; 'situate evaluate' has no such limit"
        raise InputError(Diagnostic(message, extra.place, hint=hint))
    space = pairs_of(specification)
    overlaps = sum(len(space.timed) * math.comb(max(len(space.windows) - 1, 0), size) for size in range(2, combine))
    if overlaps > MAX_OVERLAPS:
        message = f"combine = {combine} asks for {overlaps:,} overlaps of three or more requirements"
        raise InputError.at(settings_file, message, f"the limit is {MAX_OVERLAPS:,}: lower it under [generate]")
