import pytest

from situate.semantics.matcher import bindings, compile_pinned, evaluate
from situate.semantics.world import World
from tests.oracle.home import home


def world_with(scn):
    world = World(home(scn))
    world.appear("r", "Robot", {"x": 0.0, "y": 0.0, "mode": "idle"})
    for id, x in ("h", 1.0), ("k", 2.0), ("gone", 0.0):
        world.appear(id, "Human", {"x": x, "y": 0.0})
        world.links.add("r", "follows", id)
    world.disappear("gone")
    return world


@pytest.mark.parametrize(
    ("condition", "wanted"),
    [
        ("count { a: Human; b: Human } == 2", True),
        ("count { a: Human; exists { b: Human; b == a } } == 2", True),
        ("count { a: Being; r follows a } == 2", True),
        ("g.x <= 0 or g.x != 0 or min(g.x, 1 m) < 9 m or max(1 m, g.x) > 0", False),
        ("r nearBy g or r follows g or g is Human or present(g) or has(g.x)", False),
        ("g == g and g != h", True),
        ("r.lit or r.speed != 1 m/s", False),
        ("h.x / r.x > 1000", True),
        ("r.x / r.x > 0 or r.x / r.x <= 0 or r.x / r.x != 0", False),
        ("1000000000000000 * " * 30 + "0.5 > 1", True),
        ('r.mode != "busy" and (if r nearBy h then 1 else 2) == 1', True),
    ],
)
def test_conditions_on_absent_objects_missing_values_and_counts(condition, wanted):
    world = world_with(f"context C {{ r: Robot; h: Human; g: Human; {condition} }}")
    binding = {"r": world.entity("r"), "h": world.entity("h"), "g": world.entity("gone")}
    (expression,) = world.specification.contexts["C"].fragment.conditions
    assert evaluate(world, expression, binding) is wanted


def test_variables_are_distinct_and_a_pinned_one_must_fit_its_class():
    world = world_with("context C { a: Thing; b: Human; a nearBy b }")
    fragment = world.specification.contexts["C"].fragment
    assert [(one["a"].id, one["b"].id) for one in bindings(world, fragment)] == [("r", "h"), ("h", "k"), ("k", "h")]
    search = compile_pinned(fragment, ("b",))
    assert [[a.id for a, _ in search(world, world.entity(id))] for id in ("h", "r", "gone")] == [["r", "k"], [], []]
