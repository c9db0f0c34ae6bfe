"""The events of a shift wait for the robot and for each other. Its failures shrink all the same, and stay fair."""

import pytest

import situate
from situate.model import expression as e
from situate.model.event import Appear, Disappear, Send
from situate.model.scene import Scene, SceneObject
from situate.search.shrinking.retiming import as_played
from tests.projects import write_project

MODEL = """
subject Cart; shape Cart: disc(0.2 m)
message go(spot: Spot); message ping(); action arrived(spot: Spot)
base { cart: Cart; cart at (0 m, 0 m, 0 deg); first: Spot; second: Spot }
mission Drive for 6 s { at 0 s: send go(first) }
scenario Arrives { trigger { A -> SUT: go(t: Spot) } assert within 11 s { SUT -> A: arrived(t) } }
"""
CART = """
class Cart:
    '''A job takes 2 s. It forgets the second if it is pinged on the way.'''
    job = None

    def step(self, observation):
        actions = []
        for message in observation["messages"]:
            if message["name"] == "go":
                self.job, self.due = message["args"]["spot"], observation["t"] + 2
            elif self.job == "second":
                self.job = None
        if self.job and observation["t"] >= self.due:
            actions, self.job = [{"name": "arrived", "args": {"spot": self.job}}], None
        return {"command": {"speed": 0.5 if self.job else 0}, "actions": actions}
"""


def test_what_never_came_goes_with_its_followers_and_its_object():
    there = e.Occurs("arrived")
    events = (
        Send("hold", when=there, delay=0.5),
        Send("resume", after=0, delay=1.0),
        Appear("guest", after=1, when=there),
        Disappear("guest", after=2, delay=1.0),
    )
    guest = SceneObject(id="guest", type="Person", shape="disc", x=0.0, y=0.0)
    scene = as_played(Scene(objects=(guest,), events=events), [0, 2], {0: 7.5, 1: 8.5})
    assert (scene.objects, scene.events) == ((), (Send("hold", at=7.5), events[1]))


def shrunk(folder, pings, budget):
    lines = [f"maybe when travelled(cart) >= {0.3 * number:.1f} m: send ping()" for number in range(1, pings + 1)]
    test = "test Shift { Drive\nwhen occurs arrived(first): send go(second)\n" + "\n".join(lines) + "\n}\n"
    write_project(
        folder, ":Cart a owl:Class . :Spot a owl:Class .", MODEL + test, '[sut.default]\npython = "cart.py:Cart"\n'
    )
    (folder / "cart.py").write_text(CART)
    situate.generate_tests(folder, out=folder / "out", strategies=["written"])
    (case,) = situate.shrink_failures(folder, out=folder / "out", jobs=1, budget=budget).cases
    return case


@pytest.mark.slow
def test_the_first_step_puts_a_shift_on_the_clock_but_for_an_order_that_would_cut_a_job_short(tmp_path):
    case = shrunk(tmp_path, pings=40, budget=2)
    assert case.before.events == 42 and case.after.events < 8
    assert case.after.seconds < case.before.seconds
    assert [event.name for event in case.events if event.when] == ["go"]


@pytest.mark.slow
def test_that_order_waits_in_the_smallest_case_too(tmp_path):
    case = shrunk(tmp_path, pings=4, budget=40)
    assert case.minimal and [event.when is not None for event in case.events if event.name == "go"] == [False, True]
