"""Whether feedback finds more slips than fresh dense tests do: python -m tests.benchmarks.feedback [SEED ...]

Both ways start from the same few dense tests of the vacuum, and then get the same simulated time. One goes on with
fresh tests, as `situate run --for` does. The other varies the tests whose runs came nearest to failing a requirement,
or were the first to cover an obligation. Only the slips that may be tuned on are used.
"""

import sys
import tempfile
from itertools import count
from pathlib import Path
from random import Random

from msgspec.structs import replace

from situate.campaign.judging import TraceJudge
from situate.campaign.scene_player import SceneTrial
from situate.generate.strategies.dense import fresh_tests
from situate.project.loader import open_project
from tests.benchmarks.slips.catalogue import SCENARIOS, read_slips
from tests.benchmarks.slips.runs import Runner
from tests.benchmarks.slips.suites import placed

START, BUDGET = 180, 600
"""Simulated seconds of the common start, and of each way."""


class Feedback:
    """The tests that are worth varying, by their runs with the sound controller."""

    def __init__(self, project, runner, random):
        self._judge, self._runner, self._random = TraceJudge.of(project), runner, random
        self._nearest, self._first = {}, {}

    def learn(self, test, job):
        result = self._judge.judge_run(self._runner._sound._player.play(SceneTrial(job)).trace)
        for name, judgement in result.requirements.items():
            if judgement.margin is not None and judgement.margin < self._nearest.get(name, (float("inf"),))[0]:
                self._nearest[name] = judgement.margin, test
        for goal in result.covered:
            if goal.split()[0] in result.requirements:
                self._first.setdefault(goal, test)

    def variations(self):
        """Placed anew, and with a third of the events a little earlier or later."""
        random = self._random
        for number in count(1):
            nearest = [test for _, test in self._nearest.values()]
            test = random.choice(random.choice([nearest, list(self._first.values())[-20:]]))
            events = [
                replace(event, at=round(max(0.0, event.at + random.gauss(0, 0.5)), 1))
                if event.at and random.random() < 1 / 3
                else event
                for event in test.events
            ]
            yield replace(test, id=f"v{number}", events=tuple(events), variation=number)


def hunt(project, runner, tests, slips, seconds, feedback=None):
    """Those of the slips that the tests find in so many simulated seconds. A test that is unfair is not counted."""
    found = set()
    for test, job in placed(project, tests, 0):
        if job is None:
            continue
        sound, outcomes = runner.run(job, slips - found)
        if sound.trouble:
            continue
        for name, outcome in outcomes.items():
            if any(failure.triggered <= seconds for failure in outcome.failures.values()):
                found.add(name)
        if feedback:
            feedback.learn(test, job)
        seconds -= sound.seconds
        if seconds <= 0:
            break
    return found


def main():
    project, slips = open_project(SCENARIOS / "vacuum"), read_slips("vacuum")
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(project, slips, Path(scratch))
        for seed in map(int, sys.argv[1:] or "012"):
            tests = fresh_tests(project.specification, seed=seed, duration=project.settings.simulation.duration)
            feedback = Feedback(project, runner, Random(seed))
            left = set(slips) - hunt(project, runner, tests, set(slips), START, feedback)
            fresh = hunt(project, runner, tests, left, BUDGET)
            varied = hunt(project, runner, feedback.variations(), left, BUDGET, feedback)
            print(
                f"seed {seed}: of {len(left)} slips that are left, fresh tests find {len(fresh)} and feedback "
                f"{len(varied)}, with {len(varied - fresh)} that fresh tests miss",
                flush=True,
            )


if __name__ == "__main__":
    main()
