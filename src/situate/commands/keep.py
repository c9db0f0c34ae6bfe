"""`situate keep`: saves a test of an output folder into the project, as a regression test."""

from situate.campaign.keeping import keep
from situate.campaign.workspace import Workspace
from situate.project.loader import PathLike, Project
from situate.store.kept import Kept
from situate.store.layout import DEFAULT_FOLDER


def keep_test(
    project: PathLike | Project,
    test: str,
    *,
    out: PathLike = DEFAULT_FOLDER,
    sut: str | None = None,
    requirement: str | None = None,
) -> Kept:
    """Saves the test in the project, with the scene or sequence and the seed of a run that failed, if one did.

    The test is kept for `requirement`; by default for those that it violated, or else for those that it triggered.
    """
    return keep(Workspace(project, out, sut=sut), test, requirement)
