import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def call(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=800)
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
    return done.stdout


@pytest.mark.slow
def test_an_example_runs_from_a_wheel_installed_outside_the_checkout(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "out", "*.egg-info")
    )
    call(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    pip, situate = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/situate"
    call(pip, "wheel", "--no-deps", source, cwd=tmp_path)
    shutil.rmtree(source)
    call(pip, "install", "--no-compile", *tmp_path.glob("situate-*.whl"), cwd=tmp_path)
    call(situate, "init", "home", "--example", "vacuum", cwd=tmp_path)
    assert "every requirement is satisfied" in call(situate, "run", "home", cwd=tmp_path)
    assert (tmp_path / "out/report.html").is_file()
