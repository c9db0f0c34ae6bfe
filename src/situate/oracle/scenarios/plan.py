"""A scenario's paths and their compiled form, which all passes over traces share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain

from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.model.scenario import Interim, Let, MessageStep, Scenario
from situate.oracle.scenarios.outlines import bans_more_from_earlier
from situate.oracle.scenarios.starts import InitialSearch
from situate.oracle.scenarios.steps import (
    CompiledStep,
    ContextStep,
    PathEnd,
    Role,
    Scope,
    SignalStep,
    WatchStep,
    compile_paths,
    condition_of,
    probes,
)
from situate.semantics import paths as p
from situate.semantics.matcher import compile_expression
from situate.semantics.paths import Path


@dataclass(frozen=True, eq=False)
class Unfolded:
    """A scenario with its paths. Requirement coverage judges altered copies."""

    scenario: Scenario
    initial: Fragment
    trigger: tuple[Path, ...]
    assertion: tuple[Path, ...]


@lru_cache(maxsize=1024)
def unfold(scenario: Scenario) -> Unfolded:
    return Unfolded(scenario, scenario.initial, p.trigger_paths(scenario), p.assert_paths(scenario))


@dataclass(frozen=True)
class EarlyBans:
    """What a scenario with no trigger forbids of an object that a message names before it appears."""

    assertion: tuple[CompiledStep | PathEnd, ...]  # the assert part, cut down to the bans with which it opens
    searches: dict[str, list[InitialSearch]]  # by the messages that open these
    deadline: int | None  # 0 if a ban is timed: its time only starts when the object appears


class ScenarioPlan:
    """A scenario's compiled form."""

    def __init__(self, unfolded: Unfolded) -> None:
        scenario, initial = unfolded.scenario, unfolded.initial
        scope = tuple(variable.name for variable in initial.variables)
        self.variables = initial.variables + p.trigger_variables(scenario)
        self.names = tuple(variable.name for variable in self.variables)
        ways = probes("initial", e.all_of(initial.conditions))
        self.probes = [(mark, compile_expression(cause, scope)) for mark, cause in ways.items()]
        lasting = scenario.trigger_while or e.TRUE
        # The trigger's own variables that `trigger while` reads. It cannot be read before they are declared.
        later = set(self.names[len(scope) :]).intersection(e.free_objects(lasting))
        self.lasting = e.TRUE if later else lasting  # what `trigger while` demands of a start
        triggering = Role(in_trigger=True, counts_absent=True, asserted=_objects_read(unfolded.assertion))
        paths = tuple(_while(path, lasting, later) for path in unfolded.trigger)
        self.trigger = compile_paths(paths, scope, triggering)
        self.assertion = compile_paths(unfolded.assertion, self.trigger[0].end.scope, Role())
        # An activation that may have begun earlier than it seems then still fails for certain.
        self.gains_nothing_early = all(all(map(_gains_nothing_early, path.steps)) for path in unfolded.assertion)
        self.trigger_waits = any(map(_waits_after_opening, unfolded.trigger))
        steps = p.all_steps(unfolded.trigger + unfolded.assertion)
        self.signals = list(dict.fromkeys(step.name for step in steps if isinstance(step, MessageStep)))
        # The trigger's paths, by the message or the fragment with which they open.
        self.by_name: dict[str, list[InitialSearch]] = {}
        self.by_fragment: dict[object, list[ContextStep]] = {}  # whatever its own variables are called
        for step in self.trigger:
            if isinstance(step, SignalStep):
                self.by_name.setdefault(step.name, []).append(InitialSearch(step, initial))
            elif isinstance(step, ContextStep):
                variables, conditions = step.fragment.variables, e.And(step.fragment.conditions)
                numbered = e.rename(conditions, {variable.name: str(at) for at, variable in enumerate(variables)})
                self.by_fragment.setdefault((numbered, *(one.type for one in variables)), []).append(step)
        self.early_bans = None if scenario.trigger else _early_bans(unfolded, scope)


plan_of = lru_cache(maxsize=4096)(ScenarioPlan)


def cancelling_marks(watch: p.Watch, path: Path) -> list[str]:
    """What a trace shows when this path of a `neg` cancels a trigger."""
    mark = f"trigger {watch.text} cancels"
    return [mark, *(f"{mark} by {label}" for label in path.taken)]


def _early_bans(unfolded: Unfolded, scope: Scope) -> EarlyBans | None:
    """None if some path of the assert part bans nothing from its start, so that no early message can fail it."""
    found = [list(_opening_bans(path)) for path in unfolded.assertion]
    if not all(found):
        return None
    paths = []
    for bans in found:
        paths.append(Path(tuple(replace(ban, duration=None) for ban, _ in bans)))
    assertion = compile_paths(tuple(paths), scope, Role())
    searches: dict[str, list[InitialSearch]] = {}
    for step in assertion:
        while isinstance(step, WatchStep):
            for first in step.paths:
                if isinstance(first, SignalStep):
                    searches.setdefault(first.name, []).append(InitialSearch(first, unfolded.initial))
            step = step.next
    is_timed = any(is_timed for _, is_timed in chain.from_iterable(found))
    return EarlyBans(assertion, searches, deadline=0 if is_timed else unfolded.scenario.deadline)


def _opening_bans(path: Path) -> Iterator[tuple[p.Watch, bool]]:
    """The `neg`s that watch from the path's start, each with whether it ends after some time.

    One that a later message or `interim` ends is left out, since that step may have come before the object did.
    """
    waiting = next((step for step in path.steps if p.waits(step)), None)
    is_timed = isinstance(waiting, p.Watch)
    for step in path.steps:
        if isinstance(step, Let):  # what follows may read its value
            return
        if isinstance(step, p.Together):
            for branch in step.branches:
                yield from _opening_bans(branch)
        elif isinstance(step, p.Watch) and step.origin == "neg" and (waiting is None or is_timed):
            yield step, is_timed
        if step is waiting:
            return


def _objects_read(paths: tuple[Path, ...]) -> frozenset[str]:
    """The objects of which the paths ask more than whether they are present."""
    names: set[str] = set()
    for step in p.all_steps(paths):
        read = [step.value if isinstance(step, Let) else condition_of(step)]
        if isinstance(step, MessageStep):
            read += e.children(e.Occurs(step.name, step.arguments))
        for node in e.walk(e.And(tuple(read))):
            if not isinstance(node, e.Present | e.Same):
                names.update(e.own_objects(node))
    return frozenset(names)


def _gains_nothing_early(step: p.PathStep) -> bool:
    """Whether the step is no easier to meet from an earlier cursor, if no message lies between the two."""
    if isinstance(step, p.Watch):
        return step.duration is None and all(bans_more_from_earlier(step, path) for path in step.paths)
    return isinstance(step, MessageStep | p.Forget)


def _waits_after_opening(path: Path) -> bool:
    return any(map(p.waits, path.steps[1:]))


def _while(path: Path, lasting: Expression, later: set[str]) -> Path:
    """The trigger path, with `trigger while` watching from the step that has declared all its `later` variables."""
    if lasting == e.TRUE or not (later or _waits_after_opening(path)):
        return path
    at = 1
    for index, step in enumerate(path.steps):
        if any(variable.name in later for variable in p.declared(step)):
            at = index + 1
    broken = Path((Interim(fragment=Fragment((), (e.negate(lasting),))),))
    watch = p.Watch(paths=(broken,), origin="hold", lasting=True)
    return replace(path, steps=(*path.steps[:at], watch, *path.steps[at:]))
