"""`situate report`: brings an output folder's results up to date, and writes them for people and for CI."""

from situate.base.diagnostic import InputError
from situate.base.progress import Progress
from situate.campaign.results import folder_results
from situate.campaign.workspace import Workspace
from situate.project.loader import PathLike, Project
from situate.report.junit import Waivers
from situate.report.publish import publish, replacing_results, withdraw_earlier
from situate.store.layout import DEFAULT_FOLDER
from situate.store.results import Results


def write_report(
    project: PathLike | Project,
    *,
    out: PathLike = DEFAULT_FOLDER,
    sut: str | None = None,
    allow_inconclusive: bool = False,
    allow_untested: bool = False,
    progress: Progress | None = None,
) -> Results:
    """Writes the results, the JUnit file and the page for the runs and recordings in an output folder.

    The runs are those of one system under test: by default, the one that was run last.
    """
    workspace = Workspace(project, out, progress=progress)
    folder = workspace.folder
    withdraw_earlier(folder)
    project = workspace.project
    if folder.is_empty():
        raise InputError.at(folder.path, "there are no tests or results here", "make some with 'situate run'")
    with replacing_results(folder):
        results = folder_results(workspace, sut)
        publish(project, folder, results, Waivers(inconclusive=allow_inconclusive, untested=allow_untested))
    return results
