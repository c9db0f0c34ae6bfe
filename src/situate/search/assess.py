"""Runs seeded faults against a generated suite and its random partner, until each suite first detects them."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from situate.campaign.workers import Workers
from situate.model.scene import Scene
from situate.oracle.judge import judge
from situate.oracle.obligations import obligations
from situate.search.assessment import METRICS, SIDES, WHOLE, Fault, Size
from situate.search.baseline import cut_down
from situate.search.evaluator import Candidate, Evaluator
from situate.search.score import Score, score_trace
from situate.simulate.job import Job, RunConfig
from situate.simulate.runner import decode_records
from situate.targets.render import Renderer

K = TypeVar("K", bound=Hashable)
Pair = tuple[Scene, Scene]
"""A generated test's scene, and its random partner's."""

NOT_SET_UP = "the scene was not set up as planned"


@dataclass(frozen=True)
class Case:
    scene: Scene
    reference: Score  # of the system without a fault

    def violated(self, score: Score) -> list[str]:
        """What the fault is to blame for."""
        return [name for name in score.violated if name not in self.reference.violated]

    def crash(self, score: Score) -> str | None:
        """An event that finds no room is not the fault's doing, even if the subject stands in its way."""
        return None if self.reference.error or NOT_SET_UP in (score.error or "") else score.error

    def detects(self, score: Score) -> bool:
        return not self.reference.error and bool(self.violated(score) or self.crash(score))


Suites = dict[tuple[str, str, int], list[Case]]
"""By what the suite is cut down to, its side, and the number of its seed."""


def reference_suites(
    config: RunConfig,
    renderer: Renderer | None,
    workers: Workers,
    seeds: Sequence[Sequence[Pair]],
    done: Callable[[], None],
) -> Suites:
    """Runs the system as it is. A suite that is cut down keeps the random partners of its tests."""
    specification, suites = config.specification, Suites()
    metrics = {one.name: one.metric for one in obligations(specification)}
    for number, pairs in enumerate(seeds):
        scenes = {(side, index): one for index, pair in enumerate(pairs) for side, one in zip(SIDES, pair, strict=True)}
        jobs = ((key, Job(scene, renderer.render(scene) if renderer else {})) for key, scene in scenes.items())
        cases, covered = dict[tuple[str, int], Case](), dict[int, tuple[str, ...]]()
        for (side, index), outcome in workers.run(jobs):
            scene = scenes[side, index]
            cases[side, index] = case = Case(scene, score_trace(specification, outcome.trace, scene.subject))
            if side == "generated" and not case.reference.error:
                covered[index] = judge(specification, decode_records(outcome.trace)).covered
            done()
        seconds = [cases["generated", index].reference.duration for index in range(len(pairs))]
        cuts = {WHOLE: list(range(len(pairs)))}
        for rank, metric in enumerate(METRICS, 1):  # each subsumes those before it
            cuts[metric] = cut_down(
                {at: [name for name in names if metrics.get(name) in METRICS[:rank]] for at, names in covered.items()},
                seconds,
            )
        for cut, places in cuts.items():
            suites |= {(cut, side, number): [cases[side, index] for index in places] for side in SIDES}
    return suites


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
        if crash := plainest.crash(score):
            return replace(fault, status="crashes", error=crash)
    stops, runs = _first(evaluator, suites)
    if len(stops) < len(suites):
        return fault
    caught = [(case, score) for case, score in runs if case.detects(score)]
    differs = any(score != case.reference for case, score in runs)
    return replace(
        fault,
        status="detected" if caught else "undetected" if differs else "unseen",
        requirements=tuple(sorted({name for case, score in caught for name in case.violated(score)})),
        error=next(filter(None, (case.crash(score) for case, score in caught)), None),
        first=_nested(stops),
    )


def _first(
    evaluator: Evaluator, suites: Mapping[K, Sequence[Case]]
) -> tuple[dict[K, int | None], list[tuple[Case, Score]]]:
    """How many tests each suite took to detect the fault, or None; and all runs. Those past the budget are left out.

    The suites advance side by side, in strides that grow with the work done and do not depend on the workers.
    """
    found, runs, start = dict[K, int | None](), list[tuple[Case, Score]](), 0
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


def _stride(suites: Mapping[K, Sequence[Case]], start: int, end: int) -> Iterator[tuple[K, int, Case]]:
    for key, cases in suites.items():
        yield from ((key, count, case) for count, case in enumerate(cases[start:end], start + 1))


def _nested(values: Mapping[tuple[str, str, int], K]) -> dict[str, dict[str, list[K]]]:
    nested: dict[str, dict[str, list[K]]] = {}
    for (cut, side, _), value in values.items():
        nested.setdefault(cut, {}).setdefault(side, []).append(value)
    return nested
