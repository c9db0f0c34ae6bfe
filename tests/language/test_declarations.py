import math
import unicodedata

import pytest

from situate.language.analysis import load_specification
from situate.model import event as ev
from situate.model.expression import Argument, Constant, IsA, Variable
from situate.model.shape import Shape
from tests.projects import metamodel, specification

HOME = """
:Robot a owl:Class . :Küche a owl:Class . :मानव a owl:Class .
:Being a owl:Class . :Human a owl:Class ; rdfs:subClassOf :Being . :Dog a owl:Class ; rdfs:subClassOf :Being .
:range a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:integer .
:floor a owl:DatatypeProperty ; rdfs:domain :Küche ; rdfs:range [ a rdfs:Datatype ; owl:oneOf ( "a" "b" "c" ) ] .
:follows a owl:ObjectProperty .
"""
WORDS = "message seen(who: Being); action turn(by: deg); unit Robot.range: cm\n"


def test_a_class_has_the_shape_of_its_nearest_ancestor():
    shapes = specification(HOME, "shape Being: disc(10 cm .. 20 cm); shape Dog: box(1 m, 0.5 m)").shapes
    assert shapes["Human"] == Shape("disc", (0.2, 0.4), (0.2, 0.4))
    assert shapes["Dog"] == Shape("box", (1, 1), (0.5, 0.5))
    assert "Robot" not in shapes


def test_events_keep_their_order_and_timing_through_an_included_context():
    text = """
    context Visit { h: Human; at 1 s: appear h; after 500 ms: disappear h }
    test T "title" for 1 min {
      r: Robot
      at 0 s: change r.range to 1.1 m
      Visit
      when r.speed > 0: link r follows h
      at 3 s: move h at 1 m/s to (1 m, -2 m)
      after 1 s: send seen(h)
      at 4 s: delay seen by 2 s for 5 s
    }"""
    test = specification(HOME, WORDS + text).tests["T"]
    change, appear, disappear, link, move, send, delay = test.events
    assert (test.title, test.duration) == ("title", 60)
    assert change == ev.Change("r", "range", 110)
    assert (appear, disappear) == (ev.Appear("h", at=1), ev.Disappear("h", after=1, delay=0.5))
    assert link.when is not None and (link.source, link.target) == ("r", "h")
    assert (move.at, move.speed, [part.right.value for part in move.until]) == (3, 1, [1, -2])
    assert send == ev.Send("seen", (Argument("who", "h"),), after=4, delay=1)
    assert delay == ev.Delay("seen", 2, 5, at=4)


def test_maybe_marks_an_event_and_stays_free_as_a_name():
    text = """
    context maybe { r: Robot }
    test T {
      maybe: Human
      maybe at (1 m, 0 m, 0 deg)
      maybe when maybe.x > 0 m: move maybe at 1 m/s to (2 m, 0 m)
      maybe at 1 s: disappear maybe; maybe after 1 s when(present(maybe)): appear maybe
      at 3 s: disappear maybe
    }
    perceive seen(maybe) when { maybe: Human } after 1 s"""
    events = specification(HOME, WORDS + text).tests["T"].events
    assert [(event.object, event.maybe) for event in events] == [("maybe", True)] * 3 + [("maybe", False)]


def test_a_no_break_space_after_a_keyword_is_a_space():
    text = "test T { h: Human; h at (1 m, 0 m, 0 deg); maybe at 1 s when h.x > 0 m: disappear h; after 1 s: appear h }"
    pasted, typed = (specification(HOME, one).tests["T"].events for one in (text.replace(" ", "\u00a0"), text))
    assert [(one.at, one.after, one.maybe) for one in pasted] == [(one.at, one.after, one.maybe) for one in typed]


def test_a_test_extends_the_base_scene():
    spec = specification(HOME, "base { b: Being }; test T { b: Dog; r: Robot }")
    assert spec.tests["T"].fragment.variables == (Variable("b", "Being"), Variable("r", "Robot"))
    assert spec.tests["T"].fragment.conditions == (IsA("b", "Dog"),)


