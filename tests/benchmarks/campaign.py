"""What a campaign costs beyond its bare steps, how it scales to two workers, and how its memory grows.

python -m tests.benchmarks.campaign [overhead] [scaling] [memory]
"""

import io
import resource
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from msgspec.structs import replace

from situate.campaign.executor import verdicts
from situate.campaign.judging import TraceJudge
from situate.campaign.scenes import ScenePipeline
from situate.campaign.systems import config_of
from situate.commands.concretise import concretise_tests
from situate.commands.generate import generate_tests
from situate.commands.simulate import simulate_tests
from situate.model.scene import Scene
from situate.project.loader import open_project
from situate.simulate import runner
from situate.simulate.adapter import SceneSetup
from situate.simulate.adapters.mujoco import MujocoSimulation
from situate.simulate.job import until_of
from situate.simulate.settings import SimulationSettings
from situate.store.documents import read_json
from situate.store.folder import OutputFolder
from tests.benches import project_with, rows, scene_of, thing, write_scenes
from tests.projects import VACUUM

ROUNDS = 3


def cpu():
    """Seconds, of this process and of those that it has waited for."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def clock_time(project, out, jobs):
    OutputFolder(out).files.clear("runs")
    started = time.perf_counter()
    runs = simulate_tests(project, out=out, jobs=jobs).runs
    assert not any(run.reused or run.error for run in runs)
    return time.perf_counter() - started


def job_of(project, out, run):
    return ScenePipeline(project).trials(OutputFolder(out), config_of(project), run.test, 1, 0)[0]().job


def steps_of(out, run):
    return round(rows((out / run.trace).read_bytes().splitlines()[-1], "end")[0]["t"] / 0.1)


def bare(project, out, runs):
    """CPU seconds for as many steps of the simulator, its sensors and the controller alone; and for loading."""
    spent, loading = 0.0, 0.0
    controller = runpy.run_path(str(VACUUM / "controller.py"))["Controller"]
    for run in runs:
        job = job_of(project, out, run)
        setup = SceneSetup(specification=project.specification, scene=job.scene, files=job.files, step=0.1, seed=0)
        started = time.process_time()
        simulation, step = MujocoSimulation(setup), controller().step
        loading += time.process_time() - started
        steps = steps_of(out, run)
        started = time.process_time()
        for index in range(steps):
            simulation.step(step({"t": index / 10, "sensors": simulation.sense(), "messages": []})["command"])
        spent += time.process_time() - started
    return spent, loading


def suite(out):
    project = open_project(VACUUM)
    if not out.exists():
        generate_tests(project, out=out)
        concretise_tests(project, out=out)
    return project


def command(out, *options):
    """CPU seconds of `situate simulate`, with all of its processes."""
    OutputFolder(out).files.clear("runs")
    started = cpu()
    words = [sys.executable, "-m", "situate", "simulate", VACUUM, "--out", out, "--jobs", "1", *options]
    subprocess.run(words, check=True, capture_output=True)
    return cpu() - started


def stages(project, out, runs):
    """CPU seconds for simulating and for judging the runs in this process, without a fork or a file."""
    config, judge, simulating, judging = config_of(project), TraceJudge.of(project), 0.0, 0.0
    for run in runs:
        job, trace = job_of(project, out, run), (out / run.trace).read_bytes()
        started, sink = time.process_time(), io.BytesIO()
        runner.run(config, job, sink)
        between = time.process_time()
        verdicts(judge, None, trace)
        simulating += between - started
        judging += time.process_time() - between
        assert sink.getvalue() == trace.partition(b"\n")[2]
    return simulating, judging


def overhead(folder):
    """The example's default suite. The parts are measured apart from the whole, and the last is what they leave."""
    project = suite(out := folder / "vacuum")
    whole = command(out)
    runs = OutputFolder(out).runs.ids()
    steps, loading = map(statistics.median, zip(*(bare(project, out, runs) for _ in range(ROUNDS)), strict=True))
    simulating, judging = stages(project, out, runs)
    count = sum(steps_of(out, run) for run in runs)
    shortest = min(runs, key=lambda run: steps_of(out, run))
    start = command(out, "--test", shortest.test)
    parts = {
        "the bare steps of simulator and controller": steps,
        "situate's part of the steps": simulating - steps - loading,
        "judging": judging,
        "start-up: the command with one short test": start,
        "for each run: loading the world": loading,
        "for each run: its process and its files": whole - simulating - judging - start,
        "the whole command": whole,
    }
    print(f"{len(runs)} runs, {count} steps")
    print(f"{'':45} CPU seconds  times the bare steps")
    for name, seconds in parts.items():
        print(f"{name:45} {seconds:11.2f}  {seconds / steps:20.2f}")


def lengthened(project, out, least):
    config, scenes = config_of(project), [read_json(path, Scene) for path in out.glob("tests/*/scene.json")]
    scenes = [replace(scene, until=max(least, until_of(config, scene))) for scene in scenes]
    return write_scenes(project, out.with_name(f"least-{least}"), *scenes)


def scaling(folder):
    project = suite(out := folder / "vacuum")
    for least in 0, SimulationSettings().duration:
        out, ratios = lengthened(project, out, least), []
        for _ in range(ROUNDS):
            one, two = (clock_time(project, out, jobs) for jobs in (1, 2))
            ratios.append(one / two)
            print(f"one worker {one:.2f} s, two workers {two:.2f} s by the clock")
        print(f"scaling, tests of at least {least:g} s: two workers are {statistics.median(ratios):.2f} times as fast")


PEAKS = """
import resource, sys
from situate.commands.simulate import simulate_tests
assert not any(run.error for run in simulate_tests(sys.argv[1], out=sys.argv[2], jobs=2).runs)
status = open("/proc/self/status").read()  # getrusage would count the process that this one was forked from
print(status.partition("VmHWM:")[2].split()[0], resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def memory(folder):
    idle = "class Controller:\n    def step(self, observation):\n        return {}"
    project, random, peaks = project_with(folder / "small", idle), Random(0), []
    for count in 1_000, 10_000:
        scenes = (scene_of(thing("Guest", random.uniform(1, 4)), until=1.0) for _ in range(count))
        out = write_scenes(project, folder / str(count), *(replace(s, test=f"t{i}") for i, s in enumerate(scenes)))
        main, worker = map(int, subprocess.check_output([sys.executable, "-c", PEAKS, project.folder, out]).split())
        peaks.append(main)
        print(
            f"{count} tests: peak {main / 1024:.0f} MB in the main process, at most {worker / 1024:.0f} MB in a worker"
        )
    print(f"memory: {peaks[1] / peaks[0]:.2f} times in the main process")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or ["overhead", "scaling", "memory"]:
            {"overhead": overhead, "scaling": scaling, "memory": memory}[name](Path(scratch))
