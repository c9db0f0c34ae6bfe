"""No run of a random controller refutes a proof.

One round makes a random project, takes the proofs of `generate` and `check`, and runs its three written tests in
MuJoCo. A run that keeps the constraints which a proof names must not tick its goal, trigger what can never trigger, or
violate what cannot fail. SITUATE_ROUNDS multiplies the number of rounds, and SITUATE_SEED is added to their seeds.
"""

import io
import os
import re
import signal
import sys
from contextlib import suppress

import pytest

from situate.campaign.systems import config_of
from situate.coverage.lasting import is_positional
from situate.coverage.measure import measure_trace
from situate.generate.findings import findings
from situate.generate.generator import outcomes, run_strategies
from situate.generate.plan import written_plan
from situate.generate.suite import Suite, SuiteOptions
from situate.model.context import AbstractTest
from situate.model.trace import TRACE_VERSION, Header
from situate.placement.scene import place
from situate.project.loader import open_project
from situate.simulate.adapter import SimulationError
from situate.simulate.runner import decode_records, run
from tests.benches import job_of
from tests.generate.random_projects import random_project

ROUNDS = round(5 * float(os.environ.get("SITUATE_ROUNDS", "1")))
FIRST_SEED = int(os.environ.get("SITUATE_SEED", "0"))
STRATEGIES = ("minimal", "criteria")
"""Those that are run. The goals of the others are put to the prover directly, which is much quicker."""


@pytest.fixture(autouse=True)
def controller_in_this_process(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    handler = signal.getsignal(signal.SIGALRM)
    yield
    signal.signal(signal.SIGALRM, handler)
    for name in "controller", "controller_sut":
        sys.modules.pop(name, None)


def proofs_of_goals(suite, folder):
    """The constraints of each infeasible goal."""
    run_strategies(suite, STRATEGIES, list(suite.specification.criteria), (), None)
    found = outcomes(suite, suite.tests.values(), folder)
    proofs = {outcome.name: outcome.conflict for outcome in found if outcome.status == "infeasible"}
    for goal in suite.goals.values():
        if proof := suite.proofs.of(goal):
            proofs.setdefault(goal.name, proof.conflict)
    return proofs


def runs_of(project, suite, seed):
    """The results of the written tests that can be set up and played."""
    specification = project.specification
    for setting in specification.tests.values():
        test = suite.probe(written_plan(specification, setting))
        if isinstance(test, AbstractTest):
            sink = io.BytesIO()
            with suppress(SimulationError):
                run(config_of(project), job_of(project, place(specification, test, 0), repeat=seed), sink)
                header = Header(version=TRACE_VERSION, until=test.until, si=True)
                yield measure_trace(specification, [header, *decode_records(sink.getvalue())])


def refutations(specification, proofs, warnings, result):
    def excuses(constraints):
        """A constraint on positions is no excuse: no proof may rest on one."""
        broken = set(constraints).intersection(result.broken)
        return any(not is_positional(specification.constraints[name].condition) for name in broken)

    for goal, constraints in proofs.items():
        if goal in result.covered and not excuses(constraints):
            yield f"{goal} is ticked"
    for warning in warnings:
        claim = re.match(r"(\w+) (can never trigger(?: in normal operation)?:|cannot fail)", warning.message)
        if claim and not excuses(re.findall(r"\bC\d\b", warning.message)):
            judgement = result.requirements[claim[1]]
            if judgement.failed or (claim[2] != "cannot fail" and judgement.passed):
                yield warning.message


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + ROUNDS))
def test_no_run_of_a_random_controller_refutes_a_proof(tmp_path, seed):
    for attempt in range(20):  # some draws contradict themselves
        project = open_project(random_project(tmp_path / str(attempt), f"{seed} {attempt}"))
        suite = Suite(project.specification, SuiteOptions())
        if results := list(runs_of(project, suite, seed)):
            break
    assert results
    proofs, warnings = proofs_of_goals(suite, project.folder), findings(project.specification)
    refuted = [text for result in results for text in refutations(project.specification, proofs, warnings, result)]
    assert not refuted, (project.folder / "model.scn").read_text()