def test_a_scenario_keeps_its_tags_variables_and_remembered_values():
    text = """
    scenario S "title"
      tags "ISO 13482", "H\\"3"
    {
      initial { r: Robot }
      trigger within 2 s { P -> r: seen(h: Human); let start = travelled(r) }
      assert within 100 ms {
        SUT -> A: turn(30 deg)
        SUT -> A: turn(angle) where abs(angle) <= 1 rad and travelled(r) - start < 1 m
      }
    }"""
    scenario = specification(HOME, WORDS + text).requirements["S"]
    (seen, _), (fixed, free) = scenario.trigger, scenario.assertion
    assert (scenario.tags, scenario.trigger_within, scenario.deadline) == (("ISO 13482", 'H"3'), 2_000_000, 100_000)
    assert seen.variables == (Variable("h", "Human"),)
    assert (seen.sender.is_variable, seen.receiver.is_variable) == (False, True)
    assert fixed.arguments == (Argument("by", value=Constant(30.0, "30 deg")),)
    assert (free.arguments, free.captures) == ((), (("by", "angle"),))


def test_a_criterion_is_spelt_out_into_levels():
    text = """criterion K for { k: Küche; b: Being } during { r: Robot } hits 3 cutoff 1e-3:
      k.floor likely ("a": 80 %) * type(b) + 2 of ({ b.speed > 0 }, bins(b.x, -1 m, 0, 1 m), k.floor)"""
    criterion = specification(HOME, text).criteria["K"]
    product, pairs = criterion.layout.parts
    assert (criterion.hits, criterion.cutoff, criterion.layout.strength, pairs.strength) == (3, 1e-3, 1, 2)
    assert [level.likelihood for level in product.parts[0].levels] == pytest.approx([0.8, 0.1, 0.1])
    assert {level.label for level in product.parts[1].levels} == {"Dog", "Human"}
    assert [level.label for level in pairs.parts[1].levels] == ["-1 m .. 0", "0 .. 1 m"]


def test_a_pose_sets_place_and_heading():
    base = specification(HOME, "base { r: Robot; r at (1 m, -50 cm, 180 deg) }").base
    assert [condition.right.value for condition in base.fragment.conditions] == [1, -0.5, math.pi]


def test_the_way_a_file_is_saved_and_the_order_of_files_do_not_matter(tmp_path):
    texts = ["context A {\n  k: Küche\n  B\n}\n", "context B {\n  m: मानव # who\n  m.speed > 1 m/s\n}"]
    for index, text in enumerate(texts):
        (tmp_path / f"clean{index}.scn").write_text(text, encoding="utf-8")
        messy = unicodedata.normalize("NFD", text).replace("\n", " \r\n").replace("  ", "\t").replace(" m/", "\xa0m/")
        (tmp_path / f"messy{1 - index}.scn").write_bytes(messy.encode("utf-8-sig"))
    clean, messy = (
        load_specification(metamodel(HOME), sorted(tmp_path.glob(f"{kind}*"))) for kind in ("clean", "messy")
    )
    assert clean == messy
    assert len(clean.contexts["A"].fragment.variables) == 2


def test_a_context_that_is_included_twice_has_its_events_once():
    text = """context Knock { h: Human; at 1 s: send seen(h) }
        context Waits { Knock; after 2 s: disappear h }
        context Both { Waits; Knock; after 3 s: appear h }"""
    events = specification(HOME, WORDS + text).contexts["Both"].events
    assert [(type(one), one.after) for one in events] == [(ev.Send, None), (ev.Disappear, 0), (ev.Appear, 0)]


@pytest.mark.parametrize(
    ("broken", "plain"),
    [
        ("always\n r.x\n + r.y\n * 2 > 0", "always r.x + r.y * 2 > 0"),
        ("if true\n then true\n else false", "if true then true else false"),
        ("r.x > 0\n since r.y > 0", "r.x > 0 since r.y > 0"),
        ("always not occurs seen(d: Dog)", "always not exists { d: Dog; occurs seen(d) }"),
    ],
)
def test_two_spellings_of_a_property_are_one(broken, plain):
    text = f"property A for {{ r: Robot }}: {broken}\nproperty B for {{ r: Robot }}: {plain}"
    one, other = specification(HOME, WORDS + text).requirements.values()
    assert one.formula == other.formula


def test_a_line_may_end_after_a_minus_sign():
    (x, _) = specification(HOME, "context C { r: Robot; r at (-\n1 m, 0 m) }").contexts["C"].fragment.conditions
    assert x.right == Constant(-1.0, "- 1 m")
