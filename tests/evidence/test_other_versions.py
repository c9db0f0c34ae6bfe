"""A bundle of another version has its verdicts confirmed, and to claim another version is of no use to a forger."""

import base64
import json
import re
import zlib

import pytest
from click.testing import CliRunner

import situate
from situate.cli.verify import command
from tests.evidence.test_bundles import PAGE, RESULTS, edited_results, problems

VIOLATED, ALL_WELL = b"1 of 1 requirement is violated", b"Every requirement was tested, and none is violated"


@pytest.fixture
def foreign(handover, repacked):
    """The bundle with these changes, as one that another version has made."""
    manifest = json.dumps(json.loads(handover.files["manifest.json"]) | {"build": "another"}).encode()
    return lambda changes: repacked({**changes, "manifest.json": manifest})


def test_it_verifies_if_all_agrees(foreign):
    assert situate.verify_bundle(foreign({})).status() == 0


def test_another_report_is_not_confirmed_and_a_true_one_is_drawn(handover, foreign, tmp_path):
    bundle, report = foreign({PAGE: handover.files[PAGE].replace(VIOLATED, ALL_WELL)}), tmp_path / "true.html"
    done = CliRunner().invoke(command, [str(bundle), "--report", str(report)])
    assert done.exit_code == 4
    assert "Not confirmed:\n- report.html is not the page" in done.stdout and "bundle verifies" not in done.stdout
    page = report.read_bytes()
    assert VIOLATED in page and ALL_WELL not in page
    replays = [zlib.decompress(base64.b64decode(text)) for text in re.findall(rb'id="replay-\d+">([^<]+)', page)]
    assert len(replays) == len(handover.results.traces) and all(b'"cart"' in replay for replay in replays)


def test_other_words_and_other_coverage_are_not_confirmed_and_not_returned(handover, foreign):
    def reword(results):
        results["coverage"]["total"]["in_run"] = 99
        for trace in results["traces"]:
            trace["covered"] = ["an earlier goal"]
            for failure in trace["requirements"]["Slow"].get("failures", ()):
                failure["reason"] = "it was too fast"

    verification = situate.verify_bundle(foreign(edited_results(handover, reword)))
    assert (verification.status(), verification.status(allow_unconfirmed=True)) == (4, 0)
    assert verification.results == handover.results
    told = "\n".join(verification.unconfirmed)
    for part in "report.html has not", "junit.xml is not", "in 3 other places", "too fast", "in_run is said to be 99":
        assert part in told


def racing(results):
    return next(trace for trace in results["traces"] if trace["names"] == ["Racing"])


@pytest.mark.parametrize(
    ("edit", "told"),
    [
        (lambda results: racing(results)["requirements"]["Slow"].update(verdict="satisfied"), "Slow.verdict is said"),
        (lambda results: racing(results)["requirements"].clear(), "requirements is said to be {}"),
        (lambda results: results["requirements"]["Slow"].update(violated=0), "requirements.Slow.violated is said"),
        (lambda results: results["sources"][0]["requirements"]["Slow"].update(verdict="satisfied"), "sources[0]"),
        (lambda results: results["traces"][-1].update(origin="field"), 'origin is said to be "field"'),
    ],
)
def test_another_verdict_is_a_problem_that_nothing_waives(handover, foreign, tmp_path, edit, told):
    verification = situate.verify_bundle(foreign(edited_results(handover, edit)), report=tmp_path / "true.html")
    assert (verification.status(allow_unconfirmed=True), verification.results) == (1, None)
    assert told in "\n".join(verification.problems) and not (tmp_path / "true.html").exists()


def test_so_is_a_failing_run_that_is_left_out(handover, foreign):
    changes = edited_results(handover, lambda results: results["traces"].remove(racing(results)))
    assert "unrun is said to be []" in problems(foreign({**changes, handover.trace_of("Racing"): None}))


@pytest.mark.slow
def test_a_proof_that_cannot_be_made_again_does_not_count(handover, foreign):
    gap = next(gap for gap in handover.results.coverage.uncovered if not gap.ahead)
    goals = json.loads(handover.files["out/goals.json"])
    goals["goals"].append({"name": gap.name, "status": "infeasible", "metric": gap.metric, "kind": gap.kind})
    verification = situate.verify_bundle(foreign({"out/goals.json": json.dumps(goals).encode()}))
    assert verification.status() == 4 and "cannot be proved" in "\n".join(verification.unconfirmed)
    assert verification.results.coverage.total == handover.results.coverage.total


@pytest.mark.slow
def test_only_a_page_that_verify_has_drawn_is_overwritten(handover, tmp_path):
    report = tmp_path / "true.html"
    for _ in range(2):
        assert situate.verify_bundle(handover.zip, report=report).status() == 0
    report.write_bytes(handover.files[RESULTS])
    with pytest.raises(situate.InputError, match="will not overwrite"):
        situate.verify_bundle(handover.zip, report=report)
