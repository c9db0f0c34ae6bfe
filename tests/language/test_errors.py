import os
import random
import re

import pytest

from situate.base.diagnostic import InputError
from situate.language.analysis import analyse_parsed, load_specification
from situate.language.parser import Parsed, parse, parse_declarations
from situate.ontology.loader import load_ontology
from tests.projects import VACUUM, metamodel, specification

HOME = """
:Robot a owl:Class . :Human a owl:Class . :Room a owl:Class .
:age a owl:DatatypeProperty ; rdfs:domain :Human ; rdfs:range xsd:integer .
:floor a owl:DatatypeProperty ; rdfs:domain :Room ; rdfs:range [ a rdfs:Datatype ; owl:oneOf ( "wood" "tile" ) ] .
:follows a owl:ObjectProperty ; rdfs:domain :Robot ; rdfs:range :Human .
"""
WORDS = "message seen(who: Human); action alert(who: Human); action drive(v: m/s); context C { r: Robot; h: Human }\n"
BUILT_ON = ("unit", "message", "action", "relation", "context", "base")


def asserting(steps):
    return f"scenario S {{ initial C; assert {{ {steps} }} }}"


# The § marks where the error must point.
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("test T { h: Human; at 1 s: §maybe appear h }", "at the event's start"),
        ("context X { r: §Robt }", "did you mean 'Robot'"),
        ("context X { r: Robot; r.§sped > 0 }", "did you mean 'speed'"),
        ("context X { r: Robot; r.§age > 0 }", "belongs to Human"),
        ("context X { robot: Robot; §robt.speed > 0 }", "did you mean 'robot'"),
        ("context X { C; r §folows h }", "did you mean 'follows'"),
        ("context X { C; §h follows r }", "needs one of class Robot"),
        ("context X { C; r.speed > §1 }", "write its unit: 1 m/s"),
        ("context X { C; §1 < r.speed }", "write its unit"),
        ("context X { C; distance(r, h) > §2 s }", "expected a number in m"),
        ("context X { C; distance(r, h) > §2 metres }", "did you mean 'm'"),
        ("context X { C; h.age > §2 s }", "expected a plain number"),
        ('context X { r: Room; r.floor == §"wod" }', "did you mean 'wood'"),
        ("context X { r: Room; r.floor == §wood }", "in quotes"),
        ("context X { C; §r.speed }", "expected a condition"),
        ("context X { C; §r is Human }", "no such object"),
        ("context X { C; §always true }", "property"),
        ("context X { C; r.speed §= 0 }", "compare with '=='"),
        ("constraint X: count { h: Human } §= 1", "compare with '=='"),
        ("constraint X: true -§> true", "write 'implies'"),
        ("context X { next§: Robot }", "backticks"),
        ("context X { C; r.speed > 1 m / §s }", "without spaces"),
        ("context X { C; h.age / §0 > 1 }", "divides by zero"),
        ("constraint X: §1 kWh^9*kWh^9*kWh^9*kWh^9*kWh^9*kWh^9 > 0", "unknown unit"),
        ("message m(n: Integer); property P: always not occurs m(§1.5)", "whole number"),
        ("property P: always not occurs drive(§v: Human)", "cannot be declared here"),
        ("context X { C; true §&& true }", "write 'and'"),
        ("context X { C; r.speed > 0§,5 m/s }", "decimals with a point"),
        ("context X { r: Room; r.floor == §“wood” }", "straight double quotes"),
        ("context X { r: Robot; §r: Human }", "declared twice"),
        ("context X { C; §after 1 s: appear h }", "no event comes before"),
        ("context X { C; at 1 s: send §alert(h) }", "is an action"),
        ("§context X { Y }; context Y { X }", "defined by itself"),
        ("§context C { r: Robot }", "declared twice"),
        ("context X { r: Robot§", "not closed"),
        ("§senario S { }", "did you mean 'scenario'"),
        ("shape Robot: §disk(1 m)", "did you mean 'disc'"),
        ("shape Robot: disc(§2 m .. 1 m)", "must rise"),
        ("shape Room: §area((0 m, 0 m), (1 m, 1 m), (1 m, 0 m), (0 m, 1 m))", "crosses itself"),
        ("unit Robot.speed: §kg", "does not measure"),
        ("constraint X: exists { h: Human; §at 1 s: appear h }", "no meaning here"),
        ("property P: eventually §[2 s, 1 s] true", "ends before it starts"),
        ("criterion K for C: §h.age", "bins"),
        ("§scenario S { initial C }", "demands nothing"),
        (asserting("SUT -> A: §alrt(h)"), "did you mean 'alert'"),
        (asserting("SUT -> A: §alert()"), "takes 1 argument"),
        (asserting("SUT -> A: alert(§r)"), "is of class Human"),
        (asserting("SUT -> A: alert(§hh)"), "did you mean 'h'"),
        (asserting("SUT -> A: alert(§who)"), "as 'who: Human'"),
        (asserting("SUT -> A: drive(§fast)"), "unknown name"),
        (asserting("interm §{ true }"), "did you mean 'interim'"),
        (asserting("opt { SUT -> A: alert(o: Human) }; SUT -> A: alert(§o)"), "unknown variable"),
    ],
)
def test_an_error_has_its_place_and_a_mend(text, words):
    with pytest.raises(InputError) as raised:
        specification(HOME, WORDS + text.replace("§", ""))
    assert str(raised.value).startswith(f"test.scn:2:{text.index('§') + 1}: error: ")
    assert words in str(raised.value)


