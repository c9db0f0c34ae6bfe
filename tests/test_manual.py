import re
import subprocess
import sys
from inspect import isfunction, signature

import pytest

import situate
from situate.cli.app import app
from situate.language.loader import specify
from situate.language.parser import parse, parse_file
from situate.ontology.loader import load_ontology
from tests.manual import ROOT, blocks, follow
from tests.projects import VACUUM

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]


def test_the_tutorial_ends_at_a_failure_in_the_report(tmp_path):
    follow("docs/tutorial.md", tmp_path)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "A requirement is violated" in page and 'class="replay"' in page


@pytest.mark.parametrize("page", ["README.md", "docs/language.md"])
def test_the_scenario_examples_type_check_in_the_vacuums_world(page):
    examples = parse("".join(text for language, text in blocks(page) if language == "scn"), page).parts
    world = parse_file(VACUUM / "world.scn").parts
    assert specify(load_ontology(VACUUM / "home.ttl").metamodel, [*world, *examples]).requirements


@pytest.mark.slow
def test_the_python_example_runs(tmp_path):
    (tmp_path / "scenarios").symlink_to(VACUUM.parent)
    (script,) = (text for language, text in blocks("docs/python.md") if language == "python")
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
    readme, commands, python = (
        (ROOT / page).read_text() for page in ("README.md", "docs/commands.md", "docs/python.md")
    )
    assert [page for page in PAGES[1:] if f"({page})" not in readme] == []
    assert [
        one.name for one in (*app.registered_commands, *app.registered_groups) if f"`{one.name}" not in commands
    ] == []
    assert [name for name in situate.__all__ if f"`{name}`" not in python] == []


def test_the_api_names_what_its_functions_return():
    public = [getattr(situate, name) for name in situate.__all__]
    assert [one.__name__ for one in filter(isfunction, public) if signature(one).return_annotation not in public] == []
