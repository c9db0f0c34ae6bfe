import shutil
import socket
from contextlib import closing

import pytest

from situate.base.diagnostic import InputError
from situate.commands.report import write_report
from situate.commands.simulate import simulate_tests
from tests.benches import PYTHON, controller, project_with, scene_of, thing, write_scenes
from tests.campaign.test_further import run_for
from tests.clusters import Cluster, call, cheap_suite, check_results, stored_traces
from tests.yard import write_yard


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path / "cluster", workers=2) as cluster:
        yield cluster


@pytest.mark.slow
@pytest.mark.long
def test_a_cluster_makes_and_runs_fresh_tests_and_goes_on_to_shrink_after_a_stop(tmp_path, cluster, monkeypatch):
    project = write_yard(tmp_path / "yard")
    passed = run_for(monkeypatch, project, 5, scheduler=cluster.address)
    assert passed.status() == 0 and passed.further.tests >= 5
    failed = run_for(monkeypatch, project, 5, scheduler=cluster.address, sut="silent", fail_fast=True)
    assert failed.status() == 1 and (project / "out/search/shrink/shrunk.json").exists()


@pytest.mark.slow
def test_a_cluster_needs_none_of_our_files_and_outlives_one_worker_but_neither_all_nor_its_scheduler(
    tmp_path, cluster, all_gone, monkeypatch
):
    address, scheduler, (worker, last) = cluster.address, cluster.scheduler, cluster.workers
    body = """
    if t == 0: print(os.getppid()); time.sleep(0.05)
    return {'command': {'speed': tuning.SPEED, 'turn': float(open('turn.txt').read()) * random.random()}}
    """
    project = project_with(tmp_path / "project", controller(body, "import tuning"), toml=PYTHON + 'files = ["*.txt"]')
    (project.folder / "tuning.py").write_text("SPEED = 0.4")
    (project.folder / "turn.txt").write_text("0.5")
    scenes = [scene_of(thing("Guest", 1 + index / 10), test=f"t{index}") for index in range(24)]
    here, there = (write_scenes(project, tmp_path / name, *scenes) for name in ("here", "there"))
    simulate_tests(project, out=here, jobs=1)

    def meddle(stage, done, total):
        if done == 0:
            shutil.rmtree(project.folder)
        elif done == 10:
            worker.kill()

    runs = simulate_tests(project, out=there, scheduler=address, progress=meddle).runs
    assert len(runs) == 24 and worker.wait() == -9
    for run in runs:
        assert run.error is None and (there / run.path).read_bytes() == (here / run.path).read_bytes()
    all_gone({(there / run.path).with_name("log.txt").read_text() for run in runs})

    project = project_with(tmp_path / "project")
    monkeypatch.setattr("situate.campaign.cluster.ABSENCE", 0.2)
    with pytest.raises(InputError, match="has had no workers"):
        simulate_tests(project, out=there, scheduler=address, progress=lambda _, done, __: done and last.kill())

    cluster.add_worker()
    monkeypatch.setattr("situate.campaign.cluster.PATIENCE", 60)
    with pytest.raises(InputError, match="was lost"):
        simulate_tests(project, out=there, scheduler=address, progress=lambda _, done, __: done and scheduler.kill())


@pytest.mark.slow
def test_a_second_call_finishes_the_work_of_a_killed_client_and_each_run_counts_once(tmp_path, cluster):
    project, out, failing = cheap_suite(tmp_path, 80)
    with closing(call(project, out, cluster)) as samples:
        for sample in samples:
            if sample.done == 10:
                cluster.workers[0].kill()
            elif sample.done == 20:
                break
    before = stored_traces(out)
    first, *_, last = call(project, out, cluster)
    assert first.done == len(before) >= 20 and last.done == 80
    assert before.items() <= stored_traces(out).items()
    write_report(project, out=out)
    check_results(out, 80, failing)


def test_a_scheduler_that_is_not_there_is_bad_input(tmp_path, monkeypatch):
    monkeypatch.setattr("situate.campaign.cluster.PATIENCE", 0.2)
    project = project_with(tmp_path)
    write_scenes(project, tmp_path, scene_of())
    with socket.socket() as closed, pytest.raises(InputError, match="cannot be reached"):
        closed.bind(("127.0.0.1", 0))
        simulate_tests(project, out=tmp_path, scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")
