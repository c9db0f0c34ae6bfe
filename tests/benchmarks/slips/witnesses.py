"""Checks that each slip can be found: it fails its witness, which the sound controller passes."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from situate.campaign.pipeline import Request
from situate.model.context import AbstractTest
from situate.project.loader import Project, open_project
from tests.benchmarks.slips.catalogue import SCENARIOS, Slip
from tests.benchmarks.slips.runs import Runner
from tests.benchmarks.slips.suites import generated, placed

SCENES = 8
"""A witness may leave places open, and a controller may draw lots. So it gets this many scenes to show its slip."""


def with_witnesses(example: str, slips: dict[str, Slip], scratch: Path) -> Project:
    folder = shutil.copytree(SCENARIOS / example, scratch / example, ignore=shutil.ignore_patterns("out"))
    (folder / "witnesses.scn").write_text("\n".join(slip.witness for slip in slips.values()), encoding="utf-8")
    return open_project(folder)


def check_witnesses(example: str, slips: dict[str, Slip], scratch: Path) -> Iterator[tuple[str, bool, str]]:
    """For each slip: its name, whether the witness holds, and what happened."""
    project = with_witnesses(example, slips, scratch)
    runner = Runner(project, slips, scratch)
    tests = {name: test for test in generated(project, Request(strategies=["written"]), 0) for name in test.names}
    for name in slips:
        yield name, *_check(project, runner, name, tests[name])


def _check(project: Project, runner: Runner, name: str, test: AbstractTest) -> tuple[bool, str]:
    if test.violates or test.breaks:
        return False, f"the witness breaks {', '.join((*test.violates, *test.breaks))}"
    for seed in range(SCENES):
        ((_, job),) = placed(project, [test], seed)
        if job is None:
            return False, "the witness cannot be placed"
        sound, outcomes = runner.run(job, [name])
        if sound.trouble or sound.departures:
            return False, f"the sound controller does not pass scene {seed}: {sound.trouble or sound.departures[0]}"
        if outcomes[name].error:
            return False, f"the slip's run breaks off: {outcomes[name].error}"
        if outcomes[name].failures:
            return True, f"violates {outcomes[name].trouble} in scene {seed}"
    return False, "the slip passes"
