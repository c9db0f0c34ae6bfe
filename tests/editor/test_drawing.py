import asyncio
import re
from xml.etree import ElementTree

import pytest

from situate.editor.drawing import DRAWN, SCENES, diagram, scene
from situate.editor.navigation import name_of
from situate.editor.running import Runner
from situate.project.loader import open_project
from tests.editor.editing import opened
from tests.manual import ROOT, follow


@pytest.mark.long
@pytest.mark.parametrize("example", ["depot", "vacuum", "junctions", "planner", "fleet"])
def test_all_that_offers_a_preview_in_an_example_is_drawn(example):
    path = ROOT / "scenarios" / example / "requirements.scn"
    snapshot, project = opened(path, path.read_text(encoding="utf-8"))[1], open_project(path.parent)
    nodes = [node for node in snapshot.declarations if node.kind in DRAWN]
    assert nodes
    for node in nodes:
        name = name_of(node)
        picture = scene(project, node.kind, name) if node.kind in SCENES else diagram(snapshot, node, name)
        if "is drawn in the tests that use it" not in picture.note:
            assert ElementTree.fromstring(picture.svg).tag.endswith("svg"), name
            assert "cannot be set up" not in picture.note, name


@pytest.mark.long
def test_the_tutorials_test_is_drawn_and_violates_what_it_says(tmp_path):
    follow("docs/tutorial.md", tmp_path, without=("situate run", "situate check", "situate draw", "situate view"))
    (line,) = re.findall("`(test Busy .*?)`", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"))
    (tmp_path / "ward/busy.scn").write_text(line)
    assert ">cart<" in scene(open_project(tmp_path / "ward"), "test", "Busy").svg
    outcome = asyncio.run(Runner().run(tmp_path / "ward", "test", "Busy", tmp_path / "out"))
    assert outcome.message.startswith("Busy violates Chime.")
