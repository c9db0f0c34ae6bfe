"""Random scenarios and traces: the oracle against the literal semantics, and against itself on altered traces."""

from collections import Counter
from random import Random

import msgspec
import pytest
from msgspec.structs import replace

from situate.model import trace as t
from situate.oracle.judge import judge
from tests.oracle import literal
from tests.oracle.home import home
from tests.oracle.random_requirements import random_ban, random_scenario
from tests.oracle.random_traces import ROUNDS, SEED, trace_for_scenarios

SCENARIOS = 60
"""In one round. Each gets several traces."""

GUESSES = None, {"x": 0, "y": 0, "speed": 0}, {"x": 4.5, "y": 0, "speed": 2}


def cases(traces):
    for number in range(SCENARIOS * ROUNDS):
        random = Random(f"{SEED} {number}")
        text = random_scenario(random) if number % 3 else random_ban(random)
        for _ in range(traces):
            yield text, trace_for_scenarios(random), random


def judgement(text, trace):
    (one,) = judge(home(text), trace, witnesses=False).requirements.values()
    return one


def summary(one):
    failures = sorted((failure.triggered, sorted(failure.binding.items())) for failure in one.failures)
    return one.passed, one.failed, one.open, failures


def split(trace):
    """The header, if there is one, and the other records."""
    return (trace[:1], trace[1:]) if isinstance(trace[0], t.Header) else ([], trace)


def merged(trace, more):
    """Within an instant, the further records come last, but before `end`."""
    header, rest = split(trace)
    return header + sorted([*rest, *more], key=lambda record: (record.t, isinstance(record, t.End)))


def values_at(trace, time):
    """Of each object that is present then."""
    values = {}
    for record in (record for record in split(trace)[1] if record.t <= time):
        if isinstance(record, t.Appeared | t.Changed):
            values[record.id] = values.get(record.id, {}) | record.values
        elif isinstance(record, t.Disappeared):
            del values[record.id]
    return values


def some_times(trace, random, count):
    """On the grid of the records and between them. None is later than the last record."""
    last = round(trace[-1].t * 4)
    return sorted(random.randint(0, last) / 4 for _ in range(count))


def without_values(trace, random):
    """One attribute of one object is unset for a while."""
    start, stop = some_times(trace, random, 2)
    id, name = random.choice("rrrhhk"), random.choice(["x", "speed"])
    kept = []
    for record in trace:
        hidden = isinstance(record, t.Appeared | t.Changed) and record.id == id and start <= record.t < stop
        kept.append(replace(record, values=record.values | {name: None}) if hidden else record)
    edges = [t.Changed(start, id, {name: None})] if id in values_at(trace, start) else []
    if id in values_at(trace, stop):
        edges.append(t.Changed(stop, id, {name: values_at(trace, stop)[id][name]}))
    return merged(kept, edges)


def without_messages(trace, random):
    """One or two messages are unrecorded for a while."""
    start, stop = some_times(trace, random, 2)
    names = tuple(random.sample(["seen", "alert", "lost", "stop", "reset", "order", "done"], random.randint(1, 2)))
    kept = [one for one in trace if not (isinstance(one, t.Message) and one.name in names and start <= one.t < stop)]
    return merged(kept, [t.Unrecorded(start, names), t.Unrecorded(stop)])


def without_arguments(trace, random):
    return [replace(one, args={}) if isinstance(one, t.Message) and random.random() < 0.2 else one for one in trace]


def misspelt(trace, random):
    return [
        replace(one, name=one.name.title()) if isinstance(one, t.Message) and random.random() < 0.2 else one
        for one in trace
    ]


def test_counts_and_failures_are_those_of_the_literal_semantics():
    verdicts, exact = Counter(), 0
    for text, trace, _ in cases(4):
        one = judgement(text, trace)
        counts, guessed = literal.scenario_counts(home(text), trace)
        if not guessed:
            assert summary(one) == counts, (text, trace)
            exact += 1
        # Where nobody can know about an absent object, what is said must hold for every guess.
        for guess in GUESSES if guessed else ():
            (passed, failed, _, failures), _ = literal.scenario_counts(home(text), trace, guess)
            assert all(failure in failures for failure in summary(one)[3]), (text, trace, guess)
            assert one.passed <= passed, (text, trace, guess)
            if one.verdict in ("satisfied", "untriggered") and not split(trace)[0]:
                assert not failed, (text, trace, guess)
        verdicts[one.verdict] += 1
    assert len(verdicts) == 4 and exact > verdicts.total() / 2


