"""Hands the robot's sensors to MRPT's reactive navigator, and its commands to the drive. It decides nothing."""

import ctypes
import math
import os
from pathlib import Path

CONFIGURATION = "/usr/share/mrpt/config_files/navigation-ptgs/reactive2d_config.ini"
BUILD = Path(__file__).parent / "build"
RADIUS = 0.35  # the robot's 0.25 m, and the margin that ir-sim adds by itself
LIDAR_RANGE = 10.0  # as in situate.toml


def doubles(values):
    return (ctypes.c_double * len(values))(*values)


class Navigator:
    """The functions of mrpt_shim.cpp."""

    def __init__(self):
        shim = BUILD / "mrpt_shim.so"
        if not shim.exists():
            raise FileNotFoundError("the shim is not compiled; run `sh build.sh` in the project's folder")
        self.shim = ctypes.CDLL(str(shim))
        self.shim.navigator_start.restype = ctypes.c_void_p
        handle = self.shim.navigator_start(os.fsencode(CONFIGURATION), os.fsencode(BUILD), ctypes.c_double(RADIUS))
        if not handle:
            raise RuntimeError(f"MRPT could not start with {CONFIGURATION}; the log says why")
        self.handle = ctypes.c_void_p(handle)

    def go_to(self, x, y):
        self.shim.navigator_go_to(self.handle, ctypes.c_double(x), ctypes.c_double(y))

    def step(self, time, pose, velocity, echoes):
        """From x, y and heading, speed and turn, and each echo's bearing and distance, to a speed and a turn."""
        points = []
        for bearing, distance in echoes:
            points += distance * math.cos(bearing), distance * math.sin(bearing)
        command = doubles([0, 0])
        self.shim.navigator_step(self.handle, doubles([time, *pose, *velocity]), doubles(points), len(echoes), command)
        return tuple(command)


class Controller:
    def __init__(self):
        self.navigator = Navigator()

    def step(self, observation):
        for message in observation["messages"]:
            if message["name"] == "goTo":
                self.navigator.go_to(message["args"]["x"], message["args"]["y"])

        sensors = observation["sensors"]
        pose = sensors["pose"]["x"], sensors["pose"]["y"], sensors["pose"]["heading"]
        spacing = math.tau / len(sensors["lidar"])
        echoes = [(ray * spacing, metres) for ray, metres in enumerate(sensors["lidar"]) if metres < LIDAR_RANGE]
        speed, turn = self.navigator.step(observation["t"], pose, (sensors["speed"], sensors["turn"]), echoes)
        return {"command": {"speed": speed, "turn": turn}}
