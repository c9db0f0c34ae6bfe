"""`situate generate`: abstract tests for a project's goals."""

from collections.abc import Sequence

from msgspec import Struct

from situate.base.progress import Progress
from situate.campaign.pipeline import Request
from situate.campaign.suite import generate_suite
from situate.campaign.workspace import Workspace
from situate.coverage.goal import GoalOutcome
from situate.model.context import AbstractTest
from situate.project.loader import PathLike, Project
from situate.store.layout import DEFAULT_FOLDER


class Generated(Struct, frozen=True, kw_only=True):
    """The tests that the command wrote, and the goals that it accounts for."""

    version: int = 1
    tests: tuple[AbstractTest, ...]
    goals: tuple[GoalOutcome, ...]


def generate_tests(
    project: PathLike | Project,
    *,
    out: PathLike = DEFAULT_FOLDER,
    strategies: Sequence[str] = (),
    fragment: str | None = None,
    criterion: str | None = None,
    seed: int = 0,
    budget: int | None = None,
    goals: Sequence[str] = (),
    progress: Progress | None = None,
) -> Generated:
    """Writes a suite to `out`, in place of the one before. With no strategy, fragment or criterion, the default one.

    With `goals`, the folder keeps its tests, and gains different ones that are aimed at the goals of these names.
    """
    workspace = Workspace(project, out, seed=seed, progress=progress)
    workspace.scenes("a net's tests are sequences", "use 'situate protocol generate'")
    request = Request(strategies=strategies, fragment=fragment, criterion=criterion, budget=budget, goals=goals)
    suite = generate_suite(workspace, request)
    return Generated(tests=tuple(suite.tests.values()), goals=suite.goals)
