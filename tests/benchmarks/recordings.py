"""`situate evaluate` on many recordings, and on bags that are mostly images, beside rosbags' own reader.

python -m tests.benchmarks.recordings [FILES [SECONDS]]

FILES recordings of a minute in a crowded hall are judged on one job and on two. Each bag has SECONDS of odometry at
20 Hz, with or without images of 0.9 MB at 10 Hz. All figures are of whole processes, with the files in the page cache.
"""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks import long_trace
from tests.benchmarks.processes import evaluated, timed
from tests.projects import VACUUM, write_project
from tests.recordings import camera_bags

SITUATE = Path(sys.executable).with_name("situate")
IMAGE = 640 * 480 * 3  # bytes
SLOW = "property Slow for { r: Robot }: always r.speed <= 1 m/s"
MAPPING = '[[recording.objects]]\ntopic = "/odom"\nid = "r"\ntype = "Robot"\n'

PEER = """
import sys
from pathlib import Path
from rosbags.highlevel import AnyReader

with AnyReader([Path(sys.argv[1])]) as reader:
    odometry = [connection for connection in reader.connections if connection.topic == "/odom"]
    messages = (reader.deserialize(data, one.msgtype) for one, _, data in reader.messages(odometry))
    print(sum(message.twist.twist.linear.x <= 1 for message in messages))
"""
"""It decodes the odometry, and neither judges it nor hashes the file."""

HASHING = """
import hashlib, sys, time
started = time.process_time()
hashlib.file_digest(open(sys.argv[1], "rb"), "sha256")
print(time.process_time() - started)
"""


def many_files(folder, count):
    folder.mkdir()
    long_trace.write(folder / "0.jsonl", 1)
    for number in range(1, count):
        shutil.copyfile(folder / "0.jsonl", folder / f"{number}.jsonl")
    print(f"{count} recordings of a minute\njobs  seconds  CPU seconds")
    results = []
    for jobs in "1", "2":
        started = time.monotonic()
        finished = timed(SITUATE, "evaluate", VACUUM, folder, "--json", "--jobs", jobs)
        print(f"{jobs:>4}  {time.monotonic() - started:7.1f}  {finished.seconds:11.1f}")
        results.append(json.loads(finished.output)["traces"])
    assert results[0] == results[1] and len(results[0]) == count


def bags(folder, seconds):
    project = write_project(folder / "project", ":Robot a owl:Class .", SLOW, MAPPING)
    odometry, images = [k / 20 for k in range(seconds * 20)], [k / 10 for k in range(seconds * 10)]
    print(f"\n{seconds} s of odometry, in CPU seconds")
    print("format       MB  without images  with images  of which SHA-256  rosbags, with images")
    for form in camera_bags.FORMS:
        bare = camera_bags.write(folder / "bare", form, odometry, [], IMAGE)
        heavy = camera_bags.write(folder / "heavy", form, odometry, images, IMAGE)
        file = heavy / "run.db3" if heavy.is_dir() else heavy
        evaluated(project, bare)  # fills the caches
        (without, plain), (whole, judgements) = evaluated(project, bare), evaluated(project, heavy)
        assert judgements == plain and plain["Slow"]["verdict"] == "satisfied"
        peer = timed(sys.executable, "-c", PEER, heavy)
        assert int(peer.output) == len(odometry)
        hashing = float(timed(sys.executable, "-c", HASHING, file).output)
        times = f"{without.seconds:14.2f}  {whole.seconds:11.2f}  {hashing:16.2f}  {peer.seconds:20.2f}"
        print(f"{form:9}  {file.stat().st_size / 1e6:4.0f}  {times}")
        for made in "bare", "heavy":
            shutil.rmtree(folder / made)


def main(files=24, seconds=60):
    with tempfile.TemporaryDirectory() as folder:
        many_files(Path(folder, "many"), int(files))
        bags(Path(folder), int(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
