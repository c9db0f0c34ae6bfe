"""Which events count as late or missing, and whether the subject has moved of its own accord."""

import io
import json
import math

import pytest
from msgspec.structs import replace

from situate.campaign.systems import config_of
from situate.model import event as e
from situate.model.expression import Compare, Constant, Measure, Read
from situate.search.reductions import without_events
from situate.simulate.command.external import run_command
from situate.simulate.runner import run
from tests import motorways, roads
from tests.benches import controller, job_of, project_with, scene_of, thing
from tests.simulate import building

NEVER = Compare("<", Measure("distance", ("cart", "guest")), Constant(1.0))
ON_THE_SPOT = Compare("==", Read("guest", "x"), Constant(0.0)), Compare("==", Read("guest", "y"), Constant(0.0))
FAR = (Compare("==", Read("guest", "x"), Constant(-4.0)), Compare("==", Read("guest", "y"), Constant(2.0)))
NEAR = (Compare("==", Read("guest", "x"), Constant(3.0)), Compare("==", Read("guest", "y"), Constant(1.0)))


@pytest.mark.parametrize(
    ("events", "reasons"),
    [
        ([e.Send("go", at=0.25), e.Move("guest", NEAR, after=0), e.Send("go", at=2)], []),
        (
            [e.Disappear("guest", when=NEVER)],
            ["event 1 (disappear guest) had not happened by 2 s: its condition never"],
        ),
        ([e.Send("go", when=NEVER), e.Send("go", after=0)], ["event 1 "]),
        ([e.Send("go", at=2.1)], ["not yet due"]),
        ([e.Move("guest", FAR)], ["had not arrived"]),
        ([e.Move("guest", NEAR), e.Move("guest", FAR, 20.0, at=0.2)], ["instead of 0.2 s, as its object was"]),
        ([e.Move("guest", FAR), e.Disappear("guest", at=1)], []),
        ([e.Move("guest", FAR), e.Disappear("guest", at=1), e.Send("go", after=0)], ["cut short"]),
        ([e.Send("go", when=NEVER, maybe=True), e.Send("go", after=0), e.Send("go", after=1)], []),
        ([e.Send("go", at=1, maybe=True), e.Send("go", after=0, when=NEVER)], ["event 2 "]),
        ([e.Move("guest", ON_THE_SPOT, maybe=True)], []),
        ([e.Move("guest", NEAR, 0.51)], []),  # it gets there with the very last step
        ([e.Move("guest", NEAR, 0.51), e.Send("go", after=0)], ["event 2 (send go) had not happened"]),
        ([e.Disappear("guest", at=1), e.Appear("guest", at=0.5)], ["no effect, as it came before event 1"]),
        ([e.Appear("guest", at=1), e.Disappear("guest", at=0.5)], ["no effect"]),
        ([e.Appear("guest", when=NEVER, maybe=True), e.Disappear("guest", at=0.5)], []),
    ],
)
def test_an_event_that_comes_late_or_never_is_missed_unless_it_may_stay_away(play, events, reasons):
    _, played = play(scene_of(thing("Guest", 3), events=tuple(events)))
    assert len(played.missed) == len(reasons)
    assert all(reason in missed.reason for reason, missed in zip(reasons, played.missed, strict=True))


@pytest.mark.parametrize(("at", "is_missed"), [(0.9, False), (0.98, True)])
def test_an_event_is_missed_if_its_step_comes_after_a_test_that_ends_between_two_steps(play, at, is_missed):
    _, played = play(scene_of(events=(e.Send("go", at=at),), until=0.95))
    assert ["after the test's end" in missed.reason for missed in played.missed] == ([True] if is_missed else [])


def test_an_object_that_has_to_wait_for_room_is_late(play):
    scene = scene_of(thing("Guest"), events=(e.Appear("guest"),), spatial=ON_THE_SPOT)
    _, played = play(scene, "return {'command': {'speed': 1}}")
    assert [one.reason for one in played.missed] == [
        "event 1 (appear guest) came at 1 s instead of 0 s, as it had found no room"
    ]


