"""One server process, driven by pytest-lsp. Each test has a project of its own."""

import asyncio
import base64
import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import pytest_asyncio
import pytest_lsp
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from situate import InputError, check_project
from situate.editor.documents import real_path
from tests.editor.editing import ONTOLOGY, WORLD, write
from tests.projects import PREFIXES, VACUUM, write_project

pytestmark = pytest.mark.asyncio(loop_scope="module")

SUT = '[sut.default]\npython = "robot.py:Robot"\n'
GREETS = """scenario Greets { trigger { A -> SUT: seen(h: Human) }; assert within 0.3 s { SUT -> B: greet(h) } }
test Meets { Met; at 0.1 s: send seen(guest) }
"""


@pytest_lsp.fixture(
    scope="module", config=pytest_lsp.ClientServerConfig(server_command=[sys.executable, "-m", "situate", "lsp"])
)
async def client(lsp_client: pytest_lsp.LanguageClient):
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(lsp.InitializeParams(capabilities))
    yield
    await lsp_client.shutdown_session()


class Editor:
    def __init__(self, client):
        self.client, self.open = client, {}

    def type(self, path, text):
        """Opens the file with this text, or changes it. `path` may be a URI."""
        uri = path if isinstance(path, str) else path.as_uri()
        self.client.diagnostics.pop(uri, None)
        if uri in self.open:
            change = lsp.TextDocumentContentChangeWholeDocument(text)
            document = lsp.VersionedTextDocumentIdentifier(version=2, uri=uri)
            self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, [change]))
        else:
            self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "", 1, text)))
        self.open[uri] = lsp.TextDocumentIdentifier(uri)
        return self.open[uri]

    def close(self, uri):
        self.client.text_document_did_close(lsp.DidCloseTextDocumentParams(self.open.pop(uri)))

    async def problems(self, path, *words):
        """Waits until the file has just one problem for each of these words."""
        uri = path if isinstance(path, str) else path.as_uri()

        def have_come():
            found = self.client.diagnostics.get(uri)
            if found is None or len(found) != len(words):
                return False
            return all(word in one.message for word, one in zip(words, found, strict=True))

        await until(have_come, lambda: self.client.diagnostics.get(uri))
        return list(self.client.diagnostics[uri])

    async def command(self, name, path, line):
        parameters = lsp.ExecuteCommandParams(f"situate.{name}", arguments=[path.as_uri(), line])
        return await self.client.workspace_execute_command_async(parameters)


async def until(condition, state=str):
    for _ in range(15_000):  # five minutes, so that only a true hang fails on a busy machine
        if condition():
            return
        await asyncio.sleep(0.02)
    pytest.fail(f"it stays at {state()}")


@pytest_asyncio.fixture(loop_scope="module")
async def editor(client):
    editor = Editor(client)
    yield editor
    for uri in list(editor.open):
        editor.close(uri)


def spot(problem):
    return problem.range.start.line, problem.range.start.character, problem.range.end.character


async def test_unsaved_text_has_the_errors_that_check_finds_once_it_is_saved(editor, tmp_path):
    path = write(tmp_path) / "more.scn"
    text = (
        "const a = 1 m + )\n\ntest T { x: Humna }\nproperty P for { r: Robot }: always r.speed < 1 m\ntest U { robot."
    )
    editor.type(path, text)
    found = await editor.problems(path, "", "Humna", "m/s", "")
    path.write_text(text)
    with pytest.raises(InputError) as checked:
        check_project(tmp_path)
    expected = [(one.message, one.place.line - 1, one.place.column - 1) for one in checked.value.diagnostics]
    assert [(one.message.partition("\n")[0], *spot(one)[:2]) for one in found[:3]] == expected[:3]
    assert (found[3].message.partition("\n")[0], *spot(found[3])[::2]) == expected[3]  # the mark ends at the text's end

    context = lsp.CodeActionContext([found[1]], only=[lsp.CodeActionKind.QuickFix])
    asked = lsp.CodeActionParams(editor.open[path.as_uri()], found[1].range, context)
    (fix,) = await editor.client.text_document_code_action_async(asked)
    assert list(fix.edit.changes[path.as_uri()]) == [lsp.TextEdit(found[1].range, "Human")]


