"""Works out again what a bundle says of its goals. A false proof, or a goal left out, would raise its coverage."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from situate.campaign.workspace import Workspace
from situate.coverage.goal import GoalOutcome, GoalsFile
from situate.coverage.summary import summarise
from situate.store.layout import GOALS
from situate.store.results import Results


def checked_goals(workspace: Workspace, results: Results) -> tuple[list[str], GoalsFile | None]:
    """What is wrong with the goals, and the goals without it. Those of another model do not count anyway."""
    project, goals = workspace.project, workspace.folder.suite.goals()
    if goals is None or not workspace.pipeline.is_same_model(goals):
        return [], goals
    if project.system:
        from situate.protocol.generator import generate  # only it knows which goals a net has

        assert project.settings.protocol is not None
        _, outcomes = generate(project.system, project.settings.protocol.limit)
        return list(_wrong_net_goals(goals, outcomes)), replace(goals, goals=tuple(outcomes))
    unproved = _unproved(workspace, goals, results)
    problems = [f"{GOALS}: '{name}' is said to be infeasible, and that cannot be proved" for name in unproved]
    return problems, replace(goals, goals=tuple(one for one in goals.goals if one.name not in unproved))


def _unproved(workspace: Workspace, goals: GoalsFile, results: Results) -> list[str]:
    stored = {outcome.name for outcome in goals.goals if outcome.status == "infeasible"}
    evident = {outcome.name for outcome in summarise(workspace.project.specification).infeasible} if stored else set()
    doubted = stored - evident
    claims = [outcome.name for outcome in results.coverage.infeasible if outcome.name in doubted]
    proofs = workspace.pipeline.prove_again(goals) if claims else {}
    return [name for name in claims if name not in proofs or proofs[name].status != "infeasible"]


def _wrong_net_goals(goals: GoalsFile, outcomes: Iterable[GoalOutcome]) -> Iterator[str]:
    stated, found = {one.name: one for one in goals.goals}, {one.name: one for one in outcomes}
    for name in stated | found:
        if name not in stated:
            yield f"{GOALS}: the net's goal '{name}' is left out"
        elif stated[name] != found.get(name):
            yield f"{GOALS}: what is said of '{name}' does not follow from the net"
