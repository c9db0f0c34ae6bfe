import random
from pathlib import Path

import pytest
from lsprotocol import types as lsp

from situate.editor import navigation
from situate.editor.completion import complete
from situate.editor.descriptions import FUNCTIONS, description
from situate.editor.documents import Document, real_path
from tests.editor.editing import opened
from tests.projects import VACUUM


def described(typed):
    _, snapshot, file, cursor = typed
    mention = snapshot.mention_at(file, cursor)
    return description(snapshot, mention.referent, mention.of)


def defined(typed):
    """The file's name, and the text from the definition to the end of its line."""
    projects, snapshot, file, cursor = typed
    location = navigation.definitions(projects, snapshot, snapshot.mention_at(file, cursor))[0]
    path, start = real_path(location.uri), location.range.start
    return Path(path).name, projects.document(path).lines[start.line][start.character :]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("test T { robot.bat§tery > 1 % }", ["Robot.battery: %", "What is left."]),
        ("test T { Met; §guest.x > 0 m }", ["guest: Human", "Anybody in the building."]),
        ("context C { c: Child§ }", ["class Child: Human"]),
        ("context C { d: Door; d.§state ==", ["Door.state: State", '"shut"', '"ajar"']),
        ("const v = §creep", ["const creep = 0.3 m/s", "slow enough to stop", "a number in m/s"]),
        ("test T { at 1 s: send §seen(", ["message seen(who: Human)"]),
        ("scenario S { initial { r: Robot }; assert { let §v = r.x / 1 s } }", ["v: a number in m/s"]),
        ("scenario S { assert { A -> B: report(_, v) where §v > 0 } }", ["v: a number in %"]),
        ("test T { §gap(robot, robot) > 0 }", ["gap(a, b): m"]),
    ],
)
def test_hover_gives_the_type_and_the_comment(typing, text, words):
    shown = described(typing(text)).as_text()
    assert [word for word in words if word not in shown] == []


def test_an_ontologys_comment_stays_text(typing):
    assert (
        r"See !\[x\](http\://example.org/x.png) \<b\>now" in described(typing("context C { h: §Human }")).as_markdown()
    )


def test_each_function_is_described(typing):
    spaces = typing("")[1].resolver.names.spaces
    assert FUNCTIONS.keys() == {*spaces["function"], *spaces["factor"]}


@pytest.mark.parametrize(
    ("text", "file", "start"),
    [
        ("test T { Met; §guest.x > 0 m }", "model.scn", "guest: Human"),
        ("test T { robot §near", "model.scn", "near(a"),
        ("context C { c: §Child }", "model.ttl", "Child a owl:Class"),
        ("test T { robot.§battery > 1 % }", "model.ttl", "battery a owl:"),
        ("context C { h: Human; d: Door; h §guards d }", "model.ttl", "guards a owl:"),
        ("context C { h: Human; exists { h: Child; §h.x > 0 m } }", "new.scn", "h: Child"),
    ],
)
def test_a_definition_is_found(typing, text, file, start):
    name, line = defined(typing(text))
    assert name == file and line.startswith(start)


@pytest.mark.parametrize("suffix", ["ttl", "rdf", "owx", "ofn", "omn"])
def test_a_class_is_found_in_each_syntax_of_owl(tmp_path, suffix):
    ontology = Path(__file__).parent.parent / f"ontology/harbour/harbour.{suffix}"
    (tmp_path / "situate.toml").write_text(f"[model]\nontology = '{ontology}'")
    name, line = defined(opened(tmp_path / "a.scn", "context C { v: §Vessel }"))
    assert name == ontology.name and line.startswith("Vessel")


def test_a_message_of_a_net_is_found_in_the_net():
    path = VACUUM.parent / "fleet/requirements.scn"
    projects, snapshot, file, _ = opened(path, path.read_text(encoding="utf-8"))
    signals = [one for one in snapshot.mentions[file.name] if one.role == "signal"]
    name, line = defined((projects, snapshot, file, signals[0].token.start))
    assert name == "fleet.net" and line.startswith(signals[0].token.name)


def test_the_outline_has_half_written_declarations_too(typing):
    _, snapshot, file, _ = typing('shape Child: point\ntest T "Title" { p: Human; p.\n\nproperty P: always true\nconst')
    symbols = navigation.outline(snapshot, file)
    assert [one.name for one in symbols][:3] == ["shape Child", "T", "P"]
    assert (symbols[1].detail, [one.name for one in symbols[1].children]) == ("test: Title", ["p"])


@pytest.mark.parametrize(("encoding", "column"), [("utf-16", 8), ("utf-8", 11), ("utf-32", 7)])
def test_positions_count_as_the_editor_does(encoding, column):
    document = Document("", '\ufeff# \x0c\u2028\r\n\r"😀e\u0301"  x', encoding)
    position, offset = lsp.Position(2, column), document.plain.index("x")
    assert (document.position(offset), document.offset(position)) == (position, offset)
    assert document.position(0) == lsp.Position(0, 3 if encoding == "utf-8" else 1)


@pytest.mark.parametrize(
    "rounds", [pytest.param(10, marks=pytest.mark.slow), pytest.param(400, marks=pytest.mark.long)]
)
def test_damaged_text_breaks_no_answer(rounds):
    chance, projects = random.Random(rounds), None
    paths = [*VACUUM.parent.glob("depot/*.scn"), *VACUUM.glob("*.scn"), VACUUM.parent / "junctions/criteria.scn"]
    for path in sorted(chance.choices(sorted(paths), k=rounds)):
        text = path.read_text(encoding="utf-8")
        cut = chance.randrange(len(text))
        typed = chance.choice(["", "", *'{}().:,"`\n😀', " x ", "1 "])
        text = text[:cut] + typed + text[cut + chance.choice([0, 1, 5, 40, 10_000]) :]
        projects, snapshot, file, _ = opened(path, text, projects)
        complete(snapshot, file, cut + len(typed))
        for symbol in navigation.outline(snapshot, file):
            assert symbol.name.strip() and symbol.range.start <= symbol.selection_range.start <= symbol.range.end
        for mention in snapshot.mentions[file.name]:
            assert text[mention.token.start : mention.token.end] == mention.token.text
            if mention.referent:
                assert description(snapshot, mention.referent, mention.of).heading
        projects.close(path.as_uri())
