"""The outline of a path: what it demands from any cursor, whatever its variables stand for.

Where missing data leaves open when a step matched, the rest of the path is followed in outline from the gap's start.
An outline only waits, so the earliest cursor is its best one: if it does not complete, no way through the path does.
"""

from dataclasses import replace

from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.model.scenario import Final, Interim, Lifeline, MessageStep
from situate.semantics import paths as p
from situate.semantics.paths import Path, PathStep

_SKIPPED = p.Forget(names=())


def outline(steps: tuple[PathStep, ...], unknown: set[str]) -> tuple[PathStep, ...]:
    """A step for each step, so that their indices compare. None declares a name or uses an `unknown` one."""
    unknown = set(unknown)
    outlined = []
    for step in steps:
        outer = frozenset(unknown)
        unknown.update(variable.name for variable in p.declared(step))
        unknown.update(p.remembered(step))
        match step:
            case MessageStep():
                outlined.append(_message(step, unknown))
            case Interim() | Final() if outer.isdisjoint(names_in(e.Exists(step.fragment))):
                outlined.append(replace(step, fragment=Fragment((), (e.Exists(step.fragment),))))
            case p.Watch() if step.duration is not None:
                outlined.append(replace(step, paths=()))
            case p.Together():
                branches = tuple(Path(outline(branch.steps, unknown)) for branch in step.branches)
                outlined.append(replace(step, branches=branches))
            case _:
                outlined.append(_SKIPPED)
    return tuple(outlined)


def names_in(node: Expression) -> set[str]:
    """The objects and remembered values that it uses."""
    return {*e.free_objects(node), *(part.name for part in e.walk(node) if isinstance(part, e.Remembered))}


def bans_more_from_earlier(watch: p.Watch, path: Path) -> bool:
    """Whether this path of a `neg`, if it completes from some cursor, does so from each earlier cursor too."""
    steps = [step for step in path.steps if not isinstance(step, p.Forget)]
    lone_interim = len(steps) == 1 and isinstance(steps[0], Interim)
    return watch.origin != "until" and (lone_interim or isinstance(steps[0], MessageStep))


def _message(step: MessageStep, unknown: set[str]) -> PathStep:
    arguments = tuple(one for one in step.arguments if unknown.isdisjoint(names_in(e.Occurs(step.name, (one,)))))
    sender, receiver = (Lifeline(name="") if end.name in unknown else end for end in (step.sender, step.receiver))
    where = step.where if step.where and unknown.isdisjoint(names_in(step.where)) else None
    return replace(step, arguments=arguments, sender=sender, receiver=receiver, variables=(), captures=(), where=where)
