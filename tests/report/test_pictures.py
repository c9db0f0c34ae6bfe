import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

import situate
from tests.yard import files_in, write_yard

EVERY_STEP = """
context Pair { c: Cart; `w<&>`: Worker; c nearBy `w<&>`; c.speed > 0; at 1 s: appear `w<&>`; after 1 s: drop seen }
scenario `../All` "a \\"title\\" <b>; %date() # end" {
  initial { c: Cart; w: Worker }
  trigger within 2 s while { c.speed > 0 } {
    Sensors -> SUT: seen(w); let start = c.x
    neg for 1 s { SUT -> SUT: horn(w) }
  }
  assert within 9 s {
    opt [c.x > start] { loop 1 .. 2 { SUT -> Horn: horn(w) } }
    par { SUT -> Horn: horn(w) } and { Sensors -> SUT: seen(_) }
    alt { interim { c nearBy w } } else { consider (horn) { SUT -> Horn: horn(o: Worker) where c nearBy o } }
    hold { c.speed > 0 } for 1 s
    final { c.speed == 0 }
  }
}
"""


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    project = write_yard(tmp_path_factory.mktemp("yard"), EVERY_STEP)
    situate.generate_tests(project, out=project / "out", fragment="Pair")
    situate.concretise_tests(project, out=project / "out", target="scene")
    situate.draw_project(project, out=project / "out")
    return {name: content.decode() for name, content in files_in(project / "out/pictures").items()}


def picture(pictures, start, suffix):
    return next(text for name, text in pictures.items() if name.startswith(start) and name.endswith(suffix))


def words(pictures, start):
    return " ".join(ElementTree.fromstring(picture(pictures, start, ".svg")).itertext())


def test_a_failed_run_is_drawn_with_the_way_that_was_driven(tmp_path):
    project, out = situate.open_project(write_yard(tmp_path)), tmp_path / "out"
    for sut in "sound", "silent":
        situate.run_project(project, out=out, sut=sut, jobs=1, shrink=False)
    (name,) = (name for name in situate.draw_project(project, out=out).files if "/failures/" in name)
    drawn = ElementTree.parse(out / name).getroot()
    assert "silent violates Horn" in " ".join(drawn.itertext())
    assert max(len(line.get("points", "").split()) for line in drawn.iter()) >= 10  # 40 cm, in steps of 3 cm


def test_a_sequence_diagram_shows_every_step(pictures):
    shown = words(pictures, "requirements/___All")
    for part in (
        "while c.speed > 0",
        "start = c.x",
        "[c.x > start]",
        "1 .. 2",
        "par",
        "consider",
        "hold for 1 s",
        "final",
    ):
        assert part in shown


def test_fragments_scenes_and_the_metamodel_show_their_objects(pictures):
    assert all(part in words(pictures, "contexts/Pair") for part in ("w<&>: Worker", "nearBy", "at 1 s: appear"))
    assert "cart" in words(pictures, "scenes/") and "Worker" in words(pictures, "metamodel")


def test_one_page_shows_every_picture(pictures):
    shown = {unquote(name) for name in re.findall(r'<a class="path" href="([^"]*)"', pictures["index.html"])}
    assert shown == {name for name in pictures if name.endswith(".svg")}


@pytest.mark.parametrize(("suffix", "title"), [(".puml", "<U+0025>date()"), (".mmd", "#60;b#62;#59;")])
def test_text_notations_escape_users_text_and_close_their_frames(pictures, suffix, title):
    lines = [line.strip() for line in picture(pictures, "requirements/___All", suffix).splitlines()]
    assert title in lines[1] and "<b>" not in lines[1]
    openings = [line for line in lines if line.split(" ")[0] in ("alt", "opt", "loop", "par", "group", "rect")]
    assert len(openings) == lines.count("end") == 8
