"""The public API, which the package `situate` offers as its own."""

from situate.base.diagnostic import Diagnostic, InputError, Place
from situate.base.progress import Progress
from situate.campaign.bags import Bags
from situate.campaign.failures import NewFailure
from situate.campaign.runs import Campaign
from situate.commands.assess import assess_suite
from situate.commands.bag import save_bags
from situate.commands.bundle import bundle_results, verify_bundle
from situate.commands.check import Checked, check_project
from situate.commands.compare import compare_folders, compare_systems
from situate.commands.concretise import Concretised, concretise_tests
from situate.commands.coverage import measure_coverage
from situate.commands.draw import Pictures, draw_project
from situate.commands.evaluate import PartlyJudgedError, evaluate_traces
from situate.commands.explain import explain_outcome
from situate.commands.falsify import falsify_tests
from situate.commands.generate import Generated, generate_tests
from situate.commands.init import Started, init_project
from situate.commands.keep import keep_test
from situate.commands.metamodel import Conversion, make_metamodel
from situate.commands.protocol import Sequences, StateSpace, explore_net, generate_sequences, run_protocol
from situate.commands.repair import repair_weights
from situate.commands.report import write_report
from situate.commands.run import run_project
from situate.commands.shrink import shrink_failures
from situate.commands.simulate import simulate_tests
from situate.commands.view import Served, serve_report
from situate.commands.weights import cover_weights
from situate.compare.comparison import Comparison
from situate.coverage.summary import Coverage
from situate.evidence.verification import Verification
from situate.model.verdict import Failure, Judgement, TraceResult
from situate.project.loader import Project, open_project
from situate.search.assessing.assessment import Assessment
from situate.search.explaining.explanation import Explanation
from situate.search.falsified import Falsified
from situate.search.repaired import Repaired
from situate.search.shrinking.shrunk import Shrinkage
from situate.search.weights_shown import WeightCoverage
from situate.simulate.adapter import CommandError, Setup, SimulationError, State
from situate.store.further import Further
from situate.store.kept import Kept
from situate.store.results import Results
from situate.targets.target import Target

__all__ = [
    "Assessment",
    "Bags",
    "Campaign",
    "Checked",
    "CommandError",
    "Comparison",
    "Concretised",
    "Conversion",
    "Coverage",
    "Diagnostic",
    "Explanation",
    "Failure",
    "Falsified",
    "Further",
    "Generated",
    "InputError",
    "Judgement",
    "Kept",
    "NewFailure",
    "PartlyJudgedError",
    "Pictures",
    "Place",
    "Progress",
    "Project",
    "Repaired",
    "Results",
    "Sequences",
    "Served",
    "Setup",
    "Shrinkage",
    "SimulationError",
    "Started",
    "State",
    "StateSpace",
    "Target",
    "TraceResult",
    "Verification",
    "WeightCoverage",
    "assess_suite",
    "bundle_results",
    "check_project",
    "compare_folders",
    "compare_systems",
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
    "save_bags",
    "serve_report",
    "shrink_failures",
    "simulate_tests",
    "verify_bundle",
    "write_report",
]
