import json
import os
import subprocess
import sys

from situate.commands.check import check_project
from situate.project.loader import open_project
from tests.yard import situate, write_yard


def test_json_output_is_one_object_and_the_status_is_the_verdict(tmp_path):
    done = situate("run", write_yard(tmp_path), "--sut", "silent", "--json", cwd=tmp_path)
    failure = json.loads(done.stdout)["traces"][0]["requirements"]["Horn"]["failures"][0]
    assert done.returncode == 1
    assert failure["binding"]["c"] == "cart" and "horn(w)" in failure["reason"]
    assert {"results.json", "junit.xml", "report.html"} <= {path.name for path in (tmp_path / "out").iterdir()}


def test_bad_input_gives_status_2_and_a_diagnostic_with_no_traceback(tmp_path):
    done = situate("check", write_yard(tmp_path, "context C { w: Wrker }"))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.splitlines() == [
        f"{tmp_path}/model.scn:17:16: error: unknown class 'Wrker'",
        "  context C { w: Wrker }",
        "                 ^",
        "  hint: did you mean 'Worker'?",
    ]


def test_with_json_bad_input_is_one_object_too(tmp_path):
    folder = tmp_path / os.fsdecode(b"not UTF-8: \xe9")
    done = situate("check", folder, "--json")
    assert (done.returncode, json.loads(done.stdout)["errors"][0]["place"]["file"]) == (2, str(folder))


def test_a_closed_pipe_is_quiet_and_not_taken_for_a_violation():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        done = subprocess.run([sys.executable, "-m", "situate", "--help"], stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")


HEAVY = {"numpy", "ortools", "mujoco", "rdflib", "owlready2", "pyecore", "lark", "networkx", "shapely", "lxml"}


def loaded_by(*arguments):
    """The modules of a command that has gone well."""
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import situate.cli.main as m; m.main()"
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_the_help_loads_no_command():
    own = {name for name in loaded_by("--help") if name.count(".") == 2 and name.startswith("situate.")}
    assert own == {"situate.base.garbage", "situate.base.version", "situate.cli.app", "situate.cli.main"}


def test_a_second_check_loads_no_parser_solver_or_simulator(tmp_path):
    check_project(write_yard(tmp_path))
    assert loaded_by("check", tmp_path) & {*HEAVY, "rich", "situate.simulate.loop"} == set()


def test_a_trace_of_a_known_model_is_judged_without_the_code_that_runs_tests(tmp_path):
    open_project(write_yard(tmp_path))
    cart = {"t": 0, "kind": "appear", "id": "cart", "type": "Cart", "values": {"x": 0, "y": 0}}
    (tmp_path / "trace.jsonl").write_text(json.dumps(cart))
    loaded = loaded_by("evaluate", tmp_path, tmp_path / "trace.jsonl", "--json", "--allow-untested")
    running = {"multiprocessing", "situate.campaign.executor", "situate.simulate.adapter"}
    assert loaded & {*HEAVY, *running, "jinja2", "rich", "importlib.metadata"} == set()
