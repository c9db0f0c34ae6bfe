"""`situate simulate`: runs the system under test in each scene, and records the traces."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from situate.base.diagnostic import InputError, Place, suggest
from situate.base.extras import install_hint
from situate.base.progress import Progress
from situate.campaign.runs import Campaign, run_campaign
from situate.campaign.workers import require_posix, start_workers
from situate.commands.selection import ids_of
from situate.project.loader import PathLike, Project, open_project
from situate.simulate.adapter import simulators
from situate.simulate.job import RunConfig
from situate.simulate.settings import MOST_REPEATS
from situate.store.folder import OutputFolder


def simulate_tests(
    project: PathLike | Project,
    *,
    out: PathLike = "out",
    sut: str | None = None,
    jobs: int | None = None,
    tests: Sequence[str] = (),
    repeats: int | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Campaign:
    """Runs the scenes that `concretise` wrote to `out`, and writes `runs/<sut>/<id>/<n>/trace.jsonl` for each run.

    A finished run is reused if nothing that shapes it has changed. Where that cannot be known, because the system under
    test lists no `files`, it is reused only with `resume`.
    """
    config = config_of(open_project(project), sut, is_remote=scheduler is not None)
    if repeats is not None:
        if not 1 <= repeats <= MOST_REPEATS:
            raise InputError.at("", f"repeats must be from 1 to {MOST_REPEATS}, not {repeats}")
        config = replace(config, simulation=replace(config.simulation, repeats=repeats))
    if jobs is not None and jobs < 1:
        raise InputError.at("", f"jobs must be at least 1, not {jobs}")
    folder = OutputFolder(Path(out))
    ids = ids_of(folder, tests)
    with start_workers(config, jobs=jobs, scheduler=scheduler) as workers:
        return run_campaign(config, folder, workers, ids, resume, progress)


def simulation_target(project: Project, sut: str | None = None, scheduler: str | None = None) -> str:
    """The target whose files the simulator loads. Raises InputError where the project cannot be simulated."""
    return config_of(project, sut, is_remote=scheduler is not None).simulation.target_name


def config_of(project: Project, sut: str | None = None, *, is_remote: bool = False) -> RunConfig:
    """What `campaign.workers.start_workers` needs. Programs and adapters are looked for only if it is to run here."""
    settings, file = project.settings, project.settings_file
    simulation = settings.simulation
    if project.system:
        raise InputError.at(file, "a project with a net has no scenes to simulate", "use 'situate protocol run'")
    if not settings.sut:
        hint = 'add [sut.default] with python = "controller.py:Controller", or with command = ["./controller"]'
        raise InputError.at(file, "there is no system under test", hint)
    name = next(iter(settings.sut)) if sut is None else sut
    if name not in settings.sut:
        raise InputError.at(file, f"there is no [sut.{name}]", suggest(name, settings.sut))
    if not name.isprintable() or name.startswith(".") or not name or "/" in name:
        raise InputError.at(file, f"sut: {name!r} cannot be the name of a folder", "use letters, digits, - and _")
    chosen = settings.sut[name]
    if not (chosen.python or chosen.command or simulation.command):
        raise InputError.at(file, f"sut.{name}: give 'python' or 'command'")
    if not simulation.command and chosen.python and (source := chosen.python.rpartition(":")[0]).endswith(".py"):
        check_python(project.folder / source)
    if not is_remote:
        require_posix()
        key, command = ("simulation", simulation.command) if simulation.command else (f"sut.{name}", chosen.command)
        if command:
            check_program(command[0], project, key)
        if not simulation.command:
            _check_simulator(simulation.simulator, file)
    return RunConfig(
        specification=project.specification,
        folder=project.folder.resolve(),
        simulation=simulation,
        recording=settings.recording,
        sut_name=name,
        sut=chosen,
        written=project.written,
        kept=tuple(project.kept),
    )


def _check_simulator(name: str, file: Path) -> None:
    if name not in simulators():
        raise InputError.at(file, f"simulation: there is no simulator '{name}'", suggest(name, simulators()))
    try:
        simulators()[name].load()
    except ImportError as error:
        package, hint = simulators()[name].dist, ""
        if package and name in package.metadata.get_all("Provides-Extra", []):
            hint = install_hint(name, package.name)
        raise InputError.at(file, f"simulation: the simulator '{name}' cannot be loaded: {error}", hint) from error


def check_python(file: Path) -> None:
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


def check_program(word: str, project: Project, key: str) -> None:
    if "{" in word or shutil.which(str(project.folder.resolve() / word) if "/" in word else word):
        return
    hint = "give each argument as an item of its own" if " " in word else ""
    if os.path.isfile(project.folder / word):
        hint = "make it executable, or name its interpreter first" if "/" in word else f"write './{word}'"
    raise InputError.at(project.settings_file, f"{key}.command: cannot find the program '{word}'", hint)
