"""Follows docs/how-to/new-simulator.md to the letter."""

import json
import re

import pytest

import situate
from tests.benches import rows
from tests.manual import blocks, follow

PAGE = "docs/how-to/new-simulator.md"


def test_the_how_to_imports_public_names_alone():
    code = "".join(text for language, text in blocks(PAGE) if language == "python")
    imports = re.findall(r"^(?:from|import) (situate\b\S*)(?: import (.*))?$", code, re.MULTILINE)
    assert {module for module, _ in imports} == {"situate"}
    assert {name for _, names in imports for name in names.split(", ")} <= set(situate.__all__)


@pytest.mark.slow
@pytest.mark.long
def test_the_how_to_adds_ir_sim_from_outside(tmp_path):
    follow(PAGE, tmp_path)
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
