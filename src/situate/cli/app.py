"""The subcommands of `situate`, and the options that come before them. Only the one that is called is loaded."""

from importlib import import_module

import click

from situate.base.version import VERSION

SUMMARIES = {
    "init": "Start a project from an example, or around an ontology.",
    "check": "Type-check a project; find contradictions, and requirements that cannot trigger or cannot fail.",
    "run": "Generate, place, simulate, judge and report: the main job.",
    "metamodel": "Turn an ontology into an Ecore metamodel, and list each axiom that it leaves out or weakens.",
    "generate": "Generate abstract tests: objects, relations and events, with no coordinates.",
    "concretise": "Place the generated tests, and write a simulator's files.",
    "simulate": "Run the placed tests against the system under test, and record their traces.",
    "evaluate": "Judge recorded traces against every requirement.",
    "coverage": "Show which goals the tests and traces in an output folder cover, and which are left.",
    "report": "Judge the runs in an output folder, and write the results and the report.",
    "view": "Serve the report and every run's replay to this machine's browser, and follow a campaign as it runs.",
    "keep": "Save a test into the project as a regression test, which must trigger its requirement and pass.",
    "draw": "Draw the metamodel, requirements (SVG, PlantUML, Mermaid), fragments and placed scenes.",
    "bag": "Save runs as MCAP bags with standard ROS 2 types, for Foxglove, RViz and PlotJuggler.",
    "bundle": "Pack the results and the report, with their traces and the model, into one file that anyone can verify.",
    "verify": (
        "Check a bundle's hashes and judge its traces again, running none of its code. Status 0: all agrees; 1: not;"
        " 4: the verdicts do, in a bundle of another version."
    ),
    "compare": (
        "Compare two versions of a system. Status 0: nothing newly fails; 1: something does; 3: it cannot be told."
    ),
    "shrink": "Find the smallest scene or sequence that still shows each kind of failure.",
    "explain": "Rank the factors behind a danger or a violation.",
    "falsify": "Search what the tests leave open for failures, and keep those that differ.",
    "repair": "Find the smallest change of weights that removes the failures and breaks no test.",
    "weights": "Show for each weight a test whose path, safety or comfort depends on it.",
    "assess": "Seed faults, and compare the generated suite with random ones.",
    "lsp": "Serve an editor by the Language Server Protocol, on standard input and output.",
    "protocol": "Robustness of communication, from Petri nets.",
}
"""By the command's name, which is also that of its module."""


def load_command(name: str) -> click.Command:
    command: click.Command = import_module(f"situate.cli.{name}").command
    command.help = SUMMARIES[name]
    return command


class _LateCommands(click.Group):
    """It holds stand-ins, which are enough for the list of commands and for "did you mean"."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[str, click.Command, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        assert name is not None
        return name, load_command(name), rest


@click.group(
    cls=_LateCommands,
    commands=[click.Command(name, short_help=summary) for name, summary in SUMMARIES.items()],
    context_settings={"show_default": True},
)
@click.version_option(VERSION, message="situate %(version)s", help="Show the version.")
@click.option("--traceback", is_flag=True, expose_value=False, help="Show Python's traceback for an error.")
def app() -> None:
    """Model-based testing of autonomous systems: from an ontology and scenarios to verdicts.

    To see it work: situate init demo && situate run demo

    Exit status: 0 nothing violated; 1 a requirement is violated; 2 bad input; 3 something could not be judged;
    4 some requirement is satisfied in no trace.
    """
