import re

import pytest

from situate.editor import rename
from situate.editor.projects import Projects
from situate.language.analysis import analyse
from situate.language.referents import NAMESPACES
from tests.editor.editing import WORLD, opened, write
from tests.projects import VACUUM


def texts_with(snapshot, mentions, spelling):
    texts = {name: file.document.plain for name, file in snapshot.files.items()}
    for mention in reversed(mentions):
        token, text = mention.token, texts[mention.token.source.file]
        texts[token.source.file] = text[: token.start] + spelling + text[token.end :]
    return texts


def renamed(typed, name):
    """The project's own file, and the typed one."""
    projects, snapshot, file, cursor = typed
    mentions = rename.renamable(projects, snapshot, snapshot.mention_at(file, cursor))
    return list(texts_with(snapshot, mentions, rename.checked_spelling(snapshot, mentions, name)).values())


@pytest.mark.parametrize(
    ("text", "result"),
    [
        (
            'property A for { §r: Robot }: always r.x > 0 m  # r\nproperty B "r" for { r: Robot }: always r.x > 0 m',
            'property A for { z: Robot }: always z.x > 0 m  # r\nproperty B "r" for { r: Robot }: always r.x > 0 m',
        ),
        (
            "property A for { §x: Human }: always (x.x > 0 m and exists { x: Door; x.y > 0 m })",
            "property A for { z: Human }: always (z.x > 0 m and exists { x: Door; x.y > 0 m })",
        ),
        (
            "scenario S { trigger { A -> B: report(_, §v) where v > 0 }; assert { let w = v; v -> B: seen(_) } }",
            "scenario S { trigger { A -> B: report(_, z) where z > 0 }; assert { let w = z; v -> B: seen(_) } }",
        ),
        (
            "context C(§t: s) { p: Human; at t: appear p }\nconst t = 1 s\ntest T { C(t) }",
            "context C(z: s) { p: Human; at z: appear p }\nconst t = 1 s\ntest T { C(t) }",
        ),
        (
            "context C(t: s) { at t: appear p }\ntest T { §p: Human; C(1 s) }",
            "context C(t: s) { at t: appear z }\ntest T { z: Human; C(1 s) }",
        ),
        (
            "mission M { §goal: Door }\ntest T { M; robot near goal }",
            "mission M { z: Door }\ntest T { M; robot near z }",
        ),
        ("property §P: always true\ntest P expect P {}", "property z: always true\ntest P expect z {}"),
    ],
)
def test_only_what_means_the_same_is_renamed(typing, text, result):
    assert renamed(typing(text), "z") == [WORLD, result]


def test_a_variable_is_renamed_in_the_contexts_and_the_base_that_share_it(typing):
    world, typed = renamed(typing("test T { Met; §robot.x > 0 m }\ncontext Apart { robot: Robot }"), "cart")
    assert world == re.sub(r"\brobot\b", "cart", WORLD)
    assert typed == "test T { Met; cart.x > 0 m }\ncontext Apart { robot: Robot }"


@pytest.mark.parametrize(("name", "spelling"), [("not", "`not`"), ("a b", "`a b`"), ("Maß", "Maß")])
def test_a_name_gets_backticks_where_it_needs_them(typing, name, spelling):
    assert renamed(typing("const §k = 2; const v = k * 1 m/ k"), name)[1] == (
        f"const {spelling} = 2; const v = {spelling} * 1 m/ {spelling}"
    )


@pytest.mark.parametrize(
    ("text", "name", "reason"),
    [
        ("const §k = 1", "creep", "declared twice"),
        ("context C { §a: Human; b: Human }", "b", "declared twice"),
        ("test T { Met; §other: Human }", "guest", "would mean something else"),
        ("property P for { §h: Human }: always exists { o: Human; o != h }", "o", "hides the outer one"),
        ("const k = 1 m; scenario S { assert { let §v = 2 m; final { v > k } } }", "k", "would mean something else"),
        ("scenario S { initial { §h: Human }; assert { Desk -> SUT: seen(h) } }", "Desk", "would mean something else"),
        ("relation §close(a: Human, b: Door) = true", "guards", "would replace"),
        ("relation §close(a: Human, b: Door) = true", "sees", "would replace"),
        ("relation §guards(a: Human, b: Door) = true", "z", "of the ontology"),
        ("context C { h: §Human }", "Person", "of the ontology"),
        ("test T { robot.§battery > 1 % }", "charge", "of the ontology"),
        ("test T { robot.§x > 1 m }", "east", "situate gives"),
        ("const §k = 1\nconst j = k +", "z", "Mend the syntax"),
        ("mission M { §d: Door }\ntest T { o: Robot; drive o on M; o near d_of_o }", "z", "unknown variable"),
        ("const §k = 1", "", "cannot be a name"),
        ("const §k = 1", "a\nb", "cannot be a name"),
        ("context C { §h: Human }", "_", "cannot be a name"),
    ],
)
def test_what_is_not_safe_is_refused(typing, text, name, reason):
    with pytest.raises(rename.RenameError, match=reason):
        renamed(typing(text), name)


def test_a_file_that_two_projects_share_is_not_renamed_in(tmp_path):
    write(tmp_path / "one")
    write(tmp_path / "two", 'scenarios = ["../one/model.scn"]')
    typed = opened(tmp_path / "one/model.scn", WORLD.replace("creep", "§creep"), Projects(roots=[str(tmp_path)]))
    with pytest.raises(rename.RenameError, match="also belongs to the project"):
        renamed(typed, "z")


def test_it_names_the_other_files_that_have_a_messages_name(tmp_path):
    (write(tmp_path) / "robot.py").write_text('REPLY = {"name": "greet"}')
    _, snapshot, file, cursor = opened(tmp_path / "model.scn", WORLD.replace("greet", "§greet"))
    assert "robot.py" in rename.left_behind(snapshot, snapshot.mention_at(file, cursor).referent)


def stated(specification):
    """Its words, in no order, since declarations are sorted by name. Places move with a name's length."""
    text = re.sub(r"Place\(.*?text=('(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\")\)", "", repr(specification.stated))
    return sorted(re.findall(r"\w+", text))


@pytest.mark.parametrize(
    ("example", "step"),
    [
        pytest.param("depot", 12, marks=pytest.mark.slow),
        *(pytest.param(one, 1, marks=pytest.mark.long) for one in ("depot", "vacuum", "junctions", "planner", "fleet")),
    ],
)
def test_by_the_type_checker_an_example_states_the_same_with_any_one_name_changed(example, step):
    path = VACUUM.parent / example / "requirements.scn"
    _, snapshot, _, _ = opened(path, path.read_text(encoding="utf-8"))
    tokens = {part for node in snapshot.declarations for part in node.walk() if part.kind == "NAME"}
    mentions = snapshot.resolver.mentions
    assert {token.text for token in tokens - mentions.keys()} <= {"_"}
    assert {one.role for one in mentions.values() if not one.referent} <= {
        "lifeline",
        "form",
        "label",
        "command",
        "unit",
        "type",
        "new",
    }
    declared = {one.referent.root: one.referent for one in mentions.values() if one.referent and one.referent.token}
    expected = stated(snapshot.analysis.checked())
    for referent in list(declared.values())[::step]:
        if referent.kind == "relation" and snapshot.resolver.names.find(referent.name, "reference"):
            continue
        texts = texts_with(snapshot, snapshot.mentions_of(referent), "Zq")
        words = stated(analyse(snapshot.metamodel, texts).checked())
        assert sorted(word.replace("Zq", referent.name) for word in words) == expected, referent
    assert {referent.kind for referent in declared.values()} & NAMESPACES.keys()
