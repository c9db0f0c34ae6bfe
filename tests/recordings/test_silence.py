"""A regular source that falls silent is missing data, and a log of changes holds its values."""

import json
import math
import tracemalloc
from random import Random

import pytest

from situate.base.diagnostic import InputError
from situate.model.trace import Appeared, Changed, Disappeared
from situate.recordings import jsonl
from situate.recordings.reader import open_recording
from situate.recordings.rhythm import Rhythm
from situate.recordings.settings import RecordingSettings
from situate.recordings.silence import SilenceWarnings, SilenceWatch, SourcePolicy
from tests.projects import specification
from tests.recordings.samples import TURTLE, judged, read, recording
from tests.recordings.test_ros import ROBOT, TRACKS, command, odom, tracks, write_bag

SLOW = "property P for { r: Robot }: always r.speed <= 1 m/s"
BEATS = "property P: always (occurs stop() implies eventually [1 ms, 1.5 s] occurs stop())"
NO_STOP = "property P: always not occurs stop()"
APART = "property P for { r: Robot; h: Human }: always distance(r, h) >= 1 m"
TENTHS = [k / 10 for k in range(101)]
HOLED = [t for t in TENTHS if not 3 < t < 7]
ENTRY = '[[recording.objects]]\nid = "r"\ntype = "Robot"\n'
HALT = '[[recording.messages]]\ntopic = "/halt"\nname = "stop"\n'


