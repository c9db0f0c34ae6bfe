"""What the searches start from: a project of scenes, its tests, and an evaluator."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from situate.base.diagnostic import InputError
from situate.campaign.pipeline import Request
from situate.campaign.scenes import ScenePipeline
from situate.campaign.suite import generate_suite, has_current_suite
from situate.campaign.workspace import Workspace
from situate.model.context import AbstractTest
from situate.search.evaluator import Evaluator, check_budget


def require_scenes(workspace: Workspace) -> ScenePipeline:
    return workspace.scenes("a project with a net has no scenes to simulate", "use 'situate protocol run'")


def require_tunable(workspace: Workspace) -> None:
    require_scenes(workspace)
    config = workspace.setup.config
    if not config.sut.tunable:
        hint = f"give ranges, as in tunable = {{ {next(iter(config.sut.parameters), 'NAME')} = [LOW, HIGH] }}"
        raise InputError.at(workspace.project.settings_file, f"sut.{config.sut_name} has no tunable parameters", hint)


@contextmanager
def open_evaluator(workspace: Workspace, search: str, budget: int) -> Iterator[Evaluator]:
    """Only the search's own folder is locked, so different searches can share an output folder."""
    require_scenes(workspace)
    check_budget(budget)
    evaluator = Evaluator(workspace, workspace.folder.search(search), budget)
    with evaluator.opened():
        yield evaluator


def tests_of(workspace: Workspace, names: Sequence[str]) -> list[AbstractTest]:
    """The folder's tests, or those with these ids or written names. It gets new ones if the model has changed."""
    if not has_current_suite(workspace):
        generate_suite(workspace, Request())
    suite = workspace.folder.suite
    ids = suite.select(names) or suite.ids()
    tests = require_scenes(workspace).abstract_tests(workspace.folder, dict.fromkeys(ids))
    if not tests:
        raise InputError.at(workspace.folder.path, "there are no tests here", "make some with 'situate generate'")
    return list(tests.values())
