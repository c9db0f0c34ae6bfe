"""Writes an output folder's results for programs, for CI and for people; or says there why there are none."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from situate.base.diagnostic import InputError
from situate.campaign.judging import open_judged
from situate.model.trace import Record
from situate.model.verdict import TraceResult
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
    """With what the searches have left in the folder for this model."""
    from situate.report.html import Sources, report_page
    from situate.search.explaining.explanation import Explanation
    from situate.search.falsified import Falsified
    from situate.search.shrinking.shrunk import Shrinkage
    from situate.search.table import SearchHistory

    shrinkage = folder.search("shrink").summary(Shrinkage)
    search = folder.search("falsify").summary(Falsified)
    falsified: Counter[str] = Counter()
    if search and search.model == project.digest and results.sut in (None, search.sut):
        for failure in search.failures:
            falsified.update(failure.violated.keys())
    histories = [inner.history(SearchHistory) for inner in folder.searches()]
    explanations: list[Explanation] = []
    for inner in (folder, *folder.searches()):
        explanations += inner.explanations(Explanation)
    sources = Sources(
        str(project.folder),
        str(folder.path),
        folder.suite.read_all(),
        partial(_records, project, folder),
        shrunk=shrinkage.cases if shrinkage and shrinkage.model == project.digest else (),
        histories=[history for history in histories if history],
        explanations=explanations,
        falsified=falsified,
        falsify_out=str(folder.search("falsify").path),
    )
    folder.write_page(report_page(project.specification, results, sources))


def _records(project: Project, folder: OutputFolder, trace: TraceResult) -> Iterator[Record]:
    """Nothing, if the trace is gone."""
    with suppress(InputError):
        yield from open_judged(project, folder.path, trace).records()


def _why_stopped(error: BaseException) -> str:
    if isinstance(error, InputError):
        return f"the command stopped: {str(error).splitlines()[0]}".encode(errors="replace").decode()
    if isinstance(error, Exception):
        return f"the command stopped with {type(error).__name__}; {_WHAT_NEXT}"
    return f"the command was cancelled; {_WHAT_NEXT}"
