"""Several robots, `sent` and assumptions: the oracle against the literal semantics of what the manual says they mean.

Each is defined there by another trace: what one robot sent and got, the sendings, or all that came before the break.
"""

from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from situate.model import trace as t
from situate.oracle.judge import judge
from tests.oracle import literal
from tests.oracle.home import home
from tests.oracle.literal_properties import Meaning
from tests.oracle.random_requirements import random_property, random_scenario
from tests.oracle.random_traces import ROUNDS, SEED, trace_for_properties, trace_for_scenarios
from tests.oracle.scenarios.test_scenarios_at_random import GUESSES, merged, split, summary

pytestmark = pytest.mark.slow

ACTIONS = ("alert", "stop", "done")
ASSUMED = "assume A: always (occurs order(77) implies eventually [0.5 s, 1 s] occurs order(78))\n"


def cases(count, needing=""):
    """Scenarios and properties by turns. The robot never leaves."""
    for number in range(count * ROUNDS):
        random = Random(f"{SEED} world {number}")
        draw = random_scenario if number % 2 else random_property
        text = draw(random)
        while needing not in text or text.count("alt") + text.count("loop") > 2:  # the literal semantics is slow
            text = draw(random)
        for _ in range(3):
            trace = trace_for_scenarios(random) if number % 2 else trace_for_properties(random)
            if not any(isinstance(record, t.Disappeared) and record.id == "r" for record in trace):
                yield text, trace, random


def literally(text, trace):
    """Passed, failed, open and the failures, or None if they rest on what an absent object is like."""
    specification = home(text)
    if text.startswith("property"):
        return Meaning(specification, specification.requirements["P"], trace).judged()[:4]
    counts, guessed = literal.scenario_counts(specification, trace, GUESSES[0])
    return None if guessed else counts


def judgement(text, trace):
    (one,) = judge(home(text), trace, witnesses=False).requirements.values()
    return one


def silenced(record):
    """Its instant stays, for `next` and `previous`."""
    return t.Message(record.t, "drive", {"v": 0.0})


def test_a_robot_is_judged_as_if_the_others_messages_were_not_there():
    compared = 0
    for text, trace, random in cases(40):
        header, rest = split(trace)
        shared, alone = [], []
        rest.insert(1, t.Appeared(rest[0].t, "q", "Crate"))  # of another class, so that it has no bindings
        for record in rest:
            if isinstance(record, t.Message):
                robot = random.choice("rrq")
                if record.name in ACTIONS:
                    record = replace(record, sender=robot, receiver=random.choice([None, "r", "q"]))
                else:
                    record = replace(record, sender="r", receiver=random.choice([robot, None]))
                is_own = record.sender == "r" if record.name in ACTIONS else record.receiver != "q"
                alone.append(record if is_own else silenced(record))
            else:
                alone.append(record)
            shared.append(record)
        expected = literally(text, header + alone)
        if expected and "r: Robot" in text:
            opening = replace(header[0] if header else t.Header(version=1), driven=("r", "q"))
            assert summary(judgement(f"subject Robot\n{text}", [opening, *shared])) == expected, (text, shared)
            compared += 1
    assert compared > 40


def test_sent_reads_the_sendings_as_a_plain_step_reads_the_arrivals():
    compared = 0
    for text, trace, random in cases(20, needing="seen("):
        asking = text.replace(": seen(", ": sent seen(").replace("occurs seen(", "sent seen(")
        expected = literally(text, trace)
        if expected is None or asking == text:
            continue
        faulty = []
        for record in trace:
            if isinstance(record, t.Message) and record.name == "seen" and random.random() < 0.6:
                record = t.Sent(record.t, record.name, record.args, record.sender, record.receiver)
            faulty.append(record)
        times = [record.t for record in split(trace)[1] if not isinstance(record, t.End)]
        arrivals = [t.Message(time, "seen", {"who": "h"}, "r", sent=0.0) for time in random.sample(times, 2)]
        assert summary(judgement(asking, merged(faulty, arrivals))) == expected, (asking, faulty, arrivals)
        compared += 1
    assert compared > 15


def test_an_excused_requirement_has_just_the_failures_of_the_trace_before_the_break():
    verdicts = Counter()
    for text, trace, random in cases(30):
        header, rest = split(trace)
        asked = random.choice([record.t for record in rest if not isinstance(record, t.End)])
        broken = asked + 1
        if rest[-1].t <= broken:
            continue
        trace = merged(trace, [t.Message(asked, "order", {"number": 77})])
        assuming = ASSUMED + text.replace("scenario S", "scenario S assuming A").replace(
            "property P", "property P assuming A"
        )
        result = judge(home(assuming), trace)
        (one,) = result.requirements.values()
        # The last record is a microsecond before the break, and with `next` it would be an instant.
        before = [record for record in split(trace)[1] if record.t < broken]
        cut = judgement(text, [*header, *before, t.FaultBegan(broken - 1e-6, "drop", "sensor", "none")])
        assert [broke.t for broke in result.broken_assumptions] == [broken]
        assert (one.failed, summary(one)[3]) == (cut.failed, summary(cut)[3]), (text, trace)
        if text.startswith("scenario"):
            assert (one.passed, one.open + one.excused) == (cut.passed, cut.open), (text, trace)
        else:
            assert cut.passed <= one.passed <= cut.passed + cut.open and one.open <= cut.open, (text, trace)
        verdicts[one.verdict] += 1
    assert len(verdicts) >= 3
