"""Makes a net's failing sequence shorter, and keeps each cut after which the system still fails in the same way.

Any list of steps is a fair test: the harness sends a valid input only when the net takes it, and the net judges the
answers. So this is plain delta debugging.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress

from msgspec.structs import replace

from situate.campaign.net_player import SequenceTrial
from situate.model.verdict import Failure
from situate.protocol.sequence import Reach, Step
from situate.search.evaluator import BudgetSpent, SequenceEvaluator
from situate.search.shrinking.reducing import failure_in, remove_chunks


class SequenceShrinker:
    def __init__(
        self, evaluator: SequenceEvaluator, trial: SequenceTrial, requirement: str, failure: Failure, limit: int
    ) -> None:
        """`limit` is what the evaluator may have spent in the end."""
        self._evaluator, self._requirement, self._limit = evaluator, requirement, limit
        self.failure = failure
        # A shorter path no longer passes the states that the sequence was made for.
        self.trial = _with_steps(trial, [step for step in trial.sequence.steps if not isinstance(step, Reach)])

    def reproduces(self) -> bool:
        with suppress(BudgetSpent):
            return self._adopt_first([self.trial]) is not None
        return False

    def shrink(self) -> bool:
        """True if it got to where no one step can go, and False if the budget ended."""
        try:
            before = None
            while self.trial is not before:
                before = self.trial
                remove_chunks(lambda: range(len(self.trial.sequence.steps)), self._without, self._adopt_first)
        except BudgetSpent:
            return False
        return True

    def _without(self, positions: Collection[int]) -> SequenceTrial:
        steps = [step for position, step in enumerate(self.trial.sequence.steps) if position not in positions]
        return _with_steps(self.trial, steps)

    def _adopt_first(self, trials: Iterable[SequenceTrial]) -> int | None:
        tries = (((position, trial), trial) for position, trial in enumerate(trials))
        for (position, trial), score in self._evaluator.one_by_one(tries, self._limit):
            if score and (failure := failure_in(score, self._requirement, self.failure)):
                self.trial, self.failure = trial, failure
                return position
        return None


def _with_steps(trial: SequenceTrial, steps: list[Step]) -> SequenceTrial:
    return replace(trial, sequence=replace(trial.sequence, steps=tuple(steps), path=(), goals=()))
