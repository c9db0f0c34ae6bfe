"""`clearance` and `touches` in a run on a map, against MuJoCo's own bumper."""

import io

import msgspec
import pytest

from situate.campaign.systems import config_of
from situate.model.scene import Scene
from situate.model.trace import TRACE_VERSION, Header, Record
from situate.oracle.judge import judge
from situate.project.loader import open_project
from situate.simulate.runner import run
from tests.benches import job_of, thing
from tests.floor_plans import in_world, two_rooms, write_site

MODEL = """
property Clear for { c: Cart }: always clearance(c) > 0 m
property Untouched for { c: Cart; k: Crate }: always not touches(c, k)
property Unbumped: always not occurs beep()
"""
BACKS_OFF = """
self.bumped = getattr(self, "bumped", False) or bool(sensors["bumper"])
return {"command": {"speed": -0.5 if self.bumped else 0.9}, "actions": [{"name": "beep"}] if self.bumped else []}
"""


@pytest.mark.parametrize(
    ("start", "failed"),
    [
        ((3.03, 3.0, 0.3), {"Clear", "Unbumped"}),  # into the wall
        ((0.61, 1.2, 0.1), {"Clear", "Untouched", "Unbumped"}),  # into the crate
        ((0.6, 1.702, 0.0), set()),  # past it, by 2 mm
    ],
)
def test_the_clearance_is_zero_just_if_the_bumper_is_pressed(tmp_path, start, failed):
    project = open_project(write_site(tmp_path, MODEL, shades=two_rooms(), body=BACKS_OFF))
    objects = thing("Cart", *in_world(*start)), thing("Crate", *in_world(2.0, 1.0))
    trace = io.BytesIO()
    run(config_of(project), job_of(project, Scene(objects=objects, subject="cart", until=2.0)), trace)
    records = [Header(version=TRACE_VERSION), *msgspec.json.Decoder(Record).decode_lines(trace.getvalue())]
    requirements = judge(project.specification, records).requirements
    assert {name for name, judgement in requirements.items() if judgement.failed} == failed
