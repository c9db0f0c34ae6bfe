from situate.model import expression as e
from situate.model.scenario import Hold, Loop, Property, Scenario
from situate.semantics.horizons import GRACE, horizon, is_bounded

HERE = e.Present("a")


def prop(formula):
    return Property(name="P", formula=formula)


def test_nested_windows_and_steps_add_up():
    formula = e.Temporal("always", (e.Temporal("eventually", (e.Temporal("next", (HERE,)),), (0, 30)),), (0, 400))
    assert horizon(prop(formula), step=2) == 432


def test_a_scenario_without_a_deadline_gets_the_time_of_its_steps_and_some_grace():
    steps = (Loop(steps=(Hold(condition=HERE, duration=10),), least=1, most=3),)
    assert horizon(Scenario(name="S", assertion=steps), step=1) == GRACE + 30
    assert horizon(Scenario(name="S", assertion=steps, deadline=7), step=1) == 7


def test_a_negated_always_is_an_obligation_without_a_deadline():
    always = e.Temporal("always", (HERE,))
    assert is_bounded(prop(always))
    assert not is_bounded(prop(e.Not(always)))
    assert not is_bounded(prop(e.Implies(always, HERE)))
    assert is_bounded(prop(e.Not(e.Temporal("eventually", (HERE,)))))
