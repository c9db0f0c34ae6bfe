"""Follows docs/new-simulator.md to the letter."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import situate
from tests.benches import rows

PAGE = (Path(__file__).parent.parent / "docs/new-simulator.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


def test_the_how_to_imports_public_names_alone():
    imports = re.findall(r"^(?:from|import) (situate\b\S*)(?: import (.*))?$", PAGE, re.MULTILINE)
    assert {module for module, _ in imports} == {"situate"}
    assert {name for _, names in imports for name in names.split(", ")} <= set(situate.__all__)


@pytest.mark.slow
def test_the_how_to_adds_ir_sim_from_outside(tmp_path):
    *files, (_, script) = BLOCKS
    for _, text in files:
        file = tmp_path / text.split()[1]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
    # pip installs into a folder of the test's own, so this environment keeps its entry points. It has IR-SIM already.
    site, path = str(tmp_path / "site"), f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PYTHONPATH": site, "PATH": path}
    for line in script.splitlines():
        command, _, status = line.partition("# exits")
        words = command.split() + ["--no-deps", "--target", site] * command.startswith("pip")
        done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == int(status or 0), (done.stdout + done.stderr)[-3000:]

    (result,) = json.loads((tmp_path / "out/results.json").read_bytes())["traces"]
    assert {name: one["verdict"] for name, one in result["requirements"].items()} == {
        "KeepsClear": "violated",
        "GetsGoing": "satisfied",
    }
    (trace,) = (file.read_text() for file in tmp_path.glob("out/runs/careful/*/*/trace.jsonl"))
    assert rows(trace, "header")[0]["simulator"].startswith("irsim 2.")
    (worker,) = rows(trace, "appear", id="worker")
    last = [row["values"] for row in rows(trace, "change", id="cart") if "x" in row.get("values", {})][-1]
    assert worker["t"] == pytest.approx(1, abs=0.15)
    assert worker["values"]["x"] - last["x"] == pytest.approx(0.8 + 0.25, abs=0.1)
