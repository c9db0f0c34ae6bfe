"""`situate concretise`: places the tests in an output folder, and writes a target's files for each scene."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from situate.base.diagnostic import Diagnostic, InputError
from situate.base.progress import Progress
from situate.commands.selection import ids_of
from situate.coverage.goal import GOALS_FILE
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.project.loader import PathLike, Project, open_project
from situate.simulate.settings import SimulationSettings
from situate.store.folder import OutputFolder, as_json

if TYPE_CHECKING:
    from situate.targets.render import Renderer

MOST_SAMPLES = 100_000


class Concretised(Struct, frozen=True, kw_only=True):
    version: int = 1
    target: str
    tests: int
    scenes: int
    warnings: tuple[Diagnostic, ...]  # what the target cannot express


def concretise_tests(
    project: PathLike | Project,
    *,
    out: PathLike = "out",
    target: str | None = None,
    samples: int = 1,
    seed: int = 0,
    tests: Sequence[str] = (),
    progress: Progress | None = None,
) -> Concretised:
    """Writes `scene.json` and `<target>/…` for each test, or `scene-N.json` and `<target>/N/…` for several samples.

    A test that cannot be placed loses its old scenes, and raises InputError once the others are written.
    """
    from situate.placement.scene import Unplaceable
    from situate.targets.render import Renderer
    from situate.targets.target import SCENE

    project, folder = open_project(project), OutputFolder(Path(out))
    settings = project.settings
    if not 1 <= samples <= MOST_SAMPLES:
        raise InputError.at("", f"samples must be from 1 to {MOST_SAMPLES}, not {samples}")
    if target is None:
        simulated = settings.sut or settings.simulation != SimulationSettings()
        target = settings.simulation.target_name if simulated else SCENE
    renderer = (
        None if target == SCENE else Renderer(project.specification, target, settings.target, project.settings_file)
    )
    ids, refusals = _chosen(folder, tests), list[Diagnostic]()
    for done, id in enumerate(ids, 1):
        try:
            _concretise(project, folder, f"tests/{id}", renderer, samples, seed)
        except Unplaceable as error:
            _prune(folder, f"tests/{id}", set(), "")
            hint = "if the model has changed, run 'situate generate' again"
            refusals += InputError.at(folder.path / "tests" / id / "context.json", str(error), hint).diagnostics
        if progress:
            progress("concretise", done, len(ids))
    if refusals:
        raise InputError(*refusals)
    warnings = renderer.warnings if renderer else ()
    return Concretised(target=target, tests=len(ids), scenes=len(ids) * samples, warnings=warnings)


def _chosen(folder: OutputFolder, tests: Sequence[str]) -> list[str]:
    ids = [name.split("/")[1] for name in folder.names("tests/*/context.json")]
    if not ids and not (folder.path / GOALS_FILE).is_file():
        raise InputError.at(folder.path, "there are no tests here", "make some with 'situate generate'")
    return ids_of(folder, tests) or ids


def _concretise(
    project: Project, folder: OutputFolder, home: str, renderer: "Renderer | None", samples: int, seed: int
) -> None:
    from situate.store.validation import read_fitting

    test = read_fitting(folder.path / home / "context.json", AbstractTest, project.specification)
    written: set[str] = set()
    changed = False
    for number, scene in enumerate(_scenes(project, test, seed, samples), 1):
        name, content = f"{home}/scene.json" if samples == 1 else f"{home}/scene-{number}.json", as_json(scene)
        files = {name: content}
        if renderer:
            inner = f"{home}/{renderer.name}" if samples == 1 else f"{home}/{renderer.name}/{number}"
            files |= {f"{inner}/{file}": text.encode() for file, text in renderer.render(scene).items()}
        changed = changed or not (folder.path / name).is_file() or (folder.path / name).read_bytes() != content
        for file, data in files.items():
            folder.write(file, data)
        written.update(files)
    changed = changed or (folder.path / home / f"scene-{samples + 1}.json").exists()
    # Other targets' files stay while the scenes that they were made of do.
    _prune(folder, home, written, "" if changed else renderer.name if renderer else None)


def _scenes(project: Project, test: AbstractTest, seed: int, samples: int) -> Iterator[Scene]:
    """A kept test's first scene does not depend on the seed."""
    from situate.placement.scene import Placer

    placer = Placer(project.specification, test)
    if test.id in project.kept:
        from situate.campaign.kept import check_kept, kept_scene

        kept, file = project.kept[test.id]
        check_kept(project.specification, kept, file)
        yield kept_scene(project.specification, kept, test) or next(placer.samples(kept.scene.seed, 1))
        samples -= 1
    yield from placer.samples(seed, samples)


def _prune(folder: OutputFolder, home: str, keep: set[str], target: str | None) -> None:
    """Removes our older scenes, and our older files of one target: of all for the empty name, and of none for None."""
    root = folder.path / home
    paths = [*root.glob("scene*.json")]
    if target is not None:
        paths += (root / target).rglob("*") if target else root.glob("*/**/*")
    folder.remove([name for path in paths if (name := path.relative_to(folder.path).as_posix()) not in keep])
