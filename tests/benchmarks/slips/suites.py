"""The suites that are compared, as placed tests in their order of running."""

from collections.abc import Iterable, Iterator
from itertools import count

from situate.campaign.pipeline import Request
from situate.campaign.placing import renderer_of
from situate.campaign.scene_suite import abstract_tests
from situate.campaign.workspace import ignore_progress
from situate.generate.encounters.rounds import TIMED_TESTS, rounds
from situate.generate.encounters.search import EncounterSearch
from situate.model.context import AbstractTest
from situate.placement.scene import Placer, Unplaceable
from situate.project.loader import Project
from situate.search.assessing.baseline import matched
from situate.simulate.job import Job
from situate.simulate.runner import decode_records
from tests.benchmarks.slips import cache
from tests.benchmarks.slips.runs import Runner

BATCH = 200
"""Random tests are drawn so many at a time, each batch with a seed of its own."""

Placed = tuple[AbstractTest, Job | None]
"""A test that cannot be placed has no job."""


def generated(project: Project, request: Request, seed: int) -> list[AbstractTest]:
    key = cache.key_of(project.written, cache.source_digest(), request, seed)
    if cache.recall(key, list[AbstractTest]) is None:
        cache.remember(key, abstract_tests(project, request, seed, (), ignore_progress)[0])
    return cache.recall(key, list[AbstractTest])


def default_suite(project: Project, seed: int) -> Iterator[Placed]:
    return placed(project, generated(project, Request(), seed), seed)


def timed_suite(project: Project, seed: int, runner: Runner, slip: str | None) -> Iterator[Placed]:
    """The default suite of a traffic project, with the tests timed from this slip's runs, or from the sound ones."""
    search = EncounterSearch(project.specification, seed, project.settings.simulation.duration)
    for tests in rounds(search, generated(project, Request(), seed), TIMED_TESTS):
        for test, job in placed(project, tests, seed):
            yield test, job
            if job:
                trace, result = runner.played(job, slip)
                search.learn(test, job.scene, decode_records(trace), result)


def random_suite(project: Project, seed: int) -> Iterator[Placed]:
    """It has no end."""
    for batch in count(1000 * seed):
        yield from placed(project, generated(project, Request(strategies=["random"], budget=BATCH), batch), batch)


def matched_suite(project: Project, seed: int) -> Iterator[Placed]:
    """The baseline of `assess`: for each test of the default suite, a random one as long and with as many events."""
    base = project.specification.base
    usual = base.duration if base and base.duration is not None else project.settings.simulation.duration
    default = generated(project, Request(), seed)
    drawn = generated(project, Request(strategies=["random"], budget=len(default)), seed)
    return placed(project, matched(project.specification, default, drawn, usual, seed), seed)


def placed(project: Project, tests: Iterable[AbstractTest], seed: int) -> Iterator[Placed]:
    renderer = renderer_of(project, project.settings.simulation.target_name)
    for test in tests:
        try:
            scene = next(Placer(project.specification, test).samples(seed, 1))
        except Unplaceable:
            yield test, None
            continue
        yield test, Job(scene, renderer.render(scene) if renderer else {}, is_generated=not test.names)
