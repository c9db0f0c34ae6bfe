"""Decides which stored proofs still count, and stops at one that a run refutes."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.coverage.goal import GOALS_FILE, PROOFS, Goal, GoalOutcome, GoalsFile
from situate.model.verdict import TraceResult
from situate.project.loader import Project

_UNTRUSTED = "the proof of another version of situate is not trusted; generate the tests again"


class RefutedProof(Exception):
    """A run has ticked a goal that was proved infeasible, and kept all that the proof rests on: a fault in situate."""


def trusted_outcomes(project: Project, goals: GoalsFile | None) -> tuple[GoalOutcome, ...]:
    """Another model's outcomes do not count. Proofs of another edition are made again, or become unknown."""
    if goals is None or goals.model != project.digest:
        return ()
    if goals.proofs == PROOFS or not any(outcome.status == "infeasible" for outcome in goals.goals):
        return goals.goals
    if project.system:  # it takes a search of the state space to prove them again
        return tuple(_untrusted(one) if one.status == "infeasible" else one for one in goals.goals)
    return tuple(_proved_again(project, goals))


def _proved_again(project: Project, goals: GoalsFile) -> Iterator[GoalOutcome]:
    from situate.generate.generator import infeasible
    from situate.generate.suite import Suite, SuiteOptions

    suite = Suite(project.specification, SuiteOptions(seed=goals.seed, duration=project.settings.simulation.duration))
    for outcome in goals.goals:
        goal = suite.goals.get(outcome.name)
        if outcome.status != "infeasible":
            yield outcome
        elif goal and (proof := suite.proofs.of(goal)):
            yield infeasible(project.specification, goal, proof, project.folder)
        else:
            yield _untrusted(outcome)


def _untrusted(outcome: GoalOutcome) -> GoalOutcome:
    return replace(outcome, status="unknown", conflict=(), sources=(), reason=_UNTRUSTED)


def check_proof(project: Project, folder: Path, goal: Goal, proof: GoalOutcome, trace: TraceResult) -> None:
    """For a trace that ticks the goal. Raises RefutedProof unless it leaves what the proof takes for granted.

    The trace's path counts from `folder`.
    """
    if project.system:
        from situate.protocol.unreached import refutes

        is_refuted = refutes(project.system, goal.name, trace)
    else:
        is_refuted = _keeps_premises(project, folder, goal, proof, trace)
    if is_refuted:
        kept = f", and keeps {' and '.join(proof.conflict)}" if proof.conflict else ""
        raise RefutedProof(
            f"the goal '{goal.name}' was proved infeasible ({proof.reason}), but {trace.path} ticks it{kept}. "
            f"Unless {GOALS_FILE} was edited, this is a fault in situate: please report it with that trace"
        )


def _keeps_premises(project: Project, folder: Path, goal: Goal, proof: GoalOutcome, trace: TraceResult) -> bool:
    """False too for a trace that cannot be read once more, such as a stream."""
    from situate.campaign.judging import open_trace
    from situate.generate.premises import BrokenPremises, broken_premises
    from situate.generate.proofs import requirements_of

    specification, path = project.specification, folder / trace.path
    if not (path.is_file() or path.is_dir()) or not specification.constraints.keys() >= set(proof.conflict):
        return False
    # A run's own scene goes by its bare name, and is in its trace already.
    scene = Path(trace.scene) if trace.scene and Path(trace.scene).is_absolute() else None
    try:
        records = open_trace(project, path, scene).records()
        return (
            broken_premises(specification, [records], proof.conflict, requirements_of(specification, goal))
            == BrokenPremises()
        )
    except InputError:
        return False
