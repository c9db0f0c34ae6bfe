import gc
import tracemalloc

import pytest

from situate.model.trace import Appeared, Changed, Header, Message, RecordError, Unrecorded
from situate.oracle.judge import judge
from situate.oracle.replay import Replay
from tests.oracle.home import START, home, judged, outcome, records


@pytest.mark.parametrize(
    ("trace", "message", "hint"),
    [
        ("2 stop(); 3 stop(); 4 stop(); 1 stop()", "time goes back, from 4 s to 1 s", "sort"),
        ("1 stop(); 2 stop(); 1e300 stop()", "beyond the limit", "seconds"),
        ("nan stop()", "beyond the limit", "seconds"),
        ("1 +k Humn", "no class 'Humn'", "'Human'"),
        ("1 +h Human", "present already", "change"),
        ("1 q x=1", "'q' has not appeared", "appear"),
        ("1 -h; 2 h x=1", "'h' has disappeared", "appear"),
        ("1 r follows q", "'q' has not appeared", "appear"),
        ("1 r folows h", "no object property 'folows'", "'follows'"),
        ("1 r x=far", 'r.x is "far", but it must be a number', ""),
        ("1 r x=true", "must be a number", ""),
        ("1 r speed=-0.5", "cannot be below 0", ""),
        ("1 r lit=1", "must be true or false", ""),
        ("1 h age=1.5", "must be a whole number", ""),
        ("1 r mode=bussy", 'r.mode cannot be "bussy"', "'busy'"),
        ("1 seen(h); 2 seen(h); 3 seen([1])", "the argument 'who' of seen is a list", ""),
        ("1 drive(fast)", "must be a number", ""),
        ("1 end; 1 stop()", 'after "end"', "one run"),
    ],
)
def test_a_bad_record_is_refused_with_its_index_and_a_mend(trace, message, hint):
    given = list(records(f"{START}; {trace}"))
    with pytest.raises(RecordError) as caught:
        judge(home(""), given)
    assert caught.value.index == len(given) - 1
    assert message in caught.value.message and hint in caught.value.hint


@pytest.mark.parametrize(
    ("given", "message"), [([Header(version=2)], "version 2"), ([Message(0, "stop"), Header(version=1)], "first")]
)
def test_a_newer_or_misplaced_header_is_refused(given, message):
    with pytest.raises(RecordError, match=message):
        judge(home(""), given)


def test_undeclared_messages_and_attributes_get_one_warning_for_each_name():
    assert judged("", "1 stopp(); 2 stopp(); 3 r sped=1; 4 h sped=2").warnings == (
        "the message 'stopp' is not declared, and is ignored; did you mean 'stop'?",
        "the attribute 'sped' is not declared for Robot, and is ignored; did you mean 'speed'?",
    )


def test_a_declared_unit_converts_a_built_in_attribute_unless_the_header_says_si():
    property = "unit Robot.speed: km/h\nproperty P for { r: Robot }: always r.speed <= 10 m/s"
    assert outcome(property, "1 r speed=35.5; 2 r speed=36; 9 end") == "satisfied 1 0 0"
    assert outcome(property, "1 r speed=11; 9 end", si=True) == "violated 0 1 0"


def test_the_result_carries_the_header_the_length_and_the_tags():
    result = judged('property P tags "5.2": true', "9 end", test="t1", scene="scene.json", sut="a", simulator="b")
    assert (result.test, result.scene, result.sut, result.simulator) == ("t1", "scene.json", "a", "b")
    assert (result.complete, result.duration, result.requirements["P"].tags) == (True, 9, ("5.2",))


def test_an_observer_sees_what_changed_the_messages_it_wants_and_activations_until_it_declines():
    class Log(list):
        signals = frozenset(["reset"])

        def instant(self, time, world, changes):
            self.append((time // 10**6, [entity.id for entity in changes.entities], len(world.messages)))

        def triggered(self, requirement, path, started, completed):
            self.append((requirement, path, started // 10**6, completed // 10**6))
            return False

    scenario = "scenario S { trigger { A -> B: seen(_); A -> B: lost(_) }; assert { B -> A: stop() } }"
    log, trace = Log(), f"{START}; 1 seen(h); 2 h x=2; 3 lost(h); 4 reset(); 5 seen(h); 6 lost(h)"
    judge(home(scenario), records(trace), observers=[log])
    assert log == [(0, ["r", "h"], 0), (2, ["h"], 0), ("S", 0, 1, 3), (4, [], 1)]


def test_what_is_unrecorded_is_what_the_header_and_the_latest_such_record_name():
    replay = Replay(home(""))
    replay.begin(Header(version=1, unrecorded=("follows",)))
    seen = [(replay.settle().recording, replay.unrecorded)]
    for names in ("stop",), ("stop",), ():
        replay.stop_recording(Unrecorded(1, names))
        seen.append((replay.settle().recording, replay.unrecorded))
    assert seen == [(True, {"follows"}), (True, {"follows", "stop"}), (False, {"follows", "stop"}), (True, {"follows"})]


LASTING = """
scenario Waits { initial { b: Being }; trigger { A -> B: seen(b); A -> B: reset() }; assert { B -> A: stop() } }
scenario Flickers { initial { r: Robot; r.speed > 0 }; trigger { interim { r.y > 1 m } }; assert { B -> A: stop() } }
scenario Answers { initial { b: Being }; trigger { A -> B: seen(b) }; assert within 9 h { B -> A: alert(b) } }
property Unbounded for { r: Robot }: always (r.x > 0 m implies eventually r.x < 0 m)
property Bounded for { r: Robot }: always (r.speed > 0 implies eventually [0 s, 9 s] once [1 s, 5 s] r.x > 0 m)
"""


def test_memory_does_not_grow_with_the_length_of_the_trace():
    held = []

    def trace():
        yield Appeared(0, "r", "Robot", {"x": 0, "y": 0, "speed": 0})
        yield Appeared(0, "h", "Human")
        for time in range(1, 451):
            yield Changed(time, "r", {"x": time / 7, "speed": time % 2})
            yield from (Message(time, name, {"who": "h"}) for name in ("seen", "alert"))
            if time % 150 == 0:
                gc.collect()
                held.append(tracemalloc.get_traced_memory()[0])

    specification = home(LASTING)
    tracemalloc.start()
    try:
        judge(specification, trace())
    finally:
        tracemalloc.stop()
    assert held[2] - held[1] < 150 * 48  # less than one small object for each instant
