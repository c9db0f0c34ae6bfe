"""Decides what a call of `situate run --for` takes over from the calls before it."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from situate.campaign.pipeline import Request
from situate.campaign.results import current_tally
from situate.campaign.sources import own_source
from situate.campaign.suite import generate_suite
from situate.campaign.workspace import Workspace
from situate.store.documents import digest
from situate.store.further import SystemTally


def earlier_tally(workspace: Workspace) -> SystemTally:
    """Of the system's fresh tests. Every `run` asks before it begins, and so clears one that no longer holds."""
    folder, sut = workspace.folder, workspace.setup.config.sut_name
    tally, stored = current_tally(workspace, sut), folder.further()
    if tally is None and sut in stored.systems:
        others = {name: one for name, one in stored.systems.items() if name != sut}
        folder.write_further(replace(stored, systems=others))
    return tally or SystemTally()


def suite_to_go_on_with(workspace: Workspace, request: Request) -> Mapping[str, Any]:
    """The suite's tests by id. They are generated only if the folder does not have these very ones.

    If it has, the fresh tests that were kept stay with them.
    """
    folder, stored = workspace.folder, workspace.folder.further()
    present = set(folder.suite.ids())
    is_intact = present.issuperset(stored.suite) and all(map(folder.suite.is_unedited, stored.suite))
    if is_intact and stored.made_from == _made_from(workspace, request):
        folder.write_further(replace(stored, kept=tuple(id for id in stored.kept if id in present)))
        return {id: folder.suite.read(id) for id in stored.suite}
    tests = generate_suite(workspace, request).tests
    folder.write_further(replace(stored, made_from=_made_from(workspace, request), suite=tuple(tests), kept=()))
    return tests


def _made_from(workspace: Workspace, request: Request) -> str:
    """With what the folder says of its suite, as another command may have generated one since."""
    project, goals = workspace.project, workspace.folder.suite.goals()
    asked = workspace.seed, sorted(request.strategies), request.fragment, request.criterion, request.budget
    found = goals and (goals.model, goals.seed, goals.strategies, goals.narrowed)
    return digest(ascii((own_source(), project.digest, project.written, asked, found)).encode())
