"""The order in which a traffic project's generated tests and its timed ones are run."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from situate.generate.encounters.search import EncounterSearch
from situate.model.context import AbstractTest

TIMED_TESTS = 120
"""The most that `situate run` adds to a suite."""
ROUND = 8
"""Tests that are timed from the same runs. It does not follow the number of workers, or the tests would too."""
OPENING = 6
"""Generated tests that run first, to show how some parties move."""
BESIDE = 0, 0, 4, 4, 4, 16
"""Generated tests in each round, and in all later ones. Timed ones promise more, but need the others' parties."""


def rounds(search: EncounterSearch, suite: Sequence[AbstractTest], budget: int) -> Iterator[list[AbstractTest]]:
    """The whole suite, with up to `budget` timed tests between. The search must learn from each round's runs."""
    yield list(suite[:OPENING])
    done, shares = OPENING, chain(BESIDE, repeat(BESIDE[-1]))
    while budget > 0:
        timed = search.next_tests(min(ROUND, budget))
        budget -= len(timed)
        generated = suite[done : done + (next(shares) if timed else BESIDE[-1])]
        done += len(generated)
        if not timed and not generated:
            return
        yield [*generated, *timed]
    if suite[done:]:
        yield list(suite[done:])
