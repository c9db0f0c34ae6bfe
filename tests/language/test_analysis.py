"""Texts that are not saved, errors behind errors, and the table of symbols."""

import pytest

from situate.base.diagnostic import InputError
from situate.language.analysis import analyse
from situate.language.parser import parse
from tests.projects import metamodel

HOME = """
:Robot a owl:Class . :Human a owl:Class .
:charge a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:double .
"""


def analysed(text):
    return analyse(metamodel(HOME), {"unsaved.scn": text})


def lines_with_errors(text):
    return [error.place.line for error in analysed(text).errors]


def test_the_symbols_have_their_places_even_beside_errors():
    texts = {"a.scn": "action stop()\r\ncontext { oops }\r\n  context Near { r: Robt }", "b.scn": "property P: true"}
    analysis = analyse(metamodel(HOME), texts)
    assert analysis.specification is None
    assert [(symbol.kind, symbol.name, str(symbol.place)) for symbol in analysis.symbols] == [
        ("action", "stop", "a.scn:1:1"),
        ("context", "Near", "a.scn:3:3"),
        ("property", "P", "b.scn:1:1"),
    ]


@pytest.mark.parametrize(
    ("faulty", "line"),
    [
        ("context A { r: Robot; r.speed = 0 }", 2),
        ("contxt A { r: Robot }", 2),
        ("context A { r: Robot }}", 2),
        ("context A { r: Robot; $ }", 2),
        ('context A "no end { r: Robot }', 2),
        ("context A { r: Robot", 3),
        ("relation a(r: Robot", 3),
        ("constraint A: true and", 3),
        ("constraint A: " + "not " * 100 + "true", 2),
    ],
)
def test_the_declarations_around_a_syntax_error_are_still_checked(faulty, line):
    text = f"context Before {{ h: Humn }}\n{faulty}\ncontext After {{\n  r: Robt\n}}\nmessage m(,)"
    assert lines_with_errors(text) == [1, line, 4, 6]


def test_a_variable_named_like_a_keyword_is_not_taken_for_a_declaration():
    assert lines_with_errors("context A {\nr: Robot r\ntest: Human\nsubject is Human\n}\ncontext B { h: Humn }") == [
        2,
        6,
    ]


@pytest.mark.parametrize(
    "faulty",
    [
        "message seen(who Human)\nunit Robot.charge: %\ncontext C { r: Robot }\nbase { b: Robot }",
        "mesage seen(who: Human)\nunit Robot.charge: %\ncontext C { r: Robot }\nbase { b: Robot }",
        "message seen(who: Humn)\nunit Robot.charge: %\ncontext C { r: Robot }\nbase { b: Robot }",
        "unit Robot.charge: percent\nmessage seen(who: Human)\ncontext C { r: Robot }\nbase { b: Robot }",
        "unit Robot.charge %\nmessage seen(who: Human)\ncontext C { r: Robot }\nbase { b: Robot }",
        "context C { r Robot }\nmessage seen(who: Human)\nunit Robot.charge: %\nbase { b: Robot }",
        "base { b Robot }\nmessage seen(who: Human)\nunit Robot.charge: %\ncontext C { r: Robot }",
        "base { b: Robt }\nmessage seen(who: Human)\nunit Robot.charge: %\ncontext C { r: Robot }",
    ],
)
def test_what_builds_on_a_faulty_declaration_adds_no_error(faulty):
    users = """
        context D { r.charge > 5 %; C }
        property P for D: always not occurs seen(_)
        test T { b.speed > 0 m/s }
        context Unrelated { h: Humn }"""
    assert lines_with_errors(faulty + users) == [1, 8]


def test_a_name_of_another_kind_is_shown_with_its_place():
    (error,) = analysed("property Near: true\ncriterion K for Near: { true }").errors
    assert (error.message, error.hint) == ("unknown context 'Near'", "'Near' is the property at unsaved.scn:1:1")


def test_an_open_brace_is_blamed_on_its_own_declaration():
    (error,) = analysed("\ncontext A {\n  r: Robot\ncontext B { h: Human }").errors
    assert error.hint == "a '{' is not closed in the declaration on line 2"


def test_a_block_without_its_opening_brace_is_one_error():
    with pytest.raises(InputError) as raised:
        parse("module M\n  place A\n  place B\n}", "a.net", "net")
    assert len(raised.value.diagnostics) == 1


def test_a_net_reports_each_faulty_declaration():
    with pytest.raises(InputError) as raised:
        parse("module M {\nplace = 1\nplace B\n}\nplace C\ntransition T { take }", "a.net", "net")
    assert [error.place.line for error in raised.value.diagnostics] == [2, 6]


@pytest.mark.parametrize(
    ("grammar", "text", "hint"),
    [
        ("scenario", "requirement R { }", "as a 'scenario' or a 'property'"),
        ("scenario", "class Robot", "in the ontology"),
        ("scenario", "frobnicate X", "a keyword such as 'message'"),
        ("scenario", "scenario S { given { } }", "write 'initial'"),
        ("scenario", "scenario S { assert { wait 2 s } }", "'interim { … }'"),
        ("scenario", "scenario S { assert { frobnicate { } } }", "'A -> B: name()'"),
        ("scenario", "test T { h: Human; at 1 s: spawn h }", "write 'appear'"),
        ("scenario", "test T { h: Human; whn h.x > 0 m: appear h }", "did you mean 'when' for 'whn'?"),
        ("scenario", "property P: alway r.speed > 0", "did you mean 'always' for 'alway'?"),
        ("scenario", "context C { r.x > 0 m r.y > 0 m }", "may be missing before it"),
        ("net", "arc A -> T", "inside a transition"),
        ("net", "color C = 1 .. 2", "did you mean 'colour'?"),
        ("net", "frobnicate X", "a keyword such as 'place'"),
        ("net", "module M { frobnicate X }", "a keyword such as 'input'"),
        ("net", "transition T { guard true }", "write 'when'"),
    ],
)
def test_an_unknown_word_gets_a_short_hint(grammar, text, hint):
    with pytest.raises(InputError) as raised:
        parse(text, "file", grammar)
    (error,) = raised.value.diagnostics
    assert hint in error.hint
    assert len(error.message + error.hint) < 140
