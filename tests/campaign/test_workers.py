import os
import signal
import subprocess
import sys

import pytest
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.workers import local_workers
from situate.campaign.workspace import Workspace
from situate.simulate.settings import SimulationSettings
from tests.benches import PYTHON, controller, job_of, play_on_workers, project_with, rows, scene_of, thing, write_scenes

pytestmark = pytest.mark.slow

MISHAPS = {
    "raise ValueError('no map')": "at 0.5 s the controller raised ValueError: no map",
    "os._exit(7)": "exited with status 7",
    "import ctypes; ctypes.string_at(0)": "was ended by a signal (Segmentation fault",
    "while True: pass": "gave no reply within its step_limit of 0.5 s; it was at controller.py:",
    "import signal; signal.setitimer(signal.ITIMER_REAL, 0); time.sleep(99)": "longer than its time_limit of 3 s",
}


def test_a_controller_that_crashes_or_hangs_costs_that_test_alone(tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    body = f"print('héllo', t)\nif t == 0.5: exec({[*MISHAPS, 'pass']}[int(self.parameters['mishap'])])\nreturn {{}}"
    project = project_with(tmp_path, controller(body), toml=f"{PYTHON}step_limit = 0.5\n[simulation]\ntime_limit = 3")
    jobs = [job_of(project, scene_of(), parameters={"mishap": index}) for index in range(len(MISHAPS) + 1)]
    *failed, sound = play_on_workers(project, jobs)
    for outcome, complaint in zip(failed, MISHAPS.values(), strict=True):
        header, *_, last = rows(outcome.trace)
        assert complaint in header["error"] == outcome.error
        assert last["t"] == 0.5 and not rows(outcome.trace, "end")
        assert "héllo 0.5" in outcome.log
    assert sound.error is None and rows(sound.trace)[-1] == {"kind": "end", "t": 2.0}
    assert rows(sound.trace)[0]["simulator"].startswith("mujoco 4.")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("imports", "count"),
    [
        ("memory", "memory.calls.append(t); calls = len(memory.calls)"),
        ("math", "calls = math.calls = getattr(math, 'calls', 0) + 1"),
        ("os", "os.environ['CALLS'] = os.environ.get('CALLS', '') + '.'; calls = len(os.environ['CALLS'])"),
    ],
)
def test_no_state_leaks_from_run_to_run(tmp_path, imports, count):
    (tmp_path / "memory.py").write_text("calls = []")
    body = f"""
    {count}
    if t == 0: print(open('/proc/self/stat').read().split()[0])
    turn = random.random() + numpy.random.rand() + hash('text') % 7 / 7 - 1.5
    return {{'command': {{'speed': calls / 100, 'turn': turn}}}}
    """
    project = project_with(tmp_path, controller(body).replace("os, random, sys, time", f"numpy, random, {imports}"))
    outcomes = play_on_workers(project, [job_of(project, scene_of(), repeat=repeat) for repeat in (0, 1, 1, 0)])
    first, second, third, fourth = (outcome.trace for outcome in outcomes)
    assert first == fourth != second == third and rows(first, "end")
    assert len({outcome.log for outcome in outcomes}) == 4


def test_workers_stay_warm_between_batches_and_a_killed_one_is_replaced(tmp_path):
    project = project_with(tmp_path, controller("if t == 0: print(os.getppid())\nreturn {}"))
    job = job_of(project, scene_of())
    with Workspace(project, tmp_path, jobs=1) as workspace:
        first, second = (play_on_workers(project, [job], workspace.executor)[0] for _ in range(2))
        os.kill(int(first.log), signal.SIGKILL)
        (third,) = play_on_workers(project, [job], workspace.executor)
    assert first.log == second.log != third.log and third.trace == first.trace