async def test_an_edit_shows_in_other_files_of_its_own_project_until_it_is_discarded(editor, tmp_path):
    for name in "one", "two":
        (write(tmp_path / name) / "user.scn").write_text("const v = creep")
    editor.type(tmp_path / "two/user.scn", "const v = creep")
    editor.type(tmp_path / "one/situate.toml", (tmp_path / "one/situate.toml").read_text())
    editor.type(tmp_path / "one/model.scn", WORLD.replace("creep", "crawl"))
    await editor.problems(tmp_path / "one/user.scn", "unknown name 'creep'")
    await editor.problems(tmp_path / "two/user.scn")
    editor.close((tmp_path / "one/model.scn").as_uri())
    await editor.problems(tmp_path / "one/user.scn")


async def test_it_follows_the_ontology_and_the_settings_on_the_disk_and_unsaved(editor, tmp_path):
    path, ontology, settings = write(tmp_path) / "more.scn", tmp_path / "model.ttl", tmp_path / "situate.toml"
    editor.type(path, "context C { c: Cat }")
    await editor.problems(path, "unknown class 'Cat'")
    ontology.write_text(PREFIXES + ONTOLOGY + ":Cat a owl:Class .")  # and nobody tells the server
    await editor.problems(path)
    editor.type(ontology, PREFIXES + ":Cat a\n; ; ]")
    await editor.problems(ontology, "not valid Turtle")
    await editor.problems(path, "only the syntax is checked")
    editor.close(ontology.as_uri())
    editor.type(settings, '[model]\nontology = "model.ttl"\nscenarois = []')
    (problem,) = await editor.problems(settings, "did you mean 'scenarios'?")
    assert problem.range.start.line == 2
    editor.type(settings, '[model]\nontology = "model.ttl"\nscenarios = ["model.scn"]')
    await editor.problems(path, "no situate.toml lists this file")


@pytest.mark.parametrize("name", ["alone.scn", "untitled:new.scn"])
async def test_a_text_in_no_project_has_its_syntax_checked(editor, tmp_path, name):
    uri = name if ":" in name else (tmp_path / name).as_uri()
    document = editor.type(uri, "context C { a: Unknown }\nconst = 1")
    error, note = await editor.problems(uri, "expected a name", "only the syntax")
    assert (spot(error), note.severity) == ((1, 6, 7), lsp.DiagnosticSeverity.Information)
    symbols = await editor.client.text_document_document_symbol_async(lsp.DocumentSymbolParams(document))
    assert symbols[0].name == "C"


async def test_requests_count_in_utf_16_whatever_the_line_ends_marks_and_the_folders_name(editor, tmp_path):
    folder = write(tmp_path / "Küche #1; 100%")
    (folder / "model.scn").write_bytes(("\ufeffconst first = creep\n" + WORLD).replace("\n", "\r\n").encode())
    uri = (folder / "more.scn").as_uri().replace("%C3%BC", "%c3%bc")
    document = editor.type(uri, '\ufeff# 😀\r\ntest T "😀e\u0301" { robot.speed < creep }\r\ntest U "😀" { x: Cat }')
    (problem,) = await editor.problems(uri, "Cat")
    assert spot(problem) == (2, 17, 20)

    client, at, word = editor.client, lsp.Position(1, 31), lsp.Range(lsp.Position(1, 30), lsp.Position(1, 35))
    hover = await client.text_document_hover_async(lsp.HoverParams(document, at))
    assert hover.range == word and "```scn\nconst creep = 0.3 m/s" in hover.contents.value
    (definition,) = await client.text_document_definition_async(lsp.DefinitionParams(document, at))
    assert (definition.uri, spot(definition)) == ((folder / "model.scn").as_uri(), (4, 6, 11))
    offers = await client.text_document_completion_async(lsp.CompletionParams(document, at))
    assert [one.text_edit.range for one in offers.items if one.label == "creep"] == [word]
    asked = lsp.ReferenceParams(context=lsp.ReferenceContext(False), text_document=document, position=at)
    assert [spot(one) for one in await client.text_document_references_async(asked)] == [(0, 14, 19), (1, 30, 35)]
    edit = await client.text_document_rename_async(lsp.RenameParams(document, at, "crawl"))
    spots = {uri: [spot(one) for one in edits] for uri, edits in edit.changes.items()}
    assert spots == {definition.uri: [(0, 14, 19), (4, 6, 11)], uri: [(1, 30, 35)]}
    with pytest.raises(JsonRpcException, match="situate gives"):
        await client.text_document_prepare_rename_async(lsp.PrepareRenameParams(document, lsp.Position(1, 23)))


