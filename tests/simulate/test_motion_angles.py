"""A robot that reverses or slides into a person closes in on them, whichever way it faces."""

import io
import math

import pytest

from situate.campaign.judging import judge_traces
from situate.campaign.systems import config_of
from situate.model import event as e
from situate.model.expression import MOTION_ANGLE
from situate.semantics import geometry
from situate.simulate import runner
from situate.simulate.adapters import mujoco_robot
from situate.simulate.walking.surroundings import lane_of
from tests.benches import PYTHON, controller, job_of, project_with, scene_of, thing
from tests.simulate.test_contacts import instants

pytestmark = pytest.mark.usefixtures("play")  # which clears the controllers' modules away

REQUIREMENTS = """
property Gentle for { c: Cart; g: Guest }: always (touches(c, g) implies closingSpeed(c, g) < 0.5 m/s)
property InTime for { c: Cart; g: Guest }: always (gap(c, g) > 0.1 m implies timeToCollision(c, g) > 0.5 s)
"""


def run(folder, command, scene):
    catalogue = '[target.mujoco.catalogue]\nThing = "solid"\nCart = { type = "drive", drive = "omni" }\n'
    project = project_with(folder, controller(f"return {{'command': {command}}}"), REQUIREMENTS, PYTHON + catalogue)
    sink = io.BytesIO()
    runner.run(config_of(project), job_of(project, scene), sink)
    return project, sink


def verdicts(folder, project, sink):
    (folder / "trace.jsonl").write_bytes(sink.getvalue())
    (result,) = judge_traces(project, [folder / "trace.jsonl"])
    assert not result.warnings
    return {one.verdict for one in result.requirements.values()}


@pytest.mark.parametrize("is_reported", [True, False])
@pytest.mark.parametrize(("speed", "lateral"), [(0, 0.8), (-0.8, 0), (-0.48, -0.64)])
def test_a_robot_that_slides_or_reverses_into_a_person_is_convicted(tmp_path, monkeypatch, speed, lateral, is_reported):
    if not is_reported:  # as by an adapter that knows only speeds
        monkeypatch.setattr(mujoco_robot, "motion_of", lambda heading, vx, vy: {"speed": math.hypot(vx, vy)})
    scene = scene_of(thing("Guest", 1.5 * speed, 1.5 * lateral), until=1.4)
    project, sink = run(tmp_path, {"speed": speed, "lateral": lateral}, scene)
    assert verdicts(tmp_path, project, sink) == {"violated"}
    pairs = ((world.entity("cart"), world.entity("guest")) for _, world in instants(project, scene, sink))
    at_impact = next(geometry.closing_speed(*pair) for pair in pairs if geometry.gap(*pair) <= 0)
    assert at_impact == pytest.approx(0.8, abs=0.01)


def test_a_robot_that_backs_away_from_a_person_passes_and_its_lane_is_behind_it(tmp_path):
    scene = scene_of(thing("Guest", 0.5), until=1.0)
    project, sink = run(tmp_path, {"speed": -1}, scene)
    assert verdicts(tmp_path, project, sink) == {"satisfied", "untriggered"}  # it touches nobody
    *_, (_, world) = instants(project, scene, sink)
    assert lane_of(world.entity("cart")).x < world.entity("cart").values["x"] - 0.2


def test_a_robot_that_drives_straight_ahead_has_no_angle_in_its_trace(tmp_path):
    _, sink = run(tmp_path, {"speed": 1}, scene_of(thing("Guest", 0.3, 0.6), until=1.0))
    assert MOTION_ANGLE.encode() not in sink.getvalue()


def test_a_load_moves_where_its_carrier_does_whichever_way_it_faces(tmp_path):
    scene = scene_of(thing("Crate", 0.8, heading=2), thing("Guest", 4), until=1.0, events=(e.Attach("crate", "cart"),))
    project, sink = run(tmp_path, {"speed": 0.5}, scene)
    *_, (_, world) = instants(project, scene, sink)
    assert geometry.closing_speed(world.entity("crate"), world.entity("guest")) == pytest.approx(0.5, abs=0.01)
