"""The semantics, read off the manual word for word: slow, with the whole trace in hand and nothing indexed.

A position is (time, rank): rank 0 is an instant's context, its messages follow, and `neg for` ends behind them all.
"""

import math
import re
from dataclasses import replace
from itertools import dropwhile, groupby, permutations, product
from typing import NamedTuple

from situate.model import expression as e
from situate.model import trace as t
from situate.model.scenario import Final, Interim, Let, Lifeline, MessageStep
from situate.model.wording import describe_fragment
from situate.oracle.scenarios.steps import condition_of
from situate.semantics import paths as p
from situate.semantics.matcher import evaluate
from situate.semantics.world import World

INF = math.inf
NOWHERE = (INF, INF)


def replayed(specification, records):
    """The world as these records leave it."""
    world = World(specification)
    for record in records:
        match record:
            case t.Appeared():
                world.appear(record.id, record.type, record.values)
            case t.Changed():
                world.change(record.id, record.values)
            case t.Disappeared():
                world.disappear(record.id)
            case t.LinkMade():
                world.links.add(record.source, record.relation, record.target)
            case t.LinkBroken():
                world.links.remove(record.source, record.relation, record.target)
    return world


class Trace:
    def __init__(self, specification, records, guess=None):
        """`guess` has the values that an absent object is taken to have where a message names it. Without one it has
        none, and belongs to no class that it is not known to belong to."""
        self.specification, self.guess = specification, guess
        self.absentees = set()  # the ids that a message step has been tried on while they were absent
        self.guessed = False  # something that cannot be known of one of them has been read
        header, records = (records[0], records[1:]) if isinstance(records[0], t.Header) else (None, records)
        self.until = t.microseconds(header.until) if header and header.until is not None else INF
        self.complete = isinstance(records[-1], t.End)
        self.last = t.microseconds(records[-1].t)
        self.ids = sorted({record.id for record in records if isinstance(record, t.Appeared)})
        messages = [record for record in records if isinstance(record, t.Message)]
        self.named = sorted({*self.ids, *(id for one in messages for id in (one.args.get("who"), one.sender) if id)})
        self.worlds, so_far = {}, []
        for time, group in groupby(records[: len(records) - self.complete], lambda record: t.microseconds(record.t)):
            so_far += (group := list(group))
            self.worlds[time] = replayed(specification, so_far)
            self.worlds[time].messages = [record for record in group if isinstance(record, t.Message)]
        self.times = list(self.worlds)
        self.positions = [(time, n) for time in self.times for n in range(len(self.worlds[time].messages) + 1)]

    def closed(self, deadline):
        return self.last > deadline or (self.complete and (self.last >= deadline or deadline == INF))

    def value(self, expression, time, bound):
        """`bound` has the ids of objects, and remembered values in a list of one."""
        world = self.worlds[max(instant for instant in self.times if instant <= time)]
        binding = {name: one[0] if isinstance(one, list) else world.entity(one) for name, one in bound.items()}
        absentees = {name for name, one in bound.items() if isinstance(one, str) and one in self.absentees}
        for node in e.walk(expression) if absentees else ():
            self.guessed |= isinstance(node, e.Exists) or not absentees.isdisjoint(e.own_objects(node))
        return evaluate(world, expression, binding)

    def holds(self, fragment, time, bound):
        parts = [e.IsA(variable.name, variable.type) for variable in fragment.variables]
        return self.value(e.And((*parts, *fragment.conditions)), time, bound)

    def holds_with_absent(self, fragment, time, bound, declared):
        """Like `holds`, for a message that names the variables in `declared` with parameters of those classes."""
        world, metamodel = self.worlds[time], self.specification.metamodel
        absent = {name: world.entity(bound[name]) for name in declared if not world.entity(bound[name]).present}
        self.absentees.update(entity.id for entity in absent.values())
        before = {entity: entity.type for entity in absent.values()}
        types = {name: entity.type or declared[name] for name, entity in absent.items()}
        for variable in fragment.variables:
            if variable.name in absent and not metamodel.is_a(types[variable.name], variable.type):
                could_be = not absent[variable.name].type and metamodel.is_a(variable.type, types[variable.name])
                self.guessed |= could_be
                if not (could_be and self.guess):
                    return False
                types[variable.name] = variable.type

        def still_absent(node):
            is_absent = isinstance(node, e.Present) and node.owner in absent
            return e.And((node, e.FALSE)) if is_absent else e.map_children(node, still_absent)

        for name, entity in absent.items() if self.guess else ():
            world.appear(entity.id, types[name], self.guess)
        others = tuple(variable for variable in fragment.variables if variable.name not in absent)
        result = self.holds(e.Fragment(others, tuple(map(still_absent, fragment.conditions))), time, bound)
        for entity, type in before.items() if self.guess else ():
            world.disappear(entity.id)
            entity.type = type
        return result

    def choices(self, variables, bound, fixed=None, among=None):
        """Every way to give objects to new variables. Those in `fixed` have theirs already."""
        for ids in permutations([id for id in among or self.ids if id not in bound.values()], len(variables)):
            new = {variable.name: id for variable, id in zip(variables, ids, strict=True)}
            if all((fixed or {}).get(name, id) == id for name, id in new.items()):
                yield {**bound, **new}


