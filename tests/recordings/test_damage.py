"""No damage to a recording gives anything but verdicts or a diagnostic."""

import gzip
from functools import partial

import pytest

from situate.campaign.judging import judge_traces
from situate.project.loader import open_project
from tests.damage import damaged, survives
from tests.projects import write_project
from tests.recordings.samples import TURTLE, VOCABULARY
from tests.recordings.test_ros import ROBOT, TRACKS, odom, tf, tracks, write_bag

REQUIREMENTS = """
shape Robot: disc(0.2 m)
shape Crate: box(1 m .. 2 m, 1 m)
property Slow for { r: Robot; h: Human }: always (distance(r, h) < 2 m implies eventually [0 s, 1 s] r.speed < 1 m/s)
property Clear for { r: Robot; c: Crate }: always (gap(r, c) > 0.1 m or r.mode == "idle")
scenario Stops {
  initial { r: Robot; h: Human; r follows h }; trigger { A -> r: seen(h) }
  assert within 1 s { r -> B: drive(v) where v < 1 m/s }
}
"""
TRACE = b"""\
{"kind": "header", "version": 1, "until": 5, "unrecorded": ["stop"]}
{"t": 0, "kind": "appear", "id": "r", "type": "Robot", "values": {"x": 0, "y": 0, "speed": 0.5, "mode": "idle"}}
{"t": 0, "kind": "appear", "id": "h", "type": "Human", "values": {"x": 1, "y": 0, "age": 8}}
{"t": 0, "kind": "link", "from": "r", "relation": "follows", "to": "h"}
{"t": 1, "kind": "change", "id": "r", "values": {"x": 0.5, "battery": 80, "docked": false}}
{"t": 1, "kind": "message", "name": "seen", "args": {"who": "h"}, "from": "A", "to": "r"}
{"t": 2, "kind": "message", "name": "drive", "args": {"v": 0.5}, "from": "r"}
{"t": 3, "kind": "unlink", "from": "r", "relation": "follows", "to": "h"}
{"t": 4, "kind": "disappear", "id": "h"}
{"t": 9, "kind": "end"}
"""
LONG = b"""\
t (s),id,type,x,y,speed (km/h),mode,age,follows,message,who,v,to
0,r,Robot,0,0,1.8,idle,,h
0,h,Human,1,0,0,,8
1,r,Robot,0.5,0,1 m/s,none,,h,seen,h,,r
1.5,,,,,,,,,drive,,0.5
2,h,Human,1.25,0,0,,8
"""
WIDE = b"""\
Field run 7
time;r.type;r.x;r.y;r.docked;h.type;h.x;h.y
2024-02-29T23:59:59Z;Robot;0;0;yes;Human;1,5;0
2024-03-01T00:00:00Z;Robot;1.000,5;0;no;;;
"""
SCENE = b"""{"version": 1, "subject": "r", "links": [{"from": "q", "relation": "follows", "to": "k"}], "objects": [
{"id": "c", "type": "Crate", "shape": "box", "x": 5, "y": 0, "heading": 0.3, "length": 2, "width": 1},
{"id": "q", "type": "Robot", "x": 0, "y": 3, "values": {"mode": "idle"}},
{"id": "k", "type": "Human", "x": 0, "y": 5}
]}"""
SEEDS = range(120)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    mapping = f'[recording]\nframe = "map"\n{ROBOT}{TRACKS}'
    return open_project(write_project(tmp_path_factory.mktemp("project"), TURTLE, VOCABULARY + REQUIREMENTS, mapping))


def evaluate(project, trace, scene=None):
    return judge_traces(project, [trace], scene=scene)


def flipped(random, content):
    content = bytearray(content)
    for _ in range(random.choice([1, 1, 3])):
        content[random.randrange(len(content))] = random.choice([0, 1, 127, 255, random.randrange(256)])
    return content[: random.randrange(len(content))] if random.random() < 0.1 else content


@pytest.mark.parametrize(("name", "content"), [("a.jsonl", TRACE), ("long.csv", LONG), ("wide.csv", WIDE)], ids=len)
def test_text(project, tmp_path, name, content):
    survives(partial(evaluate, project), tmp_path / name, content, SEEDS)


@pytest.mark.parametrize(("name", "content"), [("a.jsonl.gz", TRACE), ("a.csv.gz", LONG)], ids=len)
def test_gzip(project, tmp_path, name, content):
    survives(partial(evaluate, project), tmp_path / name, gzip.compress(content, mtime=0), SEEDS, flipped)


def test_a_scene(project, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(TRACE)
    survives(partial(evaluate, project, tmp_path / "a.jsonl"), tmp_path / "scene.json", SCENE, SEEDS, damaged)


@pytest.mark.parametrize("form", ["bag", "db3", "mcap"])
def test_a_bag(project, tmp_path, form):
    messages = [tf(0, "map", "odom", 1), odom(0, 1), tracks(0.5, (7, 1, 2)), odom(1, 2)]
    path = write_bag(tmp_path, messages, form)
    content = (path if form == "bag" else path / f"run.{form}").read_bytes()
    survives(partial(evaluate, project), tmp_path / f"damaged.{form}", content, SEEDS[: len(SEEDS) // 15], flipped)
