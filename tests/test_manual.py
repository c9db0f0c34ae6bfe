import json
import re
import shutil
import subprocess
import sys
import tomllib
from inspect import isfunction, signature

import msgspec
import pytest

import situate
from situate.cli.app import SUMMARIES, load_command
from situate.coverage.goal import GoalsFile
from situate.language.analysis import analyse
from situate.language.parser import parse
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.ontology.loader import load_ontology
from situate.project.settings import Settings
from tests.manual import ROOT, blocks, follow
from tests.projects import VACUUM, metamodel

PAGES = ["README.md", *sorted(page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md"))]


@pytest.mark.slow
def test_the_tutorial_ends_at_a_failure_in_the_report(tmp_path):
    follow("docs/tutorial.md", tmp_path)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert re.search("<h1>.* violated</h1>", page) and 'type="range"' in page


@pytest.mark.long
def test_the_how_to_on_ci_goes_on_from_the_tutorial(tmp_path):
    follow("docs/tutorial.md", tmp_path, without="situate run")
    follow("docs/how-to/ci.md", tmp_path)
    assert len(list(tmp_path.glob("out/runs/*/*"))) == 10


@pytest.mark.slow
@pytest.mark.long
def test_the_how_to_on_your_own_robot_ends_at_a_failure_that_its_advice_mends(tmp_path):
    follow("docs/how-to/own-robot.md", tmp_path)
    standings = json.loads((tmp_path / "out/results.json").read_bytes())["requirements"]
    assert {name: one["verdict"] for name, one in standings.items()} == {"Stops": "satisfied", "Arrives": "violated"}
    controller = tmp_path / "mine/robot.py"
    controller.write_text(re.sub(".*to be on the safe side\n", "", controller.read_text()))
    assert situate.run_project(tmp_path / "mine", out=tmp_path / "out").status() == 0


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_pass_their_parsers(page):
    for language, text in blocks(page):
        if language == "toml" and "pyproject.toml" not in text:
            needed = {"model": {"ontology": "any.ttl"}} | (
                {"protocol": {"net": "any.net"}} if "address" in text else {}
            )
            msgspec.convert(needed | tomllib.loads(text), Settings)
        elif language == "scn":
            parse(text, page)
        elif language == "turtle":
            assert metamodel(text).iri
        elif language == "python":
            compile(text, page, "exec")


def test_the_command_lines_of_the_manual_have_real_commands_and_options():
    code = [text for page in PAGES for language, text in blocks(page) if language == "sh"]
    code += (span for page in PAGES for span in re.findall("`(situate [^`]*)`", (ROOT / page).read_text("utf-8")))
    lines = re.findall(r"(?m)(?:^|&& |\| )situate ([a-z][^#&\n]*)", "\n".join(code))
    assert len(lines) > 30
    for line in lines:
        name, *words = line.split()
        command = load_command(name).commands[words[0]] if name == "protocol" else load_command(name)
        known = {option for one in command.params for option in (*one.opts, *one.secondary_opts)}
        assert set(re.findall(r"--[\w-]+", line)) <= known, line


def test_the_examples_of_the_formats_are_read_as_what_they_show():
    examples = (
        re.sub("//.*", "", text) for language, text in blocks("docs/reference/formats.md") if language == "jsonc"
    )
    for text, kind in zip(examples, (AbstractTest, Scene, GoalsFile, situate.Results, situate.Results), strict=True):
        assert json.loads(text).keys() <= msgspec.to_builtins(msgspec.json.decode(text, type=kind)).keys()


BUILDING = """
:Station a owl:Class . :Door a owl:Class .
:open a owl:DatatypeProperty ; rdfs:domain :Door ; rdfs:range xsd:boolean .
:warning a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:boolean .
:mode a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:string .
"""
BUILDING_WORDS = """
message goTo(where: Station, x: m, y: m); message eStop(); message reset()
action arrived(where: Station); action requestDoor(door: Door)
property Stops: always true
"""


@pytest.mark.parametrize("page", ["README.md", "docs/reference/language.md"])
def test_the_scenario_examples_type_check_in_the_vacuums_world_with_doors_and_stations(page, tmp_path):
    (tmp_path / "home.ttl").write_text((VACUUM / "home.ttl").read_text(encoding="utf-8") + BUILDING, encoding="utf-8")
    shutil.copy(VACUUM.parent / "depot/depot.yaml", tmp_path / "floor2.yaml")
    shutil.copy(VACUUM.parent / "depot/depot.png", tmp_path)
    texts = {
        "world.scn": (VACUUM / "world.scn").read_text(encoding="utf-8") + BUILDING_WORDS,
        str(tmp_path / "examples.scn"): "".join(text for language, text in blocks(page) if language == "scn"),
    }
    assert len(analyse(load_ontology(tmp_path / "home.ttl").metamodel, texts).checked().requirements) > 1


@pytest.mark.slow
@pytest.mark.long
def test_the_python_example_runs(tmp_path):
    (tmp_path / "scenarios").symlink_to(VACUUM.parent)
    (script,) = (text for language, text in blocks("docs/reference/python.md") if language == "python")
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and "alert(being)" in done.stdout, done.stderr


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", (ROOT / page).read_text(encoding="utf-8")):
        file = (ROOT / page).parent / target if target else ROOT / page
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_page_command_and_public_name_is_listed():
    index, commands, python = (
        (ROOT / "docs" / page).read_text() for page in ("README.md", "reference/commands.md", "reference/python.md")
    )
    others = [page.removeprefix("docs/") for page in PAGES if not page.endswith("README.md")]
    assert [page for page in others if f"({page})" not in index] == []
    assert [name for name in SUMMARIES if f"`{name}" not in commands] == []
    assert [name for name in situate.__all__ if f"`{name}`" not in python] == []


def test_the_api_names_what_its_functions_return():
    public = [getattr(situate, name) for name in situate.__all__]
    assert [one.__name__ for one in filter(isfunction, public) if signature(one).return_annotation not in public] == []


def test_the_architecture_names_real_files_and_real_code():
    package = ROOT / "src/situate"
    spans = re.findall(r"`([^`\n]+)`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    paths = [span for span in spans if "/" in span]
    assert [path for path in paths if not (package / path).exists() and not (ROOT / path).exists()] == []

    source = "".join(file.read_text(encoding="utf-8") for file in package.rglob("*.py"))
    defined = set(re.findall(r"^(?:class )?(\w+)", source, re.MULTILINE))
    classes = [span for span in spans if re.fullmatch(r"([A-Z][a-z]+)+", span)]
    assert classes and [name for name in classes if name not in defined] == []
