"""A real Dask cluster on loopback, and a campaign on it whose workers and client are killed on the way."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from situate.model.event import Send
from situate.store.folder import OutputFolder
from tests.benches import PYTHON, controller, project_with, scene_of, thing, write_scenes


class Cluster(AbstractContextManager):
    """A scheduler, and workers of one thread each. They keep their files in `home`."""

    def __init__(self, home: Path, workers: int):
        from distributed import Client

        home.mkdir()
        self._home = home
        self.scheduler = self._start("scheduler", "--port", "0")
        self.workers = []
        try:
            for _ in range(workers):
                self.add_worker()
            with Client(scheduler_file=str(home / "address.json"), set_as_default=False) as client:
                client.wait_for_workers(workers, timeout=120)
                self.address = client.scheduler.address
        except BaseException:
            self.__exit__()
            raise

    def add_worker(self):
        self.workers.append(self._start("worker", "--nthreads", "1", "--no-nanny"))

    def replace_worker(self):
        """Kills the oldest that is alive."""
        oldest = next(worker for worker in self.workers if worker.poll() is None)
        oldest.kill()
        oldest.wait()
        self.add_worker()

    def __exit__(self, *_):
        for process in self.scheduler, *self.workers:
            process.kill()
            process.wait()

    def _start(self, module, *words):
        command = [sys.executable, "-m", f"distributed.cli.dask_{module}", *words, "--scheduler-file", "address.json"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        environment = {**os.environ, "TMPDIR": str(self._home)}
        return subprocess.Popen(command, cwd=self._home, env=environment, stderr=subprocess.DEVNULL)


BEEPS = "scenario Beeps { trigger { P -> SUT: go() }\n assert within 0.1 s { SUT -> A: beep() } }\n"
DEAF_WHEN_TURNED = """
if t == 0: print(os.getppid())
return {'actions': [{'name': 'beep'}] if messages and sensors['pose']['heading'] < 0.5 else []}
"""


def cheap_suite(folder: Path, count: int):
    """A project, an output folder with so many tests of two steps, and the ids of those that must fail: each tenth."""
    project = project_with(folder / "project", controller(DEAF_WHEN_TURNED), BEEPS, PYTHON + "files = []")
    failing = {f"t{index}" for index in range(0, count, 10)}
    scenes = []
    for index in range(count):
        cart = thing("Cart", x=index / count, heading=1 if f"t{index}" in failing else 0)
        scenes.append(scene_of(cart=cart, until=0.1, test=f"t{index}", events=(Send("go"),)))
    return project, write_scenes(project, folder / "out", *scenes), failing


CLIENT = """
import sys, time
from situate.commands.simulate import simulate_tests

def tell(stage, done, total):
    status = open("/proc/self/status").read()
    print(done, int(status.partition("VmRSS:")[2].split()[0]) / 1024, time.process_time(), flush=True)

runs = simulate_tests(sys.argv[1], out=sys.argv[2], scheduler=sys.argv[3], progress=tell).runs
assert not any(run.error for run in runs)
"""


class Sample(NamedTuple):
    """Of the client, as it has stored a run."""

    done: int
    megabytes: float
    cpu_seconds: float


def call(project, out: Path, cluster: Cluster) -> Iterator[Sample]:
    """Runs the suite from a process of its own, which is killed if the caller stops listening."""
    command = [sys.executable, "-c", CLIENT, project.folder, out, cluster.address]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as client:
        try:
            for line in client.stdout:
                done, megabytes, seconds = line.split()
                yield Sample(int(done), float(megabytes), float(seconds))
            assert client.wait() == 0
        finally:
            client.kill()


def stored_traces(out: Path) -> dict[Path, int]:
    """Each with the time of its writing."""
    return {trace: trace.stat().st_mtime_ns for trace in out.glob("runs/*/*/*/trace.jsonl")}


def check_results(out: Path, count: int, failing: set[str]) -> None:
    """Each test has one run in results.json, with the verdict that is its own."""
    results = OutputFolder(out).read_results()
    assert sorted(run.test for run in results.runs) == sorted(f"t{index}" for index in range(count))
    for run in results.runs:
        assert run.requirements["Beeps"].verdict == ("violated" if run.test in failing else "satisfied")
    assert not (results.unrun or results.outdated or results.unfinished)