def test_every_faulty_declaration_is_reported_once():
    text = "relation near(a: Robt) = true\ncontext A { r: Robot; near(r) }\ncontext B { h: Humn }"
    with pytest.raises(InputError) as raised:
        specification(HOME, text)
    assert [diagnostic.place.line for diagnostic in raised.value.diagnostics] == [1, 3]


@pytest.mark.parametrize(
    "text",
    [
        "constraint X: " + "not " * 5000 + "true",
        "constraint X: " + "1 + " * 5000 + "1 > 0",
        "relation r0(a: Robot) = true\n"
        + "\n".join(f"relation r{n + 1}(a: Robot) = r{n}(a) and r{n}(a) and r{n}(a)" for n in range(18)),
        "constraint X: 1e400 > 0",
        "constraint X: " + "0 < (if " * 30 + "true" + " then 1 else 2) < 3" * 30,
        "context A0 { }\n" + "\n".join(f"context A{n + 1} {{ A{n} }}" for n in range(21)),
        "context A { " + "; ".join(f"r{n}: Robot" for n in range(1001)) + " }",
        "scenario S { assert { " + "interim { }; " * 1001 + " } }",
        "scenario S { trigger { par { interim { } }" + " and { interim { } }" * 1000 + " }; assert { final { } } }",
    ],
    ids=["nested", "long", "doubling", "huge", "chained", "built on", "variables", "steps", "openings"],
)
def test_input_past_a_limit_is_refused(text, monkeypatch):
    monkeypatch.setattr("situate.language.inlining.SIZE_LIMIT", 2000)
    with pytest.raises(InputError, match="limit"):
        specification(HOME, text)


def test_only_the_first_hundred_faults_are_reported():
    with pytest.raises(InputError) as raised:
        specification(HOME, "\n".join(f"context C{n} {{ r: Robt }}" for n in range(150)))
    assert [diagnostic.place.line for diagnostic in raised.value.diagnostics] == list(range(1, 101))


def test_a_folder_and_a_pipe_are_refused_without_being_read(tmp_path):
    (tmp_path / "a.scn").mkdir()
    os.mkfifo(tmp_path / "b.scn")
    with pytest.raises(InputError, match=r"a\.scn: error: this is a folder.*\n.*b\.scn: error: this is no regular"):
        load_specification(metamodel(HOME), [tmp_path / "a.scn", tmp_path / "b.scn"])


def test_a_file_that_is_not_utf8_is_named_with_its_line(tmp_path):
    (tmp_path / "a.scn").write_bytes("\n# Küche".encode("cp1252"))
    with pytest.raises(InputError, match=r"a\.scn:2: error: the file is not UTF-8"):
        load_specification(metamodel(HOME), [tmp_path / "a.scn"])


def test_mangled_files_give_diagnostics_and_nothing_worse():
    home = load_ontology(VACUUM / "home.ttl").metamodel
    declarations = parse("".join(path.read_text() for path in sorted(VACUUM.glob("*.scn"))), "vacuum.scn").parts
    tokens = [re.findall(r"\w+|\S|\s+", one.source.text[one.start : one.end]) for one in declarations]
    words = sorted({word for row in tokens for word in row})
    rng, refused = random.Random(1), 0
    for _ in range(600):
        index = rng.randrange(len(tokens))
        row = list(tokens[index])
        at = rng.randrange(len(row))
        row[at : at + rng.choice([0, 1, 1, 3])] = rng.choices(words, k=rng.choice([0, 1, 1, 2]))
        needed = [one for one in declarations if one is not declarations[index] and one.kind in BUILT_ON]
        try:
            analyse_parsed(home, [Parsed(needed), parse_declarations("".join(row), "fuzz.scn")]).checked()
        except InputError as error:
            assert all(diagnostic.place.line for diagnostic in error.diagnostics)
            refused += 1
    assert 300 < refused < 600
