"""Clutter stays in the way, and always leaves a way round it."""

from functools import cache
from itertools import combinations

import pytest

from situate.base.diagnostic import InputError
from situate.commands.generate import generate_tests
from situate.generate.generator import run_strategies
from situate.generate.settings import ClutterSettings
from situate.generate.suite import Suite, SuiteOptions
from situate.model import expression as e
from situate.model.event import objects_of
from situate.placement.scene import place
from situate.project.loader import open_project
from situate.semantics.matcher import evaluate
from situate.semantics.ways import free_path
from situate.semantics.world import world_of
from tests.generate.missions.nursery import SITE, TURTLE
from tests.projects import specification, write_project

YARD = """
subject Barrow
shape Barrow: disc(0.25 m)
shape Hedge: box(0.5 m .. 1 m, 0.5 m)
message goTo(x: m, y: m)
base { barrow: Barrow; barrow at (0 m, 0 m) }
mission Cross for 30 s { at 0.5 s: send goTo(8 m, 0 m); done when barrow.x >= 7.9 m }
"""


@cache
def worlds_of(model, kind="Hedge", tests=4, room=None):
    """Of each test, its world and the ids of its pieces."""
    clutter = ClutterSettings(classes=[kind], tests=tests, room=room)
    suite = Suite(specification(TURTLE, model), SuiteOptions(clutter=clutter))
    run_strategies(suite, ["clutter"], [], (), None)
    worlds = []
    for test in suite.tests.values():
        pieces = [item.id for item in test.objects if item.type == kind]
        assert not any(set(objects_of(event)) & set(pieces) for event in test.events), "the pieces stay"
        scene = place(suite.specification, test, 7)  # not the scene that the generator has checked
        worlds.append((world_of(suite.specification, scene), pieces))
    return worlds


def gap(world, one, other):
    return evaluate(world, e.Measure("gap", (one, other)))


def test_the_pieces_grow_in_number_and_force_detours_with_room_to_spare():
    worlds = worlds_of(YARD)
    assert [len(pieces) for _, pieces in worlds] == [1, 2, 3, 4]
    for world, _ in worlds:
        assert free_path(world, "barrow", (8, 0), radius=0.49)
    assert sum(len(free_path(world, "barrow", (8, 0))) > 1 for world, _ in worlds) >= 3


@pytest.mark.parametrize(
    ("more", "room", "least"),
    [
        ("", None, 1.0),
        ("", 1.6, 1.6),
        ("property Shy for { r: Barrow; h: Hedge }: always gap(r, h) >= 0.3 m", None, 1.6),
    ],
)
def test_the_room_is_kept_between_pieces_and_at_the_start(more, room, least):
    world, pieces = worlds_of(YARD + more, room=room)[-1]
    assert len(pieces) >= 2
    assert min(gap(world, *pair) for pair in combinations([*pieces, "barrow"], 2)) >= least - 1e-6


def test_a_constraint_limits_the_pieces():
    worlds = worlds_of(YARD + "constraint Few: count { h: Hedge } <= 2")
    assert [len(pieces) for _, pieces in worlds] == [1, 2, 2, 2]


def test_no_detour_is_asked_for_that_the_deadline_leaves_no_time_for():
    hurry = "property Soon for { r: Barrow }: always (occurs goTo(_, _) implies eventually [0 s, 19 s] r.x >= 7.9 m)"
    assert {len(pieces) for _, pieces in worlds_of(YARD + hurry)} == {1}


def test_the_doors_and_targets_of_a_site_are_kept_free():
    worlds = worlds_of(SITE, "Gardener", tests=3)
    assert len(worlds) == 3
    for world, pieces in worlds:
        assert min(gap(world, piece, id) for piece in pieces for id in ("gate", "west", "east", "north")) >= 1 - 1e-6


@pytest.mark.parametrize(
    ("model", "table", "words"),
    [
        (YARD, 'classes = ["Hegde"]', "there is no class 'Hegde'"),
        (YARD, 'classes = ["Barrow"]', "a class of robots"),
        (YARD, 'classes = ["Puddle"]', "in nobody's way"),
        (YARD, 'room = 0.5\nclasses = ["Hedge"]', "no way for a robot that is 0.5 m wide"),
        (YARD.split("mission")[0], 'classes = ["Hedge"]', "of a mission, and there is none"),
    ],
)
def test_settings_that_give_no_fair_clutter_are_refused_at_their_line(tmp_path, model, table, words):
    with pytest.raises(InputError, match=words) as refusal:
        open_project(write_project(tmp_path, TURTLE, model, f"[generate.clutter]\n{table}"))
    assert refusal.value.diagnostics[0].place.line == 4


def test_the_strategy_cannot_be_named_without_its_classes(tmp_path):
    with pytest.raises(InputError, match="no classes to put in the way"):
        generate_tests(write_project(tmp_path, TURTLE, YARD), strategies=["clutter"], out=tmp_path / "out")
