"""Makes a regression test of a test in an output folder."""

from situate.base.diagnostic import InputError
from situate.campaign.verdicts import StoredVerdicts
from situate.campaign.workspace import Workspace
from situate.model.verdict import TraceResult
from situate.store.kept import Kept, write_kept


def keep(workspace: Workspace, name: str, requirement: str | None) -> Kept:
    """The test is kept for `requirement`; by default for those that it violated, or else triggered."""
    project, folder, pipeline = workspace.project, workspace.folder, workspace.pipeline
    (test,) = folder.suite.select([name])
    if requirement is not None:
        project.require_known("requirement", [requirement], [*project.specification.requirements, *pipeline.checks])
    sut, verdicts = folder.system(workspace.sut), StoredVerdicts(project, folder)
    traces = [verdicts.of(run) for run in folder.runs.ids(sut, test)] if sut else []
    trace = None
    if traces:
        trace, requirements = _most_telling(traces, requirement)
    else:
        abstract = folder.suite.read(test, project.specification)
        aimed_at = pipeline.made_to_trigger(abstract) if abstract else ()
        requirements = tuple(name for name in aimed_at if requirement in (None, name))
    if not requirements:
        message = f"the test does not trigger {requirement or 'any requirement'}"
        hint = "a kept test must trigger its requirement"
        raise InputError.at(folder.suite.path(test), message, hint if traces else f"{hint}; a run of it may show one")
    kept = pipeline.keep(folder, test, trace, requirements)
    if kept.test.id not in project.kept:
        write_kept(project.folder, kept)
        return kept
    old, file = project.kept[kept.test.id]
    if old.scene.objects != kept.scene.objects:
        raise InputError.at(file, "the test is kept already, in another scene", "delete this file to keep it anew")
    return old


def _most_telling(traces: list[TraceResult], requirement: str | None) -> tuple[TraceResult, tuple[str, ...]]:
    """The first run that violates requirements, or else that triggers some; and those requirements."""
    for verdicts in ("violated",), ("satisfied", "inconclusive"):
        for trace in traces:
            judged = trace.requirements.items()
            names = tuple(name for name, one in judged if one.verdict in verdicts and requirement in (None, name))
            if names:
                return trace, names
    return traces[0], ()
