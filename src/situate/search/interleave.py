"""Lets several searches share one evaluator, so that their small batches together keep the workers busy."""

from collections.abc import Generator, Iterable
from itertools import chain
from typing import TypeVar

from situate.search.evaluator import Candidate, Evaluator
from situate.search.score import Score

T = TypeVar("T")

Steps = Generator[list[Candidate], list[Score], T]
"""A search: it yields candidates, and is sent their scores. It may be cut off at any yield, so it notes all at once."""

_IDLE_TURNS = 30
"""A search ends after so many turns in a row with no candidate that is new: it has run out of scenes or weights."""
_HOPELESS = 20
"""Searches end if so many runs have broken off and none has finished: no choice of theirs is likely to mend that."""


def interleave(evaluator: Evaluator, searches: Iterable[Steps[object]], limit: int | None = None) -> None:
    """Runs until all searches have ended, or the evaluator has spent `limit` simulations or its budget."""
    waiting: dict[Steps[object], list[Candidate]] = {}  # each search with the batch that it has asked for
    for search in searches:
        first = next(search, None)
        if first is not None:
            waiting[search] = first
    idle_turns = dict.fromkeys(waiting, 0)
    while waiting and evaluator.spent < (limit or evaluator.budget):
        spent_before = evaluator.spent
        if spent_before >= _HOPELESS and all(score.error for _, score in evaluator.runs):
            return
        scores = evaluator.run(list(chain.from_iterable(waiting.values())), limit)
        new = {id(candidate) for candidate, _ in evaluator.runs[spent_before:]}
        for search, batch in list(waiting.items()):
            own, scores = scores[: len(batch)], scores[len(batch) :]
            has_new = any(id(candidate) in new for candidate in batch)
            idle_turns[search] = 0 if has_new else idle_turns[search] + 1
            is_cut_short = len(own) < len(batch)
            if is_cut_short or idle_turns[search] > _IDLE_TURNS:
                del waiting[search]
                continue
            try:
                waiting[search] = search.send(own)
            except StopIteration:
                del waiting[search]
