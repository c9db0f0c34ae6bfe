"""Files of requests and answers, which are taken in batches and blocks, against judging each message by itself."""

import json
from random import Random

import pytest

from situate.base.diagnostic import InputError
from situate.campaign.judging import TraceJudge
from situate.coverage import stimulus_observer
from situate.oracle.observer import Listeners
from situate.oracle.scenarios.batches import Batch
from situate.oracle.scenarios.responses import Responses
from situate.recordings import jsonl
from situate.recordings.settings import RecordingSettings
from tests.oracle.random_traces import ROUNDS, SEED
from tests.projects import specification

SIGNALS = """
message ask(who: Client); action serve(who: Client); action reply(to: Client); message ring(); action open()
message noise(); action hush()
"""
OTHER = "scenario Other { trigger { A -> B: noise() }; assert within 7 s { B -> A: hush() } }\n"
EXCHANGES = [
    ("ask", "who", "serve", "who", "initial { c: Client }; trigger { A -> B: ask(c) }", "serve(c)"),
    ("ask", "who", "reply", "to", "initial { c: Client; c.x < 1 m }; trigger { A -> B: ask(c) }", "reply(c)"),
    ("ask", "who", "open", None, "initial { c: Client; d: Client }; trigger { A -> B: ask(c) }", "open()"),
    ("ring", None, "open", None, "trigger { A -> B: ring() }", "open()"),
    ("ask", "who", "serve", "who", None, "serve(c)"),
]


def message(time, name, parameter=None, client=None):
    return {"t": time, "kind": "message", "name": name} | ({"args": {parameter: client}} if parameter else {})


def lines_of(random, request, asked_by, answer, answered_by):
    yield {"kind": "header", "version": 1, "until": random.choice([None, None, 300])}
    yield from ({"t": 0, "kind": "appear", "id": id, "type": "Client", "values": {"x": 0}} for id in "abc")
    time, waiting, odd = 1, [], random.choice([0.003, 0.003, 0.02])
    for _ in range(400):
        time += random.choice([0, 2e-7, 9]) if random.random() < odd else random.choice([0.5, 1])
        client = random.choice("abc")
        if random.random() < odd:
            change = {"t": time, "kind": "change", "id": client, "values": {"x": random.choice([0, 2])}}
            strays = [message(time, answer, answered_by, client), message(time, request, asked_by, "z")]
            yield random.choice([change, *strays, message(time, "noise"), message(time, answer)])
        elif waiting and (len(waiting) > 2 or random.random() < 0.6):
            client = waiting[0]
            waiting = [one for one in waiting if answered_by and one != client]
            yield message(time, answer, answered_by, client)
        else:
            waiting.append(client)
            yield message(time, request, asked_by, client)
    yield {"t": time + 1, "kind": "end"}


def judge_of(trigger, answer, others=""):
    text = f"scenario R {{ {trigger}; assert within 5 s {{ B -> A: {answer} }} }}"
    if trigger is None:
        text = f"property R for {{ c: Client }}: always (occurs ask(c) implies eventually [0 s, 5 s] occurs {answer})"
    return TraceJudge(specification(":Client a owl:Class .", SIGNALS + others + text), RecordingSettings(), None, {})


@pytest.fixture
def blocks(monkeypatch):
    """How many messages each block has given."""
    counts, take = [], Batch._take_block
    monkeypatch.setattr(Batch, "_take_block", lambda *arguments: counts.append(take(*arguments)) or counts[-1])
    monkeypatch.setattr(jsonl, "_BATCH", 500)
    monkeypatch.setattr(stimulus_observer, "MAX_STIMULI", 10)
    monkeypatch.setattr(Listeners, "tell", lambda self, *activation: self.observers.clear())  # as if all were covered
    return counts


@pytest.mark.parametrize("exchange", EXCHANGES)
def test_batches_and_blocks_change_no_result_and_no_announcement(tmp_path, monkeypatch, blocks, exchange):
    judge, path = judge_of(*exchange[4:], OTHER), tmp_path / "trace.jsonl"

    def results():
        told = []
        return judge.judge_file(path), judge.judge_file(path, on_failure=lambda *failure: told.append(failure)), told

    for seed in range(SEED * 3, (SEED + ROUNDS) * 3):
        path.write_text("".join(json.dumps(line) + "\n" for line in lines_of(Random(seed), *exchange[:4])))
        quickly = results()
        with monkeypatch.context() as patch:
            patch.setattr(Responses, "batch_names", lambda self: ())
            assert quickly == results(), seed
    assert sum(blocks) > 30


@pytest.mark.parametrize("line", range(200, 209))
def test_an_error_within_a_block_names_its_line(tmp_path, blocks, line):
    lines = [message(0 if number == line else number, ("open", "ring")[number % 2]) for number in range(1, 300)]
    (path := tmp_path / "trace.jsonl").write_text("".join(json.dumps(one) + "\n" for one in lines))
    with pytest.raises(InputError, match="time goes back") as refusal:
        judge_of(*EXCHANGES[3][4:]).judge_file(path)
    assert refusal.value.diagnostics[0].place.line == line
    assert sum(blocks) > 100
