"""`situate concretise`: places the tests in an output folder, and writes a target's files for each scene."""

from collections.abc import Sequence

from msgspec import Struct

from situate.base.diagnostic import Diagnostic
from situate.base.progress import Progress
from situate.campaign.placing import check_samples, place_tests
from situate.campaign.workspace import Workspace
from situate.project.loader import PathLike, Project
from situate.simulate.settings import SimulationSettings
from situate.store.layout import DEFAULT_FOLDER
from situate.targets.target import SCENE


class Concretised(Struct, frozen=True, kw_only=True):
    version: int = 1
    target: str
    tests: int
    scenes: int
    warnings: tuple[Diagnostic, ...]  # what the target cannot express


def concretise_tests(
    project: PathLike | Project,
    *,
    out: PathLike = DEFAULT_FOLDER,
    target: str | None = None,
    samples: int = 1,
    seed: int = 0,
    tests: Sequence[str] = (),
    progress: Progress | None = None,
) -> Concretised:
    """Writes so many scenes for each test, each with the target's files.

    A test that cannot be placed loses its old scenes, and raises InputError once the others are written.
    """
    workspace = Workspace(project, out, progress=progress)
    project, folder = workspace.project, workspace.folder
    pipeline = workspace.scenes("a net's tests have no scenes", "use 'situate protocol run'")
    check_samples(samples)
    if target is None:
        is_simulated = project.settings.sut or project.settings.simulation != SimulationSettings()
        target = project.settings.simulation.target_name if is_simulated else SCENE
    folder.suite.require()
    with folder.lock():
        chosen = pipeline.abstract_tests(folder, dict.fromkeys(folder.suite.select(tests) or folder.suite.ids()))
        warnings = place_tests(
            project, folder, chosen, target=target, samples=samples, seed=seed, progress=workspace.progress
        )
    return Concretised(target=target, tests=len(chosen), scenes=len(chosen) * samples, warnings=warnings)
