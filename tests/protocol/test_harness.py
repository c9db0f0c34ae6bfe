import json
import socket
import socketserver
import threading

import pytest

from situate.base.diagnostic import InputError
from situate.campaign.proofs import RefutedProof
from situate.commands.check import check_project
from situate.commands.evaluate import evaluate_traces
from situate.commands.protocol import generate_sequences
from situate.commands.report import write_report
from situate.commands.run import run_project

pytestmark = pytest.mark.slow

NET = """
module Die {
  input roll
  output shown
  transition Low { take roll; put shown(1) }
  transition High { take roll; put shown(2) }
  abnormal Six { read shown(6) }
}
place roll
place shown: (eyes: 1 .. 6)
place Turn = 1
use die = Die
transition Ask { take Turn; put roll }
transition Look { take shown(_); put Turn }
test die
"""
PROGRAM = """
import json, sys, time

class Die:
    def __init__(self, eyes=2):
        self.eyes = int(eyes)

    def receive(self, line):
        print("heard")
        if line == '{"kind": "message", "name": "roll", "to": "die", "args": {}}':
            return [{"name": "shown", "args": {"eyes": self.eyes}}]
        return [] if line.startswith(('{"kind": "start"', '{"kind": "wait"')) else self.upset()

    def upset(self):
        pass

class Crashing(Die):
    def upset(self):
        raise KeyError("lost")

class Hanging(Die):
    def upset(self):
        time.sleep(100)

class Babbling(Die):
    def upset(self):
        return {"name": "shown"}

class Talkative(Die):
    def upset(self):
        return [{"name": "shown", "args": {"eyes": 1}}]

class Sulking(Die):
    def upset(self):
        self.receive = lambda line: []

if __name__ == "__main__":
    replies, sys.stdout, die = sys.stdout, sys.stderr, Die()
    for line in sys.stdin:
        print(json.dumps(die.receive(line[:-1]) or []), file=replies, flush=True)
"""


@pytest.fixture
def project(tmp_path):
    def written(sut='python = "die.py:Die"', net=NET):
        (tmp_path / "situate.toml").write_text(f'[protocol]\nnet = "die.net"\n[sut.die]\n{sut}\n')
        (tmp_path / "die.net").write_text(net)
        (tmp_path / "die.py").write_text(PROGRAM)
        return tmp_path

    return written


def run(folder, **options):
    return run_project(folder, out=folder / "out", **options)


def first_malformed(folder):
    return [next(test.id for test in generate_sequences(folder, out=folder / "out").tests if "empty" in test.why)]


def violated(results):
    return [name for name, standing in results.requirements.items() if standing.violated]


@pytest.mark.parametrize(("eyes", "status"), [(1, 0), (2, 0), (3, 1)])
def test_any_reply_that_the_net_permits_passes_and_no_other(project, eyes, status):
    assert run(project(f'python = "die.py:Die"\nparameters = {{ eyes = {eyes} }}')).status() == status


@pytest.mark.parametrize(
    ("name", "check", "reason"),
    [
        ("Crashing", "net.alive", "exited with status 1; its last output: \"KeyError: 'lost'\""),
        ("Hanging", "net.alive", "no answer within its step_limit"),
        ("Babbling", "net.invalid", "no JSON list of messages"),
        ("Talkative", "net.invalid", "sent shown(1), but the net permits only nothing"),
        ("Sulking", "net.recovery", "sent nothing, but the net permits only shown(1), or shown(2)"),
    ],
)
def test_each_way_of_failing_breaks_its_own_check(project, name, check, reason):
    folder = project(f'python = "die.py:{name}"\n' + "step_limit = 1" * (name == "Hanging"))
    results = run(folder, tests=first_malformed(folder))
    assert (results.status(), violated(results)) == (1, [check])
    assert reason in results.traces[0].requirements[check].failures[0].reason
    assert f"violated: {check}" in (folder / "out/junit.xml").read_text()
    assert "invalidInput(" in (folder / "out/report.html").read_text().partition('id="failure-1"')[2]


def test_a_program_is_served_on_its_standard_streams(project):
    folder = project('command = ["{python}", "die.py"]')
    results = run(folder, tests=first_malformed(folder), repeats=2)
    assert not violated(results) and results.requirements["net.recovery"].satisfied == 2


