"""Runs seeded faults against a generated suite and its random partner, until each suite first detects them."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from situate.campaign.executor import Executor
from situate.campaign.judging import TraceJudge
from situate.campaign.placing import renderer_of
from situate.campaign.scene_player import SceneTrial
from situate.campaign.trial import Trial
from situate.campaign.workspace import Workspace
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.oracle.judge import judge
from situate.oracle.obligations import obligations
from situate.search.assessment import METRICS, SIDES, WHOLE, Fault, Size
from situate.search.baseline import cut_down
from situate.search.evaluator import Candidate, Evaluator, score_run
from situate.search.score import Score
from situate.simulate.job import Job
from situate.simulate.runner import decode_records

K = TypeVar("K", bound=Hashable)
Pair = tuple[Scene, Scene]
"""A generated test's scene, and its random partner's."""


@dataclass(frozen=True)
class ReferenceRun:
    scene: Scene
    reference: Score  # of the system without a fault

    def violated(self, score: Score) -> list[str]:
        """What the fault is to blame for."""
        return [name for name in score.violated if name not in self.reference.violated]

    def crash(self, score: Score) -> str | None:
        """An event that finds no room is not the fault's doing, even if the subject stands in its way."""
        return None if self.reference.error or score.is_setup_error else score.error

    def detects(self, score: Score) -> bool:
        return not self.reference.error and bool(self.violated(score) or self.crash(score))


Suites = dict[tuple[str, str, int], list[ReferenceRun]]
"""By what the suite is cut down to, its side, and the number of its seed."""


def reference_suites(workspace: Workspace, executor: Executor, seeds: Sequence[Sequence[Pair]]) -> Suites:
    """Runs the system as it is. A suite that is cut down keeps the random partners of its tests."""
    renderer = renderer_of(workspace.project, executor.config.simulation.target_name)
    suites: Suites = {}
    done, total = 0, len(SIDES) * sum(map(len, seeds))
    for number, pairs in enumerate(seeds):
        scenes: dict[tuple[str, int], Scene] = {}
        for index, pair in enumerate(pairs):
            scenes |= {(side, index): scene for side, scene in zip(SIDES, pair, strict=True)}
        jobs = ((key, Job(scene, renderer.render(scene) if renderer else {})) for key, scene in scenes.items())
        cases: dict[tuple[str, int], ReferenceRun] = {}
        covered: dict[int, tuple[str, ...]] = {}
        for (side, index), run in executor.run(((key, SceneTrial(job)) for key, job in jobs), _score_and_obligations):
            score, met = run.result
            cases[side, index] = ReferenceRun(scenes[side, index], score)
            if side == "generated" and not score.error:
                covered[index] = met
            done += 1
            workspace.progress("reference", done, total)
        seconds = [cases["generated", index].reference.duration for index in range(len(pairs))]
        for cut, indices in _cuts(executor.config.specification, covered, seconds).items():
            for side in SIDES:
                suites[cut, side, number] = [cases[side, index] for index in indices]
    return suites


def _score_and_obligations(trace_judge: TraceJudge, trial: Trial, trace: bytes) -> tuple[Score, tuple[str, ...]]:
    score = score_run(trace_judge, trial, trace)
    return score, () if score.error else judge(trace_judge.specification, decode_records(trace)).covered


def _cuts(
    specification: Specification, covered: Mapping[int, Sequence[str]], seconds: list[float]
) -> dict[str, list[int]]:
    """The tests of the whole suite, and of a small one for each metric. A metric subsumes those before it."""
    metric_of = {one.name: one.metric for one in obligations(specification)}
    cuts = {WHOLE: list(range(len(seconds)))}
    for rank, metric in enumerate(METRICS, 1):
        counted: dict[int, Collection[str]] = {}
        for index, names in sorted(covered.items()):
            counted[index] = [name for name in names if metric_of.get(name) in METRICS[:rank]]
        cuts[metric] = cut_down(counted, seconds)
    return cuts


def sizes(suites: Suites) -> dict[str, dict[str, list[Size]]]:
    return _nested(
        {
            key: Size(
                tests=len(cases),
                seconds=sum(case.reference.duration for case in cases),
                failing=sum(bool(case.reference.error or case.reference.violated) for case in cases),
            )
            for key, cases in suites.items()
        }
    )


def try_fault(evaluator: Evaluator, suites: Suites, fault: Fault) -> Fault:
    """The fault with what became of it. One that crashes even in the plainest test tells nothing about a suite."""
    sound = (case for cases in suites.values() for case in cases if not case.reference.error)
    plainest = min(sound, key=lambda case: (len(case.scene.events), len(case.scene.objects), case.reference.duration))
    for score in evaluator.run([Candidate(plainest.scene)]):
        crash = plainest.crash(score)
        if crash:
            return replace(fault, status="crashes", error=crash)
    stops, runs = _first_detections(evaluator, suites)
    if len(stops) < len(suites):
        return fault
    caught = [(case, score) for case, score in runs if case.detects(score)]
    if not caught:
        differs = any(score != case.reference for case, score in runs)
        return replace(fault, status="undetected" if differs else "unseen", first=_nested(stops))
    return replace(
        fault,
        status="detected",
        requirements=tuple(sorted({name for case, score in caught for name in case.violated(score)})),
        error=next(filter(None, (case.crash(score) for case, score in caught)), None),
        first=_nested(stops),
    )


def _first_detections(
    evaluator: Evaluator, suites: Mapping[K, Sequence[ReferenceRun]]
) -> tuple[dict[K, int | None], list[tuple[ReferenceRun, Score]]]:
    """How many tests each suite took to detect the fault, or None; and all runs. Those past the budget are left out.

    The suites advance side by side, in strides that grow with the work done and do not depend on the workers.
    """
    found: dict[K, int | None] = {}
    runs: list[tuple[ReferenceRun, Score]] = []
    start = 0
    while len(found) < len(suites):
        end = start + 1 + start // 8
        batch = list(_stride({key: cases for key, cases in suites.items() if key not in found}, start, end))
        scores = evaluator.run(Candidate(case.scene) for _, _, case in batch)
        for (key, count, case), score in zip(batch, scores, strict=False):
            runs.append((case, score))
            if case.detects(score):
                found.setdefault(key, count)
        if len(scores) < len(batch):
            break
        found |= {key: None for key, cases in suites.items() if key not in found and end >= len(cases)}
        start = end
    return {key: found[key] for key in suites if key in found}, runs


def _stride(suites: Mapping[K, Sequence[ReferenceRun]], start: int, end: int) -> Iterator[tuple[K, int, ReferenceRun]]:
    for key, cases in suites.items():
        yield from ((key, count, case) for count, case in enumerate(cases[start:end], start + 1))


def _nested(values: Mapping[tuple[str, str, int], K]) -> dict[str, dict[str, list[K]]]:
    nested: dict[str, dict[str, list[K]]] = {}
    for (cut, side, _), value in values.items():
        nested.setdefault(cut, {}).setdefault(side, []).append(value)
    return nested