async def test_the_preview_draws_a_requirement_as_it_is_typed(editor, tmp_path):
    path = write(tmp_path) / "more.scn"
    editor.type(path, GREETS.replace("Greets", 'Greets "<script>"') + "const broken = ")
    picture = await editor.command("picture", path, 0)
    assert "Greets: <script>" in "".join(ElementTree.fromstring(picture["svg"]).itertext())

    await editor.command("preview", path, 0)
    await until(lambda: editor.client.shown_documents)
    page = Path(real_path(editor.client.shown_documents.pop().uri))
    editor.type(path, GREETS.replace("Greets", "Welcomes"))
    await until(lambda: b"Welcomes" in base64.b64decode(re.search('base64,(.*?)"', page.read_text())[1]))
    editor.type(path, GREETS.replace("greet(h)", "greet("))
    await until(lambda: "Not up to date" in page.read_text())


@pytest.mark.slow
@pytest.mark.long
async def test_the_preview_places_an_unsaved_test_on_the_depots_map(editor, tmp_path):
    path = shutil.copytree(VACUUM.parent / "depot", tmp_path / "depot") / "new.scn"
    pictures = []
    for x in 3, 5:
        editor.type(path, f"test T {{ Deliver(store); crate: Pallet; crate at ({x} m, 3 m) }}")
        pictures.append(await editor.command("picture", path, 0))
    assert pictures[0]["svg"] != pictures[1]["svg"]
    assert all(word in pictures[0]["svg"] for word in ("crate", "workshopDoor", "robot"))


@pytest.mark.slow
async def test_it_adds_the_solvers_findings_and_runs_none_of_the_projects_code(editor, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')"
    settings = '[simulation]\nworld = "world.py:World"\n[target.mujoco.catalogue]\nThing = { type = "solid" }\n'
    folder = write(tmp_path / "project", SUT + settings + 'Robot = { type = "drive", model = "robot.xacro" }')
    for name in "robot.py", "world.py", "json.py", "sitecustomize.py":
        (folder / name).write_text(trap)
    (folder / "robot.xacro").write_text("<robot>${no_such_name}</robot>")  # an error, if it were expanded
    path = folder / "more.scn"
    editor.type(path, GREETS + 'test Absurd { d: Door; d.state == "shut"; d.state == "ajar" }')
    (problem,) = await editor.problems(path, "the test 'Absurd' cannot be set up")
    assert (problem.range.start.line, problem.severity) == (2, lsp.DiagnosticSeverity.Error)
    assert "cannot be set up" in (await editor.command("picture", path, 2))["note"]
    assert "guest" in (await editor.command("picture", path, 1))["svg"]
    assert not (tmp_path / "ran").exists() and not list(folder.glob("*/"))


@pytest.mark.slow
async def test_it_runs_the_test_under_the_cursor_once_it_is_saved(editor, tmp_path):
    path = write_project(tmp_path, ONTOLOGY, WORLD, SUT) / "more.scn"
    (tmp_path / "robot.py").write_text("class Robot:\n    def step(self, observation):\n        return {}")
    path.write_text("")
    document = editor.type(path, GREETS)
    lenses = await editor.client.text_document_code_lens_async(lsp.CodeLensParams(document))
    assert [one.command.arguments[1] for one in lenses if one.command.command == "situate.runTest"] == [1]
    assert "no test under the cursor" in (await editor.command("runTest", path, 0))["message"]
    assert "Save more.scn first" in (await editor.command("runTest", path, 1))["message"]
    path.write_text(GREETS)
    outcome = await editor.command("runTest", path, 1)
    assert outcome["status"] == 1 and outcome["message"].startswith("Meets violates Greets")
    assert Path(real_path(outcome["report"])).is_file() and not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.long
async def test_it_runs_a_mission_undisturbed(editor, tmp_path):
    text = "property Slow for { r: Robot }: always r.speed < 0.1 m/s\nmission Rush for 1 s { at 0.1 s: send go() }\n"
    path = write_project(tmp_path, ONTOLOGY, f"{WORLD}message go()", SUT) / "more.scn"
    (tmp_path / "robot.py").write_text(
        "class Robot:\n    def step(self, observation):\n        return {'command': {'speed': 0.3}}"
    )
    path.write_text(text)
    lenses = await editor.client.text_document_code_lens_async(lsp.CodeLensParams(editor.type(path, text)))
    assert "Run mission" in [one.command.title for one in lenses]
    assert (await editor.command("runTest", path, 1))["message"].startswith("Rush violates Slow")
