import json

import pytest

from situate.campaign.proofs import RefutedProof
from situate.commands.coverage import measure_coverage
from situate.commands.evaluate import evaluate_traces
from situate.commands.generate import generate_tests
from situate.store.folder import OutputFolder
from tests.generate.gatehouse import ANSWER, MODEL, TURTLE
from tests.projects import write_project
from tests.yard import situate

MORE = f"""
hard constraint OneRobot: count {{ r: Robot }} == 1
hard constraint Young: not exists {{ p: Person; p.age > 50 }}
hard constraint Indoors: not exists {{ r: Robot; r.x > 2 m }}
scenario Crowd {{ initial {{ a: Robot; b: Robot }}; {ANSWER} }}
criterion Lane for {{ r: Robot }}: bins(r.x, -1 m, 1 m, 3 m)
criterion Ages for {{ p: Person }}: bins(p.age, 0, 51, 70, 99)
criterion Docks for {{ d: Door }}: {{ count {{ k: Dock; d serves k }} > 1 }}
"""


@pytest.fixture
def project(tmp_path):
    write_project(tmp_path, TURTLE, MODEL + MORE)
    generate_tests(tmp_path, out=tmp_path / "out", strategies=["minimal", "criteria"])
    return tmp_path


def appears(id, type, **values):
    return {"t": 0, "kind": "appear", "id": id, "type": type, "values": values}


def record(project, *records, x=0):
    rows = [appears("r", "Robot", x=x, y=0), *records, {"t": 1, "kind": "end"}]
    (path := project / "field.jsonl").write_text("\n".join(map(json.dumps, rows)))
    evaluate_traces(project, [path], out=project / "out")
    return measure_coverage(project, out=project / "out")


def forge(project, goal, conflict=(), *, as_release=False):
    """Makes goals.json say that a goal of this name is infeasible. Returns its whole name."""
    path = project / "out/goals.json"
    stored = json.loads(path.read_text())
    outcome = next(one for one in stored["goals"] if one["name"].startswith(goal) and one["status"] == "unknown")
    outcome.update(status="infeasible", conflict=conflict)
    if as_release:
        del stored["proofs"]
    OutputFolder(project / "out").files.write("goals.json", json.dumps(stored).encode())
    return outcome["name"]


def kinds(coverage):
    return sorted(outcome.kind for outcome in coverage.infeasible)


ALL = ["Ages", "Ages", "Docks", "triggers"]


def test_a_run_that_keeps_a_proofs_constraints_and_ticks_its_goal_is_an_internal_error(project):
    record(project, x=1.5)
    goal = forge(project, "box Lane", ["OneRobot"])
    ended = situate("coverage", project, "--out", project / "out")
    assert ended.returncode == 3
    assert all(words in ended.stderr for words in ("internal error", goal, "field.jsonl", "keeps OneRobot"))


def test_a_run_that_breaks_a_hard_constraint_lapses_the_proofs_that_rest_on_it(project):
    assert kinds(record(project)) == ALL
    coverage = record(project, appears("p", "Person", age=60))
    assert kinds(coverage) == ["Docks", "triggers"]
    assert sum("while Young holds" in gap.reason and "field.jsonl" in gap.reason for gap in coverage.uncovered) == 1


def test_a_recording_that_breaks_a_rule_of_the_ontology_refutes_nothing(project):
    objects = [appears("d", "Door"), appears("a", "Dock"), appears("b", "Dock")]
    links = [{"t": 0, "kind": "link", "from": "d", "relation": "serves", "to": dock} for dock in "ab"]
    assert kinds(record(project, *objects, *links)) == ["Ages", "Ages", "triggers"]


def test_a_recording_that_lacks_the_values_of_a_constraint_refutes_nothing(project):
    forge(project, "box Lane", ["Young"])
    assert kinds(record(project, appears("p", "Person"), x=1.5)) == ALL
    with pytest.raises(RefutedProof):
        record(project, appears("p", "Person", age=3), x=1.5)


def test_the_proofs_of_the_release_count_only_where_they_can_be_made_again(project):
    goal = forge(project, "box Lane", as_release=True)
    coverage = measure_coverage(project, out=project / "out")
    assert kinds(coverage) == ALL
    assert "not trusted" in next(gap.reason for gap in coverage.uncovered if gap.name == goal)
    assert kinds(record(project, x=1.5)) == ALL
    generate_tests(project, out=project / "out", strategies=["minimal"], goals=["Crowd is triggered"])
    assert kinds(measure_coverage(project, out=project / "out")) == ALL


def test_without_the_generator_no_box_is_ruled_out_by_a_constraint_on_positions(tmp_path):
    more = "hard constraint Indoors: not exists { r: Robot; r.x > 2 m }\ncriterion Out for { r: Robot }: { r.x > 2 m }"
    assert kinds(record(write_project(tmp_path, TURTLE, MODEL + more))) == []
