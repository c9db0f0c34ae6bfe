"""What a ragged map of 50 x 30 m at 3 cm costs: python -m tests.benchmarks.site

Loading is set beside decoding the image alone, and a run beside the same run in a bare walled hall. The cart has a
lidar, and drives 10 cm from a ragged wall or down the middle of the rooms, among 40 site objects. Times are CPU
times. `map_run` has a robot that scrapes along the walls.
"""

import io
import pickle
import tempfile
import time
from pathlib import Path

import msgspec
import numpy
from PIL import Image

from situate.campaign.systems import config_of
from situate.model.context import AbstractTest, ContextObject
from situate.model.trace import TRACE_VERSION, Header, Record
from situate.oracle.judge import judge
from situate.placement.scene import Placer
from situate.project.loader import open_project
from situate.semantics.world import World
from situate.simulate.runner import run
from tests.benches import job_of
from tests.floor_plans import write_map, write_site

SECONDS, CELL, CRATES, ROUNDS = 60, 0.03, 40, 3
MODEL = """
property Clear for { c: Cart }: always clearance(c) > 0 m
test Middle { cart: Cart; cart at (1 m, 3.6 m, 0 deg) }
test Along { cart: Cart; cart at (1 m, 0.45 m, 0 deg) }
test Walked { cart: Cart; cart at (1 m, 3.6 m, 0 deg); g: Guest; g at (3 m, 6 m); at 1 s: move g to (46 m, 26 m) }
test Anywhere { cart: Cart; g: Guest; h: Guest; sees(cart, g, 3 m); reachable(cart, crate0); clearance(cart) > 0.4 m }
"""
DRIVES = "return {'command': {'speed': 0.7 * (sensors['lidar'][0] > 0.5)}}"


def ragged():
    """Eight by four rooms with doors of 1.2 m, and an aisle along the bottom. Each wall is frayed on both sides."""
    random, shades = numpy.random.default_rng(0), numpy.full((1000, 1667), 254, numpy.uint8)
    for rows, spacing, doors in (shades, 248, range(80, 1667, 207)), (shades.T, 207, [5, *range(100, 1000, 248)]):
        for row in range(0, len(rows) - 4, spacing):
            wall = random.random((5, rows.shape[1])) < numpy.array([[0.5], [1], [1], [1], [0.5]])
            for door in doors if 0 < row < len(rows) - spacing else ():
                wall[:, door : door + 40] = False
            rows[row : row + 5][wall] = 0
    return shades


def timed(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return result, time.process_time() - start


def placer_of(project, name):
    written = project.specification.tests[name]
    objects = tuple(ContextObject(one.name, one.type) for one in written.fragment.variables)
    spatial, events = written.fragment.conditions, written.events
    test = AbstractTest(objects=objects, spatial=spatial, events=events, subject="cart", until=SECONDS)
    return Placer(project.specification, test)


def speeds(project, name):
    """Simulated seconds for each second of CPU, at best: of the run, and of the run with its judging."""
    config, job = config_of(project), job_of(project, placer_of(project, name).place(0))
    header = msgspec.json.encode(Header(version=TRACE_VERSION)) + b"\n"
    traces = [io.BytesIO() for _ in range(ROUNDS)]
    running = min(timed(run, config, job, trace)[1] for trace in traces)
    records = msgspec.json.Decoder(Record).decode_lines(header + traces[0].getvalue())
    judging = min(timed(judge, project.specification, records)[1] for _ in range(ROUNDS))
    return SECONDS / running, SECONDS / (running + judging)


def crates():
    """Eight in a row, clear of the cart's ways."""
    for n in range(CRATES):
        x, y = 47.5 - n % 8 * 6.2, (28.5, 24.0, 20.5, 13.0, 9.5)[n // 8]
        yield f"crate{n}: Crate; crate{n} at ({x:.1f} m, {y} m)\n"


def main(folder):
    objects = "".join(crates())
    write_map(folder / "map", ragged(), CELL, (0, 0, 0))
    write_site(folder / "map", f'{MODEL}site "floor.yaml" {{ {objects} }}', body=DRIVES)
    bare = write_site(folder / "bare", f"{MODEL}site {{ hall: Hall; hall at (25 m, 15 m)\n{objects} }}", body=DRIVES)
    for file in bare.glob("*.scn"):
        file.write_text(file.read_text().replace("area(10 m, 6 m)", "area(50 m, 29.7 m)"))

    open_project(bare)  # loads the libraries
    hall, without = timed(lambda: open_project(bare))
    _, decoding = timed(lambda: Image.open(folder / "map/floor.pgm").convert("RGBA"))
    project, loading = timed(lambda: open_project(folder / "map"))
    floor = World(project.specification).floor
    print(f"{len(floor.walls.ends):,} edges, {len(floor.walls.boxes):,} boxes")
    print(f"pickled: {len(pickle.dumps(project.specification.site.map)):,} bytes")
    print(f"loading: {loading:.2f} s; without the map {without:.2f} s; decoding the image {decoding:.3f} s")
    _, placing = timed(lambda: [placer_of(project, "Anywhere").place(seed) for seed in range(50)])
    _, in_hall = timed(lambda: [placer_of(hall, "Anywhere").place(seed) for seed in range(50)])
    print(f"preparing and placing a test: {20 * placing:.0f} ms; in the hall {20 * in_hall:.0f} ms")
    for name in "Middle", "Along", "Walked":
        (on_map, judged), (in_hall, _) = speeds(project, name), speeds(hall, name)
        print(f"{name}: {on_map:.0f} times real time, {judged:.0f} with judging; {on_map / in_hall:.2f} of the hall's")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
