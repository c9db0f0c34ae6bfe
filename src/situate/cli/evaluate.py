"""`situate evaluate`."""

import sys
from contextlib import nullcontext
from pathlib import Path

import click

from situate.base.diagnostic import Diagnostic
from situate.cli import options, shell
from situate.cli.progress import show_progress
from situate.commands.evaluate import PartlyJudgedError, evaluate_traces
from situate.model.verdict import Failure
from situate.recordings.recording import is_stream
from situate.report.publish import withdraw_earlier
from situate.store.folder import OutputFolder

_TRACES = "JSON Lines (also gzipped), CSV, .bag, .db3, .mcap, or a folder of them; - is standard input."


@click.command()
@options.project
@click.argument("traces", metavar="TRACE...", type=options.PATH, nargs=-1, required=True, help=_TRACES)
@click.option("--out", metavar="DIR", type=options.PATH, help="Add the results to this folder's report.")
@click.option("--scene", metavar="FILE", type=options.PATH, help="Add this scene.json's fixed objects.")
@click.option("--label", metavar="TEXT", default="", help="What the results call these traces.")
@click.option("--simulated", is_flag=True, help="They are of a simulator, not the field.")
@options.jobs
@options.scheduler
@options.allow_inconclusive
@options.allow_untested
@options.as_json
def command(
    project: Path,
    traces: tuple[Path, ...],
    out: Path | None,
    scene: Path | None,
    label: str,
    simulated: bool,
    jobs: int | None,
    scheduler: str | None,
    allow_inconclusive: bool,
    allow_untested: bool,
    as_json: bool,
) -> None:

    def tell(trace: str, requirement: str, failure: Failure) -> None:
        objects = "".join(f", {variable} = {id}" for variable, id in failure.binding.items())
        cause = f"triggered at {round(failure.triggered, 6)} s{objects}"
        line = f"{trace}: {requirement} violated ({cause}): {failure.reason}"
        print(line, file=sys.stderr if as_json else sys.stdout, flush=True)

    if out:
        withdraw_earlier(OutputFolder(out))
    opened, live = shell.opened(project), any(map(is_stream, traces))
    is_one_file = len(traces) == 1 and not traces[0].is_dir()
    errors: tuple[Diagnostic, ...] = ()
    try:
        with nullcontext() if live else show_progress("evaluate") as progress:
            results = evaluate_traces(
                opened,
                traces,
                out=out,
                scene=scene,
                label=label,
                simulated=simulated,
                jobs=jobs,
                scheduler=scheduler,
                allow_inconclusive=allow_inconclusive,
                allow_untested=allow_untested,
                on_failure=tell if live else None,
                progress=None if is_one_file else progress,
            )
    except PartlyJudgedError as error:
        results, errors = error.results, error.diagnostics
    if out:
        shell.tell_of_report(out)
    shell.conclude(
        results, as_json=as_json, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested, errors=errors
    )