@pytest.mark.usefixtures("play")
def test_in_a_generated_test_an_event_without_room_is_no_error_and_is_not_required(tmp_path):
    project, scene = project_with(tmp_path), scene_of(thing("Guest"), events=(e.Appear("guest"),), spatial=ON_THE_SPOT)
    (missed,) = run(config_of(project), job_of(project, scene, is_generated=True), io.BytesIO()).missed
    assert "no room" in missed.reason and not missed.is_required


def test_an_event_may_still_stay_away_when_shrinking_removes_the_maybe_before_it():
    scene = scene_of(events=(e.Send("go", when=NEVER, maybe=True), e.Send("go", after=0, when=NEVER)))
    assert without_events(scene, {0}).events[0].maybe


@pytest.mark.parametrize(
    ("scene", "command", "motion"),
    [
        (scene_of(), {}, "none"),
        (scene_of(), {"speed": -0.02}, "drove"),
        (scene_of(), {"turn": 1}, "turned"),
        (scene_of(cart=thing("Cart", speed=1.0)), {"speed": 0}, "none"),
        (scene_of(cart=thing("Cart", speed=1.0)), {"speed": 0.5}, "drove"),
        (scene_of(cart=thing("Cart", 4.8)), {"speed": 1}, "none"),
        (scene_of(events=(e.Change("cart", "speed", 1.0, at=0.5), e.Change("cart", "x", 2.0, at=1))), {}, "none"),
        (scene_of(thing("Crate", 3), events=(e.Change("crate", "x", 0.6, at=0.5),)), {}, "none"),
        (scene_of(thing("Guest", 1, 0, math.pi, speed=2.0)), {}, "none"),
        (scene_of(events=(e.Move("cart", (Compare(">", Read("cart", "x"), Constant(1.0)),)),)), {}, "none"),
        (replace(scene_of(), subject=None), {}, None),
    ],
)
def test_to_be_pushed_or_to_coast_is_not_to_drive(play, scene, command, motion):
    assert play(scene, f"return {{'command': {command}}}")[1].motion == motion


@pytest.mark.usefixtures("play")
@pytest.mark.parametrize(
    ("simulator", "command", "motion"),
    [
        ("highway", "{}", "none"),
        ("highway", "{'acceleration': 0}", "none"),
        ("highway", "{'acceleration': -8}", "none"),
        ("highway", "{'acceleration': -8 * (t > 0.5)}", "drove"),
        ("highway", "{'acceleration': 1}", "drove"),
        ("sumo", "{}", "none"),
        ("sumo", "{'speed': 0}", "none"),
        ("sumo", "{'speed': 10}", "drove"),
    ],
)
def test_a_vehicle_that_starts_at_speed_drives_unless_it_only_rolls_or_only_brakes(
    tmp_path, simulator, command, motion
):
    if simulator == "highway":
        project = motorways.project_with(tmp_path, motorways.TOML.replace("idle.py:Idle", "controller.py:Controller"))
        scene = motorways.scene_of(speed=10)
    else:
        project = roads.project_with(tmp_path)
        scene = roads.scene_of(taxi=roads.vehicle("Taxi", "S", 60, "N", speed=10.0), until=3.0)
    (tmp_path / "controller.py").write_text(controller(f"return {{'command': {command}}}"))
    assert run(config_of(project), job_of(project, scene), io.BytesIO()).motion == motion


@pytest.mark.usefixtures("play")
def test_a_pace_that_the_simulator_cannot_follow_is_missed(tmp_path):
    project, van = roads.project_with(tmp_path), roads.vehicle("Van", "E", 30, "W")
    (tmp_path / "controller.py").write_text(controller())
    job = job_of(project, roads.scene_of(van, until=1.0, events=(e.Move("van", speed=3.0),)))
    (missed,) = run(config_of(project), job, io.BytesIO()).missed
    assert "was not played at 3 m/s" in missed.reason


def record(t, kind, **more):
    return {"t": t, "kind": kind, **more}


GUEST_LEAVES = record(1, "disappear", id="guest")


