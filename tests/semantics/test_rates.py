"""Turn and acceleration, from headings and speeds."""

import math

import pytest

from situate.semantics.rates import Rates
from situate.semantics.world import World
from tests.projects import specification

TURTLE = (
    ":Cart a owl:Class . :Car a owl:Class . :turn a owl:DatatypeProperty ; rdfs:domain :Car ; rdfs:range xsd:double ."
)


def rates_of(name, instants, *, is_stepped, type="Cart"):
    """The rate at each instant, which is a time in milliseconds with the values that it gives."""
    world = World(specification(TURTLE))
    rates, cart, found = Rates(world, {name}, is_stepped=is_stepped), world.appear("cart", type, {}), []
    for time, values in instants:
        world.change("cart", values)
        rates.note(cart, values)
        rates.update(time * 1000)
        found.append(cart.values.get(name))
    return found


def test_in_a_simulation_a_rate_is_that_of_the_last_step_and_returns_to_zero():
    instants = [(0, {"speed": 0.0}), (100, {}), (200, {"speed": 0.3}), (300, {}), (400, {"speed": None})]
    assert rates_of("acceleration", instants, is_stepped=True) == [0, 0, 3, 0, None]


def test_a_turn_goes_the_short_way_round():
    instants = [(0, {"heading": math.pi - 0.05}), (100, {"heading": 0.05 - math.pi})]
    assert rates_of("turn", instants, is_stepped=True) == [0, pytest.approx(1)]


def test_rounding_between_two_close_instants_makes_no_peak():
    instants = [(0, {"speed": 0.0}), (99, {"speed": 0.0999}), (100, {"speed": 0.1})]
    assert rates_of("acceleration", instants, is_stepped=True)[-1] == 1


def test_in_a_recording_the_instants_of_other_sources_are_no_samples():
    instants = [(0, {"speed": 0.0}), (90, {"x": 0.0}), (100, {"speed": 0.1}), (150, {"x": 0.1}), (900, {"x": 0.2})]
    assert rates_of("acceleration", instants, is_stepped=False) == [0, 0, 1, 1, 0]


def test_a_rate_that_is_recorded_or_is_the_ontologys_own_is_left_alone():
    assert rates_of("turn", [(0, {"heading": 0.0, "turn": 5.0}), (100, {"heading": 1.0})], is_stepped=False) == [5, 5]
    assert rates_of("turn", [(0, {"heading": 0.0}), (100, {"heading": 1.0})], is_stepped=True, type="Car") == [None] * 2
