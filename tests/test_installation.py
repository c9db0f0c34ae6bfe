import json
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
IGNORED = shutil.ignore_patterns(".*", "build", "out", "*.egg-info")

EXAMPLES = {
    "vacuum": (None, "--strategy minimal --budget 2"),
    "depot": (None, "--strategy minimal --budget 2"),
    "navigator": (None, "--strategy written --test Weaves"),
    "fleet": (None, ""),
    "junctions": ("sumo", "--strategy random --budget 2"),
    "planner": ("search", "--budget 2"),
}
"""The extra that each needs, and the options for a small suite."""


def test_every_package_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]["packages"]
    folders = (file.parent.relative_to(ROOT / "src") for file in ROOT.glob("src/situate/**/__init__.py"))
    assert {".".join(folder.parts) for folder in folders} <= set(listed)


@pytest.mark.slow
def test_the_examples_run_from_a_wheel_with_the_extras_that_situate_asks_for(tmp_path):
    def call(*command, status=0):
        done = subprocess.run(list(map(str, command)), cwd=tmp_path, capture_output=True, text=True, timeout=800)
        assert done.returncode == status, (done.stdout + done.stderr)[-3000:]
        return done

    source = shutil.copytree(ROOT, tmp_path / "source", ignore=IGNORED)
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


def lowest_versions():
    """Each dependency that a user can get, pinned to the lowest version that we declare."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = list(project["dependencies"])
    for extra in "cluster", "editor", "ros", "search", "sumo":
        declared += project["optional-dependencies"][extra]
    pins = []
    for text in declared:
        requirement = Requirement(text)
        (lowest,) = (one.version for one in requirement.specifier if one.operator in (">=", "=="))
        pins.append(f"{requirement.name}=={lowest}")
    return pins


@pytest.mark.lowest
def test_the_tests_pass_with_the_lowest_versions_that_we_declare(tmp_path):
    (tmp_path / "lowest.txt").write_text("\n".join(lowest_versions()))
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=IGNORED)
    python = tmp_path / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    install = [python, "-m", "pip", "install", "--quiet", "--constraint", tmp_path / "lowest.txt", "-e", ".[test]"]
    subprocess.run(install, cwd=source, check=True)
    subprocess.run([python, "-m", "pytest", "--quiet", "-n", "2"], cwd=source, check=True)
