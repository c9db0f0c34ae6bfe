import random

import pytest

from situate.editor.completion import complete
from tests.editor.editing import opened
from tests.projects import VACUUM

SCOPE = "property P for { r: Robot; h: Human; d: Door }: always "
STEPS = "scenario S {\n  initial { r: Robot }\n  trigger { A -> SUT: seen(p: Human); let start = r.x }\n  assert { "


@pytest.mark.parametrize(
    ("text", "offered", "not_offered"),
    [
        ("§", "scenario property test hard", "Robot always"),
        ("sce§", "scenario", "Robot"),
        ("context C { x: §", "Robot Child Thing", "State r creep test"),
        ("context C { x: Ro§bot }", "Robot Human", "creep"),
        (SCOPE + "(r.§", "battery speed command", "state Robot r"),
        (SCOPE + "(d.st§\nconst other = 1", "state", "battery command"),
        (SCOPE + "r.command.§", "speed turn", "battery"),
        (SCOPE + "§", "r h d creep near distance eventually occurs exists", "guest scenario"),
        (SCOPE + "r.speed < 1 §", "m/s km/h and implies", "r creep"),
        (SCOPE + "r.speed < 1 m/§", "m/s", "r"),
        (SCOPE + "(r.speed < creep §", "and or until", "r m"),
        (SCOPE + "occurs §", "seen greet", "r near"),
        (SCOPE + "occurs seen(§", "h", "r d creep"),
        (SCOPE + "h §", "near guards is", "creep"),
        (SCOPE + "h is §", "Child", "creep"),
        (SCOPE + 'd.state == "§', "shut ajar", "r creep"),
        (SCOPE + 'd.state == "sh§ut"', "shut ajar", "r"),
        (SCOPE + "d.state != §", "shut ajar", "Robot"),
        (SCOPE + "exists { o: Human; o != h } and distance(r, §", "h d", "o"),
        (SCOPE + "eventually [0 s, §", "creep", "r"),
        ("context C {\n  distance(§\n  late: Human\n}", "late", "guest"),
        ("context C {\n  a: Human; a a a a\n  b: Door\n  b.§\n}", "state", "battery"),
        ("property P for { r: Robot } always (r.§", "battery", "state"),
        (STEPS + "§", "interim final hold neg r p SUT A", "creep start"),
        (STEPS + "SUT -> B: §", "greet seen", "r"),
        (STEPS + "SUT -> B: greet(§", "p", "r"),
        (STEPS + "final { §", "start p r", "guest"),
        (STEPS + "opt { let inner = 1 }; final { §", "start", "inner"),
        (STEPS + "A -> B: report(§", "shut", "Robot"),
        ("test T { Met; §", "guest robot Met", "r"),
        ("test T { at 1 s: §", "appear move send drop", "robot"),
        ("test T { at 1 s: send §", "seen", "greet"),
        ("test T { Met; at 1 s: move §", "guest", "creep"),
        ("test T { at 1 s: drop §", "seen greet", "robot"),
        ("property Q: always true\ntest T expect §", "Q", "Met"),
        ("message m(a: §", "Human State Number m/s", "creep"),
        ("shape Child: §", "disc box walled", "Robot"),
        ("unit Robot.§", "battery", "state"),
        ("criterion C for { d: Door }: §", "d type bins", "distance"),
    ],
)
def test_it_offers_what_fits_in_half_written_text(typing, text, offered, not_offered):
    _, snapshot, file, cursor = typing(text)
    labels = {item.label for item in complete(snapshot, file, cursor).items}
    assert set(offered.split()) <= labels
    assert not set(not_offered.split()) & labels


@pytest.mark.parametrize("text", ["# a no§te", 'test T "a ti§tle" {}', "const a = 1§", "const a = 1.§"])
def test_it_offers_nothing_in_a_comment_a_title_or_a_number(typing, text):
    _, snapshot, file, cursor = typing(text)
    assert complete(snapshot, file, cursor).items == []


@pytest.mark.parametrize(
    ("text", "label", "result"),
    [
        (SCOPE + 'd.state == "sh§"', "shut", SCOPE + 'd.state == "shut"'),
        (SCOPE + "r.speed < 1 km/§", "km/h", SCOPE + "r.speed < 1 km/h"),
        ("const `a b` = 1; const c = a§", "a b", "const `a b` = 1; const c = `a b`"),
    ],
)
def test_an_offer_replaces_the_word_by_what_the_language_takes(typing, text, label, result):
    _, snapshot, file, cursor = typing(text)
    (edit,) = (item.text_edit for item in complete(snapshot, file, cursor).items if item.label == label)
    typed = file.document.text
    assert typed[: edit.range.start.character] + edit.new_text + typed[edit.range.end.character :] == result


@pytest.mark.slow
def test_wherever_a_name_of_the_depot_was_about_to_be_typed_it_is_offered():
    path = VACUUM.parent / "depot/world.scn"
    text = path.read_text(encoding="utf-8")
    projects, whole, file, _ = opened(path, text)
    used = [one for one in whole.mentions[file.name] if one.referent and one.role != "new"]
    for mention in random.Random(0).sample(used, 12):
        token = mention.token
        _, snapshot, cut, _ = opened(path, text[: token.start] + text[token.end :], projects)
        assert token.name in {item.label for item in complete(snapshot, cut, token.start).items}, token.place
