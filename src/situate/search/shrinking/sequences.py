"""Makes a net's failing sequence shorter, and keeps each cut after which the system still fails in the same way.

Any list of steps is a fair test: the harness sends a valid input only when the net takes it, and the net judges the
answers. So this is plain delta debugging (Zeller and Hildebrandt, 2002): about n log n runs for n steps where few
matter, and n squared at worst.
"""

from collections.abc import Collection
from contextlib import suppress

from msgspec.structs import replace

from situate.campaign.net_player import SequenceTrial
from situate.model.verdict import Failure
from situate.protocol.sequence import Reach, Step
from situate.search.evaluator import SequenceEvaluator
from situate.search.shrinking.scenes import BudgetSpent, failure_in, remove_chunks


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
            return self._adopt(self.trial)
        return False

    def shrink(self) -> bool:
        """True if it got to where no one step can go, and False if the budget ended."""
        try:
            before = None
            while self.trial is not before:
                before = self.trial
                remove_chunks(lambda: range(len(self.trial.sequence.steps)), self._try_without)
        except BudgetSpent:
            return False
        return True

    def _try_without(self, positions: Collection[int]) -> bool:
        steps = [step for position, step in enumerate(self.trial.sequence.steps) if position not in positions]
        return self._adopt(_with_steps(self.trial, steps))

    def _adopt(self, trial: SequenceTrial) -> bool:
        scores = self._evaluator.run([trial], self._limit)
        if not scores:
            raise BudgetSpent
        failure = failure_in(scores[0], self._requirement, self.failure)
        if failure is not None:
            self.trial, self.failure = trial, failure
        return failure is not None


def _with_steps(trial: SequenceTrial, steps: list[Step]) -> SequenceTrial:
    return replace(trial, sequence=replace(trial.sequence, steps=tuple(steps), path=(), goals=()))
