"""PlantUML and Mermaid themselves render the sources that `situate draw` writes, and show users' text unchanged."""

import shutil
import subprocess

import pytest
from lxml import etree, html

import situate
from situate.report.sequence import Arrow, Diagram, Frame, Note, flatten, requirement_diagram
from situate.report.sequence_text import MERMAID, PLANTUML, sequence_text
from tests.report.conftest import opened
from tests.report.test_pictures import EVERY_STEP
from tests.yard import write_yard

pytestmark = [pytest.mark.slow, pytest.mark.long]

MERMAID_PACKAGE = "@mermaid-js/tiny@11.12.0"
"""Mermaid's own build in one file, which lacks only some other kinds of diagram."""

# Each means something to one of the tools. None is so long that it is wrapped.
AWKWARD = [
    "a; b # c %% d",
    "<b>x</b> &amp; <br/> &#60;",
    "%date() $x !x",
    "!include nothing",
    "**b** //i// __u__ --s--",
    '~~w~~ ""m"" "q" ~x',
    "[[link]] [x] {y} (z)",
    "[x] and y[0]",
    "a\\nb \\t c\\",
    "' no comment /' x '/",
    "= x",
    "* x",
    "|a|b|",
    "end",
    "wrap: x",
    "$$x^2$$ `y`",
    "a -> b : c <= 2 <d",
    "<<x>> <U+0041> #59;",
    "Größe 5 °C ≤ 速度",
    "__init__ a_b .. c",
    "@enduml",
    "%%{init: {}}%%",
]


def everywhere(text):
    """A diagram with the text in each place that has users' text, told apart by what follows it."""
    arrow = Arrow(f"{text}1", "B", f"{text}2")
    frames = (
        Frame("alt", ((f"[{text}3]", (arrow,)), (f"[{text}4]", (Arrow("B", arrow.sender, text),)))),
        Frame("neg", ((f"{text}5", (Note("let", (f"{text}6",)),)),)),
    )
    return Diagram(f"{text}7", frames)


@pytest.fixture(scope="module")
def diagrams(tmp_path_factory):
    project = situate.open_project(write_yard(tmp_path_factory.mktemp("yard"), EVERY_STEP))
    return [*map(requirement_diagram, project.specification.requirements.values()), *map(everywhere, AWKWARD)]


def texts_of(diagram):
    yield diagram.title
    yield from diagram.lifelines
    for row in flatten(diagram.rows):
        if isinstance(row, Arrow):
            yield row.label
        elif isinstance(row, Note):
            yield from (row.heading, *row.lines)
        else:
            yield from (guard for guard, _ in row.operands)


def missing(diagram, shown):
    """The tools break lines and space words as they like."""
    letters = "".join("".join(shown).split())
    return [text for text in texts_of(diagram) if "".join(text.split()) not in letters]


@pytest.mark.skipif(not shutil.which("plantuml"), reason="needs PlantUML")
def test_plantuml_shows_all_text_as_it_was_written(diagrams, tmp_path):
    files = [tmp_path / f"{number}.puml" for number in range(len(diagrams))]
    for file, diagram in zip(files, diagrams, strict=True):
        file.write_text(sequence_text(diagram, PLANTUML), encoding="utf-8")
    subprocess.run(["plantuml", "-tsvg", "-nometadata", *files], check=True)
    lost = []
    for file, diagram in zip(files, diagrams, strict=True):
        picture = etree.parse(file.with_suffix(".svg"))
        lost += missing(diagram, (text.text or "" for text in picture.iter("{*}text")))
    assert lost == []


@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js")
def test_mermaid_shows_all_text_as_it_was_written(diagrams, browser, tmp_path):
    options = ["--no-audit", "--no-fund", "--ignore-scripts", "--prefix", tmp_path]
    subprocess.run(["npm", "install", *options, MERMAID_PACKAGE], check=True)
    (tmp_path / "page.html").write_text('<!doctype html><link rel="icon" href="data:,">')
    render = "async (source) => (await mermaid.render('diagram', source)).svg"
    lost = []
    with opened(browser, (tmp_path / "page.html").as_uri()) as page:
        page.add_script_tag(path=tmp_path / "node_modules/@mermaid-js/tiny/dist/mermaid.tiny.js")
        for diagram in diagrams:
            picture = html.fromstring(page.evaluate(render, sequence_text(diagram, MERMAID)))
            lost += missing(diagram, (text.text_content() for text in picture.iter("text")))
    assert lost == []
