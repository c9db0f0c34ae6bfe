"""Finds what would keep a system of ROS 2 nodes from being tested fairly, before anything runs."""

import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path

from situate.base.diagnostic import Diagnostic, InputError, Place, warning
from situate.base.extras import install_hint
from situate.base.text import read_text
from situate.project.loader import Project
from situate.project.settings import SIZE_LIMIT
from situate.project.settings_errors import place_of
from situate.simulate.adapter import declared_units, simulators
from situate.simulate.job import RunConfig


def check_ros2(project: Project, config: RunConfig, *, is_remote: bool) -> None:
    """Of all the systems that a run may start."""
    for name, sut in config.suts.items():
        if sut.ros2 is None:
            continue
        place = _place(project, name)
        if config.simulation.command:
            problem = "a simulator's command starts the system under test itself"
            raise InputError.at(place, f"sut.{name}.ros2: {problem}", "remove 'ros2', or simulation.command")
        for library in ("rosbags",) if is_remote else ("rosbags", "cyclonedds"):
            if importlib.util.find_spec(library) is None:
                raise InputError.at(place, f"sut.{name}.ros2: {library} is not installed", install_hint("ros2"))
        if not is_remote:
            _check_machine(name, place)
            _check_drive(config.simulation.simulator, bool(sut.ros2.topics.cmd_vel), name, place)
        from situate.sut.ros2.mappings import BadMapping, Mappings

        try:
            Mappings(sut.ros2, config.specification, config.folder, config.specification.subject or "")
        except BadMapping as error:
            raise InputError.at(_place(project, name, *error.key), f"sut.{name}.{error.problem}", error.hint) from None


def unmapped(project: Project) -> Iterator[Diagnostic]:
    """Requirements on an action or an output that has no topic cannot be judged."""
    specification = project.specification
    actions = [name for name, signal in specification.signals.items() if signal.kind == "action"]
    subject = specification.subject or ""
    attributes = specification.metamodel.attributes_of(subject) if subject else {}
    outputs = [name for name in attributes if specification.is_output(subject, name)]
    for name, sut in project.settings.sut.items():
        if sut.ros2 is None:
            continue
        mapped = {entry.name for entry in sut.ros2.actions}
        mapped.update(*(entry.values for entry in sut.ros2.outputs))
        for kind, declared in ("action", actions), ("output", outputs):
            for lacking in (one for one in declared if one not in mapped):
                problem = f"sut.{name}.ros2: no topic carries the {kind} '{lacking}', so the nodes cannot give it"
                yield warning(_place(project, name), problem, f"add it under [[sut.{name}.ros2.{kind}s]]")


def _check_machine(name: str, place: Place) -> None:
    if sys.platform != "linux" or not Path("/proc/net/udp").exists():
        raise InputError.at(place, f"sut.{name}.ros2: testing ROS 2 nodes needs Linux", "use a container, or WSL 2")


def _check_drive(simulator: str, is_driven: bool, name: str, place: Place) -> None:
    commands = declared_units(simulators()[simulator].load(), "command")
    if is_driven and commands and not {"speed", "turn"} <= commands.keys():
        problem = f"sut.{name}.ros2: the simulator '{simulator}' has no drive for a Twist"
        raise InputError.at(place, problem, f"it takes {', '.join(commands)}, and a Twist gives speed and turn")


def _place(project: Project, sut: str, *keys: str | int) -> Place:
    return place_of(project.settings_file, read_text(project.settings_file, SIZE_LIMIT), ["sut", sut, "ros2", *keys])
