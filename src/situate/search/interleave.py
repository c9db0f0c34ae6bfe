"""Lets several searches share one evaluator, so that their small batches together keep the workers busy."""

from collections.abc import Generator, Iterable
from typing import TypeVar

from situate.search.evaluator import Candidate, Evaluator
from situate.search.score import Score

T = TypeVar("T")

Steps = Generator[list[Candidate], list[Score], T]
"""A search: it yields trials, and is sent their scores. It may be cut off at any yield, so it notes results at once."""

_IDLE_TURNS = 30
"""A search ends after so many turns in a row with no trial that is new: it has run out of scenes or weights."""
_HOPELESS = 20
"""Searches end if so many runs have broken off and none has finished: no choice of theirs is likely to mend that."""


def interleave(evaluator: Evaluator, searches: Iterable[Steps[object]], limit: int | None = None) -> None:
    """Runs until all searches have ended, or the evaluator has spent `limit` simulations or its budget."""
    waiting = {search: batch for search in searches if (batch := next(search, None)) is not None}
    idle = dict.fromkeys(waiting, 0)
    while waiting and evaluator.spent < (limit or evaluator.budget):
        if (before := evaluator.spent) >= _HOPELESS and all(score.error for _, score in evaluator.runs):
            return
        scores = evaluator.run([trial for batch in waiting.values() for trial in batch], limit)
        new = {id(trial) for trial, _ in evaluator.runs[before:]}
        for search, batch in list(waiting.items()):
            own, scores = scores[: len(batch)], scores[len(batch) :]
            idle[search] = 0 if any(id(trial) in new for trial in batch) else idle[search] + 1
            try:
                if len(own) < len(batch) or idle[search] > _IDLE_TURNS:
                    raise StopIteration
                waiting[search] = search.send(own)
            except StopIteration:
                del waiting[search]