def trace(tmp_path, samples, others=(), end=10, **header):
    """`samples` are the times and values of the robot r."""
    records = [{"t": t, "kind": "change", "id": "r", "values": values} for t, values in samples]
    records[0] |= {"kind": "appear", "type": "Robot"}
    records = [*sorted([*records, *others], key=lambda record: record["t"]), {"t": end, "kind": "end"}]
    records[:0] = [{"kind": "header", "version": 1, **header}] if header else []
    (tmp_path / "run.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return tmp_path / "run.jsonl"


def steady(times):
    return [(t, {"x": t, "speed": 0.5}) for t in times]


def stops(times):
    return [{"t": t, "kind": "message", "name": "stop"} for t in times]


def table(tmp_path, header, rows):
    (tmp_path / "run.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in [[header], *rows]))
    return tmp_path / "run.csv"


def halt(t, level=True):
    return t, "/halt", "std_msgs/msg/Bool", {"data": level}


def robot_log(tmp_path, form, times, end=10):
    """A log in which the robot reports at these times. With its mapping."""
    tenths = [k / 10 for k in range(end * 10 + 1)]
    if form == "jsonl":
        return trace(tmp_path, steady(times), end=end), ""
    if form == "bag":
        return write_bag(tmp_path, [*(odom(t, t, 0.5) for t in times), command(0, 0), command(end, 0)]), ROBOT
    if form == "long":
        rows = [(t, "r", "Robot", 0.5) for t in times] + [(t, "c", "Crate", 0) for t in tenths]
        return table(tmp_path, "t,id,type,speed", rows), ""
    rows = [(t, 0.5 if t in times else "") for t in sorted({*times, *tenths})]
    return table(tmp_path, "t,speed", rows), f'{ENTRY}[recording.csv]\nempty = "unchanged"\n'


FORMS = pytest.mark.parametrize("form", ["jsonl", "long", "wide", "bag"])


@FORMS
@pytest.mark.parametrize("times", [HOLED, TENTHS[:10], TENTHS[:3] + TENTHS[70:]], ids=["gap", "dies", "early"])
def test_a_silence_is_missing_data_with_no_setting(tmp_path, form, times):
    verdict, warnings = judged(*robot_log(tmp_path, form, times), SLOW)
    assert verdict == "inconclusive" and "of 'r' is silent after" in warnings


@FORMS
def test_jitter_and_dropped_samples_are_no_silence(tmp_path, form):
    random = Random(1)
    times = [0, *(round(t + random.uniform(-0.04, 0.04), 3) for t in TENTHS[1:-1] if random.random() > 0.1), 10]
    assert judged(*robot_log(tmp_path, form, times), SLOW) == ("satisfied", "")


@FORMS
@pytest.mark.parametrize("setting", ['log = "changes"', "max_age = 5"])
def test_the_user_can_say_that_values_hold(tmp_path, form, setting):
    path, toml = robot_log(tmp_path, form, HOLED)
    assert judged(path, f"[recording]\n{setting}\n{toml}", SLOW)[0] == "satisfied"
    entry = (toml or ENTRY).replace('type = "Robot"\n', f'type = "Robot"\n{setting}\n')
    assert judged(path, entry, SLOW)[0] == "satisfied"


def test_values_are_missing_from_when_the_next_sample_was_due_until_it_comes(tmp_path):
    records = read(trace(tmp_path, steady(HOLED), stops(TENTHS)))
    assert [record for record in records if 3 <= record[0] <= 7 and record[1] == "r"] == [
        (3, "r", {"x": 3, "speed": 0.5}),
        (3.1, "r", {"x": None, "speed": None}),
        (7, "r", {"x": 7, "speed": 0.5}),
    ]
    assert [record[0] for record in records] == sorted(record[0] for record in records)


def test_the_records_do_not_depend_on_how_a_pipe_parts_them(tmp_path, monkeypatch):
    path = trace(tmp_path, steady(HOLED), stops([1, 3.5, 3.6, 8]))
    whole = read(path)
    monkeypatch.setattr(jsonl, "_BATCH", 7)
    assert read(path) == whole


def test_a_record_keeps_its_line_behind_those_that_a_silence_adds(tmp_path):
    path = trace(tmp_path, [*steady(HOLED[:40]), (9, {"speed": "fast"})])
    with pytest.raises(InputError, match=r"run\.jsonl:41: "):
        judged(path, "", SLOW)


def test_a_trace_that_never_repeats_a_value_is_a_log_of_changes_unless_it_is_said_otherwise(tmp_path):
    samples = [(t, {"speed": t / 10}) for t in TENTHS[:30]]
    assert judged(trace(tmp_path, samples), "", SLOW) == ("satisfied", "")
    assert judged(trace(tmp_path, samples), "[recording]\nmax_age = 1", SLOW)[0] == "satisfied"
    assert judged(trace(tmp_path, samples), ENTRY + 'log = "samples"', SLOW)[0] == "inconclusive"
    assert judged(trace(tmp_path, samples, log="samples"), "", SLOW)[0] == "inconclusive"


def test_a_source_that_first_repeats_a_value_after_its_silence_does_not_pass(tmp_path):
    assert judged(trace(tmp_path, [(t, {"speed": min(t, 9) / 10}) for t in HOLED]), "", SLOW)[0] == "inconclusive"


@pytest.mark.parametrize("header", [{"simulator": "mujoco 4.2.0"}, {"log": "changes"}])
def test_a_simulated_trace_is_a_log_of_changes_whatever_the_project_says_of_its_recordings(tmp_path, header):
    path = trace(tmp_path, steady(HOLED), **header)
    assert judged(path, '[recording]\nlog = "samples"\nmax_age = 1', SLOW) == ("satisfied", "")


def test_what_a_simulator_has_just_written_is_a_log_of_changes(tmp_path):
    domain, path = specification(TURTLE, ""), trace(tmp_path, steady(HOLED))
    assert len(list(open_recording(path, domain, RecordingSettings(), is_simulated=True).records())) == len(HOLED) + 1


def test_each_source_of_an_object_has_its_own_rhythm(tmp_path):
    samples = steady(TENTHS) + [(t, {"battery": 80}) for t in range(1, 6)] + [(2, {"mode": "idle"})]
    records = read(trace(tmp_path, samples + steady(10 + t for t in TENTHS[1:]), end=20))
    assert [record for record in records if record[1] == "r" and None in record[-1].values()] == [
        (6, "r", {"battery": None})
    ]


def test_an_object_that_leaves_is_not_silent(tmp_path):
    others = [{"t": 3.1, "kind": "disappear", "id": "r"}]
    assert judged(trace(tmp_path, steady(TENTHS[:31]), others), "", SLOW) == ("satisfied", "")


def test_a_passer_by_leaves_a_table_and_the_robot_does_not(tmp_path):
    def verdict(robot, human, toml=""):
        rows = [(t, "r", "Robot", 0, 0) for t in robot] + [(t, "h", "Human", 5, 0) for t in human]
        return judged(table(tmp_path, "t,id,type,x,y", rows), toml, APART)[0]

    assert verdict(TENTHS, TENTHS[:30]) == "satisfied"
    assert verdict(TENTHS[:30], TENTHS) == "inconclusive"
    assert verdict(TENTHS[:30], TENTHS, ENTRY + "transient = true") == "satisfied"


@pytest.mark.parametrize("ban", [NO_STOP, "property P: always not exists { h: Human }", APART])
def test_a_log_that_pauses_as_a_whole_may_hide_messages_and_objects(tmp_path, ban):
    for times, is_hidden in (TENTHS, False), (HOLED, True):
        rows = [(t, "r", "Robot", 0, 0, "") for t in times]
        samples = [(t, {"x": 0, "y": 0}) for t in times]
        for path in trace(tmp_path, samples), table(tmp_path, "t,id,type,x,y,message", rows):
            assert (judged(path, "", ban)[0] == "inconclusive") == is_hidden


def test_a_slow_heartbeat_shows_that_the_log_went_on(tmp_path):
    path = trace(tmp_path, steady(TENTHS[:31]), stops([0, 1.5, 3, 4.5, 6]), end=6)
    assert judged(path, "", "property P: always not exists { h: Human }")[0] == "satisfied"


def test_the_links_of_a_silent_source_are_unrecorded(tmp_path):
    rows = [(t, "r", "Robot", "") for t in HOLED] + [(t, "h", "Human", "") for t in TENTHS]
    records = read(table(tmp_path, "t,id,type,follows", rows))
    assert [record for record in records if record[1] == "unrecorded"] == [
        (3.1, "unrecorded", {"follows"}),
        (7, "unrecorded", set()),
    ]


def test_a_silence_before_the_start_still_counts(tmp_path):
    path, toml = robot_log(tmp_path, "bag", TENTHS[:10])
    assert judged(path, f"[recording]\nstart = 5\n{toml}", SLOW)[0] == "inconclusive"


def test_a_heartbeat_that_stops_is_a_violation(tmp_path):
    assert judged(trace(tmp_path, steady([0]), stops(TENTHS[:30])), "", BEATS)[0] == "violated"
    path = write_bag(tmp_path, [*map(halt, TENTHS[:30]), *map(odom, TENTHS)])
    for mapping in HALT, HALT + "where.data = true\n":
        assert judged(path, mapping + ROBOT, BEATS)[0] == "violated"


def test_an_idle_topic_loses_nothing_unless_it_is_said_to_be_sampled(tmp_path):
    path = write_bag(tmp_path, [*(command(t, 0.5) for t in HOLED), *map(odom, TENTHS)])
    mapping = '[[recording.messages]]\ntopic = "/cmd_vel"\nname = "drive"\nargs.v = "linear.x"\n'
    ban = "property P: always not occurs drive(2 m/s)"
    assert judged(path, mapping, ban) == ("satisfied", "")
    assert judged(path, mapping + 'log = "samples"', ban)[0] == "inconclusive"


def test_a_level_gives_a_message_for_each_change(tmp_path):
    levels = [halt(t, 2 <= t < 4 or t >= 8) for t in TENTHS] + [command(t, float(t >= 5)) for t in TENTHS]
    toml = HALT + "where.data = true\non_change = true\n"
    toml += '[[recording.messages]]\ntopic = "/cmd_vel"\nname = "drive"\nargs.v = "linear.x"\non_change = true\n'
    toml += '[[recording.messages]]\ntopic = "/tracks"\nname = "seen"\neach = "tracks"\nargs.who = "h{id}"\n'
    lists = [tracks(0, (1, 1, 0)), tracks(3, (2, 1, 0), (1, 1, 5))]
    path = write_bag(tmp_path, levels + lists)
    assert read(path, toml + "on_change = true") == [
        (0, "drive", {"v": 0}),
        (0, "seen", {"who": "h1"}),
        (2, "stop", {}),
        (3, "seen", {"who": "h2"}),
        (5, "drive", {"v": 1}),
        (8, "stop", {}),
        (10, "end"),
    ]
    with pytest.raises(InputError, match="sees nothing change"):
        read(path, HALT + "on_change = true")


@pytest.mark.parametrize("setting", ["on_change = true", ""])
@pytest.mark.parametrize("times", [TENTHS, HOLED, TENTHS[:10], TENTHS[80:]], ids=["whole", "gap", "dies", "late"])
def test_a_silent_level_may_have_missed_a_change(tmp_path, times, setting):
    path = write_bag(tmp_path, [*(halt(t, False) for t in times), command(0, 0), command(10, 0)])
    verdict, _ = judged(path, f"{HALT}where.data = true\n{setting}", NO_STOP)
    assert verdict == ("satisfied" if times is TENTHS else "inconclusive")


def test_a_bag_that_pauses_as_a_whole_may_have_missed_any_message(tmp_path):
    mapping = f"{HALT}optional = true\n{ROBOT}"
    for name, others, verdict in ("a", HOLED, "inconclusive"), ("b", TENTHS, "satisfied"):
        (tmp_path / name).mkdir()
        path = write_bag(tmp_path / name, [*map(odom, HOLED), *(command(t, 0) for t in others)])
        assert judged(path, mapping, NO_STOP)[0] == verdict


def test_a_brief_stall_of_the_recorder_in_a_long_bag_is_told_and_bridged(tmp_path):
    times = [k / 8 for k in range(640)]
    stalled = [t for t in times if not 40 < t < 42]
    for name, others, verdict in ("a", stalled, "satisfied"), ("b", times, "inconclusive"):
        (tmp_path / name).mkdir()
        path = write_bag(tmp_path / name, [*map(odom, stalled), *(command(t, 0) for t in others)])
        found, warnings = judged(path, ROBOT, SLOW)
        assert (found, "stalled for 2.0 s" in warnings) == (verdict, name == "a")
    assert judged(tmp_path / "a/run", ROBOT + "max_age = 1", SLOW)[0] == "inconclusive"


@pytest.mark.parametrize("ban", [APART, "property P: always count { h: Human } <= 1"])
def test_a_silent_tracker_neither_passes_nor_invents_anyone(tmp_path, ban):
    for name, times, verdict in ("a", TENTHS, "satisfied"), ("b", HOLED, "inconclusive"):
        (tmp_path / name).mkdir()
        lists = [tracks(t, (7, 1, 5.0)) if t < 1 else tracks(t) for t in times]
        path = write_bag(tmp_path / name, [*lists, *map(odom, TENTHS)])
        assert judged(path, ROBOT + TRACKS, ban)[0] == verdict


def test_an_object_that_a_tracker_has_just_listed_is_unknown_during_its_silence(tmp_path):
    path = write_bag(tmp_path, [tracks(t, (7, 1, 5.0)) if t >= 3 else tracks(t) for t in HOLED])
    assert (3.1, "h7", {"x": None, "y": None}) in read(path, TRACKS)


def test_an_optional_topic_that_may_be_misspelt_is_not_recorded(tmp_path):
    path = write_bag(tmp_path, [odom(0), (1, "/robot1/halt", *halt(1)[2:])])
    verdict, warnings = judged(path, f"{HALT}optional = true\n{ROBOT}", NO_STOP)
    assert verdict == "inconclusive" and "did you mean '/robot1/halt'" in warnings


def regular_share(interval):
    """Of 200 sources, those that count as regular after 40 samples."""
    regular = 0
    for seed in range(200):
        random, rhythm, t = Random(seed), Rhythm(), 0.0
        for number in range(40):
            t += interval(random, number)
            rhythm.beat(t)
        regular += rhythm.limit < math.inf
    return regular / 200


def test_jitter_bursts_and_drops_leave_a_source_regular_and_chance_events_seldom_look_so():
    assert regular_share(lambda random, _: random.uniform(0.05, 0.15)) == 1
    assert regular_share(lambda _, number: 0.3 if number % 3 == 0 else 0.001) == 1
    assert regular_share(lambda random, _: 0.2 if random.random() < 0.2 else 0.1) == 1
    assert regular_share(lambda random, _: random.expovariate(10)) > 0.95  # too fast to be anything but a stream
    assert regular_share(lambda random, _: random.expovariate(1)) < 0.3


def test_memory_does_not_follow_the_length_of_a_sampled_trace(tmp_path):
    def peak(count):
        opened = recording(trace(tmp_path, steady(k / 10 for k in range(count)), end=count / 10))
        tracemalloc.start()
        assert sum(1 for _ in opened.records()) == count + 1
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(12_000) < 1.2 * peak(3_000)


@FORMS
@pytest.mark.parametrize("times", [[0, 0.1], [0, 0.1, 0.2], [0, 0.08, 0.2, 0.28, 0.41, 0.5]], ids=len)
def test_a_stream_of_motion_that_dies_at_once_does_not_hold_its_value(tmp_path, form, times):
    assert judged(*robot_log(tmp_path, form, times, end=12), SLOW)[0] == "inconclusive"


def test_a_few_samples_by_hand_hold_their_values(tmp_path):
    assert judged(trace(tmp_path, steady([0, 0.1, 0.2]), end=5), "", SLOW) == ("satisfied", "")
    assert judged(trace(tmp_path, steady([0, 0.5, 0.6, 1, 1.2, 1.5]), end=60), "", SLOW) == ("satisfied", "")


@FORMS
def test_a_fast_source_with_very_uneven_intervals_can_fall_silent(tmp_path, form):
    times = [round(k / 5 + lag, 2) for k in range(50) for lag in (0, 0.03)]
    (tmp_path / "whole").mkdir()
    assert judged(*robot_log(tmp_path / "whole", form, times), SLOW) == ("satisfied", "")
    assert judged(*robot_log(tmp_path, form, times[:50]), SLOW)[0] == "inconclusive"


@pytest.mark.parametrize(("step", "verdict"), [(1, "satisfied"), (0.5, "inconclusive")], ids=["changes", "samples"])
def test_a_switch_that_never_repeats_itself_is_a_log_of_changes_however_evenly_it_turns(tmp_path, step, verdict):
    levels = [halt(k * step, int(k * step) % 2 == 1) for k in range(round(7 / step))]
    path = write_bag(tmp_path, [*levels, *(odom(k / 2) for k in range(41))])
    ban = "property P: always (occurs stop() implies not eventually [1 ms, 1 ms] occurs stop())"
    assert judged(path, f"{ROBOT}{HALT}where.data = true", ban)[0] == verdict
    docked = ROBOT.replace("/odom", "/halt") + 'values.docked = "data"\n'
    undocks = "property P for { r: Robot }: always (r.docked implies eventually [0 s, 2 s] not r.docked)"
    assert judged(path, ROBOT + docked, undocks)[0] == verdict
    assert judged(path, f"{ROBOT}{docked}max_age = 2", undocks)[0] == "inconclusive"


def test_the_robot_stays_in_a_table_however_late_it_is_named_or_comes(tmp_path):
    def verdict(robot, human):
        rows = [(t, "h", "Human", 5, 0) for t in human] + [(t, "r", "Robot", 0, 0) for t in robot]
        apart = "property P for { h: Human; r: Robot }: always distance(r, h) >= 1 m"
        return judged(table(tmp_path, "t,id,type,x,y", rows), "", apart)[0]

    assert verdict(TENTHS, TENTHS[:30]) == "satisfied"
    assert verdict(TENTHS[:30], TENTHS) == "inconclusive"
    assert verdict(TENTHS[20:50], TENTHS) == "inconclusive"


def test_a_slow_source_hides_no_pause_of_the_log_in_which_it_was_due(tmp_path):
    batteries = [(t, {"battery": 80}) for t in (0, 1, 2, 3, 4, 5, 9, 10)]
    path = trace(tmp_path, steady(t for t in TENTHS if not 5 < t < 9) + batteries)
    assert judged(path, "", NO_STOP)[0] == "inconclusive"


def test_a_tracker_or_a_level_that_dies_at_once_is_silent(tmp_path):
    early = [message for t in TENTHS[:3] for message in (tracks(t, (7, 1, 5.0)), halt(t, False))]
    path = write_bag(tmp_path, [*early, *map(odom, range(13))])
    assert judged(path, ROBOT + TRACKS, APART)[0] == "inconclusive"
    assert judged(path, f"{HALT}where.data = true\non_change = true", NO_STOP)[0] == "inconclusive"


@pytest.mark.parametrize("seed", range(12))
def test_a_batch_is_watched_as_its_records_are_one_by_one(seed):
    random, now, records = Random(seed), 0, [Appeared(0, id, "Robot") for id in "abc"]
    policy = random.choice([SourcePolicy(), SourcePolicy(must_repeat=True), SourcePolicy("samples", max_age=0.7)])
    quiet_until = dict.fromkeys("abc", 0)
    for tick in range(400):
        now += 3 if random.random() < 0.005 else random.expovariate(2) if 200 < tick < 280 and seed % 2 else 0.1
        for id in "abc":
            if random.random() < 0.01:
                quiet_until[id] = now + random.uniform(0.3, 3)
            elif random.random() < 0.003:
                records += [Disappeared(now, id), Appeared(now, id, "Robot")]
            elif now > quiet_until[id]:
                names = ["x", "y"] if random.random() < 0.99 else random.choice([["x"], ["y", "x"], ["speed"]])
                names = ["speed"] if id == "b" and tick % 3 == 0 else names
                levels = 200 if id == "c" else 9  # so that it is long before a value repeats
                records.append(Changed(now, id, {name: random.randrange(levels) for name in names}))

    def watched(take):
        warnings, released = [], []
        watch = SilenceWatch(SilenceWarnings("run", warnings), ["stop"])
        for first in range(0, len(records), 50):
            take(watch, range(first, min(first + 50, len(records))))
            released.append(watch.release())
        return [*released, watch.release(is_last=True)], warnings

    singly = watched(lambda watch, numbers: [watch.take(records[at], at, policy) for at in numbers])
    assert (
        watched(lambda watch, numbers: watch.take_all([records[at] for at in numbers], numbers, lambda _: policy))
        == singly
    )
    assert singly[1]
