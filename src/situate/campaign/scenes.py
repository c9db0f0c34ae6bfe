"""Reads back what `concretise` wrote: each scene, with its files for the simulator."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from situate.base.diagnostic import InputError, suggest
from situate.base.text import read_text
from situate.coverage.goal import GOALS_FILE
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.simulate.job import Job, RunConfig
from situate.store.folder import OutputFolder, read_json
from situate.store.validation import read_fitting
from situate.targets.target import SCENE

SIZE_LIMIT = 200_000_000
"""Bytes of one file of a target."""
_SCENE = re.compile(r"scene(?:-(\d+))?\.json")


def scene_names(folder: OutputFolder, tests: Sequence[str], target: str) -> Iterator[tuple[str, list[str]]]:
    """Each test with the names of its scene files. One that has none is an error, or it would drop out unseen."""
    root = folder.path / "tests"
    known = folder.tests()
    if not known and not (folder.path / GOALS_FILE).is_file():
        raise InputError.at(folder.path, "there are no tests here", "make some with 'situate generate'")
    for test in sorted(set(tests).difference(known)):
        raise InputError.at(root, f"there is no test '{test}'", suggest(test, known))
    for test in sorted(set(tests)) or known:
        found = filter(None, (_SCENE.fullmatch(path.name) for path in (root / test).iterdir()))
        if not (names := [match[0] for match in sorted(found, key=lambda match: int(match[1] or 0))]):
            raise InputError.at(root / test, "the test has not been placed", _mend(target))
        yield test, names


def ready_to_run(folder: OutputFolder) -> Iterator[tuple[str, str]]:
    """Each test with the name of each of its scenes, or of its net's sequence."""
    for _, test, name in (path.split("/") for path in folder.names("tests/[!.]*/s*.json")):
        if name == "sequence.json" or _SCENE.fullmatch(name):
            yield test, name


def read_job(config: RunConfig, folder: OutputFolder, test: str, name: str, *, is_checked: bool = False) -> Job:
    """A scene that `is_checked` has been read before."""
    home, target = folder.path / "tests" / test, config.simulation.target_name
    scene = read_json(home / name, Scene) if is_checked else read_fitting(home / name, Scene, config.specification)
    files: dict[str, str] = {}
    if target != SCENE:
        place = home / target / Path(name).stem.partition("-")[2]
        paths = sorted(f"{inner}/{one}" for inner, _, found in os.walk(place) for one in found if one[0] != ".")
        files = {path.removeprefix(f"{place}/"): read_text(Path(path), SIZE_LIMIT) for path in paths}
        if not files:
            raise InputError.at(home / name, f"the scene has no files for the target '{target}'", _mend(target))
    return Job(replace(scene, test=test), files, scene_file=name, is_generated=_is_generated(config, home))


class _Origin(Struct):
    """As much of a `context.json` as says where the test is from."""

    why: str = ""


def _is_generated(config: RunConfig, home: Path) -> bool:
    """A test that does not say why it exists was made by hand."""
    if home.name in config.kept or not (home / "context.json").is_file():
        return False
    why = read_json(home / "context.json", _Origin).why
    return bool(why) and AbstractTest(why=why).name is None


def _mend(target: str) -> str:
    return f"run 'situate concretise' with --target {target}"
