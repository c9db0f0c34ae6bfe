"""Picks a system under test from the settings, and finds what would keep it from starting."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from situate.base.diagnostic import InputError, Place, suggest
from situate.base.extras import install_hint
from situate.model.context import AbstractTest
from situate.model.event import Event, Fault
from situate.model.scene import Scene
from situate.model.specification import Setting
from situate.project.loader import Project
from situate.project.settings import SETTINGS_FILE
from situate.simulate.adapter import SimulationError, simulators
from situate.simulate.fault_names import declared_problem
from situate.simulate.job import RunConfig
from situate.simulate.simulator import INSTALLED_APART
from situate.sut.settings import SutSettings


def config_of(project: Project, sut: str | None = None) -> RunConfig:
    """For the system under test of this name; by default the project's first."""
    settings, file = project.settings, project.settings_file
    if not settings.sut:
        hint = 'add [sut.default] with python = "controller.py:Controller", or with command = ["./controller"]'
        raise InputError.at(file, "there is no system under test", hint)
    name = next(iter(settings.sut)) if sut is None else sut
    if name not in settings.sut:
        raise InputError.at(file, f"there is no [sut.{name}]", suggest(name, settings.sut))
    if not name.isprintable() or name.startswith(".") or not name or "/" in name:
        raise InputError.at(file, f"sut: {name!r} cannot be the name of a folder", "use letters, digits, - and _")
    return RunConfig(
        specification=project.specification,
        folder=project.folder.resolve(),
        simulation=settings.simulation,
        recording=settings.recording,
        sut_name=name,
        sut=settings.sut[name],
        other_suts=_other_suts(project),
        target=settings.target.get(settings.simulation.target_name),
        written=project.written,
    )


def _other_suts(project: Project) -> dict[str, SutSettings]:
    """Those that the project's tests and missions name after `by`."""
    known, found = project.settings.sut, {}
    for test, place in _stated_tests(project):
        for driver in test.drivers:
            if driver.sut is None:
                continue
            if driver.sut not in known:
                problem = f"{driver.robot} is to be driven by [sut.{driver.sut}], which {SETTINGS_FILE} does not have"
                raise InputError.at(place, problem, suggest(driver.sut, known))
            found[driver.sut] = known[driver.sut]
    return dict(sorted(found.items()))


def _stated_tests(project: Project) -> Iterator[tuple[Setting | AbstractTest | Scene, Place | Path]]:
    """With their places. What others take over comes first, so that an error is reported where it was written."""
    specification = project.specification
    settings = [specification.base, *specification.contexts.values(), *specification.missions.values()]
    for setting in filter(None, (*settings, *specification.tests.values())):
        yield setting, setting.place
    for drawn in project.tests:
        yield drawn, project.settings_file
    for kept, file in project.kept.values():
        yield kept.scene, file


def check_faults(project: Project, simulator: str) -> None:
    """Against the sensors and commands that the simulator's adapter declares."""
    specification = project.specification
    stated: list[tuple[Sequence[Event], Place | Path]] = []
    stated += [([fault], place) for fault, place in specification.tolerated_at.items()]
    stated += [(behaviour.events, behaviour.place) for behaviour in specification.behaviours.values()]
    stated += [(test.events, place) for test, place in _stated_tests(project)]
    for events, place in stated:
        for event in events:
            problem = declared_problem(event, simulators()[simulator].load()) if isinstance(event, Fault) else ""
            if problem:
                raise InputError.at(place, problem)


def require_posix() -> None:
    """Runs are forks in process groups of their own, and signals keep their time."""
    if os.name != "posix":
        raise InputError.at("", "running tests needs Linux or macOS", "on Windows, use WSL")


def check_controller(project: Project, controller: str | None) -> None:
    """For the setting `python`. A module is not looked for, as that would run its package's code here."""
    source = (controller or "").rpartition(":")[0]
    if not source.endswith(".py"):
        return
    file = project.folder / source
    try:
        compile(file.read_bytes(), file, "exec", dont_inherit=True)
    except OSError as error:
        raise InputError.at(file, f"cannot read the controller: {error.strerror}") from error
    except SyntaxError as error:
        place = Place(str(file), error.lineno or 0, error.offset or 0, (error.text or "").rstrip())
        hint = "" if error.lineno else "save it with the encoding UTF-8"  # no line could be read, as in UTF-16
        raise InputError.at(place, error.msg, hint) from error
    except ValueError as error:
        raise InputError.at(file, str(error), "save it with the encoding UTF-8") from error


def check_command(project: Project, command: list[str], table: str) -> None:
    if not command or "{" in command[0]:
        return
    word = command[0]
    if shutil.which(str(project.folder.resolve() / word) if "/" in word else word):
        return
    hint = "give each argument as an item of its own" if " " in word else ""
    if os.path.isfile(project.folder / word):
        hint = "make it executable, or name its interpreter first" if "/" in word else f"write './{word}'"
    raise InputError.at(project.settings_file, f"{table}.command: cannot find the program '{word}'", hint)


def check_simulator(name: str, file: Path) -> None:
    if name not in simulators():
        raise InputError.at(file, f"simulation: there is no simulator '{name}'", suggest(name, simulators()))
    if name == "mujoco":  # it is installed with situate, and slow to load
        return
    try:
        adapter = simulators()[name].load()
        if name in INSTALLED_APART:
            adapter.version()
    except SimulationError as error:
        raise InputError.at(file, f"simulation: {error}") from error
    except ImportError as error:
        package, hint = simulators()[name].dist, ""
        if package and name in package.metadata.get_all("Provides-Extra", []):
            hint = install_hint(name, package.name)
        raise InputError.at(file, f"simulation: the simulator '{name}' cannot be loaded: {error}", hint) from error
