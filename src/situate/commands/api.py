"""The public API, which the package `situate` offers as its own."""

from situate.campaign.results import Results
from situate.commands.assess import assess_suite
from situate.commands.check import check_project
from situate.commands.concretise import concretise_tests
from situate.commands.coverage import measure_coverage
from situate.commands.draw import draw_project
from situate.commands.evaluate import evaluate_traces
from situate.commands.explain import explain_outcome
from situate.commands.falsify import falsify_tests
from situate.commands.generate import generate_tests
from situate.commands.init import init_project
from situate.commands.keep import keep_test
from situate.commands.metamodel import make_metamodel
from situate.commands.project import Project, open_project
from situate.commands.protocol import explore_net, generate_sequences, run_protocol
from situate.commands.repair import repair_weights
from situate.commands.report import write_report
from situate.commands.run import run_project
from situate.commands.shrink import shrink_failures
from situate.commands.simulate import simulate_tests
from situate.commands.weights import cover_weights
from situate.concretise.target import Target
from situate.model.diagnostic import Diagnostic, InputError
from situate.simulate.adapter import CommandError, Report, Setup, SimulationError

__all__ = [
    "CommandError",
    "Diagnostic",
    "InputError",
    "Project",
    "Report",
    "Results",
    "Setup",
    "SimulationError",
    "Target",
    "assess_suite",
    "check_project",
    "concretise_tests",
    "cover_weights",
    "draw_project",
    "evaluate_traces",
    "explain_outcome",
    "explore_net",
    "falsify_tests",
    "generate_sequences",
    "generate_tests",
    "init_project",
    "keep_test",
    "make_metamodel",
    "measure_coverage",
    "open_project",
    "repair_weights",
    "run_project",
    "run_protocol",
    "shrink_failures",
    "simulate_tests",
    "write_report",
]
