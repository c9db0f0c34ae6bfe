import json
import os
import subprocess
import sys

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


def test_the_command_line_starts_without_any_heavy_library():
    script = "import sys, situate.cli.evaluate; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    heavy = {"numpy", "ortools", "mujoco", "rdflib", "owlready2", "pyecore", "lark", "networkx", "jinja2", "shapely"}
    assert heavy.isdisjoint(loaded)
