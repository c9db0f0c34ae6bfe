import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.yard import write_yard

pytestmark = pytest.mark.slow

NEVER = "scenario Fast { initial { c: Cart; c.speed > 50 m/s }; assert within 1 s { final { c.speed < 1 m/s } } }"


def pytest_in(folder, *options):
    command = [sys.executable, "-m", "pytest", "-q", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


def test_a_sound_system_passes_and_k_selects_by_tag(tmp_path):
    done = pytest_in(write_yard(tmp_path, NEVER), "-k", "H1")
    assert done.returncode == 0 and "2 passed, 2 deselected" in done.stdout, done.stdout


def test_on_two_workers_a_violation_is_a_failure_and_an_untested_requirement_an_error(tmp_path):
    done = pytest_in(write_yard(tmp_path, NEVER), "-n", "2", "--situate-sut", "silent", "--junitxml", "junit.xml")
    cases = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert done.returncode == 1
    assert ["Horn [H1] is violated" in failure.text for failure in cases.iter("failure")] == [True]
    assert ("tag", "H1") in [(one.get("name"), one.get("value")) for one in cases.iter("property")]
    assert ["Fast is satisfied in no test" in error.text for error in cases.iter("error")] == [True]


def test_a_project_is_collected_while_its_folder_is_in_use(tmp_path):
    done = pytest_in(write_yard(tmp_path), "--collect-only", "--keep-duplicates", "situate.toml", "situate.toml")
    assert done.returncode == 0 and len(list(tmp_path.glob(".pytest_cache/d/situate-*"))) == 2, done.stdout


def test_a_faulty_project_is_a_collection_error_with_its_diagnostic(tmp_path):
    done = pytest_in(write_yard(tmp_path, "context C { w: Wrker }"))
    assert done.returncode == 2 and "unknown class 'Wrker'" in done.stdout and "Traceback" not in done.stdout


def test_a_nets_sequences_are_items_too(tmp_path):
    shutil.copytree(Path(__file__).parent / "compatibility/0.1/lock", tmp_path, dirs_exist_ok=True)
    done = pytest_in(tmp_path, "-x")
    assert done.returncode == 1 and "is violated" in done.stdout and "1 failed" in done.stdout, done.stdout