def scenario_counts(specification, records, guess=None):
    """Passed, failed, open and the failures of the one scenario, and whether they rest on the guess about absentees."""
    trace, (scenario,) = Trace(specification, records, guess), specification.requirements.values()
    return _summed(_scenario(trace, scenario)), trace.guessed


def _summed(outcomes):
    outcomes = list(outcomes)
    failures = sorted((time / 1e6, sorted(binding.items())) for kind, time, binding in outcomes if kind == "failed")
    return *(sum(kind == wanted for kind, _, _ in outcomes) for wanted in ("passed", "failed", "open")), failures


# Scenarios


class Run(NamedTuple):
    """One way through a path: complete at `position`, or still waiting (None)."""

    position: tuple | None
    bound: dict
    spoilt: tuple = NOWHERE  # by a `neg` that is still watching
    watching: bool = False
    final: Final | None = None


class Part(NamedTuple):
    """Where steps stand."""

    in_trigger: bool = False
    banned: bool = False  # inside a `neg`
    helps: bool = True  # a match helps the assert part to pass

    def inside(self, watch):
        return self if watch.origin == "until" else Part(self.in_trigger, True, not (self.helps or self.in_trigger))


TRIGGER, ASSERTION = Part(in_trigger=True, helps=False), Part()


def _named(trace, step, bound):
    """The variables that a message step names, with the classes of their parameters."""
    types = {one.name: one.type for one in trace.specification.signals[step.name].parameters}
    lifelines = {end.name: "Thing" for end in (step.sender, step.receiver) if end.is_variable}
    return lifelines | {one.object: types[one.parameter] for one in step.arguments if one.object in bound}


def _message(trace, step, position, bound, part):
    if position[1] in (0, INF):
        return None
    message = trace.worlds[position[0]].messages[position[1] - 1]
    if message.name != step.name:
        return None
    bound = {**bound, **{name: [message.args[parameter]] for parameter, name in step.captures}}
    for one in step.arguments:
        wanted = bound[one.object] if one.object else trace.value(one.value, position[0], bound)
        if message.args[one.parameter] != wanted:
            return None
    for lifeline, id in (step.sender, message.sender), (step.receiver, message.receiver):
        if lifeline.is_variable and bound[lifeline.name] != id:
            return None
    fragment, named = e.Fragment(step.variables, (step.where or e.TRUE,)), _named(trace, step, bound)
    return bound if trace.holds_with_absent(fragment, position[0], bound, {} if part.helps else named) else None