@pytest.mark.parametrize("damaged", [without_values, without_messages, without_arguments, misspelt])
def test_missing_data_makes_no_pass_and_no_failure_that_the_whole_trace_lacks(damaged):
    verdicts = Counter()
    for text, trace, random in cases(4):
        other = damaged(trace, random)
        whole, part = judgement(text, trace), judgement(text, other)
        for failure in part.failures:  # a gap may hide that it was triggered earlier
            same = [one.triggered for one in whole.failures if one.binding == failure.binding]
            assert same and min(same) <= failure.triggered, (text, trace, other)
        if part.verdict == "satisfied":
            assert whole.verdict == "satisfied", (text, trace, other)
        verdicts[whole.verdict, part.verdict] += 1
    assert verdicts["violated", "violated"] > verdicts["violated", "inconclusive"] > 0


def test_a_violation_stands_whatever_is_missing_afterwards():
    for text, trace, _ in cases(2):
        cut = [record for record in trace if not isinstance(record, t.End)]
        time = cut[-1].t + 1
        unset = [t.Changed(time, id, {"x": None, "speed": None}) for id in values_at(cut, time)]
        longer = [*cut, *unset, t.Unrecorded(time, ("seen", "alert", "stop")), t.End(time + 9)]
        later = summary(judgement(text, longer))[3]
        assert all(failure in later for failure in summary(judgement(text, cut))[3]), (text, trace)


def test_records_that_repeat_values_change_nothing():
    for text, trace, random in cases(2):
        trace = random.choice([trace, without_values(trace, random), without_messages(trace, random)])
        times = some_times(trace, random, 12)
        repeats = [t.Changed(time, id, values) for time in times for id, values in values_at(trace, time).items()]
        assert judgement(text, merged(trace, repeats)) == judgement(text, trace), (text, trace, times)


def test_records_that_a_scenario_does_not_mention_change_nothing():
    for text, trace, random in cases(2):
        first, *between, last = some_times(trace, random, 6)
        noise = [t.Appeared(first, "c", "Crate", {"x": 1, "y": 0})]
        noise += [t.Changed(time, "c", {"x": time}) for time in between]
        noise += [t.Message(time, random.choice(["drive", "odd"]), {"v": 1.0}) for time in between]
        noisy = merged(trace, [*noise, t.Disappeared(last, "c")])
        assert judgement(text, noisy) == judgement(text, trace), (text, trace)


def test_shifting_all_times_changes_nothing():
    for text, trace, random in cases(2):
        trace, shift = random.choice([trace, without_values(trace, random)]), random.choice([-1000.1, 1_700_000_000.25])
        header, rest = split(trace)
        moved = [replace(one, until=one.until + shift) for one in header]
        moved += [replace(one, t=one.t + shift) for one in rest]
        before, after = judgement(text, trace), judgement(text, moved)
        assert replace(after, failures=()) == replace(before, failures=()), (text, trace)
        wanted = [one.triggered for one in before.failures]
        assert [one.triggered - shift for one in after.failures] == pytest.approx(wanted, abs=1e-6)


def test_renaming_objects_changes_nothing_even_to_names_that_look_like_code():
    names = {"r": "b", "h": "__import__('os')", "k": 'v1"; {0}\n', "a": "r"}

    def renamed(value):
        if isinstance(value, dict):
            return {key: renamed(one) for key, one in value.items()}
        return value if isinstance(value, tuple) else names.get(value, value)

    for text, trace, random in cases(2):
        trace = random.choice([trace, without_values(trace, random)])
        other = [msgspec.convert(renamed(msgspec.to_builtins(one)), t.Record) for one in trace]
        before, after = judgement(text, trace), judgement(text, other)
        failures = [replace(one, binding=renamed(one.binding)) for one in before.failures]
        assert (after.verdict, summary(after)) == (before.verdict, summary(replace(before, failures=failures)))
