"""The file that tells, beside a target's other files, which robots they hold. Reading it runs nothing of a model's."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.targets.robots.description import Robot

ROBOTS_FILE = "robots.json"


def robots_file(robots: Mapping[str, Robot]) -> dict[str, str]:
    """Its text by its name. Plain robots need none. A model's parts and its URDF are left to the simulator's files."""
    if all(robot.is_plain for robot in robots.values()):
        return {}
    brief = {}
    for id, robot in robots.items():
        brief[id] = replace(robot, model=robot.model and replace(robot.model, urdf="", parts=()))
    return {ROBOTS_FILE: msgspec.json.format(msgspec.json.encode(brief)).decode() + "\n"}


def stored_robots(files: Mapping[str, str]) -> dict[str, Robot]:
    """By id, from a target's files for one scene. Empty if all its robots are plain."""
    try:
        return msgspec.json.decode(files.get(ROBOTS_FILE, "{}"), type=dict[str, Robot])
    except msgspec.DecodeError as error:
        raise InputError.at(ROBOTS_FILE, f"the file is damaged: {error}", "run 'situate concretise' again") from None


def model_files(files: Mapping[str, str]) -> dict[str, str]:
    """The digests that the files of the robots' models had when the target's files were made of them, by name."""
    digests: dict[str, str] = {}
    for robot in stored_robots(files).values():
        if robot.model:
            digests |= robot.model.files
    return digests
