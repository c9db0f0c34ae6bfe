"""Runs hear nothing but their own nodes, and leave nothing behind. All peers here are started by the tests."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from situate.sut.reply import SutError
from situate.sut.ros2 import domain
from situate.sut.ros2.activity import Activity
from situate.sut.ros2.domain import claim_domain, environment
from situate.sut.ros2.launch import launch
from tests.sut.ros2.lane import HERE, PYTHON, SIMULATED, driver, error_of, needs_rclpy, run, write_lane

# Three processes: in the command's group, in a session of its own, and an orphan. Each writes its pid.
FAMILY = """
stay='echo $$ >> pids; exec tail -f /dev/null'
sh -c "$stay" &
setsid sh -c "trap '' TERM INT HUP; $stay" &
(setsid sh -c "$stay" &)
wait
"""


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def family_in(folder):
    file = folder / "pids"
    until(lambda: file.exists() and len(file.read_text().split()) == 3)
    return [int(pid) for pid in file.read_text().split()]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.fixture
def two_domains(request, monkeypatch):
    """The only ones that can be claimed. They are from a range that no other test and no run uses."""
    monkeypatch.setattr(domain, "DOMAINS", request.param)
    with claim_domain() as first, claim_domain() as second:
        found = [first.id, second.id]
    monkeypatch.setattr(domain, "DOMAINS", found)
    return found


@pytest.mark.parametrize("two_domains", [range(1, 10)], indirect=True)
def test_no_domain_is_given_twice(two_domains):
    with claim_domain() as first, claim_domain() as second:
        assert {first.id, second.id} == set(two_domains)
        with pytest.raises(SutError, match="all in use"), claim_domain():
            pass


@pytest.mark.parametrize("two_domains", [range(10, 20)], indirect=True)
def test_the_users_domain_and_one_in_use_are_passed_over(two_domains, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", f"0{two_domains[0]}")
    with claim_domain() as other:
        assert other.id == two_domains[1]
    with socket.socket(type=socket.SOCK_DGRAM) as node:
        node.bind(("127.0.0.1", other.ports[10]))
        with pytest.raises(SutError, match="all in use"), claim_domain():
            pass


def test_the_users_ways_to_other_machines_are_overridden(tmp_path, monkeypatch):
    names = ["ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS", "ROS2_EASY_MODE", "CYCLONEDDS_URI", "RMW_IMPLEMENTATION"]
    names += ["FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_ENVIRONMENT_FILE", "ROS_AUTOMATIC_DISCOVERY_RANGE"]
    for name in *names, "ROS_DOMAIN_ID", "AMENT_PREFIX_PATH":
        monkeypatch.setenv(name, "the user's")
    with claim_domain() as claimed:
        variables = environment(claimed, tmp_path)
    assert [name for name, value in variables.items() if value == "the user's"] == ["AMENT_PREFIX_PATH"]
    assert variables["ROS_DOMAIN_ID"] == str(claimed.id)


def test_all_descendants_are_seen_and_end_with_the_run(tmp_path):
    with claim_domain() as claimed, launch(["sh", "-c", FAMILY], tmp_path, claimed) as started:
        family, activity = family_in(tmp_path), Activity([started.keeper])
        until(lambda: activity.is_at_rest(sleep_is_work=False))
        assert all(map(activity.is_alive, family))
        os.kill(family[0], signal.SIGSTOP)
        until(lambda: not activity.is_at_rest(sleep_is_work=False))
    assert not any(map(is_alive, family))


@pytest.mark.parametrize(
    "command",
    [
        ["sleep", "500"],
        [sys.executable, "-S", "-c", "import time; time.sleep(500)"],
        [sys.executable, "-S", "-c", "import select; select.epoll().poll(500)"],
    ],
)
def test_the_length_of_a_launchers_pause_is_seen(tmp_path, command):
    with claim_domain() as claimed, launch(command, tmp_path, claimed) as started:
        activity = Activity([started.keeper])
        until(lambda: activity.is_at_rest(sleep_is_work=False) and any(activity.pauses(but=())))
        assert 300 < max(activity.pauses(but=())) <= 500


def test_descendants_end_when_the_process_of_the_run_is_killed(tmp_path):
    script = f"""
import os, pathlib
from situate.sut.ros2.domain import claim_domain
from situate.sut.ros2.launch import launch
with claim_domain() as claimed, launch(["sh", "-c", {FAMILY!r}], pathlib.Path(), claimed):
    os.read(0, 1)
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdin=subprocess.PIPE) as process:
        family = family_in(tmp_path)
        process.kill()
    until(lambda: not any(map(is_alive, family)))


@pytest.mark.slow
@pytest.mark.long
@needs_rclpy
def test_nothing_is_left_when_situate_is_killed_in_a_run(tmp_path):
    node = shlex.join(driver("timer"))
    write_lane(tmp_path, ["sh", "-c", f"{node} & echo $! > node\n{FAMILY}"], "{ warm_up = 100 }")
    command = [sys.executable, "-m", "situate", "run", ".", "--test", "Crate"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        family, pid = family_in(tmp_path), int((tmp_path / "node").read_text())
        until(lambda: "/dev/shm/fastrtps_port" in Path(f"/proc/{pid}/maps").read_text())
        time.sleep(1)
        own = [os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir()]
        segments = [Path(name.removesuffix("_el")) for name in own if name.endswith("_el")]
        process.kill()
    until(lambda: not any(map(is_alive, [pid, *family])))
    assert segments
    until(lambda: not any(file.exists() for file in segments if "port" not in file.name))


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize(
    ("command", "problem"),
    [
        (["tail", "-f", "/dev/null"], "started no ROS 2 node that situate could find, and so has no /cmd_vel"),
        (["sh", "-c", "echo no such package; exit 1"], "exited with status 1; its last output: 'no such package'"),
    ],
)
def test_a_command_that_starts_no_node_does_not_pass(tmp_path, command, problem):
    (result,) = run(write_lane(tmp_path, command, "{ start_limit = 3 }"), "Crate")
    assert problem in error_of(result)


@pytest.mark.slow
@pytest.mark.long
@needs_rclpy
def test_a_node_that_the_command_did_not_start_voids_the_run(tmp_path):

    write_lane(tmp_path, ["sh", "-c", "env -0 > env.part; mv env.part env; tail -f /dev/null"])
    with ThreadPoolExecutor() as threads, ExitStack() as stack:
        running = threads.submit(run, tmp_path, "Crate")
        until((tmp_path / "env").exists)
        variables = dict(one.split("=", 1) for one in (tmp_path / "env").read_text().split("\0") if one)
        stranger = stack.enter_context(subprocess.Popen(driver(), env=variables))
        stack.callback(stranger.terminate)
        (result,) = running.result()
    assert "with a program that its command did not start" in error_of(result)


@pytest.mark.slow
@pytest.mark.long
@needs_rclpy
def test_a_robot_on_the_network_hears_nothing(tmp_path):
    """In two network namespaces of the test's own: situate's machine, and a robot that the user's shell can reach."""
    if not shutil.which("ip") or subprocess.run(["unshare", "--net", "true"]).returncode:
        pytest.skip("network namespaces need root and iproute2")
    write_lane(tmp_path, driver("timer", *SIMULATED))
    command = ["unshare", "--net", sys.executable, HERE / "network.py", tmp_path, PYTHON]
    seen = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=400).stdout)
    assert seen["status"] == 0
    assert seen["packets in the run"] == 0
    assert seen["packets of the node alone"] > 0  # so the count would have shown a leak
