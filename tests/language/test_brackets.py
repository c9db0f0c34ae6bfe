import pytest

from situate.base.diagnostic import InputError
from tests.oracle.home import home

A, B = "r.x < 1 m", "r.speed <= 1 m/s"


def loaded(formula):
    return home(f"property P for {{ r: Robot }}: {formula}")


@pytest.mark.parametrize(
    "formula",
    [
        f"always {A} implies {B}",
        f"always ({A}) implies ({B})",
        f"always [0 s, 9 s] {A} implies {B}",
        f"always {A} implies eventually [0 s, 1 s] {B}",
        f"always {A} and {A} implies {B}",
        f"always not ({A}) or {B}",
        f"always {A} or eventually [0 s, 1 s] {B}",
        f"always {A} and {B}",
        f"always {A} until {B}",
        f"always r.x < (1 m + r.y) implies {B}",
        f"always {A} and eventually {A} implies {B}",
        f"always [0 s, 9 s] {A} and {A} implies {B}",
        f'(always r.mode == "idle" # a)\n implies {B})',
        f"always {B} and always {A} implies {B}",
        f"(always {A}\n  implies {B})",
    ],
)
def test_an_always_that_seems_to_cover_more_than_it_does_needs_brackets(formula):
    with pytest.raises(InputError, match="brackets must say"):
        loaded(formula)


@pytest.mark.parametrize(
    "formula",
    [
        f"always ({A} implies {B})",
        f"(always {A}) implies {B}",
        f"( always ({A}) ) implies {B}",
        f"({B} and always {A}) implies {B}",
        f"always {A} and always {B}",
        f"always {A} or always {B}",
        f"always {A} and not eventually {B}",
        f"always [0 s, 2 s] {A} and {B}",
        f"(always {A} and eventually {B}) implies {B}",
        f"(always {A} # near (the start\n) implies {B}",
        f"always (always [0 s, 2 s] {A} implies {B})",
        f"{A} implies always {B}",
    ],
)
def test_an_always_whose_reach_is_plain_needs_none(formula):
    assert "P" in loaded(formula).requirements


def test_exists_may_hold_a_temporal_operator_in_a_property_alone_and_count_may_not():
    assert "P" in loaded("always exists { h: Human; once r nearBy h }").requirements
    with pytest.raises(InputError, match="'once' has no meaning here"):
        loaded("always count { h: Human; once r nearBy h } > 0")
    with pytest.raises(InputError, match="'once' has no meaning here"):
        home("constraint C: exists { h: Human; once h.x > 1 m }")
