import pytest

from situate.coverage.measure import measure_trace
from situate.model.trace import Appeared, Changed, Delivered, End, FaultBegan, Header, Message, Sent
from tests.generate.building import building

REQUIREMENTS = """
scenario Stops assuming Calm { trigger { Env -> SUT: eStop() }; assert within 5 s { SUT -> Env: ack() } }
property Answers: always (occurs eStop() implies eventually [0 s, 5 s] occurs ack())
property Warns for { r: Robot }: always (r.speed > 0.1 m/s implies r.warning)
property Stays for { r: Robot }: always ((not occurs reset() since occurs eStop()) implies r.speed < 2 m/s)
assume Calm: always not occurs goTo(_)
"""
LIDAR = "drop sensor lidar for 0.5 s .. 1 s"
STOP, ACK = Message(2.0, "eStop"), Message(4.0, "ack")


def lidar(t, duration=0.5, **more):
    return FaultBegan(t, "drop", "sensor", "lidar", duration=duration, **more)


def covered(tolerated, *records, driven=("robot",)):
    """The goals of faults and assumptions, less the fault's own words."""
    stated = building(f"{REQUIREMENTS}tolerate {{ {tolerated} }}")
    pose = {"x": 0.0, "y": 0.0, "heading": 0.0, "speed": 0.0, "warning": True}
    start = [Header(version=1, until=10.0, driven=driven), *(Appeared(0.0, id, "Robot", pose) for id in driven)]
    result = measure_trace(stated, [*start, *sorted(records, key=lambda record: record.t), End(20.0)])
    own = [name for name in result.covered if name.startswith((tolerated, "assumption"))]
    return {name.removeprefix(f"{tolerated} ").removeprefix("during ") for name in own}


@pytest.mark.parametrize(
    ("start", "during"),
    [
        (1.0, set()),
        (1.5, set()),  # it is over just as the message comes
        (1.8, {"Stops", "Answers", "Stays"}),
        (3.0, {"Stops", "Answers", "Stays"}),
        (4.5, {"Stays"}),  # within the window, but the demand has been met
        (6.5, set()),
        (11.0, set()),
    ],
)
def test_a_fault_counts_only_while_a_demand_is_open(start, during):
    assert covered(LIDAR, STOP, ACK, Message(6.0, "reset"), lidar(start)) == during


@pytest.mark.parametrize(("start", "during"), [(0.2, set()), (2.0, {"Warns"}), (4.0, set())])
def test_an_invariant_is_at_stake_while_its_antecedent_holds(start, during):
    drives = Changed(1.0, "robot", {"speed": 0.5}), Changed(3.0, "robot", {"speed": 0.0})
    assert covered(LIDAR, *drives, lidar(start)) == during


@pytest.mark.parametrize(("duration", "goals"), [(0.2, set()), (0.7, {"Stays"}), (1.0, {"Stays", "at its worst"})])
def test_a_fault_has_to_be_as_bad_as_the_one_that_is_tolerated(duration, goals):
    assert covered(LIDAR, STOP, ACK, lidar(5.0, duration)) == goals


def test_an_excused_demand_is_not_open():
    broken = Message(2.5, "goTo", {"s": "east"})
    assert covered(LIDAR, STOP, broken, lidar(3.0), ACK) == {"Answers", "Stays", "assumption Calm is broken"}


def test_a_fault_of_one_of_several_robots_is_not_credited_with_anothers_demand():
    stop = Message(2.0, "eStop", receiver="robot")
    assert covered(LIDAR, stop, lidar(3.0, robot="other"), driven=("robot", "other")) == set()
    assert covered(LIDAR, stop, lidar(3.0), driven=("robot", "other")) == {"Stops", "Answers", "Stays"}


def request(t, **more):
    return Message(t, "request", {"d": "gate"}, "robot", **more)


@pytest.mark.parametrize(
    ("tolerated", "signals", "is_hit"),
    [
        ("drop 10 % of request", [], False),
        ("drop 10 % of request", [request(3.0)], False),
        ("drop 10 % of request", [request(3.0, lost=True)], True),
        ("drop 10 % of request", [request(4.5, lost=True)], False),  # after the answer
        ("delay request by 0.2 s", [], False),
        ("delay request by 0.2 s", [request(3.0), Delivered(3.2, "request", {"d": "gate"}, "robot")], True),
        ("delay 10 % of reset by 0.2 s", [Message(1.0, "reset")], False),
        ("delay 10 % of reset by 0.2 s", [Sent(1.0, "reset"), Message(1.2, "reset", sent=1.0)], True),
        ("repeat 10 % of reset", [Sent(1.0, "reset"), Message(1.2, "reset", sent=1.0)], False),
        ("repeat 10 % of reset", [Message(1.0, "reset"), Message(1.1, "reset", sent=1.0)], True),
    ],
)
def test_a_fault_of_a_message_has_to_hit_one(tolerated, signals, is_hit):
    words = tolerated.split()
    name = next(word for word in words if word in ("request", "reset"))
    began = FaultBegan(
        0.0, words[0], "signal", name, by=0.2 if "by" in words else None, share=0.1 if "%" in words else 1.0
    )
    assert ("Stops" in covered(tolerated, began, STOP, ACK, *signals)) == is_hit


def test_an_output_is_no_change_event_and_has_no_boundaries():
    stated = building("property P for { r: Robot }: always (r.command.speed > 1 m/s implies r.warning)")
    start = [
        Header(version=1),
        Appeared(0.0, "robot", "Robot", {"warning": False, "battery": 9.0, "command.speed": 0.0}),
    ]
    by_robot = Changed(1.0, "robot", {"warning": True, "command.speed": 1.01})
    covered = measure_trace(stated, [*start, by_robot, End(2.0)]).covered
    assert "P is triggered" in covered and not any(name.startswith(("event change", "P: ")) for name in covered)
    assert "event change" in measure_trace(stated, [*start, Changed(1.0, "robot", {"battery": 8.0}), End(2.0)]).covered
