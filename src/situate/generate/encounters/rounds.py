"""The order in which a traffic project's generated tests and its timed ones are run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, repeat

from situate.generate.encounters.search import EncounterSearch
from situate.model.context import AbstractTest

TIMED_TESTS = 124
"""The most that `situate run` adds to a suite."""
ROUND = 8
"""Tests that are timed from the same runs. It does not follow the number of workers, or the tests would too."""
OPENING = 6
"""Generated tests that run first, to show how some parties move."""
BESIDE = 0, 0, 0, 4, 4, 4, 4, 4, 8
"""Generated tests in each round, and in all later ones. Timed ones promise more, but need the others' parties."""


def rounds(search: EncounterSearch, suite: Sequence[AbstractTest], budget: int) -> Iterator[list[AbstractTest]]:
    """The whole suite, with up to `budget` timed tests between. The search must learn from each round's runs."""
    suite = _most_telling_first(suite)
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


def _most_telling_first(suite: Sequence[AbstractTest]) -> list[AbstractTest]:
    """Those with the most parties, which teach most and find most. Among equals, the classes take turns."""
    had = Counter[tuple[str, ...]]()
    ranks = {}
    for test in suite:
        classes = tuple(sorted(one.type for one in test.objects))
        ranks[test.id] = -len(classes), had[classes]
        had[classes] += 1
    return sorted(suite, key=lambda test: ranks[test.id])
