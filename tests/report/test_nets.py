"""What the report makes of a net's failures: their cards, the wrong message, and the harness's own notes."""

import json
import runpy
import sys
from pathlib import Path

import msgspec
import pytest
from lxml import html
from msgspec.structs import replace
from playwright.sync_api import expect

import situate
from situate.model.trace import End, Message
from situate.model.verdict import TraceResult, WrongReply
from situate.protocol.conformance import Conformance
from situate.protocol.faults import broken_structure, extreme_values
from situate.protocol.generator import generate
from situate.protocol.harness import Conversation
from situate.protocol.link import Breakdown
from situate.protocol.monitor import NetMonitor, Turn
from situate.protocol.settings import STEP_LIMIT
from situate.protocol.symptoms import kind_of
from situate.report.cards import cards_of
from situate.report.excerpt import Excerpt
from situate.report.observed_sequence import observed_diagram
from situate.report.replay.reader import ReplayReader
from situate.report.sequence import Arrow
from situate.store.folder import OutputFolder
from tests.report.conftest import opened

FLEET = Path(__file__).parents[2] / "scenarios/fleet"
VEHICLE, MANAGER = "link[1].vehicle", "link[1].manager"


@pytest.fixture(scope="module")
def fleet():
    return situate.open_project(FLEET)


class DirectLink:
    """To one of the example's vehicles in this process, which is much quicker than over its socket."""

    def __init__(self, vehicle):
        self.vehicle = vehicle

    def begin(self, seed):
        return self.ask('{"kind": "start"}')

    def ask(self, line):
        try:
            return json.dumps(self.vehicle.receive(line)).encode()
        except (ValueError, RecursionError) as error:
            raise Breakdown("crashed", f"raised {type(error).__name__}") from error


@pytest.fixture(scope="module")
def played(fleet):
    """Gives the verdicts on a flawed vehicle, in the tests whose reasons have one of these words."""
    tests, _ = generate(fleet.system, STEP_LIMIT)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FLEET)
        patch.setattr(sys, "dont_write_bytecode", True)
        vehicles = runpy.run_path(str(FLEET / "flawed.py"))
        del sys.modules["vehicle"]
    vehicles["Mute"] = type("Mute", (vehicles["Vehicle"],), {"position": lambda self, target, number: []})

    def play(name, *words):
        for test in tests:
            if any(word in test.why for word in words):
                judge = Conformance(fleet.system)
                list(judge.watch(Conversation(fleet.system, DirectLink(vehicles[name]()), test, 0).records))
                yield judge.added_to(TraceResult(path=test.id))

    return play


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flaw", "words", "symptom", "checks"),
    [
        ("Fragile", ["state"], "crashed on a malformed input", ["net.alive"]),
        ("Trusting", ["too low", "negative"], "answered wrongly on a malformed input", ["net.invalid"]),
        (
            "Forgetful",
            ["Forces", "Sends position"],
            "answered wrongly on position, where Repeated takes it in the net",
            ["net.valid", "net.invalid", "net.recovery"],
        ),
    ],
)
def test_one_flaw_has_one_card(played, flaw, words, symptom, checks):
    (card,) = cards_of(played(flaw, *words))
    assert (card.symptom, card.requirements) == (symptom, checks)
    assert len({failure.reason for _, _, failure in card.cases}) > 2


@pytest.mark.slow
def test_two_flaws_with_the_same_wrong_answer_have_two_cards(played):
    traces = [*played("Optimistic", "left - right = 1"), *played("Nervous", "empty line after the state")]
    takers = {card.symptom.split()[5] for card in cards_of(traces)}
    assert takers == {"TooFar", "Busy"}


@pytest.mark.slow
def test_the_input_that_a_system_fails_on_counts_as_brought_about(played):
    crashed = [one for one in played("Fragile", "an empty line") if one.requirements["net.alive"].failed]
    assert crashed and all("invalid input: an empty line" in one.covered for one in crashed)
    boundary = f"condition {VEHICLE}.TooFar: abs(target - here) > charge is true, left - right = 1"
    refused = list(played("Optimistic", boundary))
    assert refused and all(one.requirements["net.valid"].failed and boundary in one.covered for one in refused)


@pytest.mark.slow
def test_a_goal_behind_the_failure_does_not_count(played):
    traces = [one for one in played("Mute", "Forces") if one.requirements["net.valid"].failed]
    assert traces and not [goal for one in traces for goal in one.covered if goal.startswith("state ")]


def test_each_malformed_input_of_the_generator_has_a_class(fleet):
    samples = [letters[0] for port, letters in fleet.system.alphabet.items() if port.is_input]
    monitor = NetMonitor(fleet.system)
    faults = [step.fault for step in (*broken_structure(samples), *extreme_values(samples))]
    details = {kind_of("hung", Turn(0.0, None, fault), monitor).partition(": ")[2] for fault in faults}
    assert len(details) == 7 and details.isdisjoint(faults)


