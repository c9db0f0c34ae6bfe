"""Generated tests set their requirement off in a real run, with a robot that keeps moving."""

import pytest

from situate.campaign.judging import judge_traces
from situate.commands.concretise import concretise_tests
from situate.commands.generate import generate_tests
from situate.commands.simulate import simulate_tests
from situate.project.loader import open_project
from tests.projects import write_project

TURTLE = """
:Hall a owl:Class . :Cart a owl:Class . :Worker a owl:Class . :Door a owl:Class . :Parcel a owl:Class .
:charge a owl:DatatypeProperty ; rdfs:domain :Cart ; rdfs:range xsd:nonNegativeInteger .
:open a owl:DatatypeProperty ; rdfs:domain :Door ; rdfs:range xsd:boolean .
:holds a owl:ObjectProperty , owl:FunctionalProperty ; rdfs:domain :Worker ; rdfs:range :Parcel .
"""
VOCABULARY = """
subject Cart
shape Hall: walled area(12 m, 12 m)
shape Cart: disc(0.2 m)
shape Worker: disc(0.2 m)
relation near(a: Thing, b: Thing) = distance(a, b) <= 2 m
message seen(who: Worker)
message lost(who: Worker)
message flat()
message heard(level: Number)
message order(speed: Number, parcel: Parcel)
message go()
action ready()
action stop()
perceive seen(w) when { c: Cart; w: Worker; c near w }
perceive lost(w) when { c: Cart; w: Worker; distance(c, w) >= 4 m }
perceive flat() when { c: Cart; c.charge < 10 } after 0.3 s
base for 8 s { hall: Hall; cart: Cart; hall at (0 m, 0 m, 0 deg); cart at (0 m, 0 m, 0 deg) }
hard constraint Indoors: not exists { w: Worker; h: Hall; not contains(h, w) }
"""
CONTROLLER = """
class Controller:
    def step(self, observation):
        ready = [{"name": "ready", "args": {}}] if abs(observation["t"] - 2.5) < 0.01 else []
        return {"command": {"speed": 0.3, "turn": 0.8}, "actions": ready}
"""
TRIGGERS = {
    "Perceived": "initial { c: Cart; w: Worker } trigger { P -> SUT: seen(w) }",
    "PerceivedTwice": "initial { w: Worker } trigger { P -> SUT: seen(w); P -> SUT: seen(w) }",
    "SeenThenLost": "initial { w: Worker } trigger { P -> SUT: seen(w); P -> SUT: lost(w) }",
    "OwnValue": "initial { c: Cart } trigger { P -> SUT: flat() }",
    "Sent": "trigger { U -> SUT: order(v, _) where v > 3 and v < 4 }",
    "Approach": "initial { c: Cart; w: Worker; not (c near w) } trigger { interim { c near w } }",
    "Opens": "initial { d: Door; not d.open } trigger { interim { d.open }; interim { not d.open } }",
    "Swaps": "initial { w: Worker; a: Parcel; b: Parcel; w holds a } trigger { interim { w holds b } }",
    "Leaves": "initial { w: Worker } trigger { interim { not present(w) } }",
    "Crowd": "initial { c: Cart; count { w: Worker } < 2 } trigger { interim { count { w: Worker } >= 2 } }",
    "Quiet": "trigger { U -> SUT: go(); neg for 9 s { U -> SUT: go() } }",
    "Moving": "initial { c: Cart; c.speed > 0.25 m/s } trigger { U -> SUT: go() }",
    "Travelled": "initial { c: Cart; travelled(c) > 1 m } trigger { U -> SUT: go() }",
    "Closer": "initial { c: Cart; w: Worker } "
    "trigger { U -> SUT: go(); let d = gap(c, w); interim { gap(c, w) < d - 1 m } }",
    "Answered": "trigger { SUT -> U: ready(); U -> SUT: go() }",
    "Quick": "trigger within 0.4 s { U -> SUT: go(); U -> SUT: heard(_); U -> SUT: go() }",
    "Guarded": "initial { c: Cart } trigger { U -> SUT: go(); opt [c.charge > 50] { U -> SUT: heard(1) } }",
    "OwnEvents": "initial { c: Cart; w: Worker; c near w; at 3 s: appear w } trigger { P -> SUT: seen(w) }",
}
ANTECEDENTS = {
    "State": "c near w",
    "Message": "occurs seen(w) and c.charge > 80",
    "Past": "occurs go() and once [1 s, 3 s] occurs seen(w)",
    "Edge": "c.charge < 30 and not previous (c.charge < 30)",
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    scenarios = (
        f"scenario {name} {{ {text.replace('} trigger', '}; trigger')}; assert within 1 s {{ SUT -> U: stop() }} }}"
        for name, text in TRIGGERS.items()
    )
    properties = (
        f"property {name} for {{ c: Cart; w: Worker }}: always ({text} implies eventually [0 s, 1 s] occurs stop())"
        for name, text in ANTECEDENTS.items()
    )
    folder = tmp_path_factory.mktemp("triggers")
    toml = '[sut.default]\npython = "controller.py:Controller"'
    write_project(folder, TURTLE, "\n".join([VOCABULARY, *scenarios, *properties]), toml)
    (folder / "controller.py").write_text(CONTROLLER)
    project, out = open_project(folder), folder / "out"
    generated = generate_tests(project, out=out, strategies=["minimal"])
    concretise_tests(project, out=out, target="mujoco")
    campaign = simulate_tests(project, out=out, jobs=1)
    traces = judge_traces(project, [out / run.path for run in campaign.runs])
    return generated, {trace.test: trace for trace in traces}


@pytest.mark.parametrize("name", [*TRIGGERS, *ANTECEDENTS])
def test_each_path_is_triggered_in_the_run_of_its_test(runs, name):
    generated, traces = runs
    goals = [goal for goal in generated.goals if goal.name.startswith(f"{name} is triggered")]
    assert goals
    for goal in goals:
        assert goal.status == "covered", goal.reason
        (test,) = [test for test in generated.tests if f"in which {goal.name}." in test.why]
        assert traces[test.id].error is None
        assert goal.name in traces[test.id].covered
