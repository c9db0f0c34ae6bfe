"""Puts a suite into an output folder, in place of the one before."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from situate.base.diagnostic import InputError
from situate.campaign.pipeline import GeneratedSuite, Request
from situate.campaign.verdicts import StoredVerdicts
from situate.campaign.workspace import Workspace
from situate.model.timed import is_timed
from situate.project.loader import Project
from situate.store.folder import OutputFolder


def generate_suite(workspace: Workspace, request: Request) -> GeneratedSuite[Any]:
    folder = workspace.folder
    workspace.pipeline.check_request(request)
    with folder.lock():
        before, old_goals = folder.suite.ids(), folder.suite.goals()
        # While the model is the same, a run may time these very tests again, and then reuses their runs.
        timed = set(filter(is_timed, before)) if has_current_suite(workspace) else set()
        suite = workspace.pipeline.generate(folder, request, workspace.seed, workspace.progress)
        tests = {*suite.tests, *(timed if times_encounters(workspace) else ())}
        if tests != set(before):
            folder.note_change("the suite has changed")
        if not request.goals:
            drop_other_tests(workspace.project, folder, tests, made_from=old_goals.model if old_goals else "")
    return suite


def drop_other_tests(project: Project, folder: OutputFolder, suite: Collection[str], made_from: str = "") -> None:
    """Deletes our tests that are not in the suite, with their runs. One with a failing run is only retired.

    `made_from` is the digest of their model, if it is known.
    """
    verdicts = StoredVerdicts(project, folder)
    for test in folder.suite.ids(retired=True):
        if test in suite or not folder.suite.is_unedited(test):
            continue
        for run in folder.runs.ids(test=test):
            if not verdicts.has_failed(run):
                folder.runs.delete(run)
        if not folder.runs.ids(test=test):
            folder.suite.delete(test)
        elif not folder.suite.is_retired(test):
            folder.suite.retire(test, made_from)


def earlier_failures(workspace: Workspace) -> list[str]:
    """The retired tests that the system has failed, and that can be run again as they are.

    One of another model is not among them, as the change may have been made to rule it out.
    """
    folder, config = workspace.folder, workspace.setup.config
    tests = []
    for test in folder.suite.retired_from(workspace.project.digest):
        if folder.runs.ids(config.sut_name, test):
            with suppress(InputError):  # it was placed for another simulator
                workspace.pipeline.trials(folder, config, test, None, workspace.seed)
                tests.append(test)
    return tests


def has_current_suite(workspace: Workspace) -> bool:
    """Whether the folder's tests were made from the present model."""
    goals = workspace.folder.suite.goals()
    return goals is not None and goals.model == workspace.project.digest


def times_encounters(workspace: Workspace) -> bool:
    """Whether the folder's suite is one to which a run adds timed tests."""
    goals = workspace.folder.suite.goals()
    return workspace.project.specification.has_traffic and goals is not None and "encounters" in goals.strategies


def holds_tests(workspace: Workspace, names: Sequence[str]) -> bool:
    """Whether these tests need not be generated again."""
    if not has_current_suite(workspace):
        return False
    suite = workspace.folder.suite
    ids = suite.ids_by_name(names)
    # A retired test may be of an older model, where its name meant another test.
    is_retired_name = any(name in ids and ids[name] != name and suite.is_retired(ids[name]) for name in names)
    return not is_retired_name and all(name in ids and suite.is_unedited(ids[name]) for name in names)
