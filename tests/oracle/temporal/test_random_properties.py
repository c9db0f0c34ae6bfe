"""Random properties and traces: the oracle against the literal semantics, and against itself on altered traces."""

import math
from collections import Counter

import msgspec
import pytest
from msgspec.structs import replace

from situate.model import trace as t
from situate.oracle import changes
from situate.oracle.judge import judge
from situate.oracle.temporal import history, monitor
from tests.oracle.home import home
from tests.oracle.literal_properties import Meaning
from tests.oracle.random_requirements import cases
from tests.oracle.random_traces import resampled, shifted, with_doubts, with_gaps

pytestmark = pytest.mark.slow


def judgement(text, trace, **options):
    return judge(home(text), trace, witnesses=False, **options).requirements["P"]


def summary(one):
    failures = sorted((failure.triggered, sorted(failure.binding.items())) for failure in one.failures)
    return one.passed, one.failed, one.open, failures


def test_counts_failures_and_margins_are_those_of_the_literal_semantics():
    verdicts = Counter()
    for text, trace, _ in cases(30, 2):
        one = judgement(text, trace)
        *counts, margin = Meaning(home(text), home(text).requirements["P"], trace).judged()
        assert summary(one) == tuple(counts), (text, trace)
        if one.margin is not None or one.verdict == "satisfied":
            assert one.margin == (pytest.approx(margin, abs=1e-9) if math.isfinite(margin) else None), (text, trace)
        verdicts[one.verdict] += 1
    assert len(verdicts) == 4


def test_how_often_old_demands_are_settled_changes_nothing(monkeypatch):
    for text, trace, random in cases(80, 3):
        trace = with_gaps(trace, random) if random.random() < 0.3 else trace
        at_the_end = judge(home(text), trace)
        with monkeypatch.context() as patch:
            patch.setattr(monitor, "batch_size", lambda kept: 0)
            at_every_instant = judge(home(text), trace)
        one, other = at_the_end.requirements["P"], at_every_instant.requirements["P"]
        assert (summary(one), one.margin) == (summary(other), other.margin), (text, trace)
        assert at_the_end.covered == at_every_instant.covered, (text, trace)


def test_a_failure_is_announced_once_and_as_soon_as_the_trace_shows_it():
    for text, trace, _ in cases(60, 2):
        announced, taken = {}, []

        def fed(trace=trace, taken=taken):
            for record in trace:
                taken.append(record)
                yield record

        def hear(_, failure, announced=announced, taken=taken):
            assert str(failure.binding) not in announced
            announced[str(failure.binding)] = len(taken)

        watched = judgement(text, fed(), on_failure=hear)
        assert watched == judgement(text, trace), (text, trace)
        assert announced.keys() == {str(failure.binding) for failure in watched.failures}
        for binding, count in announced.items():
            # Without the instant before the record that brought the news, there was no failure to announce.
            before = [record for record in trace[1 : count - 1] if record.t < trace[count - 2].t]
            earlier = judgement(text, [trace[0], *before]).failures
            assert binding not in {str(failure.binding) for failure in earlier}, (text, trace)


def test_how_often_the_values_were_recorded_changes_nothing():
    for text, trace, random in cases(100, 2, counts_records=False):
        one, other = judgement(text, trace), judgement(text, resampled(trace, random.choice([1, 2, 3, 10])))
        assert (summary(one), one.verdict, one.margin) == (summary(other), other.verdict, other.margin), (text, trace)


def test_shifting_all_times_changes_nothing():
    for text, trace, random in cases(100, 1):
        shift = random.choice([-1000.1, 1_700_000_000.25])
        before, after = judgement(text, trace), judgement(text, shifted(trace, shift))
        assert replace(after, failures=()) == replace(before, failures=()), (text, trace)
        times = [failure.triggered for failure in before.failures]
        assert [failure.triggered - shift for failure in after.failures] == pytest.approx(times, abs=1e-6)


def test_renaming_objects_changes_nothing_even_to_names_that_look_like_code():
    names = {"r": "b", "h": "__import__('os')", "k": 'v1"; {0}\n', "a": "r"}

    def renamed(value):
        if isinstance(value, dict):
            return {key: renamed(one) for key, one in value.items()}
        return names.get(value, value)

    for text, trace, _ in cases(100, 1):
        other = [msgspec.convert(renamed(msgspec.to_builtins(record)), t.Record) for record in trace]
        before, after = judgement(text, trace), judgement(text, other)
        failures = [replace(one, binding=renamed(one.binding)) for one in before.failures]
        assert summary(after) == summary(replace(before, failures=failures)), (text, trace)
        assert (after.verdict, after.margin) == (before.verdict, before.margin)


def test_missing_values_turn_no_failure_into_a_pass_and_make_no_new_one():
    for text, trace, random in cases(100, 2):
        whole, gapped = judgement(text, trace), judgement(text, with_gaps(trace, random))
        assert gapped.verdict != "satisfied" or whole.verdict == "satisfied", (text, trace)
        bindings = [failure.binding for failure in whole.failures]
        assert all(failure.binding in bindings for failure in gapped.failures), (text, trace)


def test_doubtful_messages_and_silences_turn_no_failure_into_a_pass_and_make_no_new_one():
    for text, trace, random in cases(60, 2, counts_records=False):
        whole, doubtful = judgement(text, trace), judgement(text, with_doubts(trace, random))
        assert doubtful.verdict != "satisfied" or whole.verdict == "satisfied", (text, trace)
        bindings = [failure.binding for failure in whole.failures]
        assert all(failure.binding in bindings for failure in doubtful.failures), (text, trace)


def test_resting_the_conditions_on_absent_objects_changes_nothing(monkeypatch):
    for text, trace, random in cases(60, 2):
        trace = with_doubts(trace, random) if random.random() < 0.5 else trace
        resting = judgement(text, trace)
        with monkeypatch.context() as patch:
            patch.setattr(changes, "is_fixed_without", lambda node, name: False)
            assert judgement(text, trace) == resting, (text, trace)


def test_evaluating_signals_as_arrays_changes_nothing(monkeypatch):
    for text, trace, random in cases(50, 2):
        trace = with_gaps(trace, random) if random.random() < 0.3 else trace
        with monkeypatch.context() as patch:
            patch.setattr(monitor, "batch_size", lambda kept: 40)
            as_lists = judge(home(text), trace)
            patch.setattr(history, "LONG", random.choice([1, 3]))
            assert judge(home(text), trace) == as_lists, (text, trace)