def test_a_server_that_the_user_runs_is_reached_at_its_address(project):
    exec(PROGRAM, program := {"__name__": "die"})

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            for line in self.rfile:
                self.wfile.write(json.dumps(program["Die"]().receive(line[:-1].decode()) or []).encode() + b"\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            assert run(project(f'address = "127.0.0.1:{server.server_address[1]}"')).status() == 0
        finally:
            server.shutdown()


def test_a_system_that_does_not_start_is_not_judged(project):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for sut in f'address = "127.0.0.1:{closed.getsockname()[1]}"', 'python = "die.py:Missing"':
            results = run(project(sut))
            assert results.status() == 3 and "did not start" in results.traces[0].error


def test_a_changed_net_judges_old_runs_anew(project):
    assert run(folder := project()).status() == 0
    project(net=NET.replace("shown(2)", "shown(5)"))
    assert write_report(folder, out=folder / "out").status() == 1


def test_a_trace_that_is_cut_short_does_not_pass(project):
    folder = project()
    roll = '{"t": 0, "kind": "message", "name": "roll"}\n'
    for text, verdict in (roll, "inconclusive"), (roll + '{"t": 1, "kind": "end"}\n', "violated"):
        (folder / "t.jsonl").write_text(text)
        assert evaluate_traces(folder, folder / "t.jsonl").requirements["net.valid"].verdict == verdict


def test_silence_at_the_start_fails_where_the_net_speaks_first(project):
    greeting = "place New = 1; transition Greet { take New; put shown(1) }\n  transition Low"
    folder = project(net=NET.replace("transition Low", greeting).replace("Turn = 1", "Turn"))
    assert violated(run(folder, tests=first_malformed(folder))) == ["net.valid"]


def test_check_warns_of_a_mark_that_no_path_reaches(project):
    assert [one.message for one in check_project(project()).warnings] == [
        "the state die.Six is proved unreachable, so no test gets there"
    ]


def with_further_outputs():
    """`grumble` answers an invalid input, `cheat` an input that no partner sends, and `jam` nothing."""
    transitions = """
      output grumble, cheat, jam
      input nudge
      place Stuck
      transition Reject { take invalid; put grumble }
      transition Cheat { take nudge; put cheat }
      transition Jam { take Stuck; put jam }
      transition Low"""
    partner = """
      place grumble, cheat, jam, nudge, Never
      transition Hear { take grumble, cheat, jam }
      transition Nudge { take Never; put nudge }
      use die"""
    return NET.replace("transition Low", transitions).replace("use die", partner)


def test_an_output_is_infeasible_only_if_no_input_at_all_brings_it_about(project):
    folder = project(net=with_further_outputs())
    goals = {goal.name: goal.status for goal in generate_sequences(folder, out=folder / "out").goals}
    statuses = [goals[f"message {name} from die"] for name in ("grumble", "cheat", "jam")]
    assert statuses == ["covered", "unknown", "infeasible"]
    assert goals["message nudge to die"] == "covered"  # by the test that sends it early


def test_a_conforming_run_that_ticks_an_unreachable_goal_is_an_internal_error(project):
    folder = project()
    generate_sequences(folder, out=folder / "out")
    stored = json.loads((path := folder / "out/goals.json").read_text())
    next(goal for goal in stored["goals"] if goal["name"] == "message shown from die")["status"] = "infeasible"
    path.write_text(json.dumps(stored))
    rows = [
        {"t": 0, "kind": "message", "name": "roll"},
        {"t": 0, "kind": "message", "name": "shown", "args": {"eyes": 1}},
        {"t": 1, "kind": "end"},
    ]
    (folder / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(RefutedProof, match="message shown from die"):
        evaluate_traces(folder, folder / "t.jsonl", out=folder / "out")


def test_a_place_that_both_sides_take_from_and_put_to_is_no_port(project):
    net = NET.replace("input roll", "shared roll").replace("put shown(1)", "put shown(1), 2 of roll")
    with pytest.raises(InputError, match="share 'roll' with a partner"):
        check_project(project(net=net))


def test_several_modules_are_tested_as_one_and_hide_what_passes_between_them(project):
    relay = "module Relay { input inner; output shown; transition Pass { take inner(e); put shown(e) } }\n"
    net = NET.replace("use die = Die", "place inner: (eyes: 1 .. 6)\nuse die = Die(shown = inner)\nuse relay = Relay")
    folder = project(net=relay + net.replace("test die", "test die, relay"))
    results = run(folder)
    assert results.status() == 0
    trace = (folder / "out" / results.traces[0].path).read_text()
    assert '"from":"relay"' in trace and '"to":"die"' in trace and "inner" not in trace


def test_a_pnml_net_takes_its_marks_from_a_side_file(project):
    arcs = [("Turn", "Ask"), ("Ask", "roll"), ("roll", "Show"), ("Show", "shown"), ("shown", "Look"), ("Look", "Turn")]
    folder = project(net='pnml "die.pnml"\ntest die\nstressful Asked { read roll }\n')
    (folder / "die.pnml").write_text(f"""<pnml><net><page id="all">
        <place id="Turn"><initialMarking><text>1</text></initialMarking></place><place id="roll"/><place id="shown"/>
        <transition id="Ask"/><transition id="Look"/><page id="die"><transition id="Show"/></page>
        {"".join(f'<arc source="{source}" target="{target}"/>' for source, target in arcs)}</page></net></pnml>""")
    (folder / "die.py").write_text(PROGRAM.replace('{"eyes": self.eyes}', "{}"))
    results = run(folder)
    assert results.status() == 0 and any("state Asked" in trace.covered for trace in results.traces)


def test_a_run_that_broke_off_passes_no_check(project):
    folder = project()
    (folder / "t.jsonl").write_text(
        '{"kind": "header", "version": 1, "error": "the power failed"}\n{"t": 0, "kind": "message", "name": "roll"}\n'
        '{"t": 0, "kind": "message", "name": "shown", "args": {"eyes": 1}}\n{"t": 1, "kind": "end"}\n'
    )
    assert {one.verdict for one in evaluate_traces(folder, folder / "t.jsonl").requirements.values()} == {
        "inconclusive"
    }