def _can_go_on(trace, rest, time, bound):
    """Whether the guards and the `hold`s up to the next step that waits are met at the cursor."""
    ahead = next((index for index, step in enumerate(rest) if p.waits(step)), len(rest))
    may_tie = ahead < len(rest) and not isinstance(rest[ahead], MessageStep)
    for step in rest[: ahead + 1]:
        if isinstance(step, p.Guard) and not trace.value(step.condition, time, bound):
            return False
        for path in step.paths if isinstance(step, p.Watch) and not (step.lenient and may_tie) else ():
            lone = len(path.steps) == 1 and isinstance(path.steps[0], Interim)
            if lone and trace.holds(path.steps[0].fragment, time, bound):
                return False
    return True


def _cursors(trace, watch, path, cursor, bound):
    """Where a path of a `neg` starts. One that opens by letting time pass starts anew behind what could disturb it."""
    first, cursors = path.steps[0], {cursor}
    if watch.origin == "until" or not (isinstance(first, p.Watch) and first.duration is not None):
        return cursors
    for step in p.all_steps(first.paths):
        if isinstance(step, MessageStep):
            anyone = Lifeline(name="")
            anew = MessageStep(name=step.name, sender=anyone, receiver=anyone)
        elif isinstance(step, Interim) and set(re.findall(r"v\d+", step.text)) <= _names(step, bound):
            anew = Interim(fragment=e.Fragment((), (e.Not(e.Exists(step.fragment)),)))
        else:
            continue
        cursors.update(at for at, _ in _matches(trace, anew, (), cursor, bound, Part(banned=True)) if at)
    return cursors


def _names(step, bound):
    return {name.rstrip("'") for name in (*bound, *(variable.name for variable in step.fragment.variables))}


def _matches(trace, step, rest, cursor, bound, part):
    """The first match, or inside a ban each message and each time that an `interim` comes to hold."""
    held = False
    for position in [cursor] * isinstance(step, Interim) + [one for one in trace.positions if one > cursor]:
        if isinstance(step, Interim):
            holds = trace.holds(step.fragment, position[0], bound)
            holds = holds and (not part.banned or _can_go_on(trace, rest, position[0], bound))
            after, held = bound if holds and not held else None, holds
        else:
            after = _message(trace, step, position, bound, part)
        if after is not None:
            yield position, after
            if not part.banned:
                return
    yield None, bound


def _ends_in_message(path):
    last = [step for step in path.steps if p.waits(step)][-1:]
    if last and isinstance(last[0], p.Together):
        return all(map(_ends_in_message, last[0].branches))
    return bool(last) and isinstance(last[0], MessageStep)


def _runs(trace, part, steps, cursor, bound, limit, fixed=None, negs=(), lasting=None):
    """`negs` has a list for each watching `neg`: where it completes, and whether that spoils at the same position."""
    spoilt = min([lasting or NOWHERE, *(position for neg in negs for position, _ in neg)])
    if not steps or isinstance(steps[0], Final):
        yield Run(cursor, bound, spoilt, bool(negs or lasting), steps[0] if steps else None)
        return
    step, rest = steps[0], steps[1:]

    def go_on(position, after, lasting=lasting):
        if position is None or position > limit:
            yield Run(None, bound, spoilt)
        elif not any(at < position or (at == position and hard) for neg in negs for at, hard in neg):
            yield from _runs(trace, part, rest, position, after, limit, fixed, (), lasting)

    if isinstance(step, p.Guard):
        if trace.value(step.condition, cursor[0], bound):
            yield from _runs(trace, part, rest, cursor, bound, limit, fixed, negs, lasting)
    elif isinstance(step, Let | p.Forget):
        after = {name: one for name, one in bound.items() if name not in getattr(step, "names", ())}
        after.update({step.name: [trace.value(step.value, cursor[0], bound)]} if isinstance(step, Let) else {})
        yield from _runs(trace, part, rest, cursor, after, limit, fixed, negs, lasting)
    elif isinstance(step, p.Watch):
        own = [
            (run.position, not (step.lenient or _ends_in_message(path)))
            for path in [_ban_path(step, path) for path in step.paths]
            for start in _cursors(trace, step, path, cursor, bound)
            for run in _runs(trace, part.inside(step), path.steps, start, bound, limit)
            if run.position
        ]
        if step.lasting:
            lasting = min([lasting or NOWHERE, *(position for position, _ in own)])
            yield from _runs(trace, part, rest, cursor, bound, limit, fixed, negs, lasting)
        elif step.duration is None:
            yield from _runs(trace, part, rest, cursor, bound, limit, fixed, (*negs, own), lasting)
        else:
            negs, spoilt, time = (*negs, own), min([spoilt, *(at for at, _ in own)]), cursor[0] + step.duration
            yield from go_on((time, INF) if trace.closed(time) else None, bound)
    elif isinstance(step, p.Together):
        for chosen in product(*(list(_runs(trace, part, path.steps, cursor, bound, limit)) for path in step.branches)):
            worst = min(run.spoilt for run in chosen)
            if all(run.position for run in chosen):
                watching = lasting or any(run.watching for run in chosen) or None
                yield from go_on(
                    max(run.position for run in chosen), bound, watching and min(worst, lasting or NOWHERE)
                )
            else:
                yield Run(None, bound, min(spoilt, worst))
    else:
        for choice in trace.choices(p.declared(step), bound, fixed, trace.named):
            for position, after in _matches(trace, step, rest, cursor, choice, part):
                yield from go_on(position, after)
        if p.declared(step):
            yield Run(None, bound, spoilt)  # for an object that is yet to appear


