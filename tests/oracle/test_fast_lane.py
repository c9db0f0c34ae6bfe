"""Requests and answers, which have a fast lane, against the slower ways to judge them."""

from random import Random

import pytest

from situate.model import trace as t
from situate.oracle.judge import judge
from tests.oracle import literal
from tests.oracle.home import home, outcome, records
from tests.oracle.random_traces import ROUNDS, SEED, trace_for_properties


def judgement(text, trace):
    (one,) = judge(home(text), trace).requirements.values()
    return one


def summary(one):
    failures = sorted((failure.triggered, sorted(failure.binding.items())) for failure in one.failures)
    return one.passed, one.failed, one.open, failures


RESPONSES = [
    "scenario S { initial { b: Being; b.x < 4 m }; trigger { A -> B: seen(b) }; assert within 3 s { B->A: alert(b) } }",
    "scenario S { initial { r: Robot; b: Human }; trigger { A -> B: seen(b) }; assert { B -> A: stop() } }",
    "scenario S { initial { b: Human }; trigger { A -> B: reset() }; assert within 9 s { B -> A: alert(b) } }",
]


@pytest.mark.parametrize("text", RESPONSES)
def test_long_rows_of_requests_and_answers_are_judged_the_same_in_the_fast_lane(text):
    for seed in range(6):
        random, time, lines = Random(seed), 0, ["0 +r Robot; 0 +h Human x=0; 0 +k Human x=0; 0 k x=5; 1 k x=0"]
        ask, answer = ("reset()" if "reset" in text else "seen({})"), ("stop()" if "stop" in text else "alert({})")
        for _ in range(90):
            time += random.choice([1, 1, 1, 1, 1, 1, 2, 0, 2e-7]) if time else 2
            line = random.choice([ask, answer] * 6 + ["lost({})", f"{{}} x={random.choice([0, 0, 5])}"])
            lines.append(f"{time} {line.format(random.choice('hk'))}")
        trace = [t.Header(version=1, until=60 if seed % 3 == 0 else None), *records(";".join(lines))]
        trace += [t.End(time + 1)] * (seed % 2)
        assert summary(judgement(text, trace)) == literal.scenario_counts(home(text), trace)[0], trace


@pytest.mark.parametrize("scope", ["b: Being", "b: Human; b.x < 4 m", "r: Robot; b: Being; r nearBy b"])
@pytest.mark.parametrize("answer", ["[0 s, 2 s] occurs alert(b)", "[0 s, 3 s] occurs stop()", "occurs alert(b)"])
def test_a_property_is_judged_the_same_in_the_fast_lane(scope, answer):
    fast = f"property P for {{ {scope} }}: always (occurs seen(b) implies eventually {answer})"
    general = f"property P for {{ {scope} }}: always (occurs seen(b) and true implies eventually {answer})"
    for seed in range(SEED * 40, (SEED + ROUNDS) * 40):
        trace = trace_for_properties(Random(seed))
        assert summary(judgement(fast, trace)) == summary(judgement(general, trace)), trace


@pytest.mark.parametrize(("word", "verdict"), [("exists", "untriggered"), ("not exists", "violated")])
def test_an_absent_object_that_a_request_names_is_none_of_those_that_a_propertys_scope_seeks(word, verdict):
    scope = f"b: Being; {word} {{ z: Human; z.speed > 1 m/s }}"
    text = f"property P for {{ {scope} }}: always (occurs seen(b) implies eventually [0 s, 1 s] occurs alert(b))"
    assert outcome(text, "0 h speed=0; 1 -h; 2 seen(h); 9 end").startswith(verdict)
