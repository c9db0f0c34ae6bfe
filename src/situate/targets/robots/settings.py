"""The parameters of the catalogue's type `drive`."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from situate.targets.robots.description import Drive

DRIVE_TYPE = "drive"
DRIVE: dict[str, Any] = {
    "height": 0.1,
    "colour": [0.2, 0.4, 0.8],
    "max_speed": 1.0,
    "max_turn": 3.0,
    "acceleration": 2.0,
    "rays": 36,
    "range": 8.0,
    "drive": "differential",
    "max_steering": 0.6,
    "wheelbase": None,
    "field_of_view": None,
    "lidar": None,
    "model": None,
    "args": None,
    "packages": None,
    "wheels": None,
    "steering": None,
}
"""With their defaults. `DriveSettings` checks those that have none."""

_Positive = Annotated[float, Meta(gt=0, lt=1e6)]
_Coordinate = Annotated[float, Meta(gt=-1e3, lt=1e3)]
_Name = Annotated[str, Meta(min_length=1)]


class DriveSettings(Struct, frozen=True, kw_only=True):
    height: float
    max_speed: float
    max_turn: float
    acceleration: float
    rays: float
    range: float
    drive: Drive
    max_steering: _Positive
    wheelbase: _Positive | None = None
    field_of_view: _Positive = math.tau
    lidar: _Name | Annotated[list[_Coordinate], Meta(min_length=3, max_length=4)] | None = None
    model: _Name | None = None
    args: dict[str, str | bool | int | float] = {}
    packages: dict[str, _Name] = {}
    wheels: list[_Name] = []
    steering: list[_Name] = []


def drive_settings(parameters: Mapping[str, object]) -> DriveSettings:
    """Raises ValueError, in words for the user."""
    stated = {name: value for name, value in {**DRIVE, **parameters}.items() if value is not None}
    if stated["drive"] not in ("differential", "car", "omni"):
        raise ValueError(f'\'drive\' is "differential", "car" or "omni", and not {stated["drive"]!r}')
    try:
        settings = msgspec.convert(stated, DriveSettings)
    except msgspec.ValidationError as error:
        name = str(error).rpartition("$.")[2].rstrip("`").partition("[")[0]
        raise ValueError(f"'{name}' must be {_EXPECTED.get(name, 'a number above 0')}") from None
    limits = settings.range, settings.max_speed, settings.max_turn, settings.acceleration
    if not (1 <= settings.rays <= 10000 and min(limits) > 0):
        raise ValueError("a drive has 1 to 10000 rays, and its range, max_speed, max_turn and acceleration are above 0")
    if settings.field_of_view > math.tau + 0.01:
        radians = math.radians(settings.field_of_view)
        raise ValueError(f"'field_of_view' is in radians: {settings.field_of_view:g} degrees are {radians:.3f}")
    if settings.max_steering >= 1.5:
        raise ValueError("'max_steering' is in radians, and below 1.5")
    _check_combination(settings)
    if settings.field_of_view > math.tau - 0.01:  # as 6.28 is meant
        return msgspec.structs.replace(settings, field_of_view=math.tau)
    return settings


def _check_combination(settings: DriveSettings) -> None:
    if settings.drive != "car" and (settings.steering or settings.wheelbase):
        raise ValueError("'steering' and 'wheelbase' are for drive = \"car\"")
    if isinstance(settings.lidar, list) and settings.lidar[2] <= 0:
        raise ValueError("the lidar's z is its height above the floor, and must be above 0")
    if settings.model is None:
        if settings.wheels or settings.steering or settings.args or settings.packages:
            raise ValueError("'wheels', 'steering', 'args' and 'packages' need a 'model'")
        if isinstance(settings.lidar, str):
            raise ValueError("without a 'model', the 'lidar' is a place: [x, y, z], or [x, y, z, heading]")
    elif settings.wheelbase:
        raise ValueError("the 'wheelbase' of a robot with a 'model' follows from its wheels")


_EXPECTED = {
    "lidar": "the name of a link, or a place in metres: [x, y, z], or [x, y, z, heading]",
    "model": 'the name of a file, such as "robot.urdf"',
    "args": 'a table of xacro\'s arguments, such as { prefix = "front_" }',
    "packages": 'a table of folders, such as { my_description = "../src/my_description" }',
    "wheels": 'a list of joints, such as ["left_wheel_joint", "right_wheel_joint"]',
    "steering": 'a list of joints, such as ["left_steering_joint", "right_steering_joint"]',
}
