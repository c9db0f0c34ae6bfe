"""Runs seeded faults against a generated suite and its random partner, until each suite first detects them."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from situate.campaign.judging import TraceJudge
from situate.campaign.placing import renderer_of
from situate.campaign.scene_player import SceneTrial
from situate.campaign.trial import Trial
from situate.campaign.workspace import Workspace
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.oracle.judge import judge
from situate.oracle.obligations import obligations
from situate.search.assessing.assessment import METRICS, SIDES, WHOLE, Fault, Size
from situate.search.assessing.cutting import cut_down
from situate.search.assessing.reruns import Detection, FailureCheck, ReferenceRun, SoundSystem
from situate.search.evaluator import Candidate, Evaluator, score_run
from situate.search.score import Score
from situate.simulate.job import Job
from situate.simulate.runner import decode_records

K = TypeVar("K", bound=Hashable)


class Pair(NamedTuple):
    """A generated test's scene, and its random partner's."""

    label: str  # of the generated test
    generated: Scene
    random: Scene


Suites = dict[tuple[str, str, int], list[ReferenceRun]]
"""By what the suite is cut down to, its side, and the number of its seed."""


def reference_suites(workspace: Workspace, sound: SoundSystem, seeds: Sequence[Sequence[Pair]]) -> Suites:
    """Runs the system as it is. A suite that is cut down keeps the random partners of its tests."""
    executor = sound.rerunner.executor
    renderer = renderer_of(workspace.project, executor.config.simulation.target_name)
    suites: Suites = {}
    done, total = 0, len(SIDES) * sum(map(len, seeds))
    for number, pairs in enumerate(seeds):
        trials: dict[tuple[str, int], SceneTrial] = {}
        for index, pair in enumerate(pairs):
            for side, scene in zip(SIDES, (pair.generated, pair.random), strict=True):
                trials[side, index] = SceneTrial(Job(scene, renderer.render(scene) if renderer else {}))
        results = {}
        for key, run in executor.run(trials.items(), _score_and_obligations):
            results[key] = run.result
            done += 1
            workspace.progress("reference", done, total)
        cases: dict[tuple[str, int], ReferenceRun] = {}
        covered: dict[int, tuple[str, ...]] = {}
        for (side, index), trial in trials.items():
            label = pairs[index].label if side == "generated" else f"the random partner of {pairs[index].label}"
            score, met = sound.steadied(label, trial, results[side, index], _score_and_obligations, itemgetter(0))
            cases[side, index] = ReferenceRun(label, trial, score)
            if side == "generated" and not score.error:
                covered[index] = met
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


def try_fault(evaluator: Evaluator, check: FailureCheck, suites: Suites, fault: Fault) -> Fault:
    """The fault with what became of it. One that crashes even in the plainest test tells nothing about a suite."""
    sound = (case for cases in suites.values() for case in cases if not case.reference.error)
    plainest = min(sound, key=lambda case: (len(case.scene.events), len(case.scene.objects), case.reference.duration))
    for score in evaluator.run([Candidate(plainest.scene)]):
        detection = check.detection(plainest, score)
        if detection and detection.error:
            return replace(fault, status="crashes", error=detection.error)
    stops, runs = _first_detections(evaluator, check, suites)
    if check.has_stale_detections:  # the evaluator still has the runs, so only the checks are made anew
        stops, runs = _first_detections(evaluator, check, suites)
    fault = replace(fault, set_aside=check.set_aside)
    if len(stops) < len(suites):
        return fault
    detections = [detection for _, _, detection in runs if detection]
    if not detections:
        differs = any(score != case.reference for case, score, _ in runs)
        return replace(fault, status="undetected" if differs else "unseen", first=_nested(stops))
    return replace(
        fault,
        status="detected",
        requirements=tuple(sorted({name for detection in detections for name in detection.requirements})),
        error=next((detection.error for detection in detections if detection.error), None),
        first=_nested(stops),
    )


def _first_detections(
    evaluator: Evaluator, check: FailureCheck, suites: Mapping[K, Sequence[ReferenceRun]]
) -> tuple[dict[K, int | None], list[tuple[ReferenceRun, Score, Detection | None]]]:
    """How many tests each suite took to detect the fault, or None; and the runs. Those past the budget are left out.

    The suites advance side by side, in strides that grow with the work done and do not depend on the workers.
    """
    found: dict[K, int | None] = {}
    runs: list[tuple[ReferenceRun, Score, Detection | None]] = []
    start = 0
    while len(found) < len(suites):
        end = start + 1 + start // 8
        batch = list(_stride({key: cases for key, cases in suites.items() if key not in found}, start, end))
        scores = evaluator.run(Candidate(case.scene) for _, _, case in batch)
        for (key, count, case), score in zip(batch, scores, strict=False):
            if key in found:
                continue
            detection = check.detection(case, score)
            runs.append((case, score, detection))
            if detection:
                found[key] = count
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