def to_vehicle(t, name, /, **args):
    return Message(t, name, args, MANAGER, VEHICLE)


def from_vehicle(t, name, /, **args):
    return Message(t, name, args, VEHICLE, MANAGER)


def conversation(*answer):
    """After a malformed input, an order that the net answers with `ack(0) claim`."""
    return [
        to_vehicle(0, "idleTime"),
        to_vehicle(0.5, "invalidInput", name="", fault="an empty line", text=""),
        from_vehicle(0.5, "complaint"),
        to_vehicle(1, "position", target=2, number=0),
        *answer,
        from_vehicle(3, "goalReached", goal="some goal"),
    ]


ACK, CLAIM = from_vehicle(1, "ack", number=0), from_vehicle(1, "claim")


def judged(fleet, messages):
    judge = Conformance(fleet.system)
    list(judge.watch([*messages, End(4)]))
    ((name, failure),) = judge.failures.items()
    return name, failure


def rows_of(fleet, messages, name, failure):
    excerpt = Excerpt(failure, 0, 4, ())
    excerpt.messages = messages
    return observed_diagram(fleet.specification, name, excerpt).rows


@pytest.mark.parametrize(
    ("answer", "reply", "marked"),
    [
        ([from_vehicle(1, "ack", number=1), CLAIM], WrongReply(1, 0), ["ack(1)"]),
        ([ACK, from_vehicle(1, "nak", number=0)], WrongReply(1, 1), ["nak(0)"]),
        ([CLAIM, ACK, from_vehicle(1, "claim")], WrongReply(1, 2), ["claim()"]),
        ([ACK, CLAIM, from_vehicle(2, "complaint")], WrongReply(2, 0), ["complaint()"]),
        ([ACK, from_vehicle(1, "arrived", station=9)], WrongReply(1, 1), ["arrived(9)"]),
        ([ACK], WrongReply(1, 1, is_missing=True), []),
        ([], WrongReply(1, 0, is_missing=True), []),
    ],
)
def test_only_the_first_message_that_the_net_does_not_permit_is_marked(fleet, answer, reply, marked):
    messages = conversation(*answer)
    name, failure = judged(fleet, messages)
    assert failure.reply == reply
    rows = rows_of(fleet, messages, name, failure)
    assert [row.label for row in rows if isinstance(row, Arrow) and row.tone == "failed"] == marked
    assert rows[-1].heading == ("violated" if marked else "missing")


@pytest.mark.parametrize(
    ("requirement", "manager", "vehicle"), [("net.alive", MANAGER, VEHICLE), ("Acknowledges", "Manager", "Vehicle")]
)
def test_the_notes_of_the_harness_are_no_messages_of_the_vehicle(fleet, requirement, manager, vehicle):
    messages = conversation(from_vehicle(1, "sutFailure", how="crashed", reason="exited"))
    _, failure = judged(fleet, messages)
    rows = rows_of(fleet, messages, requirement, replace(failure, reason=""))
    arrows = [(row.sender, row.label) for row in rows if isinstance(row, Arrow)]
    assert arrows == [
        (manager, "invalidInput(an empty line)"),
        (vehicle, "complaint()"),
        (manager, "position(2, 0)"),
    ]
    assert any(getattr(row, "lines", None) == ("the system under test exited",) for row in rows)


@pytest.mark.slow
def test_the_card_and_the_replay_mark_the_same_message(fleet, browser, tmp_path):
    records = [*conversation(ACK, CLAIM, from_vehicle(2, "arrived", station=0)), End(4)]
    (tmp_path / "t.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(records))
    (trace,) = situate.evaluate_traces(fleet, tmp_path / "t.jsonl", out=tmp_path).traces
    card = html.fromstring((tmp_path / "report.html").read_text(encoding="utf-8")).get_element_by_id("failure-1")
    assert "--bad" in card.xpath(".//text[. = 'arrived(0)']/@style")[0]
    assert "--bad" not in card.xpath(".//text[. = 'claim()']/@style")[0]
    replay = ReplayReader(fleet, OutputFolder(tmp_path)).replay(replace(trace, path="t.jsonl"))
    (finding,) = replay.findings
    assert {cause.role: replay.marks[cause.mark].text for cause in finding.causes} == {
        "the last invalid input before": "invalidInput(an empty line)",
        "the input": "position(2, 0)",
        "the wrong message": "arrived(0)",
    }
    with opened(browser, (tmp_path / "report.html").as_uri()) as page:
        expect(page.locator("#goals tbody tr").first).to_contain_text("net.recovery")  # what its runs violate
        page.click("a.opens")
        expect(page.locator(".conversation .wrong text:not(.time)")).to_have_text("arrived(0)")
