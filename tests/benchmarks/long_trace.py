"""File to verdict for 50 objects that move at 10 Hz, against the vacuum cleaner's requirements.

python -m tests.benchmarks.long_trace [MINUTES ...]

Each length is judged by `situate evaluate`, with coverage and constraints. Times are that process's whole CPU time.
"""

import math
import sys
import tempfile
from random import Random

import msgspec

from situate.model.trace import Appeared, Changed, End, Message
from tests.benchmarks.processes import evaluated
from tests.projects import VACUUM

TYPES = ["Robot", *["Adult"] * 25, *["Child"] * 10, *["Cat"] * 7, *["Dog"] * 7]
SIZE = 20  # metres


def records(minutes):
    """Everyone wanders through one hall. The robot is told of those who come near, and slows down and alerts them."""
    random, near, slow_until = Random(0), set(), 0
    poses = [[random.uniform(-9, 9), random.uniform(-9, 9), random.uniform(-3, 3)] for _ in TYPES]
    yield Appeared(0, "hall", "LivingRoom", {"x": 0, "y": 0, "heading": 0, "length": SIZE, "width": SIZE})
    yield from (Appeared(0, f"o{at}", type) for at, type in enumerate(TYPES))
    for tick in range(int(minutes * 600)):
        now = tick / 10
        for at, pose in enumerate(poses):
            speed = random.uniform(0.3, 1) if at else 0.05 if now < slow_until else 0.3
            pose[2] = math.atan2(-pose[1], -pose[0]) if max(map(abs, pose[:2])) > 9 else pose[2] + random.gauss(0, 0.1)
            pose[:2] = pose[0] + speed * math.cos(pose[2]) / 10, pose[1] + speed * math.sin(pose[2]) / 10
            values = zip(("x", "y", "heading", "speed"), (*pose, speed), strict=True)
            yield Changed(now, f"o{at}", {name: round(value, 4) for name, value in values})
        if tick % 10 == 0:
            yield Changed(now, "o0", {"battery": round(100 - now / 60 % 80)})
        before, near = near, {at for at in range(1, len(poses)) if math.dist(poses[0][:2], poses[at][:2]) < 0.99}
        slow_until = now + 1.5 if near else slow_until
        for at in sorted(near - before):
            yield Message(now, "humanDetected" if at <= 35 else "animalDetected", {"who": f"o{at}"})
            yield Message(now, "alert", {"who": f"o{at}"})
    yield End(minutes * 60)


def write(path, minutes):
    with open(path, "wb") as file:
        file.writelines(msgspec.json.encode(record) + b"\n" for record in records(minutes))


def main(*lengths):
    for minutes in map(float, lengths or (6, 60)):
        with tempfile.TemporaryDirectory() as folder:
            write(f"{folder}/hall.jsonl", minutes)
            (seconds, megabytes, *_), judgements = evaluated(VACUUM, f"{folder}/hall.jsonl")
        assert judgements["R2"]["verdict"] == "satisfied"
        print(f"{minutes:g} min: {seconds:.1f} s, {minutes * 60 / seconds:.0f} times real time, {megabytes:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
