from msgspec.structs import replace

from situate.generate.identity import graph_of, id_of, isomorphic, renamed_test
from situate.model.context import AbstractTest, ContextLink, ContextObject
from situate.model.event import Appear
from situate.model.expression import Compare, Constant, Measure


def near(one, other, text="1 m"):
    return Compare("<=", Measure("ahead", (one, other)), Constant(1.0, text))


TEST = AbstractTest(
    objects=(ContextObject("r", "Robot"), ContextObject("a", "Human", {"age": 8}), ContextObject("b", "Human")),
    links=(ContextLink("a", "knows", "b"),),
    spatial=(near("r", "a"),),
    events=(Appear("a", at=1.0), Appear("b", at=2.0)),
    subject="r",
)


def identity(test):
    return id_of(graph_of(test))


def rings(*sizes):
    names = [[f"o{ring}_{index}" for index in range(size)] for ring, size in enumerate(sizes)]
    links = [ContextLink(ring[index - 1], "knows", name) for ring in names for index, name in enumerate(ring)]
    return AbstractTest(objects=tuple(ContextObject(link.target, "Human") for link in links), links=tuple(links))


def test_names_order_spelling_and_goals_do_not_change_an_id():
    other = replace(TEST, objects=TEST.objects[::-1], spatial=(near("r", "a", "100 cm"),), goals=("x",), why="y")
    other = renamed_test(other, {"a": "b", "b": "a", "r": "cleaner"})
    assert identity(other) == identity(TEST)
    assert isomorphic(graph_of(other), graph_of(TEST))


def test_any_change_of_content_changes_the_id():
    variants = [
        TEST,
        replace(TEST, objects=(*TEST.objects[:2], ContextObject("b", "Human", {"age": 9}))),
        replace(TEST, links=(ContextLink("b", "knows", "a"),)),
        replace(TEST, spatial=(near("a", "r"),)),
        replace(TEST, spatial=(near("r", "b"),)),
        replace(TEST, events=(Appear("b", at=1.0), Appear("a", at=2.0))),
        replace(TEST, events=(Appear("a", at=1.0), Appear("b", at=2.5))),
        replace(TEST, subject="a"),
        replace(TEST, until=30.0),
    ]
    assert len(set(map(identity, variants))) == len(variants)


def test_contexts_that_look_alike_from_every_object_are_told_apart():
    assert identity(rings(6)) != identity(rings(3, 3))
    assert not isomorphic(graph_of(rings(6)), graph_of(rings(3, 3)))


def test_a_named_individual_keeps_its_name():
    other = renamed_test(TEST, {"a": "c"})
    assert id_of(graph_of(TEST, {"a", "c"})) != id_of(graph_of(other, {"a", "c"}))
