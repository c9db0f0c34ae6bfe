"""A bundle verifies anywhere, and no longer once anything in it is changed."""

import base64
import hashlib
import json
import re
import shutil
import zipfile
import zlib
from pathlib import Path

import pytest
from rosbags import rosbag2

import situate
from situate.report import packing
from situate.ros import standard
from situate.ros.types import encoded, standard_types
from tests.benches import project_with
from tests.yard import situate as command_line
from tests.yard import write_yard

RESULTS, PAGE = "out/results.json", "out/report.html"
LOCK = Path(__file__).parents[1] / "compatibility/0.1/lock"


def problems(bundle):
    verification = situate.verify_bundle(bundle)
    assert (verification.status(), verification.results) == (1, None)
    return "\n".join(verification.problems)


def edited_results(handover, edit):
    results = json.loads(handover.files[RESULTS])
    edit(results)
    return {RESULTS: json.dumps(results).encode()}


def test_a_bundle_of_failing_results_verifies_once_all_that_it_was_made_from_is_gone(handover):
    away = handover.home.rename(handover.home.with_name("away"))
    try:
        verification = situate.verify_bundle(handover.zip)
    finally:
        away.rename(handover.home)
    assert (verification.status(), verification.results.status()) == (0, 1)
    assert verification.results == handover.results
    assert verification.sha256 == handover.packed.sha256 == hashlib.sha256(handover.zip.read_bytes()).hexdigest()


def test_it_has_what_the_results_rest_on_and_no_secret_or_code(handover, repacked):
    assert {name for name in handover.files if not name.startswith(("out/tests/", "out/runs/"))} == {
        *("manifest.json", "recordings/1/ward.jsonl", "recordings/2/ward.json", "recordings/3/calm.mcap"),
        *(f"model/robot/{name}" for name in ("situate.toml", "model.ttl", "model.scn", "catalog-v001.xml")),
        *("model/common/shapes.scn", "model/common/mapped.ttl", "model/elsewhere/listed.ttl"),
        *("model/maps/floor.yaml", "model/maps/floor.pgm"),
        *(f"out/{name}" for name in ("results.json", "junit.xml", "report.html", "goals.json", "plan.json")),
    }
    assert repacked.secret in next(handover.out.glob("runs/*/*/*/log.txt")).read_text()
    assert [name for name, content in handover.files.items() if repacked.secret.encode() in content] == []


def test_a_changed_added_or_removed_file_is_found_by_its_hash(handover, repacked):
    trace = handover.trace_of("Calm")
    changes = {trace: handover.files[trace] + b"\n", "out/report.html": None, "README": b""}
    told = problems(repacked(changes, carelessly=True)).splitlines()
    assert told == ["out/report.html is missing", f"{trace} has been changed", "README has been added"]


def test_a_changed_added_or_removed_trace_is_found_though_the_manifest_matches(handover, repacked):
    calm, racing = handover.trace_of("Calm"), handover.trace_of("Racing")
    for changes, told in (
        ({calm: handover.files[calm] + b"\n"}, "is not the trace that results.json was made from"),
        ({"recordings/1/ward.jsonl": handover.files[calm]}, "ward.jsonl is not the trace"),
        ({racing: None}, f"{racing}: error: there is no such file"),
        ({racing.replace("/1/", "/2/"): handover.files[racing]}, "the results do not rest on it"),
        ({racing.replace("/default/", "/other/"): handover.files[racing]}, "the results do not rest on it"),
    ):
        assert told in problems(repacked(changes))


def test_a_trace_that_passes_is_not_taken_for_one_that_failed_though_all_hashes_match(handover, repacked):
    calm = handover.files[handover.trace_of("Calm")]
    forged = calm.replace(b'"speed":0.5', b'"speed":0.9')
    old, new = (hashlib.sha256(content).hexdigest().encode() for content in (calm, forged))
    told = problems(repacked({handover.trace_of("Calm"): forged, RESULTS: handover.files[RESULTS].replace(old, new)}))
    assert 'requirements.Slow.verdict is said to be "satisfied", and turns out to be "violated"' in told


