"""Writes an output folder's results for programs, for CI and for people; or says there why there are none."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from situate.base.diagnostic import InputError
from situate.project.loader import Project
from situate.report.junit import Waivers, junit
from situate.store.folder import OutputFolder
from situate.store.results import Results

_WHAT_NEXT = "'situate report' judges the runs that have finished"
_NOT_FINISHED = f"the command is still at work, or was cancelled or killed; {_WHAT_NEXT}"
_NOT_STARTED = "the command was refused for its project or its options, or was stopped as it read them"


def withdraw(folder: OutputFolder, reason: str = _NOT_FINISHED, sut: str | None = None) -> None:
    """Leaves results that do not pass, and a JUnit file with this one error."""
    folder.withdraw_results(reason, sut=sut, junit=junit(Results(unfinished=reason), Waivers()))


def withdraw_earlier(folder: OutputFolder) -> None:
    """The first step of a command that replaces a folder's results: even reading the project may fail, or be killed."""
    if folder.has_any_report():
        with folder.lock():
            withdraw(folder, _NOT_STARTED)


@contextmanager
def replacing_results(folder: OutputFolder) -> Iterator[None]:
    """Around a command that ends by publishing. It holds the folder, which shows no pass until then."""
    with folder.lock():
        withdraw(folder)
        try:
            yield
        except BaseException as error:
            with suppress(InputError):  # the first error is the one to tell
                withdraw(folder, _why_stopped(error))
            raise


def publish(project: Project, folder: OutputFolder, results: Results, waivers: Waivers) -> None:
    write_verdicts(folder, results, waivers)
    write_page(project, folder, results)


def write_verdicts(folder: OutputFolder, results: Results, waivers: Waivers) -> None:
    folder.write_results(results, junit(results, waivers))


def write_page(project: Project, folder: OutputFolder, results: Results) -> None:
    from situate.report.html import report_page
    from situate.report.sources import sources_of

    folder.write_page(report_page(project.specification, results, sources_of(project, folder, results)))


def _why_stopped(error: BaseException) -> str:
    if isinstance(error, InputError):
        return f"the command stopped: {str(error).splitlines()[0]}".encode(errors="replace").decode()
    if isinstance(error, Exception):
        return f"the command stopped with {type(error).__name__}; {_WHAT_NEXT}"
    return f"the command was cancelled; {_WHAT_NEXT}"
