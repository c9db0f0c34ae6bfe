"""Sums up judged traces. It loads nothing that runs a test, so that `evaluate` starts quickly."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from situate.base.today import today
from situate.campaign.proofs import GoalKeeper, check_proof, trusted_outcomes
from situate.campaign.scene_goals import SceneGoals
from situate.campaign.unmoved import unmoved_requirements
from situate.coverage.summary import summarise
from situate.model.verdict import Origin, TraceResult, Verdict
from situate.oracle.foregone import why_foregone
from situate.project.loader import Project
from situate.store.folder import OutputFolder
from situate.store.layout import RunId
from situate.store.results import Flaky, Results, Source, Standing


def results_of(project: Project, traces: Iterable[TraceResult], folder: OutputFolder | None = None) -> Results:
    """The verdicts summed up, with the coverage of these traces and of the folder's tests."""
    keeper, specification = _goal_keeper(project), project.specification
    goals = folder.suite.goals() if folder else None
    outcomes = trusted_outcomes(keeper, goals)
    traces = _named(map(_with_source, traces), folder)
    coverage = summarise(
        specification,
        tests=keeper.counted(folder.suite.read_all() if folder else (), goals),
        outcomes=outcomes,
        traces=traces,
        more=keeper.own_goals(goals.goals if goals else ()),  # also untrusted ones: fewer goals are easier to cover
        on_doubt=partial(check_proof, keeper, folder.path if folder else Path()),
    )
    standings = standings_of(project, keeper.checks, traces)
    unmoved = unmoved_requirements(specification, (trace.motion for trace in traces))
    # What the results say of the system holds for the folder's own runs. Recordings may be of any.
    credited = [trace for trace in traces if RunId.of_trace(trace.path)] or traces
    return Results(
        date=today(),
        project=project.folder.resolve().name,
        model=project.digest,
        seed=goals.seed if goals else None,
        sut=_common(trace.sut for trace in credited),
        simulator=next((trace.simulator for trace in credited if trace.simulator), None),
        narrowed=goals.narrowed if goals else "",
        unmoved=tuple(name for name in unmoved if not standings[name].violated),
        requirements=standings,
        sources=_sources(project, standings, traces),
        criteria=coverage.criteria,
        coverage=coverage,
        flaky=flaky_tests(traces),
        traces=traces,
    )


def standings_of(project: Project, checks: Mapping[str, str], traces: Sequence[TraceResult]) -> dict[str, Standing]:
    """Of each requirement, and of each of the pipeline's `checks`."""
    headings = {name: (one.title, one.tags) for name, one in project.specification.requirements.items()}
    headings |= {name: (title, ()) for name, title in checks.items()}
    standings = {}
    for name, (title, tags) in headings.items():
        standings[name] = replace(standing_of(project, name, traces), title=title, tags=tags)
    return standings


def standing_of(project: Project, name: str, traces: Sequence[TraceResult]) -> Standing:
    """Without its title and tags."""
    judgements = [trace.requirements[name] for trace in traces if name in trace.requirements]
    counts = Counter(judgement.verdict for judgement in judgements)
    excusers = [judgement.excused_by for judgement in judgements if judgement.excused_by]
    why_untested = ""
    if counts["satisfied"] and _is_foregone(name, traces):
        counts["untriggered"] += counts.pop("satisfied")
        why_untested = why_foregone(project.specification, project.specification.requirements[name])
    elif excusers and not (counts["satisfied"] or counts["violated"]):
        why_untested = f"it was excused in {len(excusers)} of the traces, as {excusers[0]} was broken"
    worst_first: tuple[Verdict, ...] = ("violated", "inconclusive", "satisfied", "untriggered")
    return Standing(
        verdict=next((verdict for verdict in worst_first if counts[verdict]), "untriggered"),
        violated=counts["violated"],
        inconclusive=counts["inconclusive"],
        satisfied=counts["satisfied"],
        untriggered=counts["untriggered"],
        excused=len(excusers),
        why_untested=why_untested,
    )


def _sources(project: Project, names: Collection[str], traces: Sequence[TraceResult]) -> tuple[Source, ...]:
    """Simulations first. `names` are the requirements'."""
    groups: dict[tuple[Origin, str], list[TraceResult]] = defaultdict(list)
    for trace in sorted(traces, key=lambda trace: trace.origin == "field"):
        assert trace.origin is not None
        groups[trace.origin, trace.label].append(trace)
    sources = []
    for (origin, label), own in groups.items():
        duration = round(sum(trace.duration for trace in own), 6)
        standings = {name: standing_of(project, name, own) for name in names}
        sources.append(Source(origin=origin, label=label, traces=len(own), duration=duration, requirements=standings))
    return tuple(sources)


def _is_foregone(name: str, traces: Sequence[TraceResult]) -> bool:
    """Whether no controller could have failed the requirement in any run, and no recording has a word on it."""
    for trace in traces:
        judgement = trace.requirements.get(name)
        is_run = trace.simulator is not None or trace.test is not None
        if judgement and not judgement.foregone and (is_run or judgement.verdict != "untriggered"):
            return False
    return True


def flaky_tests(traces: Iterable[TraceResult]) -> tuple[Flaky, ...]:
    """Repeats of one scene in which a requirement is violated, or the run fails, only at times."""
    seen: dict[tuple[str, str | None, str | None, str], Counter[str]] = defaultdict(Counter)
    for trace in traces:
        if not (trace.test and trace.sut):
            continue
        seen[trace.test, trace.sut, trace.scene, ""]["failed" if trace.error else "finished"] += 1
        for name, judgement in trace.requirements.items():
            if not trace.error or judgement.verdict == "violated":
                seen[trace.test, trace.sut, trace.scene, name][judgement.verdict] += 1
    return tuple(
        Flaky(*key, dict(sorted(counts.items())))
        for key, counts in seen.items()
        if len(counts) > 1 and ("violated" in counts or "failed" in counts)
    )


def _goal_keeper(project: Project) -> GoalKeeper:
    if project.system is None:
        return SceneGoals(project)
    from situate.campaign.nets import NetPipeline

    return NetPipeline(project)


def _with_source(trace: TraceResult) -> TraceResult:
    """With its origin, and with a label unless it has one. Nothing makes a field recording of a simulated run."""
    is_own_run = RunId.of_trace(trace.path) is not None
    is_run = is_own_run or trace.simulator is not None or trace.test is not None
    origin = "simulation" if is_run else trace.origin or "field"
    if is_run:
        whose = f" of {trace.sut}" if trace.sut else ""
        where = f" in {trace.simulator}" if trace.simulator else ""
        label = f"{'runs' if is_own_run else 'saved runs'}{whose}{where}"
    else:
        label = "recordings"
    return replace(trace, origin=origin, label=trace.label or label)


def _named(traces: Iterable[TraceResult], folder: OutputFolder | None) -> tuple[TraceResult, ...]:
    """The folder's runs get the written names of their tests."""
    names: dict[str, tuple[str, ...]] = {}
    named = []
    for trace in traces:
        run = RunId.of_trace(trace.path)
        if folder and run:
            if run.test not in names:
                names[run.test] = folder.suite.names_of(run.test)
            trace = replace(trace, names=names[run.test])
        named.append(trace)
    return tuple(named)


def _common(values: Iterable[str | None]) -> str | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None
