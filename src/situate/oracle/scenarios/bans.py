"""Rewrites the paths of a ban so that they match at each moment at which something that they read comes to suit them.

The engine matches an `interim` anew only when it comes to hold, and a step that lets time pass only from its cursor.
That alone would miss `neg { interim F; hold G for 2 s }` where G begins while F holds already, and
`neg { neg for 1 s { m() } }` for any silence but the first. Repeated values still make no difference.
"""

from collections.abc import Iterator
from dataclasses import replace

from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.model.scenario import Interim, Let, Lifeline, MessageStep
from situate.oracle.scenarios.outlines import names_in
from situate.semantics import paths as p
from situate.semantics.paths import Path, PathStep


def ways_to_break(path: Path) -> Iterator[Path]:
    """The path, and if it opens by letting time pass, the path behind whatever can give that a new chance."""
    path = _with_what_follows(p.without_opening_consider(path))
    yield path
    first = path.steps[0]
    if isinstance(first, p.Watch) and first.duration is not None:
        for step in dict.fromkeys(_new_chances(first)):
            yield replace(path, steps=(step, *path.steps))


def _new_chances(watch: p.Watch) -> Iterator[PathStep]:
    """Each message that it names, and the end of each condition in it."""
    anyone = Lifeline(name="")
    own: set[str] = set()  # the names that its steps declare, which mean nothing outside it
    for step in p.all_steps(watch.paths):
        if isinstance(step, MessageStep):
            yield MessageStep(name=step.name, sender=anyone, receiver=anyone)
        elif isinstance(step, Interim) and own.isdisjoint(names_in(e.Exists(step.fragment))):
            yield Interim(fragment=Fragment((), (e.Not(e.Exists(step.fragment)),)))
        own.update(variable.name for variable in p.declared(step))
        own.update(p.remembered(step))


def _with_what_follows(path: Path) -> Path:
    """Each `interim` also waits for what the guards and `hold`s right behind it demand at once."""
    steps: list[PathStep] = []
    for index, step in enumerate(path.steps):
        if isinstance(step, Interim):
            conditions = (*step.fragment.conditions, *_demanded_at_once(path.steps[index + 1 :]))
            steps.append(replace(step, fragment=Fragment(step.fragment.variables, conditions)))
        elif isinstance(step, p.Together):
            steps.append(replace(step, branches=tuple(map(_with_what_follows, step.branches))))
        else:
            steps.append(step)
    return replace(path, steps=tuple(steps))


def _demanded_at_once(steps: tuple[PathStep, ...]) -> Iterator[Expression]:
    """The conditions without which these steps get nowhere from their cursor."""
    next_is_message = isinstance(next(filter(p.waits, steps), None), MessageStep)
    remembered: set[str] = set()
    for step in steps:
        conditions = []
        if isinstance(step, Let):
            remembered.add(step.name)
        elif isinstance(step, p.Guard):
            conditions.append(step.condition)
        elif isinstance(step, p.Watch) and (next_is_message or not step.lenient):
            for path in step.paths:
                first, *others = path.steps
                if isinstance(first, Interim) and not (others or first.fragment.variables):
                    conditions.append(e.Not(e.all_of(first.fragment.conditions)))
        # A value that is remembered on the way is not known yet where the `interim` is read.
        yield from (condition for condition in conditions if remembered.isdisjoint(names_in(condition)))
        if p.waits(step):
            return
