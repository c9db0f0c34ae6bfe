"""Works out again what a bundle says of its goals. A false proof, or a goal left out, would raise its coverage."""

from collections.abc import Iterator

from situate.campaign.workspace import Workspace
from situate.coverage.goal import GoalsFile
from situate.coverage.summary import summarise
from situate.project.loader import Project
from situate.store.layout import GOALS
from situate.store.results import Results


def wrong_goals(workspace: Workspace, results: Results) -> Iterator[str]:
    """Goals of another model need no look: their proofs do not count."""
    goals = workspace.folder.suite.goals()
    if goals is None or not workspace.pipeline.is_same_model(goals):
        return
    if workspace.project.system:
        yield from _wrong_net_goals(workspace.project, goals)
        return
    stored = {outcome.name for outcome in goals.goals if outcome.status == "infeasible"}
    evident = {outcome.name for outcome in summarise(workspace.project.specification).infeasible} if stored else set()
    doubted = stored - evident
    claims = [outcome for outcome in results.coverage.infeasible if outcome.name in doubted]
    proofs = workspace.pipeline.prove_again(goals) if claims else {}
    for claim in claims:
        if claim.name not in proofs or proofs[claim.name].status != "infeasible":
            yield f"{GOALS}: '{claim.name}' is said to be infeasible, and that cannot be proved"


def _wrong_net_goals(project: Project, goals: GoalsFile) -> Iterator[str]:
    """Only the generator knows which goals a net has."""
    from situate.protocol.generator import generate

    assert project.system is not None and project.settings.protocol is not None
    _, outcomes = generate(project.system, project.settings.protocol.limit)
    stated, found = {one.name: one for one in goals.goals}, {one.name: one for one in outcomes}
    for name in stated | found:
        if name not in stated:
            yield f"{GOALS}: the net's goal '{name}' is left out"
        elif stated[name] != found.get(name):
            yield f"{GOALS}: what is said of '{name}' does not follow from the net"
