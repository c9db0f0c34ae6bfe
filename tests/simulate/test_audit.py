"""What the trace of a user's own simulator must show of computed values, walks and loads."""

import pytest

from situate.model.trace import TRACE_VERSION, Appeared, End, Header
from situate.oracle.judge import judge
from situate.simulate.command.audit import Audit
from tests.simulate.building import played, prepare, put

THINGS = put("cart", "Cart", -3, charge=50.0), put("ann", "Guest"), put("crate", "Crate", 2, 2), put("spot", "Spot", 2)


def unshown(project, scene, records):
    audit = Audit(scene, scene.until, 0.1, ())
    judge(
        project.specification, [Header(version=TRACE_VERSION, until=scene.until, si=True), *records], observers=[audit]
    )
    return [one.event for one in audit.missed(is_required=True)]


@pytest.mark.usefixtures("play")
@pytest.mark.parametrize(
    "lines",
    [
        "at 1 s: change cart.charge to cart.charge - 0.01 %",
        "at 1 s: move ann by (0 m, 1 m)",
        "at 1 s: move ann to (ann.x + 1 m, cart.y)",
        "at 0 s: move ann to spot",
        "at 0 s: move ann following crate",
        "at 0 s: move ann patrolling (0 m, 1 m), (1 m, 1 m)\n after 2.5 s: halt ann",
        "at 1 s: attach crate to ann\n after 1 s: detach crate",
    ],
)
def test_a_trace_that_plays_the_events_is_taken_and_one_that_does_not_is_missed(tmp_path, lines):
    records = played(tmp_path, lines, *THINGS, until=3).records
    project, scene = prepare(tmp_path, lines, THINGS, until=3)
    assert unshown(project, scene, records) == []
    still = [record for record in records if isinstance(record, Appeared | End)]
    assert unshown(project, scene, still) == [0]
