"""The shell of `situate report`."""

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
    with shell.working_on(project, replacing=out) as (opened, progress):
        results = write_report(
            opened,
            out=out,
            sut=sut,
            allow_inconclusive=allow_inconclusive,
            allow_untested=allow_untested,
            progress=progress,
        )
    shell.tell_of_report(out)
    shell.conclude(results, as_json=as_json, allow_inconclusive=allow_inconclusive, allow_untested=allow_untested)
