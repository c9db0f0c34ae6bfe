"""Real rclpy nodes, written in each of the usual ways, are passed or convicted rightly."""

import shlex

import pytest

from tests.sut.ros2.lane import HERE, LANE, PYTHON, SIMULATED, driver, error_of, needs_rclpy, run, verdicts, write_lane

pytestmark = [pytest.mark.slow, needs_rclpy]
long = pytest.mark.long


def styles(*rows):
    """The first is run in CI."""
    return [pytest.param(row.split(), id=row, marks=[long] if index else []) for index, row in enumerate(rows)]


SIM = " ".join(SIMULATED)
STYLES = (
    f"timer stamped best-effort terse {SIM}",
    f"timer {SIM}",
    f"sleepy terse {SIM}",
    f"timer slow-start {SIM}",
    f"timer polls {SIM}",
    f"timer loops {SIM}",
    f"rate {SIM}",
    f"timer pool {SIM}",
    f"timer waits-for-clock {SIM}",
    f"thread {SIM}",
    "best-effort",
    "terse slow-start",
    "timer",
    "timer loops stamped",
)


@pytest.mark.parametrize("words", styles(*STYLES))
def test_a_sound_node_passes_with_three_lines_on_two_workers(tmp_path, words):
    results = run(write_lane(tmp_path, driver(*words)), "Crate", jobs=2, repeats=2)
    assert [verdicts(one) for one in results] == [{"KeepsClear": "satisfied"}] * 2
    assert {one.motion for one in results} == {"drove"}
    assert "nothing publishes /halt, which the nodes read" in results[0].warnings
    assert not list(tmp_path.rglob("*.mcap"))


@pytest.mark.parametrize("words", styles(f"timer {SIM}", "best-effort", "timer terse"))
def test_a_blind_node_is_convicted_with_three_lines(tmp_path, words):
    (result,) = run(write_lane(tmp_path, driver("blind", *words)), "Crate")
    assert verdicts(result) == {"KeepsClear": "violated"}
    assert len(list(tmp_path.rglob("run.mcap"))) == 1


@pytest.mark.parametrize("words", styles("timer", f"timer {SIM}", f"thread {SIM}"))
@pytest.mark.parametrize(("fault", "verdict"), [("", "satisfied"), pytest.param("late", "violated", marks=long)])
def test_a_delay_counts_by_the_clock_that_the_node_follows(tmp_path, words, fault, verdict):
    # A slow machine can only help a node that is in time, so its lag need not count there.
    ros2 = f'{{ messages = [{{ name = "stop", topic = "halt" }}], max_lag = {0.5 if fault else 60} }}'
    (result,) = run(write_lane(tmp_path, driver(fault, *words), ros2), "Halt")
    assert verdicts(result) == {"Stops": verdict}


@long
def test_runs_on_simulated_time_repeat_to_the_byte(tmp_path):
    results = run(write_lane(tmp_path, driver("timer", *SIMULATED)), "Crate", jobs=2, repeats=6)
    assert verdicts(results[0]) == {"KeepsClear": "satisfied"}
    assert len({one.sha256 for one in results}) == 1


@long
@pytest.mark.parametrize("script", ["sleep 3; {node} & wait", "setsid {node} &"])
def test_a_launcher_may_fork_and_take_its_time(tmp_path, script):
    command = ["sh", "-c", script.format(node=shlex.join(driver("timer", *SIMULATED)))]
    (result,) = run(write_lane(tmp_path, command), "Crate")
    assert verdicts(result) == {"KeepsClear": "satisfied"}


@long
@pytest.mark.parametrize(("time", "words"), [("wall", ["timer"]), ("stepped", ["sleepy"])])
def test_the_way_in_which_time_passes_can_be_chosen(tmp_path, time, words):
    (result,) = run(write_lane(tmp_path, driver(*words), f'{{ time = "{time}" }}'), "Crate")
    assert verdicts(result) == {"KeepsClear": "satisfied"}


@pytest.mark.parametrize(
    ("words", "parts"),
    [
        ("latched-scan", ["reads /scan with the QoS durability transient local"]),
        ("timer dies " + SIM, ["at 0.4 s", "/cmd_vel", "exited with status 3"]),
        pytest.param("sonar", ["/scan as sensor_msgs/msg/Range", "sensor_msgs/msg/LaserScan"], marks=long),
        pytest.param("--ros-args -r cmd_vel:=drive", ["publishes no /cmd_vel", 'cmd_vel = "/drive"'], marks=long),
        pytest.param("--ros-args -r scan:=laser", ["reads /laser, which nothing publishes", "not /scan"], marks=long),
        pytest.param("hangs " + SIM, ["stopped spinning driver.py, which publishes /cmd_vel"], marks=long),
        pytest.param("overloaded", ["fell behind", "/cmd_vel", "does not read /clock"], marks=long),
    ],
)
def test_a_node_that_is_not_with_us_neither_passes_nor_is_blamed(tmp_path, words, parts):
    (result,) = run(write_lane(tmp_path, driver(*words.split()), more="step_limit = 4"), "Crate")
    for part in parts:
        assert part in error_of(result)


@long
def test_the_death_of_a_node_shows_though_its_launcher_lives_on(tmp_path):
    command = ["sh", "-c", f"{shlex.join(driver('dies', *SIMULATED))}; tail -f /dev/null"]
    (result,) = run(write_lane(tmp_path, command), "Crate")
    assert "lost driver.py, which publishes /cmd_vel" in error_of(result)


def two_nodes(start_of_relay=""):
    """The driver gets its scans through another process."""
    relay = shlex.join([PYTHON, str(HERE / "relay.py"), *SIMULATED])
    node = shlex.join(driver("timer", *SIMULATED, "-r", "scan:=filtered"))
    return ["sh", "-c", f"{node} & {start_of_relay} {relay}"]


@long
def test_a_step_lasts_until_it_has_gone_through_a_chain_of_processes(tmp_path):
    results = run(write_lane(tmp_path, two_nodes("sleep 2;")), "Crate", repeats=2)
    assert verdicts(results[0]) == {"KeepsClear": "satisfied"}
    assert results[0].motion == "drove"
    assert results[0].sha256 == results[1].sha256


@long
@pytest.mark.parametrize("is_awaited", [False, True])
def test_a_node_that_comes_after_the_start_voids_the_run_unless_it_is_waited_for(tmp_path, is_awaited):
    # The relay is started only once the driver has had a scan, and the driver keeps the run in real time.
    relay = shlex.join([PYTHON, str(HERE / "relay.py")])
    command = ["sh", "-c", f"{shlex.join(driver('timer', 'announces'))} | (read -r line; {relay})"]
    ros2 = f"{{ max_lag = 60, wait_for = {['filtered'] if is_awaited else []} }}"
    model = LANE if is_awaited else LANE.replace("for 2.5 s", "for 60 s")
    (result,) = run(write_lane(tmp_path, command, ros2, "step_limit = 60", model), "Crate")
    if is_awaited:
        assert verdicts(result) == {"KeepsClear": "satisfied"}
    else:
        assert "started relay.py, which reads /scan, when the test had begun" in error_of(result)
        assert 'wait_for = ["/filtered"]' in result.error
