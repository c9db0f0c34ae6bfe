"""`situate evaluate`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from situate.cli import shell
from situate.cli.progress import show_progress
from situate.commands.evaluate import evaluate_traces
from situate.model.verdict import Failure
from situate.recordings.recording import is_stream
from situate.report.publish import withdraw_earlier
from situate.store.folder import OutputFolder

_TRACES = "JSON Lines (also gzipped), CSV, .bag, .db3, .mcap or a ROS 2 bag's folder; - is standard input."


def command(
    project: shell.ProjectArgument,
    traces: Annotated[list[Path], typer.Argument(metavar="TRACE", help=_TRACES)],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Add the results to this folder's report.")] = None,
    scene: Annotated[Path | None, typer.Option(metavar="FILE", help="Add this scene.json's fixed objects.")] = None,
    label: Annotated[str, typer.Option(metavar="TEXT", help="What the results call these traces.")] = "",
    simulated: Annotated[bool, typer.Option("--simulated", help="They are of a simulator, not the field.")] = False,
    allow_inconclusive: shell.AllowInconclusive = False,
    allow_untested: shell.AllowUntested = False,
    as_json: shell.Json = False,
) -> None:
    """Judge recorded traces against every requirement."""

    def tell(trace: str, requirement: str, failure: Failure) -> None:
        objects = "".join(f", {variable} = {id}" for variable, id in failure.binding.items())
        cause = f"triggered at {round(failure.triggered, 6)} s{objects}"
        line = f"{trace}: {requirement} violated ({cause}): {failure.reason}"
        print(line, file=sys.stderr if as_json else sys.stdout, flush=True)

    if out:
        withdraw_earlier(OutputFolder(out))
    opened, live = shell.opened(project), any(map(is_stream, traces))
    with nullcontext() if live else show_progress() as progress:
        results = evaluate_traces(
            opened,
            traces,
            out=out,
            scene=scene,
            label=label,
            simulated=simulated,
            allow_inconclusive=allow_inconclusive,
            allow_untested=allow_untested,
            on_failure=tell if live else None,
            progress=progress if len(traces) > 1 else None,
        )
    if out:
        shell.tell_of_report(out)
    shell.conclude(results, as_json=as_json, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