def _starts(trace, scenario, binding, initial):
    """For each start its position, and its paths with the position and the outcome of their first step."""
    holds = {time: trace.holds(scenario.initial, time, initial) for time in trace.times}
    before = dict(zip(trace.times[1:], trace.times, strict=False))
    rises = [time for time in trace.times if holds[time] and not holds.get(before.get(time))]
    paths = p.trigger_paths(scenario)
    if not scenario.trigger:
        yield from (((time, 0), [(paths[0], (time, 0), initial)]) for time in rises)
        return
    for position in trace.positions:
        found = []
        for path in (path for path in paths if isinstance(path.steps[0], MessageStep)):
            for choice in trace.choices(path.steps[0].variables, initial, binding, trace.named):
                after = _message(trace, path.steps[0], position, choice, TRIGGER)
                named = _named(trace, path.steps[0], initial)
                if after is not None and trace.holds_with_absent(scenario.initial, position[0], initial, named):
                    found.append((path, position, after))
        yield position, found
    first = {path: path.steps[0] for path in paths if isinstance(path.steps[0], Interim)}
    texts = {path: re.sub(r"v\d+", "v", describe_fragment(step.fragment)) for path, step in first.items()}
    for text in set(texts.values()):
        own = [path for path in texts if texts[path] == text]

        def matches(path, time):
            fragment = path.steps[0].fragment
            return [c for c in trace.choices(fragment.variables, initial, binding) if trace.holds(fragment, time, c)]

        true = [time for time in trace.times if matches(own[0], time)]
        for time in trace.times:
            if time in rises or (holds[time] and time not in true and before.get(time) in true):
                for at in [later for later in true if later >= time][:1]:
                    yield (time, 0), [(path, (at, 0), choice) for path in own for choice in matches(path, at)]


def _activations(trace, scenario, binding):
    initial = {variable.name: binding[variable.name] for variable in scenario.initial.variables}
    for start, opened in _starts(trace, scenario, binding, initial):
        complete = []
        for path, cursor, bound in opened:
            limit = NOWHERE if scenario.trigger_within is None else (cursor[0] + scenario.trigger_within, INF)
            waits = isinstance(path.steps[0], Interim) or any(map(p.waits, path.steps[1:])) if path.steps else False
            for run in _runs(trace, TRIGGER, path.steps[1:], cursor, bound, limit, binding):
                instants = [time for time in trace.times if run.position and start[0] <= time <= run.position[0]]
                lasts = all(trace.value(scenario.trigger_while or e.TRUE, time, initial) for time in instants)
                complete += [run] * bool(run.position and (lasts or not waits))
        earliest = min((run.position for run in complete), default=NOWHERE)
        yield from ((earliest, run.bound) for run in complete if run.position == earliest)


