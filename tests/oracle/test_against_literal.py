"""Random requirements and traces: the oracle against the literal semantics, and against itself on altered traces."""

from collections import Counter
from random import Random

import msgspec
import pytest
from msgspec.structs import replace

from situate.model import trace as t
from situate.oracle.judge import judge
from tests.oracle import literal
from tests.oracle.home import home, random_property, random_trace, records


def cases(make, seeds, traces=4):
    for seed in seeds:
        random = Random(seed)
        text = make(random)
        yield from ((text, random_trace(random), random) for _ in range(traces))


def judgement(text, trace):
    (one,) = judge(home(text), trace).requirements.values()
    return one


def summary(one):
    failures = sorted((failure.triggered, sorted(failure.binding.items())) for failure in one.failures)
    return one.passed, one.failed, one.open, failures


def compare(make, seeds):
    verdicts = Counter()
    for text, trace, _ in cases(make, seeds):
        one, specification = judgement(text, trace), home(text)
        assert [summary(one)] == list(literal.counts(specification, trace).values()), (text, trace)
        if make is random_property:
            least, most = literal.margin(specification, trace, specification.requirements["P"])
            if one.margin is None:
                assert least != most or abs(least) == literal.INF, (text, trace)
            else:
                assert least - 1e-9 <= one.margin <= most + 1e-9, (text, trace)
        verdicts[one.verdict] += 1
    assert len(verdicts) == 4


@pytest.mark.parametrize("make", [random_property])
def test_counts_failures_and_margins_are_those_of_the_literal_semantics(make):
    compare(make, range(70))


@pytest.mark.slow
@pytest.mark.parametrize("make", [random_property])
def test_they_are_for_many_more(make):
    compare(make, range(70, 400))


@pytest.mark.parametrize("make", [random_property])
@pytest.mark.parametrize("shift", [-1000.1, 1_700_000_000.25])
def test_shifting_all_times_changes_nothing(make, shift):
    for text, trace, _ in cases(make, range(70), 1):
        moved = [
            replace(one, until=one.until + shift) if isinstance(one, t.Header) else replace(one, t=one.t + shift)
            for one in trace
        ]
        before, after = judgement(text, trace), judgement(text, moved)
        assert replace(after, failures=()) == replace(before, failures=()), (text, trace)
        assert [one.triggered - shift for one in after.failures] == pytest.approx(
            [one.triggered for one in before.failures], abs=1e-6
        )


@pytest.mark.parametrize("make", [random_property])
def test_renaming_objects_changes_nothing_even_to_names_that_look_like_code(make):
    names = {"r": "b", "h": "__import__('os')", "k": 'v1"; {0}\n', "a": "r"}

    def renamed(value):
        if isinstance(value, dict):
            return {key: renamed(one) for key, one in value.items()}
        return names.get(value, value)

    for text, trace, _ in cases(make, range(70), 1):
        other = [msgspec.convert(renamed(msgspec.to_builtins(one)), t.Record) for one in trace]
        before, after = judgement(text, trace), judgement(text, other)
        failures = [replace(one, binding=renamed(one.binding)) for one in before.failures]
        assert summary(after) == summary(replace(before, failures=failures)), (text, trace)
        assert (after.verdict, after.margin) == (before.verdict, before.margin)


RESPONSES = [
    "scenario S { initial { b: Being; b.x < 4 m }; trigger { A -> B: seen(b) }; assert within 3 s { B->A: alert(b) } }",
    "scenario S { initial { r: Robot; b: Human }; trigger { A -> B: seen(b) }; assert { B -> A: stop() } }",
    "scenario S { initial { b: Human }; trigger { A -> B: reset() }; assert within 9 s { B -> A: alert(b) } }",
    "property P for { b: Being }: always (occurs seen(b) implies eventually [0 s, 12 s] occurs alert(b))",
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
        assert [summary(judgement(text, trace))] == list(literal.counts(home(text), trace).values()), trace
