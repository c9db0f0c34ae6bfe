"""Several controllers in one run."""

import signal
import subprocess
import sys

import pytest

from situate.sut.controller import Instance
from situate.sut.fleet import start_controllers
from situate.sut.reply import SutError
from situate.sut.settings import SutSettings

COUNTER = """
import random
class Controller:
    def step(self, observation):
        import fleet_memory
        fleet_memory.calls += 1
        return {"command": {"calls": fleet_memory.calls, "drawn": random.random()}}
"""


@pytest.fixture(autouse=True)
def clean_process(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    handler = signal.getsignal(signal.SIGALRM)
    yield
    signal.signal(signal.SIGALRM, handler)
    for name in "fleet_memory", "counter", "counter_sut":
        sys.modules.pop(name, None)


def counter(folder, name, start):
    (folder / name).mkdir()
    (folder / name / "counter.py").write_text(COUNTER)
    (folder / name / "fleet_memory.py").write_text(f"calls = {start}")
    return SutSettings(python=f"{name}/counter.py:Controller")


def test_instances_share_neither_modules_nor_chance(tmp_path):
    new, old = counter(tmp_path, "new", 0), counter(tmp_path, "old", 100)
    instances = [Instance("a", new, {}, 1), Instance("b", new, {}, 2), Instance("c", old, {}, 1)]
    with start_controllers(instances, tmp_path) as ask:
        commands = [ask({"id": id}).command for id in "abcabc"]
    assert [one["calls"] for one in commands] == [1, 1, 101, 2, 2, 102]
    a, b, c = ([one["drawn"] for one in commands[index::3]] for index in range(3))
    assert a == c != b


def test_a_program_and_a_class_can_drive_side_by_side(tmp_path):
    program = SutSettings(command=["sh", "-c", """while read -r line; do echo '{"command": {"calls": 9}}'; done"""])
    instances = [Instance("a", program, {}, 1), Instance("b", counter(tmp_path, "new", 0), {}, 2)]
    with start_controllers(instances, tmp_path) as ask:
        assert [ask({"id": id}).command["calls"] for id in "ab"] == [9, 1]


def test_a_further_controller_that_cannot_start_or_hangs_is_named(tmp_path):
    first = Instance("a", counter(tmp_path, "new", 0), {}, 1)
    missing = Instance("b", SutSettings(python="new/counter.py:Nothing"), {}, 1)
    with pytest.raises(SutError, match="no class 'Nothing'") as caught, start_controllers([first, missing], tmp_path):
        pass
    assert caught.value.robot == "b"

    (tmp_path / "stuck.py").write_text("class Stuck:\n    def step(self, observation):\n        while True: pass")
    stuck = Instance("b", SutSettings(python="stuck.py:Stuck", step_limit=0.05), {}, 1)
    with pytest.raises(SutError, match="no reply within"), start_controllers([first, stuck], tmp_path) as ask:
        ask({"id": "b"})


WATCHED = """
import sys
from pathlib import Path
from situate.sut.controller import Instance
from situate.sut.fleet import start_controllers
from situate.sut.settings import SutSettings
from situate.sut.usage import UsageWatcher
folder = Path(sys.argv[1])
watcher = UsageWatcher(folder, None)
instances = [Instance(id, SutSettings(python=f"{id}/counter.py:Controller"), {}, 1) for id in ("new", "old")]
with start_controllers(instances, folder) as ask:
    ask({"id": "old"})
print("old/fleet_memory.py" in watcher.usage().files, watcher.usage().started_program)
"""


def test_what_a_further_controller_reads_counts_as_read_by_the_run(tmp_path):
    counter(tmp_path, "new", 0), counter(tmp_path, "old", 0)
    # A watcher stays for the life of its process.
    assert subprocess.check_output([sys.executable, "-c", WATCHED, tmp_path], text=True) == "True False\n"
