"""A failure among hundreds of events shrinks to those that matter, and comes out as a test that can be pasted."""

import random

import pytest

import situate
from situate.search.shrinking.causes import Cause
from situate.search.shrinking.written_tests import title_of
from tests.projects import write_project

pytestmark = pytest.mark.slow

ONTOLOGY = """
:Cart a owl:Class . :Worker a owl:Class .
:load a owl:DatatypeProperty ; rdfs:domain :Cart ; rdfs:range xsd:double .
"""
MODEL = """
subject Cart; shape Cart: disc(0.2 m); shape Worker: disc(0.2 m); unit Cart.load: kg
message stop(); message go(); message ping(); message radio(volume: dB); message seen(who: Worker)
action pong()
perceive seen(w) when { c: Cart; w: Worker }
base { cart: Cart; cart at (0 m, 0 m, 0 deg) }
assume Released: always (occurs stop() implies eventually [0 s, 3 s] occurs go())
property Answers: always (occurs ping() implies eventually [0 s, 0.5 s] occurs pong())
"""
CART = """
class Deafened:
    '''Two faults: it misses pings from 4 s after a worker has come during a stop, or the radio has been very loud.'''
    def __init__(self):
        self.is_stopped, self.deaf_from = False, 1e9

    def step(self, observation):
        actions = []
        for message in observation["messages"]:
            name = message["name"]
            self.is_stopped = {"stop": True, "go": False}.get(name, self.is_stopped)
            if (name == "seen" and self.is_stopped) or message["args"].get("volume", 0) > 90:
                self.deaf_from = min(self.deaf_from, observation["t"] + 4)
            if name == "ping" and observation["t"] < self.deaf_from:
                actions.append({"name": "pong"})
        return {"actions": actions}
"""


def busy_test():
    """200 events, of which those at 30 s bring the fault about."""
    rng, lines = random.Random(1), ["a: Worker; a at (3 m, 0 m); b: Worker; b at (0 m, 3 m); cart.load == 12.5 kg"]
    for second in range(0, 56, 2):
        visitor, arrival = rng.choice("ab"), 0.2 if second == 30 else 1.2
        lines += [
            f"at {second + 0.1} s: send stop(); after 0.6 s: send go()",
            f"at {second + arrival} s: appear {visitor}; after 0.5 s: disappear {visitor}",
            f"at {second + rng.uniform(0, 2):.1f} s: send ping()",
            f"at {second + rng.uniform(0, 2):.1f} s: send radio({rng.randint(20, 60)} dB)",
            f"at {second + rng.uniform(0, 2):.1f} s: change cart.load to {rng.randint(0, 50)} kg",
        ]
    return "test Busy for 58 s {\n" + "\n".join(lines) + "\n}\n"


LOUD = "test Loud for 9 s { at 1 s .. 2 s: send radio(91 dB .. 99 dB); after 1 s: send go(); after 4 s: send ping() }\n"
STOPPED = "stop, then go, then ping; Worker present"


@pytest.fixture(scope="module")
def shrunk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cart")
    settings = 'scenarios = ["**/*.scn"]\n[sut.default]\npython = "cart.py:Deafened"\n'
    write_project(folder, ONTOLOGY, MODEL + busy_test() + LOUD, settings)
    (folder / "cart.py").write_text(CART)
    situate.generate_tests(folder, out=folder / "out", strategies=["written"])
    cases = situate.shrink_failures(folder, out=folder / "out", jobs=1).cases
    return folder, {case.cause: case for case in cases}


@pytest.mark.long
def test_two_faults_that_fail_a_requirement_alike_get_a_case_each(shrunk):
    _, cases = shrunk
    assert cases.keys() == {"radio, then ping", STOPPED}
    assert all(case.minimal and case.requirement == "Answers" for case in cases.values())


def test_a_written_test_is_titled_by_what_fails_and_then_by_the_cause(shrunk):
    assert f' "A failure of Answers: {STOPPED}" for ' in shrunk[1][STOPPED].text


@pytest.mark.parametrize(
    ("classes", "title"),
    [((), "A failure of R1"), (("Crate", "Post", "Post"), "A failure of R1: Crate and 2 of Post present")],
)
def test_a_title_counts_objects_and_does_not_deny_what_the_mission_brings(classes, title):
    assert title_of("R1", str(Cause((), classes))) == title


def test_a_long_test_shrinks_in_few_runs_and_keeps_its_assumption(shrunk):
    case = shrunk[1][STOPPED]
    assert (case.before.events, case.after.events, case.after.objects) == (196, 3, 2)
    assert case.after.seconds <= 9 and case.simulations < 120


def test_the_written_tests_fail_when_they_are_pasted_into_the_project(shrunk, tmp_path):
    folder, cases = shrunk
    text = (folder / "out/search/shrink/shrunk.scn").read_text()
    assert "#" not in text and all(case.text in text for case in cases.values())
    assert list(situate.open_project(folder).specification.tests) == ["Busy", "Loud"]  # `**` has not taken them up
    write_project(tmp_path, ONTOLOGY, MODEL + text, '[sut.default]\npython = "cart.py:Deafened"\n')
    (tmp_path / "cart.py").write_text(CART)
    results = situate.run_project(tmp_path, out=tmp_path / "out", strategies=["written"], shrink=False, jobs=1)
    assert [trace.requirements["Answers"].verdict for trace in results.traces] == ["violated", "violated"]
