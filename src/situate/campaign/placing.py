"""Places a folder's abstract tests, and writes each scene with its files for a simulator."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from situate.base.diagnostic import Diagnostic, InputError
from situate.base.progress import Progress
from situate.campaign.executor import Executor
from situate.campaign.worker import Task, Worker
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.timed import is_timed
from situate.project.loader import Project
from situate.store.folder import OutputFolder
from situate.store.kept import Kept

if TYPE_CHECKING:
    from situate.targets.render import Renderer

MOST_SAMPLES = 100_000
_SENT_AT_ONCE = 200
"""The most scenes of one test that a worker hands back. More are placed here, and stored one by one."""
REGENERATE = "if the model has changed, run 'situate generate' again"

_KeptFile = tuple[Kept, Path]


def renderer_of(project: Project, target: str) -> "Renderer | None":
    """None for the target that has no files but the scene."""
    from situate.targets.render import Renderer
    from situate.targets.target import SCENE

    if target == SCENE:
        return None
    settings, simulation = project.settings, project.settings.simulation
    is_played = target == simulation.target_name and not simulation.command
    return Renderer(
        project.specification,
        target,
        settings.target,
        project.settings_file,
        is_played=is_played,
        hook=simulation.world,
    )


def check_robots(project: Project) -> None:
    """Reads the models of the simulator's robots, so that an error in one shows before the tests are generated."""
    target = project.settings.simulation.target_name
    entries = project.settings.target[target].catalogue.values() if target in project.settings.target else ()
    if any(isinstance(entry, dict) and "model" in entry for entry in entries):
        renderer = renderer_of(project, target)
        if renderer:
            renderer.check_robots()


def check_samples(samples: int) -> None:
    if not 1 <= samples <= MOST_SAMPLES:
        raise InputError.at("", f"samples must be from 1 to {MOST_SAMPLES}, not {samples}")


def place_tests(
    project: Project,
    folder: OutputFolder,
    tests: Mapping[str, AbstractTest],
    *,
    target: str,
    samples: int,
    seed: int,
    progress: Progress,
    executor: Executor | None = None,
) -> tuple[Diagnostic, ...]:
    """Returns what the target cannot express. With an executor, its workers do the placing.

    A test that cannot be placed loses its old scenes, and raises InputError once the others are written.
    """
    from situate.placement.scene import Unplaceable

    renderer = renderer_of(project, target)
    refusals: list[Diagnostic] = []
    has_changed = False
    progress("concretise", 0, len(tests))
    for done, (id, scenes) in enumerate(_placed(project, tests, samples, seed, executor), 1):
        writer = folder.suite.scene_writer(id, renderer.name if renderer else None)
        try:
            for number, scene in enumerate(scenes, 1):
                writer.write(number if samples > 1 else None, scene, renderer.render(scene) if renderer else {})
        except Unplaceable as error:
            writer = folder.suite.scene_writer(id, None)
            refusals += InputError.at(folder.suite.definition(id), str(error), REGENERATE).diagnostics
        writer.finish()
        if writer.has_changed and not has_changed:
            has_changed = True
            folder.note_change("the tests have been placed anew")
        progress("concretise", done, len(tests))
    if refusals:
        raise InputError(*refusals)
    return renderer.warnings if renderer else ()


def _placed(
    project: Project, tests: Mapping[str, AbstractTest], samples: int, seed: int, executor: Executor | None
) -> Iterator[tuple[str, Iterable[Scene]]]:
    """Each test's id with its scenes, which raise Unplaceable as they are read."""
    if executor is None or samples > _SENT_AT_ONCE:
        for id, test in tests.items():
            yield id, _scenes(project.specification, test, project.kept.get(id), samples, seed)
        return
    tasks = ((id, _task(test, project.kept.get(id), samples, seed)) for id, test in tests.items())
    for id, placed in executor.perform(tasks):
        yield id, _unpacked(placed)


def _scenes(
    specification: Specification, test: AbstractTest, kept: _KeptFile | None, samples: int, seed: int
) -> Iterator[Scene]:
    """A kept test's first scene does not depend on the seed."""
    from situate.placement.scene import Placer

    placer = Placer(specification, test)
    if is_timed(test.id):  # it has but one
        samples = 1
    if kept:
        from situate.campaign.kept import check_kept, kept_scene

        check_kept(specification, *kept)
        yield kept_scene(specification, kept[0], test) or next(placer.samples(kept[0].scene.seed, 1))
        samples -= 1
    yield from placer.samples(seed, samples)


def _task(test: AbstractTest, kept: _KeptFile | None, samples: int, seed: int) -> Task[bytes]:
    """Tests and scenes travel as JSON. Pickled, their default values would be written out, and the files differ."""
    sent = msgspec.json.encode((test, kept[0] if kept else None))
    return partial(_place_on_worker, sent, kept[1] if kept else Path(), samples, seed)


def _place_on_worker(sent: bytes, kept_file: Path, samples: int, seed: int, worker: Worker) -> bytes:
    """The scenes, or why there are none."""
    from situate.placement.scene import Unplaceable

    test, kept = msgspec.json.decode(sent, type=tuple[AbstractTest, Kept | None])
    try:
        scenes = _scenes(worker.config.specification, test, (kept, kept_file) if kept else None, samples, seed)
        return msgspec.json.encode(list(scenes))
    except Unplaceable as error:
        return msgspec.json.encode(str(error))


def _unpacked(placed: bytes) -> Iterator[Scene]:
    from situate.placement.scene import Unplaceable

    scenes = msgspec.json.decode(placed, type=list[Scene] | str)
    if isinstance(scenes, str):
        raise Unplaceable(scenes)
    yield from scenes
