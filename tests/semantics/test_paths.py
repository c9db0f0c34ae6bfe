import pytest

from situate.base.diagnostic import InputError
from situate.semantics.paths import assert_paths, declared, trigger_paths
from tests.oracle.home import home

A, B = "X -> Y: stop()", "X -> Y: reset()"


def scenario(trigger, assertion):
    return home(
        f"scenario S {{ initial {{ r: Robot }}; trigger {{ {trigger} }}; assert {{ {assertion} }} }}"
    ).requirements["S"]


def test_each_path_knows_the_branches_that_it_took():
    paths = trigger_paths(scenario(f"alt {{ {A} }} else {{ {B} }}; opt {{ {A} }}; opt {{ {A} }}", A))
    assert len({path.taken for path in paths}) == 8
    assert paths[5].taken == (f"alt {{ {A} }} else {{ {B} }}", f"opt {{ {A} }} taken", f"opt {{ {A} }} skipped (2)")
    assert [step.name for step in paths[5].sequence] == ["reset", "stop"]


def test_a_local_name_is_unique_in_its_path():
    (path,) = assert_paths(scenario(A, "loop 2 { X -> Y: seen(b: Being) }; X -> Y: lost(b: Being)"))
    assert [variable.name for step in path.sequence for variable in declared(step)] == ["b'", "b''", "b"]


@pytest.mark.parametrize(
    ("trigger", "assertion", "message", "at"),
    [
        (A, f"opt {{ {B} }}", "could never fail", "opt"),
        (f"opt {{ {B} }}", A, "a trigger has an empty path", "opt"),
        (f"neg {{ {B} }}; {A}", A, "cannot open with `neg`", "neg"),
        (f"neg for 1 s {{ {B} }}", A, "cannot open with `neg`", "neg"),
        (f"opt [r.x > 0] {{ {B} }}; {A}", A, "cannot open with a guard", "opt"),
        (f"{A}; neg {{ {B} }}", A, "cannot end in `neg`", "neg"),
        (A, f"neg {{ opt {{ {B} }} }}", "`neg` has an empty path", "neg"),
        (A, f"neg {{ {A}; neg {{ {B} }} }}", "cannot end in `neg`", f"neg {{ {B}"),
        (A, f"final {{ r.x > 0 }}; {B}", "no step can follow `final`", B),
        (f"{A}; final {{ r.x > 0 }}", A, "`final` cannot stand in a trigger", "final"),
        (A, "; ".join([f"opt {{ {B} }}"] * 40), "limit of 1000 paths", "opt"),
        (A, f"loop 1000000 {{ {B} }}", "limit of 1000 steps", "loop"),
    ],
)
def test_a_part_that_has_no_meaning_is_refused_at_its_step(trigger, assertion, message, at):
    with pytest.raises(InputError, match=message) as caught:
        scenario(trigger, assertion)
    place = caught.value.diagnostics[0].place
    assert place.text[place.column - 1 :].startswith(at)
