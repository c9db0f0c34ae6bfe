"""Counts anew what a folder's tests tick ahead of their runs, where their own lists cannot be trusted."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.coverage.goal import GoalsFile
from situate.model.context import AbstractTest
from situate.model.expression import is_spatial
from situate.project.loader import Project


def recounted(project: Project, tests: Iterable[AbstractTest], goals: GoalsFile | None) -> Iterator[AbstractTest]:
    """Tests of an older model, and those that list no goals, are placed and rehearsed again.

    One that no longer fits the ontology, the hard constraints or the base scene ticks nothing.
    """
    count = cache(lambda: _counter(project, goals.seed if goals else 0))
    for test in tests:
        is_current = test.goals and goals and goals.model == project.digest
        yield test if is_current else replace(test, goals=count()(test))


def _counter(project: Project, seed: int) -> Callable[[AbstractTest], tuple[str, ...]]:
    from situate.generate.suite import Suite, SuiteOptions
    from situate.semantics.matcher import evaluate
    from situate.semantics.world import world_of
    from situate.store.validation import misfits

    specification = project.specification
    suite = Suite(specification, SuiteOptions(seed=seed, duration=project.settings.simulation.duration))

    def count(test: AbstractTest) -> tuple[str, ...]:
        if any(misfits(test, specification)):
            return ()
        world = world_of(specification, test)
        broken = [
            one
            for one in specification.constraints.values()
            if (one.name in test.violates if is_spatial(one.condition) else not evaluate(world, one.condition))
        ]
        if any(one.hard for one in broken):
            return ()
        with suppress(InputError):
            adopted = suite.adopt(replace(test, violates=tuple(one.name for one in broken)))
            return adopted.goals if isinstance(adopted, AbstractTest) else ()
        return ()

    return count