def _bans_from_start(path):
    """The `neg`s before which no step waits and no `let` stands, unless a step that waits for the trace ends them."""
    for index, step in enumerate(path.steps):
        if any(p.waits(one) or isinstance(one, Let) for one in path.steps[:index]):
            return
        ending = [one for one in path.steps[index:] if p.waits(one)][:1]
        if isinstance(step, p.Watch) and step.origin == "neg" and all(isinstance(one, p.Watch) for one in ending):
            yield replace(step, duration=None), bool(ending)
        for branch in step.branches if isinstance(step, p.Together) else ():
            yield from _bans_from_start(branch)


def _early_form(scenario):
    """The paths and the deadline for an object that is yet to appear."""
    found = [list(_bans_from_start(path)) for path in p.assert_paths(scenario)]
    if scenario.trigger or not all(found):
        return [], None
    is_timed = any(timed for bans in found for _, timed in bans)
    return [p.Path(tuple(ban for ban, _ in bans)) for bans in found], 0 if is_timed else scenario.deadline


def _ban_path(watch, path):
    """A ban's `consider` begins with its first step."""
    if watch.origin == "until":
        return path
    return p.Path(tuple(dropwhile(lambda step: getattr(step, "origin", "") == "consider", path.steps)))


def _early_bans(trace, scenario, binding):
    """Just before each message that opens such a ban."""
    steps = [step for path in _early_form(scenario)[0] for step in path.steps]
    firsts = [_ban_path(step, path).steps[0] for step in steps for path in step.paths]
    firsts = [step for step in firsts if isinstance(step, MessageStep)]
    for time, rank in trace.positions:
        for step in firsts:
            named = _named(trace, step, binding)
            is_early = any(not trace.worlds[time].entity(binding[name]).type for name in named)
            choices = trace.choices(step.variables, binding, among=trace.named) if is_early else ()
            matches = any(_message(trace, step, (time, rank), choice, TRIGGER) is not None for choice in choices)
            if matches and trace.holds_with_absent(scenario.initial, time, binding, named):
                yield (time, rank - 1), binding
                break


def _scenario(trace, scenario):
    read = [getattr(step, "value", None) or condition_of(step) for step in p.all_steps(p.assert_paths(scenario))]
    for binding in trace.choices(scenario.initial.variables + p.trigger_variables(scenario), {}, among=trace.named):
        activations = {repr(one): (*one, False) for one in _activations(trace, scenario, binding)}
        early = [(*one, True) for one in _early_bans(trace, scenario, binding)]
        for position, bound, is_early in (*activations.values(), *early):
            trace.guessed |= any(binding.get(name) in trace.absentees for name in e.free_objects(e.And(tuple(read))))
            paths, within = _early_form(scenario) if is_early else (p.assert_paths(scenario), scenario.deadline)
            deadline = INF if within is None else position[0] + within
            is_late = position[0] > trace.until
            closed, outcomes = trace.closed(deadline) and not (is_late and deadline == INF), {"failed"}
            for path in paths:
                for run in _runs(trace, ASSERTION, path.steps, position, bound, (deadline, INF)):
                    if run.spoilt != NOWHERE:
                        continue
                    if run.position and not (run.watching or run.final):
                        outcomes.add("passed")
                    elif not closed:
                        outcomes.add("open")
                    elif run.position:
                        final, time = run.final.fragment if run.final else e.Fragment(), min(deadline, trace.last)
                        met = any(trace.holds(final, time, one) for one in trace.choices(final.variables, run.bound))
                        outcomes.add("passed" if met else "failed")
            if outcomes == {"failed"} or not (is_late or (is_early and "passed" in outcomes)):
                yield max(outcomes), position[0], binding
