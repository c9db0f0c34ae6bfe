"""Puts the most promising tests first: again and again the one that adds most to those before it, for its time.

What a test adds are interactions and goals. That only falls as others are chosen, so the queue may hold old values, and
only its head is valued anew.
"""

import heapq
import math
from collections.abc import Sequence

from situate.coverage.interactions import space_of
from situate.model.context import AbstractTest
from situate.model.specification import Specification

OVERHEAD = 5.0
"""Seconds that a run costs besides its test: to start, and to wait for the last answers."""


def in_order_of_promise(
    specification: Specification, tests: Sequence[AbstractTest], usual: float, opening: Sequence[str] = ()
) -> list[AbstractTest]:
    """`usual` is the duration of a test that does not say. The tests with the ids of the `opening` go before all."""
    space = space_of(specification)
    interactions = [space.bits(test.interactions) for test in tests]
    had, ticked = 0, set[str]()

    def entry(index: int) -> tuple[float, int]:
        test = tests[index]
        if test.id in opening:
            return -math.inf, index
        gain = (interactions[index] & ~had).bit_count() + len(set(test.goals) - ticked)
        return -(gain + 1) / ((test.until or usual) + OVERHEAD), index

    queue = sorted(map(entry, range(len(tests))))
    ordered = []
    while queue:
        _, index = heapq.heappop(queue)
        current = entry(index)
        if queue and current > queue[0]:
            heapq.heappush(queue, current)
            continue
        ordered.append(tests[index])
        had |= interactions[index]
        ticked.update(tests[index].goals)
    return ordered
