"""What a bag shows of a robot's sensors. A trace has none of it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from situate.model.lidar import Lidar

Scans = Literal["recorded", "recomputed", "none"]
"""Where a bag's scans come from: from the run itself, or from its trace, and so without the sensors' faults."""


class Pose(Struct, frozen=True):
    x: float
    y: float
    heading: float


class Reading(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Of one robot at one step. What is None, the robot lacks, or a fault has dropped."""

    time: int  # microseconds
    robot: str
    pose: Pose | None = None
    speed: float | None = None
    turn: float | None = None
    lateral: float | None = None
    ranges: list[float | None] | None = None  # JSON has null for an infinite one
    lidar: Lidar | None = None  # with the first ranges


class Sensed(NamedTuple):
    readings: Sequence[Reading] = ()
    is_recomputed: bool = False
    problem: str = ""  # why scans are missing

    @property
    def scans(self) -> Scans:
        if not any(reading.ranges for reading in self.readings):
            return "none"
        return "recomputed" if self.is_recomputed else "recorded"


def recorded_readings(lines: bytes) -> Sensed:
    """A run that crashed may have left half a line."""
    return Sensed(msgspec.json.Decoder(Reading).decode_lines(lines[: lines.rfind(b"\n") + 1]))


def as_standard(value: object, kind: Any) -> Any:
    """None for a sensor that has a standard name and another form, as an adapter is free to give it."""
    with suppress(msgspec.ValidationError):
        return msgspec.convert(value.tolist() if hasattr(value, "tolist") else value, kind)
    return None
