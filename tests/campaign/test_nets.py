"""A net's tests have what scenes have: workers, reuse, `shrink`, `keep`, and the check for being out of date."""

import shutil

import pytest

import situate
from tests.yard import files_in

pytestmark = pytest.mark.slow

NET = """
module Gate {
  input knock
  output opened, refused
  transition Open { take knock; put opened }
  transition Reject { take invalid; put refused }
}
place knock, opened, refused
place Visitor = 1
use gate = Gate
transition Knock { take Visitor; put knock }
transition Enter { take opened; put Visitor }
transition Leave { take refused; put Visitor }
test gate
"""
GATE = """
import json
KNOCKS = []  # no run may find another's here

class Gate:
    def receive(self, line):
        if line.startswith(('{"kind": "start"', '{"kind": "wait"')):
            assert '"start"' not in line or not KNOCKS
            return []
        KNOCKS.append(line)
        if not line and open("temper.txt").read() == "short":
            raise ValueError("nobody there")
        try:
            is_knock = json.loads(line) == {"kind": "message", "name": "knock", "to": "gate", "args": {}}
        except (ValueError, RecursionError):
            is_knock = False
        return [{"name": "opened" if is_knock else "refused"}]
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    settings = '[protocol]\nnet = "gate.net"\n[sut.default]\npython = "gate.py:Gate"\nfiles = ["temper.txt"]'
    for name, text in ("situate.toml", settings), ("gate.net", NET), ("gate.py", GATE), ("temper.txt", "short"):
        (folder / name).write_text(text)
    results = situate.run_project(folder, out=folder / "out", jobs=1, shrink=False, seed=7)
    assert [name for name, standing in results.requirements.items() if standing.violated] == ["net.alive"]
    return folder


@pytest.fixture
def gate(original, tmp_path):
    return shutil.copytree(original, tmp_path / "gate")


def test_the_files_do_not_depend_on_the_workers(original, tmp_path):
    situate.run_project(original, out=tmp_path / "two", jobs=2, shrink=False, seed=7)
    assert files_in(tmp_path / "two/runs") == files_in(original / "out/runs")


def test_runs_are_reused_until_the_seed_or_the_system_changes(gate):
    def played(**options):
        reports = []
        situate.run_protocol(
            gate, out=gate / "out", jobs=1, shrink=False, progress=lambda *a: reports.append(a), **options
        )
        _, reused, total = next(report for report in reports if report[0] == "play")
        return total - reused

    assert played(seed=7) == 0
    test = next(gate.glob("out/tests/*")).name
    assert played(seed=8, tests=[test]) == 1
    (gate / "temper.txt").write_text("mild")
    assert situate.write_report(gate, out=gate / "out").outdated


def test_runs_are_out_of_date_once_the_net_changes_though_its_messages_do_not(gate):
    assert not situate.write_report(gate, out=gate / "out").outdated
    (gate / "gate.net").write_text(NET.replace("Visitor = 1", "Visitor = 2"))
    assert situate.write_report(gate, out=gate / "out").outdated
    situate.generate_sequences(gate, out=gate / "out")
    assert situate.write_report(gate, out=gate / "out").outdated


def test_the_nets_goals_still_count_once_a_test_is_kept(gate):
    before = situate.measure_coverage(gate, out=gate / "out")
    situate.keep_test(gate, next(gate.glob("out/tests/normal-*")).name, out=gate / "out")
    assert before.total.feasible > 5 and situate.measure_coverage(gate, out=gate / "out") == before


def test_a_failure_is_shrunk_and_kept_and_its_kept_test_passes_once_it_is_mended(gate):
    (case,) = situate.shrink_failures(gate, out=gate / "out", jobs=1).cases
    assert case.minimal and case.before.steps > case.after.steps == 1 and case.steps[0].line == ""
    assert "nobody there" in (gate / "out/report.html").read_text().partition("The smallest case")[2]
    kept = situate.keep_test(gate, case.test, out=gate / "out/search/shrink")
    assert (kept.requirements, kept.seed, kept.sequence.steps) == (("net.alive",), 7, case.steps)
    assert situate.write_report(gate, out=gate / "out").unrun == (kept.test.id,)
    only_kept = {"out": gate / "again", "tests": [kept.test.id], "jobs": 1, "shrink": False}
    assert situate.run_project(gate, **only_kept).status() == 1
    (gate / "temper.txt").write_text("mild")
    assert situate.run_project(gate, **only_kept).status(allow_untested=True) == 0


def test_a_kept_sequence_that_the_net_has_no_words_for_is_an_error_in_its_file(gate):
    normal = next(gate.glob("out/tests/normal-*")).name
    situate.keep_test(gate, normal, out=gate / "out")
    (gate / "gate.net").write_text(NET.replace("knock", "ring"))
    with pytest.raises(situate.InputError, match=rf"{normal}.json.*no such message as 'knock'"):
        situate.check_project(gate)
