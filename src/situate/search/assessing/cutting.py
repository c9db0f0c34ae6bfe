"""Orders a suite by what its tests cover, and cuts it down to that."""

import heapq
from collections.abc import Collection, Sequence

from situate.model.context import AbstractTest


def cut_down(ticks: dict[int, Collection[str]], seconds: Sequence[float]) -> list[int]:
    """A few tests that tick all that these do: again and again the one that ticks the most new goals a second.

    This is the greedy set cover. A test's gain only falls as others are chosen, so the queue may hold old gains: the
    first is worked out again, and is the best if it still comes first.
    """
    ticked: set[str] = set()
    chosen = []

    def entry(index: int) -> tuple[float, int]:
        new_goals = sum(goal not in ticked for goal in ticks[index])
        return -new_goals / max(seconds[index], 1e-3), index  # negative, as the heap gives the least first

    queue = sorted(map(entry, ticks))
    while queue:
        _, index = heapq.heappop(queue)
        negative_gain, _ = fresh = entry(index)
        if queue and fresh > queue[0]:
            heapq.heappush(queue, fresh)
        elif negative_gain:
            chosen.append(index)
            ticked.update(ticks[index])
    return chosen


def by_worth(tests: Sequence[AbstractTest]) -> list[AbstractTest]:
    """First the fewest that tick every goal once ahead of the run, then those that do so again, and so on."""
    left: dict[int, Collection[str]] = {index: test.goals for index, test in enumerate(tests)}
    order = []
    while left:
        for index in cut_down(left, [1.0] * len(tests)) or list(left):
            order.append(tests[index])
            del left[index]
    return order
