"""The ways in which events can bring a course about, the most dependable first.

The subject is a black box that moves, so an object that appears beside it is surer than one that walks up to it, and
what the subject itself does can only be waited for.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from msgspec.structs import replace as changed

from situate.coverage.triggers import reads_motion
from situate.generate.plan import LEAD, SUBJECT, Beat, Plan, deferred, grouped, is_quantified, is_settable
from situate.generate.timeline import Course, Moment, candidate_numbers
from situate.model import expression as e
from situate.model.event import Appear, Change, Disappear, Event, Move, late_objects
from situate.model.expression import Expression, Fragment, Variable
from situate.model.scene import WALKING_SPEED
from situate.model.specification import Specification
from situate.semantics.matcher import evaluate
from situate.semantics.normal_form import map_literals
from situate.semantics.world import World

WARNING = 0.5
"""The seconds before the end of a walk at which an event can still be put in ahead of it."""
MAX_WAYS = 8
MAX_DETOURS = 5
"""How far down their lists of ways the moments of one course may go, in all."""


@dataclass(frozen=True, kw_only=True)
class _Way:
    """One way to bring one moment about."""

    start: tuple[Expression, ...] = ()  # conditions on the context
    when: tuple[Expression, ...] = ()
    reach: tuple[Expression, ...] = ()
    events: tuple[Event, ...] = ()
    undo: Beat | None = None  # makes it false first, where it has been true before
    late: tuple[str, ...] = ()
    cast: tuple[Variable, ...] = ()  # further variables
    at_once: bool = False  # it holds from the start


def ways(specification: Specification, course: Course, *, timed: bool = False) -> Iterator[Plan]:
    """With `timed`, only those in which the time of the activation can be chosen."""
    chooser = _Chooser(specification, course, timed)
    rows = (row for detours in range(MAX_DETOURS + 1) for row in chooser.rows(detours))
    plans = list(islice((plan for row in rows if (plan := chooser.plan(row))), MAX_WAYS))
    # The base scene may fix the values at the start.
    return iter(dict.fromkeys((*plans, *map(deferred, plans[:2]))))


def is_area(specification: Specification, type: str) -> bool:
    shapes = [specification.shapes.get(name) for name in specification.metamodel.concrete(type)]
    return bool(shapes) and all(shape and shape.kind == "area" for shape in shapes)


def speed_for(specification: Specification, name: str, condition: Expression) -> float | None:
    """A speed, if possible 0, at which the object meets a condition that reads nothing else."""
    world = World(specification)
    for speed in (0.0, *candidate_numbers(condition)):
        world.appear(name, "Thing", {"speed": speed})
        if speed >= 0 and evaluate(world, condition):
            return round(float(speed), 6)
    return None


class _Chooser:
    def __init__(self, specification: Specification, course: Course, timed: bool) -> None:
        self._specification, self._course, self._timed = specification, course, timed
        self._types = {variable.name: variable.type for cast in course.casts for variable in cast}
        self._options = [list(self._ways(index)) for index in range(len(course.moments))]

    def rows(self, detours: int, start: int = 0) -> Iterator[tuple[_Way, ...]]:
        """The choices of a way for each moment from `start` on, whose ranks add up to `detours`."""
        first = tuple(options[0] for options in self._options[start:] if options)
        if len(first) < len(self._options) - start:
            return
        if not detours:
            yield first
        for index in range(start, len(self._options)):
            for rank, way in enumerate(self._options[index][1 : detours + 1], 1):
                for rest in self.rows(detours - rank, index + 1):
                    yield (*first[: index - start], way, *rest)

    def plan(self, row: tuple[_Way, ...]) -> Plan | None:
        """None where the choices plainly contradict each other."""
        course = self._course
        start = dict.fromkeys(condition for way in row for condition in way.start)
        if any(e.negate(condition) in start for condition in start):
            return None
        beats, time = [Beat(time=-course.spacing, events=course.events)] if course.events else [], 0.0
        afar: list[Expression] = []
        for moment, way in zip(course.moments, row, strict=True):
            if way.undo:
                beats.append(replace(way.undo, time=time - course.spacing / 2))
            beat = Beat(time=time, when=way.when, reach=way.reach, events=_chained(way.events))
            if way.events and isinstance(walk := way.events[-1], Move):
                # How long a walk takes is not known, so what follows goes by where the walker is.
                nearly = _widened(e.all_of(walk.until), WARNING * (walk.speed or WALKING_SPEED))
                beats += [replace(beat, lasting=True), Beat(time=time + 0.1, when=(nearly,))]
                beat = Beat(time=(time := round(time + 0.1 + WARNING, 6)), when=walk.until)
                if len(row) == 1:
                    afar.append(e.negate(nearly))
            beats.append(beat)
            if moment.latency or moment.pause:
                time = round(time + moment.latency + moment.pause, 6)
                beats.append(Beat(time=time))
            time = round(time + course.spacing, 6)
        casts = (*course.casts, *(way.cast for way in row if way.cast))
        fragment, *others = grouped(casts, start)
        late = tuple(dict.fromkeys(name for way in row for name in way.late))
        return Plan(
            fragment,
            others=tuple(others),
            preferred=(
                *self._clearances(late, {v.name: v for cast in casts for v in cast}),
                *(grouped(casts, afar) if afar else ()),
            ),
            fresh=(*late, *sorted(late_objects(course.events) & self._types.keys() - {SUBJECT})),
            beats=tuple(beats),
            lead=0.0 if course.events or row[0].at_once else self._lead(row, start, late),
        )

    def _lead(self, row: tuple[_Way, ...], start: Iterable[Expression], late: tuple[str, ...]) -> float:
        """No time to lose where the subject must still stand, or what moves must still be where it was placed."""
        for condition in start:
            names = e.free_objects(condition)
            others = [name for name in names if name != SUBJECT and not self._is_area(name)]
            if any(reads_motion(condition, name) for name in others if name not in late):
                return 0.2
            if SUBJECT in names and others and e.is_spatial(condition) and not any(name in late for name in others):
                return 0.2
        motion = [condition for condition in row[0].when if reads_motion(condition, SUBJECT)]
        return 0.0 if motion and speed_for(self._specification, SUBJECT, e.all_of(motion)) == 0 else LEAD

    def _clearances(self, late: tuple[str, ...], variables: dict[str, Variable]) -> Iterator[Fragment]:
        """Whatever appears leaves the subject its own length to stop in."""
        subject, shapes = self._specification.subject, self._specification.shapes
        if subject and subject in shapes:
            for name in late:
                below = self._specification.metamodel.concrete(variables[name].type)
                if any(one in shapes and shapes[one].solid for one in below):
                    clear = e.Compare(">=", e.Measure("gap", (SUBJECT, name)), e.Constant(shapes[subject].length[1]))
                    yield Fragment((Variable(SUBJECT, subject), variables[name]), (clear,))

    def _is_area(self, name: str) -> bool:
        return name in self._types and is_area(self._specification, self._types[name])

    def _ways(self, index: int) -> Iterator[_Way]:
        moment = self._course.moments[index]
        holds, waits = _split(moment.holds)
        becomes, own_waits = _split(moment.becomes)
        send = (moment.send,) if moment.send else ()
        plain = _Way(start=holds, when=(*moment.awaited, *waits, *own_waits), events=send)
        given = replace(plain, start=(*holds, *becomes))
        if not index and self._course.events:
            yield given
        elif not moment.actors and not becomes:
            yield replace(plain, at_once=self._course.standing)
            if index and holds:
                yield self._moved(replace(plain, start=()), holds, e.free_objects(e.And(holds)))
        else:
            yield from self._appearances(index, given)
            at_once = [] if index or self._timed else [replace(given, at_once=True)]
            if self._course.standing:
                yield from at_once
            yield from self._changes(index, plain, becomes)
            if own_waits:
                yield given
            if not self._course.standing:
                yield from at_once
            yield from self._witnesses(given, becomes)
            if not index and any(e.is_spatial(part) and SUBJECT in e.free_objects(part) for part in becomes):
                yield replace(plain, start=(*holds, e.negate(e.all_of(becomes))), when=(*plain.when, *becomes))

    def _appearances(self, index: int, given: _Way) -> Iterator[_Way]:
        earlier = self._course.moments[:index]
        moment, taken = self._course.moments[index], late_objects(self._course.events)
        needed = {name for before in earlier for name in _involved(before)}
        if index:  # `initial` needs all its objects at the first moment
            needed |= self._course.opening
        if any(isinstance(part, e.Not) and isinstance(part.operand, e.Present) for part in moment.becomes):
            return
        actors = [n for n in moment.actors if n in self._types and n != SUBJECT and not self._is_area(n)]
        for name in [name for name in actors if name not in taken][:2]:
            way = replace(given, events=(Appear(name), *given.events), late=(name,))
            if name not in needed:
                yield way
            elif any(before.becomes == moment.becomes or _leaves(before, name) for before in earlier):
                yield replace(way, undo=Beat(time=0, events=(Disappear(name),)))

    def _changes(self, index: int, plain: _Way, becomes: tuple[Expression, ...]) -> Iterator[_Way]:
        """Part of the conditions is false at the start, and events make it true."""
        moment = self._course.moments[index]
        gone = {
            part: part.operand.owner
            for part in becomes
            if isinstance(part, e.Not) and isinstance(part.operand, e.Present)
        }
        if gone:
            leaving = (*map(Disappear, gone.values()), *plain.events)
            rest = (part for part in becomes if part not in gone)
            yield replace(plain, start=(*plain.start, *rest), events=leaving, late=tuple(gone.values()))
            return
        settable, spatial = tuple(filter(is_settable, becomes)), tuple(filter(e.is_spatial, becomes))
        again = any(before.becomes == moment.becomes for before in self._course.moments[:index])
        for part in filter(None, (settable, spatial)):
            before = e.negate(e.all_of(part))
            start = (*plain.start, *(one for one in becomes if one not in part), before)
            way = self._moved(replace(plain, start=start), part, moment.actors)
            if way.reach or len(way.events) > len(plain.events):
                undone = self._moved(_Way(), (before,), moment.actors)
                yield replace(way, undo=Beat(time=0, reach=undone.reach, events=undone.events)) if again else way
        if index and (settable or spatial):  # whatever the moments before have left
            fixed = (part for part in becomes if part not in (*settable, *spatial))
            yield self._moved(replace(plain, start=(*plain.start, *fixed)), becomes, moment.actors)

    def _moved(self, way: _Way, conditions: tuple[Expression, ...], actors: tuple[str, ...]) -> _Way:
        """The way, after events that make the conditions true."""
        spatial = [condition for condition in conditions if e.is_spatial(condition)]
        events: list[Event] = []
        for name in (name for name in actors if name in self._types and name != SUBJECT and not self._is_area(name)):
            own = [condition for condition in spatial if name in e.free_objects(condition)]
            paces = [one for one in own if e.free_objects(one) == (name,) and reads_motion(one, name)]
            speed = speed_for(self._specification, name, e.all_of(paces)) if paces else None
            if places := tuple(condition for condition in own if condition not in paces):
                events.append(Move(name, places, speed or None))
            elif speed is not None:
                events.append(Change(name, "speed", speed))
            spatial = [condition for condition in spatial if condition not in own]
        return replace(way, reach=tuple(filter(is_settable, conditions)), events=(*events, *way.events))

    def _witnesses(self, given: _Way, becomes: tuple[Expression, ...]) -> Iterator[_Way]:
        """An object that a quantifier ranges over appears, or for a quantifier that must fail, leaves."""
        for condition in becomes:
            nodes = (node for node in e.walk(condition) if isinstance(node, e.Exists | e.Count))
            if (node := next(nodes, None)) is None or not node.fragment.variables:
                continue
            names = {v.name: f"{min(self._types, default='')}({v.name})" for v in node.fragment.variables}
            cast = tuple(Variable(names[variable.name], variable.type) for variable in node.fragment.variables)
            inner, name = tuple(e.rename(part, names) for part in node.fragment.conditions), cast[-1].name
            way = replace(given, start=(*given.start, *inner), late=(name,), cast=cast)
            # What is said of the numbers before it comes is not said of the context, which holds it already.
            after = tuple(part for part in way.start if part in becomes or not is_quantified(part))
            for start in dict.fromkeys((way.start, after)):
                yield replace(way, start=start, events=(Appear(name), *given.events))
            before = tuple(e.negate(part) if part == condition else part for part in way.start)
            yield replace(way, start=before, events=(Disappear(name), *given.events))


def _split(conditions: tuple[Expression, ...]) -> tuple[tuple[Expression, ...], tuple[Expression, ...]]:
    """The conditions that a test can arrange, and those on the subject's own motion."""
    waits = tuple(one for one in conditions if e.free_objects(one) == (SUBJECT,) and reads_motion(one, SUBJECT))
    return tuple(condition for condition in conditions if condition not in waits), waits


