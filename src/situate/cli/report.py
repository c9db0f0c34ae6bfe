"""The shell of `situate report`."""

import sys

from situate.cli import shell
from situate.commands.report import write_report


def command(
    project: shell.ProjectArgument,
    out: shell.Out = shell.DEFAULT_OUT,
    sut: shell.LastSut = None,
    allow_inconclusive: shell.AllowInconclusive = False,
    allow_untested: shell.AllowUntested = False,
    as_json: shell.Json = False,
) -> None:
    """Judge the runs in an output folder, and write results.json, junit.xml and report.html."""
    opened = shell.opened(project)
    with shell.progress_bar() as progress:
        results = write_report(
            opened,
            out=out,
            sut=sut,
            allow_inconclusive=allow_inconclusive,
            allow_untested=allow_untested,
            progress=progress,
        )
    print(f"report: {out / 'report.html'}", file=sys.stderr)
    shell.conclude(results, as_json=as_json, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