def test_a_failing_run_that_is_left_out_of_the_results_too_shows_as_missing(handover, repacked):
    def forget(results):
        results["traces"] = [trace for trace in results["traces"] if trace["names"] != ["Racing"]]

    told = problems(repacked({handover.trace_of("Racing"): None, **edited_results(handover, forget)}))
    assert "results.json: unrun is said to be []" in told


@pytest.mark.parametrize(
    ("edit", "told"),
    [
        (lambda results: results["requirements"]["Slow"].update(violated=0), "requirements.Slow.violated is said"),
        (lambda results: results["coverage"]["total"].update(in_run=99), "coverage.total.in_run is said"),
        (lambda results: results["traces"][-1].update(origin="field"), 'origin is said to be "field"'),
        (lambda results: results["traces"].append(results["traces"][0]), "counts a trace twice"),
    ],
)
def test_results_that_do_not_follow_from_the_traces_do_not_verify(handover, repacked, edit, told):
    assert told in problems(repacked(edited_results(handover, edit)))


def test_neither_does_a_looser_requirement_or_another_junit_file(handover, repacked):
    model, junit = "model/robot/model.scn", "out/junit.xml"
    assert 'turns out to be "satisfied"' in problems(repacked({model: handover.files[model].replace(b"0.6 m", b"6 m")}))
    assert "junit.xml is not the file" in problems(
        repacked({junit: handover.files[junit].replace(b"failure", b"skipped")})
    )


def test_a_model_that_names_a_file_of_this_machine_does_not_get_it(handover, repacked):
    manifest = json.loads(handover.files["manifest.json"])
    del manifest["places"][str(handover.home)]
    assert "which is no file" in problems(repacked({"manifest.json": json.dumps(manifest).encode()}))


def test_programs_that_a_bundle_names_are_not_run(handover, repacked, tmp_path):
    mark = tmp_path / "ran"
    settings = handover.files["model/robot/situate.toml"] + f'[sut.default]\ncommand = ["touch", "{mark}"]\n'.encode()
    assert situate.verify_bundle(repacked({"model/robot/situate.toml": settings})).status() == 0
    hook = {"model/robot/world.py": f"open({str(mark)!r}, 'w')".encode()}
    assert "world.py is in the bundle, but" in problems(repacked(hook))
    assert not mark.exists()


def test_results_that_would_not_verify_are_not_packed_and_no_other_file_is_overwritten(handover, tmp_path):
    out, to = shutil.copytree(handover.out, tmp_path / "out"), tmp_path / "to.zip"
    to.write_text("mine")
    with pytest.raises(situate.InputError, match="will not overwrite it"):
        situate.bundle_results(handover.project, out=out, to=to)
    shutil.copyfile(handover.zip, to)
    with (tmp_path / handover.trace_of("Calm")).open("a") as trace:
        trace.write("\n")
    with pytest.raises(situate.InputError, match=r"would not verify: .* is not the trace"):
        situate.bundle_results(handover.project, out=out, to=to)
    assert (to.read_bytes(), sorted(tmp_path.iterdir())) == (handover.zip.read_bytes(), [out, to])
    situate.write_report(handover.project, out=out)
    with pytest.raises(situate.InputError, match="the trace has been edited since its run"):
        situate.bundle_results(handover.project, out=out, to=to)


