"""Decides which stored proofs still count, and stops at one that a run refutes."""

from pathlib import Path

from msgspec.structs import replace

from situate.campaign.pipeline import Pipeline
from situate.coverage.goal import PROOFS, Goal, GoalOutcome, GoalsFile
from situate.model.verdict import TraceResult
from situate.store.layout import GOALS

_UNTRUSTED = "the proof of another version of situate is not trusted; generate the tests again"


class RefutedProof(Exception):
    """A run has ticked a goal that was proved infeasible, and kept all that the proof rests on: a fault in situate."""


def trusted_outcomes(pipeline: Pipeline, goals: GoalsFile | None) -> tuple[GoalOutcome, ...]:
    """Another model's outcomes do not count. Proofs of another edition are made again, or become unknown."""
    if goals is None or not pipeline.is_same_model(goals):
        return ()
    if goals.proofs == PROOFS or not any(outcome.status == "infeasible" for outcome in goals.goals):
        return goals.goals
    proved, outcomes = pipeline.prove_again(goals), []
    for outcome in goals.goals:
        if outcome.status == "infeasible":
            unknown = replace(outcome, status="unknown", conflict=(), sources=(), reason=_UNTRUSTED)
            outcome = proved.get(outcome.name, unknown)
        outcomes.append(outcome)
    return tuple(outcomes)


def check_proof(pipeline: Pipeline, folder: Path, goal: Goal, proof: GoalOutcome, trace: TraceResult) -> None:
    """For a trace that ticks the goal, and whose path counts from `folder`."""
    if pipeline.refutes(folder, goal, proof, trace):
        kept = f", and keeps {' and '.join(proof.conflict)}" if proof.conflict else ""
        raise RefutedProof(
            f"the goal '{goal.name}' was proved infeasible ({proof.reason}), but {trace.path} ticks it{kept}. "
            f"Unless {GOALS} was edited, this is a fault in situate: please report it with that trace"
        )
