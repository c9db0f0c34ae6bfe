import json
import os

import pytest

from situate.base.diagnostic import InputError
from situate.commands.generate import generate_tests
from situate.project.loader import open_project
from tests.generate.ward import MODEL, TURTLE
from tests.projects import VACUUM, write_project
from tests.yard import files_in, situate

CONTEXTS = """
context Round { n: Nurse; p: Patient; n tends p }
context Party { count { p: Person } >= 5 }
"""


@pytest.fixture
def ward(tmp_path):
    return write_project(tmp_path / "ward", TURTLE, MODEL + CONTEXTS)


def ids(result):
    return {test.id for test in result.tests}


@pytest.mark.slow
def test_the_json_is_what_the_folder_holds_whatever_the_hash_seed(ward, tmp_path):
    for name in "1", "2":
        done = situate("generate", ward, "--out", tmp_path / name, "--json", env=os.environ | {"PYTHONHASHSEED": name})
        assert done.returncode == 0, done.stderr
    assert files_in(tmp_path / "1") == files_in(tmp_path / "2")
    printed = json.loads(done.stdout)
    for test in printed["tests"]:
        assert json.loads((tmp_path / "1" / "tests" / test["id"] / "context.json").read_bytes()) == test
        assert test["why"]
    assert json.loads((tmp_path / "1" / "goals.json").read_bytes())["goals"] == printed["goals"]
    covered = {goal["name"] for goal in printed["goals"] if goal["status"] == "covered"}
    assert covered == {name for test in printed["tests"] for name in test["goals"]}


def test_a_fragment_gives_the_one_smallest_valid_context(ward, tmp_path):
    (test,) = generate_tests(ward, out=tmp_path / "out", fragment="Round").tests
    assert sorted(item.type for item in test.objects) == ["Nurse", "Patient", "Trolley", "Ward"]
    assert [link.relation for link in test.links] == ["tends"]


def test_an_infeasible_fragment_is_a_result(ward, tmp_path):
    result = generate_tests(ward, out=tmp_path / "out", fragment="Party")
    assert result.tests == ()
    assert [(goal.status, goal.conflict) for goal in result.goals] == [("infeasible", ("FewPeople",))]


@pytest.mark.parametrize(
    ("options", "mend"),
    [
        ({"fragment": "Rund"}, "Round"),
        ({"strategies": ["minimum"]}, "minimal"),
        ({"goals": ["class Bedd"]}, "class Bed"),
    ],
)
def test_a_misspelt_name_gets_a_suggestion_and_nothing_is_written(ward, tmp_path, options, mend):
    with pytest.raises(InputError, match=f"did you mean '{mend}'"):
        generate_tests(ward, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_ids_survive_renamed_variables_and_unrelated_edits(ward, tmp_path):
    before = generate_tests(ward, out=tmp_path / "out", strategies=["minimal", "combine"])
    edited = MODEL.replace("trolley", "cart").replace("(a: Alarm)", "(bell: Alarm)").replace("Greet", "Hello")
    write_project(ward, TURTLE + ":Lamp a owl:Class .", edited + "constraint FewLamps: count { l: Lamp } <= 2")
    assert ids(generate_tests(ward, out=tmp_path / "out", strategies=["minimal", "combine"])) == ids(before)


def test_generating_again_removes_only_our_stale_files(ward, tmp_path):
    out = tmp_path / "out"
    stale, annotated = sorted(ids(generate_tests(ward, out=out, strategies=["minimal"])))
    (out / "tests" / annotated / "notes.txt").write_text("mine")
    (new,) = ids(generate_tests(ward, out=out, fragment="Round"))
    assert not (out / "tests" / stale).exists()
    assert set(files_in(out / "tests")) == {f"{annotated}/notes.txt", f"{new}/context.json", f"{new}/context.xmi"}


def test_goals_add_different_tests_and_keep_the_others(ward, tmp_path):
    out, goals = tmp_path / "out", ["Greet during Halt", "class Bed"]
    known = ids(generate_tests(ward, out=out, strategies=["minimal", "combine"]))
    for _ in range(2):
        more = generate_tests(ward, out=out, goals=goals)
        assert {name for test in more.tests for name in test.goals} >= set(goals)
        assert known.isdisjoint(ids(more))
        known |= ids(more)
    assert {path.name for path in (out / "tests").iterdir()} == known
    assert "Halt after Greet" in {goal["name"] for goal in json.loads((out / "goals.json").read_bytes())["goals"]}


def test_a_test_from_an_xmi_file_is_kept_as_it_is_or_completed(ward, tmp_path):
    (whole,) = generate_tests(ward, out=tmp_path / "out", fragment="Round").tests
    (ward / "kept.xmi").write_bytes((tmp_path / "out" / "tests" / whole.id / "context.xmi").read_bytes())
    write_project(ward, TURTLE, MODEL, 'tests = ["*.xmi"]')
    assert ids(generate_tests(ward, out=tmp_path / "out", strategies=["written"])) == {whole.id}
    write_project(ward, TURTLE, MODEL + "hard constraint Furnished: exists { b: Bed }", 'tests = ["*.xmi"]')
    (completed,) = generate_tests(ward, out=tmp_path / "out", strategies=["written"]).tests
    assert [item.type for item in completed.objects if item not in whole.objects] == ["Bed"]
    assert completed.links == whole.links


@pytest.mark.long
def test_the_vacuum_covers_all_goals_ahead_of_the_run_that_a_test_can_start_with(tmp_path):
    result = generate_tests(VACUUM, out=tmp_path)
    # No test may start outside the room. A run could get there, so these two are not proved infeasible either.
    assert [goal.name for goal in result.goals if goal.status == "unknown"] == [
        "R3 ufc: no answer to initial with not (robot inside room) and noise inside room",
        "R3 ufc: no answer to initial with robot inside room and not (noise inside room)",
    ]
    assert 50 <= len(result.tests) <= 20 * len(open_project(VACUUM).specification.requirements)
