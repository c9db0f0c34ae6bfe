"""What the shrinkers of scenes and of sequences share: delta debugging, and what it is to fail alike."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

from situate.campaign.failures import CRASH, crash_in
from situate.model.verdict import Failure
from situate.search.score import Score

T = TypeVar("T")
C = TypeVar("C")


def remove_chunks(
    parts: Callable[[], Sequence[T]],
    without: Callable[[Collection[T]], C],
    adopt_first: Callable[[Iterable[C]], int | None],
) -> None:
    """Tries to do without all parts at once, then without halves, quarters and so on. `parts` gives those left.

    `adopt_first` goes on with the first case that still fails, and returns its position. This is delta debugging
    (Zeller and Hildebrandt, 2002), which needs about k log n tries to find the k parts that matter among n.
    """
    size = len(parts())
    while size:
        start = 0
        while True:
            left = parts()
            starts = range(start, len(left), size)
            adopted = adopt_first(without(left[at : at + size]) for at in starts)
            if adopted is None:
                break
            start = starts[adopted]  # the next chunk has moved up to here
        size = (min(size, len(left)) + 1) // 2 if size > 1 else 0


def failure_in(score: Score, requirement: str, like: Failure) -> Failure | None:
    """A failure of the same kind. Of the runs that broke off, only one that the controller ended can show it."""
    crash = crash_in(score.error)
    if requirement == CRASH:
        return crash if crash and crash.kind == like.kind else None
    if (score.error and not crash) or requirement not in score.requirements:
        return None
    return next((failure for failure in score.requirements[requirement].failures if failure.kind == like.kind), None)
