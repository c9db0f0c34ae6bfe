"""Random requirements and traces: the oracle against the literal semantics, and against itself on altered traces."""

from collections import Counter
from random import Random

import msgspec
import pytest
from msgspec.structs import replace

from situate.model import trace as t
from situate.oracle.judge import judge
from tests.oracle import literal
from tests.oracle.home import home, random_property, random_scenario, random_trace


def cases(make, seeds, traces=4):
    for seed in seeds:
        random = Random(seed)
        text = make(random)
        yield from ((text, random_trace(random), random) for _ in range(traces))


def judgement(text, records):
    (one,) = judge(home(text), records).requirements.values()
    return one


def summary(one):
    failures = sorted((failure.triggered, sorted(failure.binding.items())) for failure in one.failures)
    return one.passed, one.failed, one.open, failures


def compare(make, seeds):
    verdicts = Counter()
    for text, records, _ in cases(make, seeds):
        one, specification = judgement(text, records), home(text)
        assert [summary(one)] == list(literal.counts(specification, records).values()), (text, records)
        if make is random_property:
            least, most = literal.margin(specification, records, specification.requirements["P"])
            if one.margin is None:
                assert least != most or abs(least) == literal.INF, (text, records)
            else:
                assert least - 1e-9 <= one.margin <= most + 1e-9, (text, records)
        verdicts[one.verdict] += 1
    assert len(verdicts) == 4


@pytest.mark.parametrize("make", [random_scenario, random_property])
def test_counts_failures_and_margins_are_those_of_the_literal_semantics(make):
    compare(make, range(70))


@pytest.mark.slow
@pytest.mark.parametrize("make", [random_scenario, random_property])
def test_they_are_for_many_more(make):
    compare(make, range(70, 400))


def test_records_that_a_scenario_does_not_mention_change_nothing():
    for text, records, random in cases(random_scenario, range(70), 2):
        header, rest = (records[:1], records[1:]) if isinstance(records[0], t.Header) else ([], records)
        times = sorted(random.uniform(rest[0].t, rest[-1].t) for _ in range(8))
        noise = [t.Appeared(times[0], "c", "Crate", {"x": 1, "y": 0}), t.Disappeared(times[-1], "c")]
        noise += [t.Changed(time, "c", {"x": time}) for time in times[1:4]]
        noise += [t.Message(time, name, {"v": 1.0}) for time, name in zip(times[4:], ["drive", "odd"], strict=False)]
        noise += [t.Message(random.choice(rest).t, "drive", {"v": 0.0})]
        noisy = sorted([*noise[:1], *noise[2:], noise[1], *rest], key=lambda record: record.t)
        assert summary(judgement(text, header + noisy)) == summary(judgement(text, records)), (text, records)


@pytest.mark.parametrize("make", [random_scenario, random_property])
@pytest.mark.parametrize("shift", [-1000.1, 1_700_000_000.25])
def test_shifting_all_times_changes_nothing(make, shift):
    for text, records, _ in cases(make, range(70), 1):
        moved = [
            replace(one, until=one.until + shift) if isinstance(one, t.Header) else replace(one, t=one.t + shift)
            for one in records
        ]
        before, after = judgement(text, records), judgement(text, moved)
        assert replace(after, failures=()) == replace(before, failures=()), (text, records)
        assert [one.triggered - shift for one in after.failures] == pytest.approx(
            [one.triggered for one in before.failures], abs=1e-6
        )


@pytest.mark.parametrize("make", [random_scenario, random_property])
def test_renaming_objects_changes_nothing_even_to_names_that_look_like_code(make):
    names = {"r": "b", "h": "__import__('os')", "k": 'v1"; {0}\n', "a": "r"}

    def renamed(value):
        if isinstance(value, dict):
            return {key: renamed(one) for key, one in value.items()}
        return names.get(value, value)

    for text, records, _ in cases(make, range(70), 1):
        other = [msgspec.convert(renamed(msgspec.to_builtins(one)), t.Record) for one in records]
        before, after = judgement(text, records), judgement(text, other)
        failures = [replace(one, binding=renamed(one.binding)) for one in before.failures]
        assert summary(after) == summary(replace(before, failures=failures)), (text, records)
        assert (after.verdict, after.margin) == (before.verdict, before.margin)