def test_of_a_robots_bag_only_its_own_files_are_packed_with_the_definitions_of_its_types(tmp_path):
    home = tmp_path / "home"
    (home / "own/msg").mkdir(parents=True)
    (home / "own/msg/Alert.msg").write_text("string text")
    mapping = f'[recording]\ndefinitions = ["{home}/own/msg/*.msg"]\n'
    mapping += 'objects = [{ topic = "/odom", id = "cart", type = "Cart" }]'
    project = project_with(home / "robot", scn="property Slow for { c: Cart }: always c.speed < 1 m/s", toml=mapping)
    with rosbag2.Writer(home / "night", version=8) as bag:
        topic = bag.add_connection("/odom", "nav_msgs/msg/Odometry", typestore=standard_types())
        for time in range(0, 1_000_000, 100_000):
            odometry = standard.odometry(
                time, {"x": 0, "y": 0, "heading": 0}, standard.twist(0.5, 0), standard.Frames()
            )
            bag.write(topic, time * 1000, encoded(odometry))
    (home / "night/wifi.txt").write_text("secret")
    situate.evaluate_traces(project, home / "night", out=home / "out")
    situate.bundle_results(project, out=home / "out", to=tmp_path / "night.zip")
    shutil.rmtree(home / "night")
    with pytest.raises(situate.InputError, match="the trace is gone"):
        situate.bundle_results(project, out=home / "out", to=tmp_path / "night.zip")
    shutil.rmtree(home)
    assert situate.verify_bundle(tmp_path / "night.zip").results.status() == 0
    with zipfile.ZipFile(tmp_path / "night.zip") as archive:
        names = [name for name in archive.namelist() if name.startswith(("recordings/", "model/own/"))]
    assert names == ["model/own/msg/Alert.msg", "recordings/1/night/metadata.yaml", "recordings/1/night/night.db3"]


@pytest.mark.slow
def test_the_same_results_give_the_same_bundle_and_the_command_line_verifies_it(handover, repacked, tmp_path):
    packed = command_line("bundle", "robot", "--out", "robot/out", "--to", tmp_path / "again.zip", cwd=handover.home)
    assert (packed.returncode, handover.packed.sha256 in packed.stdout) == (0, True)
    verified = command_line("verify", "again.zip", cwd=tmp_path)
    assert (verified.returncode, "In the field, Ward 3: 1 trace" in verified.stdout) == (0, True)
    assert command_line("verify", repacked({handover.trace_of("Calm"): None})).returncode == 1


@pytest.mark.slow
def test_a_nets_results_verify_with_a_kept_test(tmp_path):
    project, out, to = tmp_path / "lock", tmp_path / "out", tmp_path / "lock.zip"
    shutil.copytree(LOCK, project, ignore=shutil.ignore_patterns("saved"))
    first = situate.generate_sequences(project, out=out).tests[0].id
    situate.run_project(project, out=out, tests=[first], jobs=1, shrink=False)
    situate.keep_test(project, first, out=out)
    with pytest.raises(situate.InputError, match="the results are of another model"):
        situate.bundle_results(project, out=out, to=to)
    results = situate.write_report(project, out=out)
    situate.bundle_results(project, out=out, to=to)
    shutil.rmtree(project)
    assert situate.verify_bundle(to).results == results


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        (b"1 of 1 requirement is violated", b"Every requirement was tested, and none is violated", "section 'answer'"),
        (b"<main>", b'<main>data-command="<style>#answer { display: none }</style>"', "its head"),
        *(
            pytest.param(*case, marks=[pytest.mark.slow, pytest.mark.long])
            for case in (
                (b'<section id="failures">', b'<section id="failures" hidden>', "section 'failures'"),
                (b"<main>", b'<main><details class="shrunk"><h1>All is well</h1></details>', "its head"),
                (b"</main>", b'<section id="searches">All is well</section></main>', "its sections"),
                (b"</noscript>", b'</noscript><div id="bound"><div>All is well</div></div>', "section 'matrix'"),
                (b"</style>", b".bad { display: none }</style>", "its head"),
                (b"</html>", b"</html>All is well.", "section 'evidence'"),
                (b'id="run-list">', b'id="run-list">AAAA', "its table of runs"),
            )
        ),
    ],
)
def test_a_report_that_shows_something_else_does_not_verify(handover, repacked, old, new, told):
    assert told in problems(repacked({PAGE: handover.files[PAGE].replace(old, new)}))


