import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

EXAMPLES = {
    "vacuum": (None, "--strategy minimal --budget 2"),
    "fleet": (None, ""),
    "junctions": ("sumo", "--strategy random --budget 2"),
    "planner": ("search", "--budget 2"),
}
"""The extra that each needs, and the options for a small suite."""


@pytest.mark.slow
def test_the_examples_run_from_a_wheel_with_the_extras_that_situate_asks_for(tmp_path):
    def call(*command, status=0):
        done = subprocess.run(list(map(str, command)), cwd=tmp_path, capture_output=True, text=True, timeout=800)
        assert done.returncode == status, (done.stdout + done.stderr)[-3000:]
        return done

    ignored = shutil.ignore_patterns(".*", "build", "out", "*.egg-info")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=ignored)
    call(sys.executable, "-m", "venv", "venv")
    pip, situate = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/situate"
    call(pip, "wheel", "--no-deps", source)
    shutil.rmtree(source)
    call(pip, "install", "--no-compile", *tmp_path.glob("situate-*.whl"))
    for example, (extra, options) in EXAMPLES.items():
        call(situate, "init", example, "--example", example)
        run = [situate, "run", example, "--out", f"{example}/out", "--allow-untested", *options.split()]
        if extra:
            hint = call(*run, status=2).stderr.partition(f"install the extra [{extra}]: ")[2]
            call(*shlex.split(hint), "--no-compile")
        call(*run)
        results = json.loads((tmp_path / example / "out/results.json").read_bytes())
        assert any(standing["satisfied"] for standing in results["requirements"].values())
        assert (tmp_path / example / "out/report.html").is_file()
