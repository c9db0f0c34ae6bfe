"""The `[sut.NAME]` tables of `situate.toml`."""

import math
import re
from typing import Annotated

from msgspec import Meta, Struct

from situate.base.diagnostic import suggest
from situate.sut.ros2_settings import Ros2Settings, placeholders

Seconds = Annotated[float, Meta(ge=0.001, le=1e6)]


class SutSettings(Struct, frozen=True, forbid_unknown_fields=True):
    python: str | None = None  # `FILE.py:Class` or `module:Class`
    command: list[str] = []  # a program and its arguments
    parameters: dict[str, float] = {}
    tunable: dict[str, tuple[float, float]] = {}  # the parameters that a search may change, each from low to high
    files: list[str] | None = None  # patterns for all else that it reads; with them, its runs can be reused
    step_limit: Seconds = 10.0  # by the clock, for one reply
    address: str | None = None  # of a net's system: `HOST:PORT`; with `command`, of the server that it starts
    ros2: Ros2Settings | None = None  # with it, `command` starts ROS 2 nodes

    def __post_init__(self) -> None:
        if self.python is not None and self.command:
            raise ValueError("give 'python' or 'command', not both")
        if self.python is not None:
            source, _, name = self.python.rpartition(":")
            if not source or not name:
                raise ValueError("'python' names a file and a class in it, such as \"controller.py:Controller\"")
        if not all(map(math.isfinite, self.parameters.values())):
            raise ValueError("parameters must be finite numbers")
        for name, (low, high) in self.tunable.items():
            if name not in self.parameters:
                hint = suggest(name, self.parameters) or "give its present value there"
                raise ValueError(f"the tunable '{name}' is none of the 'parameters'; {hint}")
            if not (low < high and math.isfinite(high - low)):
                raise ValueError(f"the range of '{name}' must go from a lower number to a higher one")
            if not low <= self.parameters[name] <= high:
                raise ValueError(f"'{name}' is {self.parameters[name]:g}, outside its range from {low:g} to {high:g}")
        if self.address is not None:
            self._check_address(self.address)
        if self.ros2 is not None:
            self._check_ros2()

    def _check_ros2(self) -> None:
        if not self.command or self.address:
            raise ValueError("'ros2' needs a 'command' that starts the nodes, and no 'python' or 'address'")
        # A search would otherwise tune what no node hears of.
        for name in sorted(self.parameters.keys() - placeholders(self.command)):
            example = f'"--ros-args", "-p", "{name}:={{{name}}}"'
            raise ValueError(f"the parameter '{name}' reaches no node; pass it on in 'command', as in {example}")

    def _check_address(self, address: str) -> None:
        found = re.fullmatch(r"[^/\s]+:([0-9]{1,5})", address)
        if not found or int(found[1]) > 65535:
            raise ValueError("'address' is a host and a port, such as \"127.0.0.1:9000\"")
        if self.python:
            raise ValueError("give 'python' or 'address', not both")
        if int(found[1]) == 0 and not any("{port}" in word for word in self.command):
            raise ValueError("the port 0 stands for a free one, which 'command' must pass on as {port}")
