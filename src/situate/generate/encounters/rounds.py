"""The order in which a traffic project's generated tests and its timed ones are run."""

from collections.abc import Iterator, Sequence

from situate.generate.encounters.search import EncounterSearch
from situate.model.context import AbstractTest

TIMED_TESTS = 72
"""The most that `situate run` adds to a suite."""
ROUND = 8
"""Tests that are timed from the same runs. It does not follow the number of workers, or the tests would too."""
EARLY_ROUNDS = 5
"""In which timed tests, as the more promising, are two in three. Later they are one in three."""


def rounds(search: EncounterSearch, suite: Sequence[AbstractTest], budget: int) -> Iterator[list[AbstractTest]]:
    """The whole suite, with up to `budget` timed tests between. The search must learn from each round's runs."""
    yield list(suite[:ROUND])
    done, number = ROUND, 0
    while budget > 0:
        timed = search.next_tests(min(ROUND, budget))
        budget, number = budget - len(timed), number + 1
        generated = suite[done : done + (ROUND // 2 if number <= EARLY_ROUNDS else 2 * ROUND)]
        done += len(generated)
        if not timed and not generated:
            return
        yield [*generated, *timed]
    if suite[done:]:
        yield list(suite[done:])