@pytest.mark.parametrize(
    ("event", "records", "reason"),
    [
        (e.Disappear("guest", at=1), [GUEST_LEAVES], None),
        (e.Disappear("guest", when=NEVER), [GUEST_LEAVES], None),
        (e.Disappear("guest", when=NEVER), [], "does not show event 1"),
        (e.Disappear("guest", when=NEVER, maybe=True), [], None),
        (e.Disappear("guest", at=0.1), [GUEST_LEAVES], "came at 1 s instead of 0.1 s"),
        (e.Send("go", at=1), [record(1, "message", name="go")], None),
        (e.Send("go", at=1), [], "does not show"),
        (e.Change("cart", "charge", 5, at=1), [record(1, "change", id="cart", values={"charge": 5})], None),
        (e.Change("cart", "charge", 7, at=1), [], None),
        (e.Change("cart", "charge", 5, at=1), [], "does not show"),
        (e.Move("guest", NEAR), [record(1, "change", id="guest", values={"y": 1})], None),
        (e.Move("guest", NEAR), [], "does not show"),
        (e.Drop("go", at=1), [], None),
    ],
)
def test_the_trace_of_a_users_own_simulator_must_show_the_events(tmp_path, event, records, reason):
    header = run_own_simulator(tmp_path, records, (event,))
    assert [reason in missed.reason for missed in header.missed] == ([True] if reason else [])
    assert header.motion == "none"


def test_the_trace_of_a_users_own_simulator_shows_that_the_subject_drove(tmp_path):
    assert run_own_simulator(tmp_path, [record(1, "change", id="cart", values={"x": 0.5})], ()).motion == "drove"


def run_own_simulator(folder, records, events):
    toml = '[sut.any]\n[simulation]\ncommand = ["cp", "left", "{trace}"]'
    project = project_with(folder / "project", toml=toml)
    start = [
        record(0, "appear", id="cart", type="Cart", values={"x": 0, "y": 0, "charge": 7}),
        record(0, "appear", id="guest", type="Guest", values={"x": 3, "y": 0}),
    ]
    (project.folder / "left").write_text("\n".join(map(json.dumps, [*start, *records, record(3, "end")])))
    job = job_of(project, scene_of(thing("Guest", 3), events=events))
    return run_command(config_of(project), job, io.BytesIO(), folder)[1]


@pytest.mark.usefixtures("play")
@pytest.mark.parametrize("word", ["", "maybe"])
def test_an_event_that_is_still_waiting_when_the_mission_is_done_needs_maybe(tmp_path, word):
    scn = "base { cart: Cart }\nmission Asks for 5 s { done when occurs request(_) }"
    things = building.put("cart", "Cart", -3), building.put("gate", "Door"), building.put("ann", "Guest", 2)
    lines = f"Asks\n at 0 s: move ann patrolling (2 m, 1 m), (2 m, 0 m) for 4 s\n {word} at 2 s: disappear gate"
    one = building.played(tmp_path, lines, *things, scn=scn, body=building.requests_at(1))
    waiting = "event 2 (disappear gate) had not happened by 1 s, when the mission was done: it was not yet due"
    assert one.missed == ([] if word else [waiting])


@pytest.mark.parametrize(
    ("events", "fates"),
    [
        ([e.Send("go", at=0.5), e.Send("go", after=0, delay=0.3)], [(0.5, None, ""), (0.8, None, "")]),
        (
            [e.Send("go", when=NEVER, maybe=True), e.Send("go", after=0)],
            [(None, None, "its condition never held"), (None, None, "it waited for event 1")],
        ),
        (
            [e.Move("guest", NEAR), e.Move("guest", FAR, 20.0, at=0.2, maybe=True)],
            [(0.0, None, ""), (1.1, 0.2, "instead of 0.2 s, as its object was absent or still walking")],
        ),
        ([e.Move("guest", FAR), e.Disappear("guest", at=1)], [(0.0, None, "cut short"), (1.0, None, "")]),
    ],
)
def test_a_run_tells_what_became_of_each_event_even_if_it_may_stay_away(play, events, fates):
    _, summary = play(scene_of(thing("Guest", 3), events=tuple(events)))
    assert [(one.event, one.t, one.due) for one in summary.played] == [(n, *fate[:2]) for n, fate in enumerate(fates)]
    for played, (_, _, remark) in zip(summary.played, fates, strict=True):
        assert remark in played.remark and bool(remark) == bool(played.remark)