def _widened(node: Expression, metres: float) -> Expression:
    """The condition with each bound on a length eased by so much."""

    def widened(atom: Expression, truth: bool) -> Expression:
        eased = metres if truth else -metres
        match atom:
            case e.Related(body=body):
                return _widened(body, eased)
            case e.Compare("<" | "<=" | ">" | ">=" as operator, e.Measure(name) as length, limit):
                if e.MEASURES[name][1] == "m":
                    more = ("<" in operator) == (eased > 0)
                    margin = e.Constant(abs(metres), f"{abs(metres):g} m")
                    return e.Compare(operator, length, e.Arithmetic("+" if more else "-", (limit, margin)))
        return atom

    return map_literals(node, widened)


def _involved(moment: Moment) -> Iterator[str]:
    yield from moment.actors
    yield from e.free_objects(e.And((*moment.holds, *moment.awaited)))
    if moment.send:
        ends = moment.send.sender, moment.send.receiver, *(argument.object for argument in moment.send.arguments)
        yield from filter(None, ends)


def _leaves(moment: Moment, name: str) -> bool:
    return e.Not(e.Present(name)) in moment.becomes


def _chained(events: tuple[Event, ...]) -> tuple[Event, ...]:
    return tuple(changed(event, after=index - 1) if index else event for index, event in enumerate(events))