def test_a_goal_is_not_infeasible_because_the_bundle_says_so(handover, tmp_path):
    out = shutil.copytree(handover.out, tmp_path / "out")
    gap = next(gap for gap in handover.results.coverage.uncovered if not gap.ahead)
    goals = json.loads((out / "goals.json").read_text())
    goals["goals"].append({"name": gap.name, "status": "infeasible", "metric": gap.metric, "kind": gap.kind})
    (out / "goals.json").write_text(json.dumps(goals))
    assert gap.name in [proof.name for proof in situate.write_report(handover.project, out=out).coverage.infeasible]
    with pytest.raises(situate.InputError, match="is said to be infeasible, and that cannot be proved"):
        situate.bundle_results(handover.project, out=out, to=tmp_path / "to.zip")


def test_it_says_what_it_has_not_checked(handover):
    assert "where the traces come from" in handover.packed.unchecked[0]
    assert "in report.html: the replays" in handover.packed.unchecked[-1]


@pytest.mark.slow
@pytest.mark.long
def test_a_net_has_the_goals_that_the_generator_finds(tmp_path):
    project, out = shutil.copytree(LOCK, tmp_path / "lock", ignore=shutil.ignore_patterns("saved")), tmp_path / "out"
    first = situate.generate_sequences(project, out=out).tests[0].id
    gap = situate.run_project(project, out=out, tests=[first], jobs=1, shrink=False).coverage.uncovered[-1]
    goals = json.loads((out / "goals.json").read_text())
    goals["goals"] = [goal for goal in goals["goals"] if goal["name"] != gap.name]
    (out / "goals.json").write_text(json.dumps(goals))
    situate.write_report(project, out=out)
    with pytest.raises(situate.InputError, match=r"the net's goal .* is left out"):
        situate.bundle_results(project, out=out, to=tmp_path / "to.zip")


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("has_net", [False, True])
def test_what_a_program_printed_as_it_broke_off_stays_at_home(tmp_path, has_net):
    project, out, to = tmp_path / "project", tmp_path / "out", tmp_path / "to.zip"
    tests = []
    if has_net:
        shutil.copytree(LOCK, project, ignore=shutil.ignore_patterns("saved"))
        tests.append(situate.generate_sequences(project, out=out).tests[0].id)
    else:
        write_yard(project)
    (project / "login.sh").write_text("echo token hunter2 >&2; read line; echo '[]'; read line; exit 3")
    with (project / "situate.toml").open("a") as settings:
        settings.write('[sut.leaky]\ncommand = ["sh", "login.sh"]\n')
    results = situate.run_project(project, out=out, sut="leaky", tests=tests, jobs=1)
    assert "hunter2" in (out / "results.json").read_text()
    packed = situate.bundle_results(project, out=out, to=to)
    assert packed.results.requirements == results.requirements and "left out of the bundle" in str(packed.results)
    with zipfile.ZipFile(to) as archive:
        contents = [archive.read(name) for name in archive.namelist()]
        blocks = re.findall(rb'type="text/plain" id="[\w-]+">([^<]+)', archive.read(PAGE))
    contents += [zlib.decompress(base64.b64decode(block)) for block in blocks]
    assert len(blocks) > 2 and not any(b"hunter2" in content for content in contents)
    assert b"hunter2" in (out / results.traces[0].path).read_bytes()


@pytest.mark.slow
@pytest.mark.long
def test_failures_that_a_search_has_found_since_the_report_are_handed_over_too(tmp_path, monkeypatch):
    project, out, to = write_yard(tmp_path / "yard"), tmp_path / "out", tmp_path / "to.zip"
    situate.run_project(project, out=out, sut="silent", jobs=1)
    situate.falsify_tests(project, out=out, sut="silent", budget=2, jobs=1)
    monkeypatch.setattr(packing, "MOST_REPLAYS", 0)  # the page then has a note on that, which is not compared
    assert "failure" in situate.bundle_results(project, out=out, to=to).unchecked[0]
    with zipfile.ZipFile(to) as archive:
        page = archive.read(PAGE)
    assert b"found by search" in page and b'id="bound"' in page
    assert b'class="shrunk"' in (out / "report.html").read_bytes() and b'class="shrunk"' not in page
    monkeypatch.undo()
    assert situate.verify_bundle(to).status() == 0
