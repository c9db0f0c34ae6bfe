"""Decides which stored proofs still count, and stops at one that a run refutes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from situate.coverage.goal import PROOFS, Goal, GoalOutcome, GoalsFile
from situate.model.context import AbstractTest
from situate.model.verdict import TraceResult
from situate.store.layout import GOALS

_UNTRUSTED = "the proof of another version of situate is not trusted; generate the tests again"


class GoalKeeper(Protocol):
    """The part of a pipeline that knows its goals and their proofs. Summing up needs no more."""

    checks: Mapping[str, str]
    """The requirements that every such project has, with their titles."""

    def counted(self, tests: Iterable[AbstractTest], goals: GoalsFile | None) -> Iterable[AbstractTest]:
        """The tests, with the goals that they tick under the present model."""

    def own_goals(self, outcomes: Iterable[GoalOutcome]) -> list[Goal]:
        """Those of the stored goals that do not follow from the specification."""

    def is_same_model(self, goals: GoalsFile) -> bool:
        """Whether all that these goals and their proofs follow from is as it was."""

    def prove_again(self, goals: GoalsFile) -> Mapping[str, GoalOutcome]:
        """New proofs, by name, for as many of the infeasible goals as can be had cheaply."""

    def refutes(self, folder: Path, goal: Goal, proof: GoalOutcome, trace: TraceResult) -> bool:
        """For a trace that ticks an infeasible goal: whether it keeps to all that the proof takes for granted."""


class RefutedProof(Exception):
    """A run has ticked a goal that was proved infeasible, and kept all that the proof rests on: a fault in situate."""


def trusted_outcomes(keeper: GoalKeeper, goals: GoalsFile | None) -> tuple[GoalOutcome, ...]:
    """Another model's outcomes do not count. Proofs of another edition are made again, or become unknown."""
    if goals is None or not keeper.is_same_model(goals):
        return ()
    if goals.proofs == PROOFS or not any(outcome.status == "infeasible" for outcome in goals.goals):
        return goals.goals
    proved, outcomes = keeper.prove_again(goals), []
    for outcome in goals.goals:
        if outcome.status == "infeasible":
            unknown = replace(outcome, status="unknown", conflict=(), sources=(), reason=_UNTRUSTED)
            outcome = proved.get(outcome.name, unknown)
        outcomes.append(outcome)
    return tuple(outcomes)


def check_proof(keeper: GoalKeeper, folder: Path, goal: Goal, proof: GoalOutcome, trace: TraceResult) -> None:
    """For a trace that ticks the goal, and whose path counts from `folder`."""
    if keeper.refutes(folder, goal, proof, trace):
        kept = f", and keeps {' and '.join(proof.conflict)}" if proof.conflict else ""
        raise RefutedProof(
            f"the goal '{goal.name}' was proved infeasible ({proof.reason}), but {trace.path} ticks it{kept}. "
            f"Unless {GOALS} was edited, this is a fault in situate: please report it with that trace"
        )
