"""A run in a ragged map of 50 x 30 m at 3 cm, beside the same in one bare room: python -m tests.benchmarks.map_run

The robot wanders for a minute and turns away from what its lidar sees; or it scrapes along the walls. Times are CPU
times of the whole run, with building the model and writing the trace, and the least of a few rounds.
"""

import io
import tempfile
import time
from pathlib import Path

import numpy
from msgspec.structs import replace

from situate.campaign.systems import config_of
from situate.project.loader import open_project
from situate.semantics.floor import floor_of
from situate.simulate.runner import run
from tests.benches import PYTHON, job_of, scene_of, thing
from tests.floor_plans import roomless, write_map, write_site

SECONDS = 60
ROUNDS = 3
WANDERS = """
ahead = min(sensors["lidar"][index * len(sensors["lidar"]) // 36] for index in (-3, -2, -1, 0, 1, 2, 3))
return {"command": {"speed": 0.8, "turn": 0.05} if ahead > 0.7 else {"speed": 0, "turn": 1.5}}
"""
SCRAPES = "return {'command': {'speed': 0.8, 'turn': 0.1}}"


def ragged():
    """Rooms of 6 m with a door in each wall. The walls' faces have the specks of a map that a robot has made."""
    random = numpy.random.default_rng(0)
    rows, columns = numpy.mgrid[:1000, :1667]
    is_door = ((rows % 200 - 100) ** 2 < 400) | ((columns % 200 - 100) ** 2 < 400)
    is_door &= (rows > 5) & (rows < 990) & (columns > 5) & (columns < 1660)
    depth = numpy.minimum(rows % 200, columns % 200)
    is_wall = ((depth >= 1) & (depth < 3)) | ((depth < 4) & (random.random(rows.shape) < 0.5))
    return numpy.where(is_wall & ~is_door, 0, 254).astype(numpy.uint8)


def seconds_of(project, scene):
    config, job, spent = config_of(project), job_of(project, scene), []
    for _ in range(ROUNDS):
        started = time.process_time()
        run(config, job, io.BytesIO())
        spent.append(time.process_time() - started)
    return min(spent), sum(map(len, job.files.values()))


def main():
    for number, (name, body, rays) in enumerate(
        [("wanders", WANDERS, 36), ("wanders", WANDERS, 360), ("scrapes", SCRAPES, 36)]
    ):
        toml = f'[target.mujoco.catalogue]\nThing = "solid"\nCart = {{ type = "drive", rays = {rays} }}'
        toml = PYTHON.replace("controller.py", f"controller{number}.py") + toml
        with tempfile.TemporaryDirectory() as folder:
            projects = []
            for part, site in ("map", 'site "floor.yaml"'), ("room", ""):
                home = write_site(Path(folder, part), site, toml, body=body)
                (home / "controller.py").rename(home / f"controller{number}.py")  # modules stay imported
                write_map(home, ragged(), 0.03, (-21.0, -15.0, 0.0))
                projects.append(open_project(home))
            pieces = len(floor_of(projects[0].specification.site.map).walls.boxes)
            in_map, size = seconds_of(projects[0], replace(roomless(thing("Cart", 1, 1)), until=SECONDS))
            in_room, _ = seconds_of(projects[1], scene_of(until=SECONDS))
        print(
            f"{name}, {rays} rays, {pieces} pieces, files of {size / 1000:.0f} kB: {SECONDS / in_map:.0f} times real "
            f"time, and {in_map / in_room:.1f} times as long as in a bare room"
        )


if __name__ == "__main__":
    main()