def test_a_killed_worker_takes_its_fork_server_with_it(tmp_path, all_gone):
    project = project_with(tmp_path, controller("if t == 0: print(os.getppid())\nreturn {}"))
    job = job_of(project, scene_of())
    with Workspace(project, tmp_path, jobs=1) as workspace:
        (first,) = play_on_workers(project, [job], workspace.executor)
        ((_, worker),) = workspace.executor.perform([(0, pid_of)])
        assert worker != int(first.log)
        os.kill(worker, signal.SIGKILL)
        all_gone([first.log])
        assert play_on_workers(project, [job], workspace.executor)[0].trace == first.trace


def pid_of(worker):
    return os.getpid()


SPAWNS = """
if t == 0:
    import subprocess
    children = [subprocess.Popen(['sleep', '99'], start_new_session=alone).pid for alone in self.alone]
    with open('pids.new', 'w') as file:
        print(os.getppid(), os.getpid(), *children, file=file)
    os.rename('pids.new', 'pids')
    time.sleep(self.parameters.get('nap', 0))
return {}
""".replace("self.alone", "(False, sys.platform == 'linux')")


def test_what_a_run_started_ends_with_it(tmp_path, all_gone):
    project = project_with(tmp_path, controller(SPAWNS))
    with Workspace(project, tmp_path, jobs=1) as workspace:
        assert play_on_workers(project, [job_of(project, scene_of())], workspace.executor)[0].error is None
        worker, *others = (tmp_path / "pids").read_text().split()
        all_gone(others)
    all_gone([worker])


def with_adapter(folder, monkeypatch, source):
    """A config whose simulator is an installed module `odd.py`, and a job for it."""
    project, site = project_with(folder), folder / "site"
    (site / "odd-1.dist-info").mkdir(parents=True)
    (site / "odd-1.dist-info/entry_points.txt").write_text("[situate.simulators]\nodd = odd:Simulation\n")
    (site / "odd-1.dist-info/METADATA").write_text("Name: odd\nVersion: 1\n")
    (site / "odd.py").write_text(f"import os, signal, time\n{source}")
    setup = Workspace(project, folder).setup
    monkeypatch.syspath_prepend(site)
    return replace(setup, config=replace(setup.config, simulation=SimulationSettings("odd")))


def test_workers_that_cannot_start_stop_the_campaign(tmp_path, monkeypatch):
    setup = with_adapter(tmp_path, monkeypatch, "os._exit(9)")
    with pytest.raises(InputError, match="exited with status 9 as it started"), local_workers(setup, 1) as workers:
        list(workers.perform(enumerate([repr] * 1000)))


@pytest.mark.parametrize("then", ["", "time.sleep(99)"])
def test_a_worker_that_swallows_signals_as_it_loads_its_simulator_ends_all_the_same(tmp_path, monkeypatch, soon, then):
    source = f"signal.signal(signal.SIGTERM, signal.SIG_IGN)\nopen(f'{{__file__}}.{{os.getpid()}}', 'w')\n{then}"
    setup = with_adapter(tmp_path, monkeypatch, source)
    monkeypatch.setattr("situate.campaign.workers.WINDING_UP", 0.2)
    with local_workers(setup, 1) as workers:
        workers.submit(repr)
        (mark,) = soon(lambda: list(tmp_path.glob("site/odd.py.*")))
    with pytest.raises(ProcessLookupError):
        os.kill(int(mark.suffix[1:]), 0)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_script_needs_no_main_guard_and_leaves_no_process_behind_however_it_ends(tmp_path, soon, all_gone, ending):
    project = project_with(tmp_path, controller(SPAWNS), toml=PYTHON + "parameters = { nap = 99 }\nstep_limit = 99")
    write_scenes(project, tmp_path / "out", scene_of(thing("Guest", 1)))
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); print('once', flush=True)\n"
    script += "from situate.commands.simulate import simulate_tests\nsimulate_tests('.', out='out')"
    (tmp_path / "script.py").write_text(script)
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, stdout=-1, stderr=subprocess.DEVNULL) as process:
        soon((tmp_path / "pids").exists)
        process.send_signal(ending)
        assert process.communicate(timeout=60)[0] == b"once\n"
    all_gone((tmp_path / "pids").read_text().split())
