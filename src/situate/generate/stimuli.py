"""Chooses the events that bring a timeline's moments about, and makes plans of them, the most dependable first.

The subject is a black box that moves, so an object that appears beside it is surer than one that walks up to it, and
what the subject itself does can only be waited for. Each moment has a ranked list of stimuli. A plan takes one for each
moment, and plans come in the order of the sum of their ranks. That sum and the number of plans are both capped, as the
combinations grow exponentially with the moments.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from msgspec.structs import replace as changed

from situate.coverage.agency import Agency, is_area
from situate.coverage.outputs import reads_output
from situate.coverage.triggers import reads_motion
from situate.generate.plan import LEAD, STEP, SUBJECT, Phase, Plan, deferred, grouped, is_quantified, is_settable
from situate.generate.timeline import TriggerMoment, TriggerTimeline, candidate_numbers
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
MAX_PLANS = 8
MAX_PLANS_IN_MISSION = 4
MAX_RANK_SUM = 5
"""How far down their lists of stimuli the moments of one timeline may go, in all."""
SHORT_LEAD = 0.2


@dataclass(frozen=True, kw_only=True)
class _MomentStimulus:
    """One way to bring one moment about."""

    start: tuple[Expression, ...] = ()  # conditions on the context
    when: tuple[Expression, ...] = ()  # what to wait for
    reach: tuple[Expression, ...] = ()  # conditions that new values and links make true
    events: tuple[Event, ...] = ()
    undo: Phase | None = None  # makes it false first, where it has been true before
    late: tuple[str, ...] = ()  # the objects that come or go
    variables: tuple[Variable, ...] = ()  # that the timeline does not have
    at_once: bool = False  # it holds from the start


def plans_for(specification: Specification, timeline: TriggerTimeline, *, timed: bool = False) -> Iterator[Plan]:
    """With `timed`, only those in which the time of the activation can be chosen."""
    plans = list(islice(_Planner(specification, timeline, timed, is_patient=False).plans(), MAX_PLANS))
    if specification.missions:  # first those that leave to the mission all that it brings about by itself
        plans[:0] = islice(_Planner(specification, timeline, timed, is_patient=True).plans(), MAX_PLANS)
        # What holds from the start meets a robot that still stands.
        plans = sorted(dict.fromkeys(plans), key=_is_at_once)[:MAX_PLANS_IN_MISSION]
    # The base scene may fix the values at the start, and then events have to set them.
    return iter(dict.fromkeys((*plans, *map(deferred, plans[:2]))))


def _is_at_once(plan: Plan) -> bool:
    return not any(phase.when or phase.reach or phase.events for phase in plan.phases)


def speed_for(specification: Specification, name: str, condition: Expression) -> float | None:
    """A speed, if possible 0, at which the object meets a condition that reads nothing else."""
    world = World(specification)
    for speed in (0.0, *candidate_numbers(condition)):
        world.appear(name, "Thing", {"speed": speed})
        if speed >= 0 and evaluate(world, condition):
            return round(float(speed), 6)
    return None


class _Planner:
    def __init__(
        self, specification: Specification, timeline: TriggerTimeline, timed: bool, *, is_patient: bool
    ) -> None:
        """One that `is_patient` waits for the robot to come to a place, and for a behaviour to switch a value."""
        self._specification = specification
        self._agency = Agency(specification)
        self._is_patient = is_patient
        self._timeline = timeline
        self._timed = timed
        self._types = {name: variable.type for name, variable in _by_name(timeline.groups).items()}
        self._ranked = [list(self._stimuli(index)) for index in range(len(timeline.moments))]

    def plans(self) -> Iterator[Plan]:
        if not all(self._ranked):
            return
        for rank_sum in range(MAX_RANK_SUM + 1):
            for choice in self._choices(rank_sum, 0):
                if plan := self._plan(choice):
                    yield plan

    def _choices(self, rank_sum: int, start: int) -> Iterator[tuple[_MomentStimulus, ...]]:
        """The choices of a stimulus for each moment from `start` on, whose ranks add up to `rank_sum`."""
        best = tuple(stimuli[0] for stimuli in self._ranked[start:])
        if not rank_sum:
            yield best
        for index in range(start, len(self._ranked)):  # the first moment that does not take its best
            for rank, stimulus in enumerate(self._ranked[index][1 : rank_sum + 1], 1):
                for rest in self._choices(rank_sum - rank, index + 1):
                    yield (*best[: index - start], stimulus, *rest)

    def _plan(self, choice: tuple[_MomentStimulus, ...]) -> Plan | None:
        """None where the stimuli plainly contradict each other."""
        timeline = self._timeline
        start = dict.fromkeys(chain.from_iterable(stimulus.start for stimulus in choice))
        if any(e.negate(condition) in start for condition in start):
            return None
        groups = (*timeline.groups, *(stimulus.variables for stimulus in choice if stimulus.variables))
        fragment, *others = grouped(groups, start)
        late = tuple(dict.fromkeys(chain.from_iterable(stimulus.late for stimulus in choice)))
        late_by_user = late_objects(timeline.events) & (self._types.keys() - {SUBJECT})
        preferred = list(self._clearances(late, _by_name(groups)))
        if len(choice) == 1 and (walk := _final_walk(choice[0])):  # the walker starts well away from its goal
            preferred += grouped(groups, [e.negate(_nearly_there(walk))])
        return Plan(
            fragment,
            others=tuple(others),
            preferred=tuple(preferred),
            fresh=(*late, *sorted(late_by_user)),
            phases=tuple(self._phases(choice)),
            lead=0.0 if timeline.events or choice[0].at_once else self._lead(choice[0], start, late),
        )

    def _phases(self, choice: tuple[_MomentStimulus, ...]) -> Iterator[Phase]:
        timeline, time = self._timeline, 0.0
        if timeline.events:
            yield Phase(time=-timeline.spacing, events=timeline.events)
        for moment, stimulus in zip(timeline.moments, choice, strict=True):
            if stimulus.undo:
                yield replace(stimulus.undo, time=time - timeline.spacing / 2)
            phase = Phase(time=time, when=stimulus.when, reach=stimulus.reach, events=_chained(stimulus.events))
            if walk := _final_walk(stimulus):
                # How long a walk takes is not known, so what follows goes by where the walker is.
                yield replace(phase, lasting=True)
                yield Phase(time=time + STEP, when=(_nearly_there(walk),))
                time = round(time + STEP + WARNING, 6)
                yield Phase(time=time, when=walk.until)
            else:
                yield phase
            if moment.latency or moment.pause:
                time = round(time + moment.latency + moment.pause, 6)
                yield Phase(time=time)
            time = round(time + timeline.spacing, 6)

    def _lead(self, first: _MomentStimulus, start: Iterable[Expression], late: tuple[str, ...]) -> float:
        """No time to lose where the subject must still stand, or what moves must still be where it was placed."""
        for condition in start:
            names = e.free_objects(condition)
            others = [name for name in names if name != SUBJECT and not self._is_area(name)]
            if any(reads_motion(condition, name) for name in others if name not in late):
                return SHORT_LEAD
            if SUBJECT in names and others and e.is_spatial(condition) and not any(name in late for name in others):
                return SHORT_LEAD
        motion = [condition for condition in first.when if reads_motion(condition, SUBJECT)]
        must_stand = motion and speed_for(self._specification, SUBJECT, e.all_of(motion)) == 0
        return 0.0 if must_stand else LEAD

    def _clearances(self, late: tuple[str, ...], variables: dict[str, Variable]) -> Iterator[Fragment]:
        """Whatever appears leaves the subject its own length to stop in."""
        subject, shapes = self._specification.subject, self._specification.shapes
        if not subject or subject not in shapes:
            return
        for name in late:
            classes = self._specification.metamodel.concrete(variables[name].type)
            if any(type in shapes and shapes[type].solid for type in classes):
                clear = e.Compare(">=", e.Measure("gap", (SUBJECT, name)), e.Constant(shapes[subject].length[1]))
                yield Fragment((Variable(SUBJECT, subject), variables[name]), (clear,))

    def _is_area(self, name: str) -> bool:
        return name in self._types and is_area(self._specification, self._types[name])

    def _movable(self, names: Iterable[str]) -> list[str]:
        """Those that a test can bring in or walk about: no individual, no area, and not the subject."""
        movable = [name for name in names if name in self._types and name != SUBJECT and not self._is_area(name)]
        if self._specification.missions:  # every robot is driven, and the site stays as it is
            movable = [name for name in movable if not self._agency.is_robot(self._types[name])]
            movable = [name for name in movable if not self._agency.is_fixture(self._types[name])]
        return [name for name in movable if not (self._is_patient and self._agency.is_place(self._types[name]))]

    def _split(self, conditions: tuple[Expression, ...]) -> tuple[tuple[Expression, ...], tuple[Expression, ...]]:
        """The conditions that a test can arrange, and those that it has to wait for."""
        waits = tuple(filter(self._is_awaited, conditions))
        return tuple(condition for condition in conditions if condition not in waits), waits

    def _is_awaited(self, condition: Expression) -> bool:
        if _is_own_motion(condition, SUBJECT) or reads_output(self._specification, condition):
            return True
        return self._is_patient and self._agency.is_awaited(condition, self._types)

    def _stimuli(self, index: int) -> Iterator[_MomentStimulus]:
        """For one moment, the best first."""
        timeline, moment, is_first = self._timeline, self._timeline.moments[index], index == 0
        holds, awaited_motion = self._split(moment.holds)
        becomes, new_motion = self._split(moment.becomes)
        send = (moment.send,) if moment.send else ()
        # `plain` leaves open how `becomes` comes about. In `given`, the context has it already.
        plain = _MomentStimulus(start=holds, when=(*moment.awaited, *awaited_motion, *new_motion), events=send)
        given = replace(plain, start=(*holds, *becomes))
        if is_first and timeline.events:  # the user has said how
            yield given
            return
        is_all_awaited = bool(new_motion) and self._is_patient and not self._movable(moment.actors)
        if (not moment.actors or is_all_awaited) and not becomes:
            yield replace(plain, at_once=timeline.standing and not is_all_awaited)
            if not is_first and holds:
                yield self._made_true(replace(plain, start=()), holds, e.free_objects(e.And(holds)))
            return
        can_hold_at_once = is_first and not self._timed
        yield from self._appearances(index, given)
        if can_hold_at_once and timeline.standing:
            yield replace(given, at_once=True)
        yield from self._changes(index, plain, becomes)
        if new_motion:
            yield given
        if can_hold_at_once and not timeline.standing:
            yield replace(given, at_once=True)
        yield from self._witnesses(given, becomes)
        if is_first and any(e.is_spatial(part) and SUBJECT in e.free_objects(part) for part in becomes):
            # The last resort is to wait for the subject to get there.
            yield replace(plain, start=(*holds, e.negate(e.all_of(becomes))), when=(*plain.when, *becomes))

    def _appearances(self, index: int, given: _MomentStimulus) -> Iterator[_MomentStimulus]:
        """The conditions hold of the context, but one of their objects is absent until the moment."""
        moment, earlier = self._timeline.moments[index], self._timeline.moments[:index]
        if _absences(moment.becomes):
            return
        needed_before = set(chain.from_iterable(map(_involved, earlier)))
        if earlier:  # `initial` needs all its objects at the first moment
            needed_before |= self._timeline.opening
        late_by_user = late_objects(self._timeline.events)
        candidates = [name for name in self._movable(moment.actors) if name not in late_by_user]
        for name in candidates[:2]:
            stimulus = replace(given, events=(Appear(name), *given.events), late=(name,))
            if name not in needed_before:
                yield stimulus
            elif any(before.becomes == moment.becomes or _leaves(before, name) for before in earlier):
                yield replace(stimulus, undo=Phase(time=0, events=(Disappear(name),)))

    def _changes(
        self, index: int, plain: _MomentStimulus, becomes: tuple[Expression, ...]
    ) -> Iterator[_MomentStimulus]:
        """Part of the conditions is false at the start, and events make it true."""
        moment = self._timeline.moments[index]
        if absences := _absences(becomes):
            leaving = (*map(Disappear, absences.values()), *plain.events)
            rest = (part for part in becomes if part not in absences)
            variables = tuple(name for name in absences.values() if name in self._types)  # the others are individuals
            yield replace(plain, start=(*plain.start, *rest), events=leaving, late=variables)
            return
        settable = tuple(filter(is_settable, becomes))
        spatial = tuple(filter(e.is_spatial, becomes))
        was_true = any(before.becomes == moment.becomes for before in self._timeline.moments[:index])
        for changing in filter(None, (settable, spatial)):
            not_yet = e.negate(e.all_of(changing))
            start = (*plain.start, *(part for part in becomes if part not in changing), not_yet)
            stimulus = self._made_true(replace(plain, start=start), changing, moment.actors)
            if not stimulus.reach and len(stimulus.events) == len(plain.events):
                continue  # no event can change it
            if was_true:
                undone = self._made_true(_MomentStimulus(), (not_yet,), moment.actors)
                stimulus = replace(stimulus, undo=Phase(time=0, reach=undone.reach, events=undone.events))
            yield stimulus
        if index and (settable or spatial):  # from whatever state the moments before have left
            fixed = (part for part in becomes if part not in (*settable, *spatial))
            yield self._made_true(replace(plain, start=(*plain.start, *fixed)), becomes, moment.actors)

    def _made_true(
        self, stimulus: _MomentStimulus, conditions: tuple[Expression, ...], actors: tuple[str, ...]
    ) -> _MomentStimulus:
        """The stimulus, after events that make the conditions true. A spatial one is left to its first actor."""
        spatial = [condition for condition in conditions if e.is_spatial(condition)]
        events: list[Event] = []
        for name in self._movable(actors):
            own = [condition for condition in spatial if name in e.free_objects(condition)]
            on_speed = [condition for condition in own if _is_own_motion(condition, name)]
            on_place = tuple(condition for condition in own if condition not in on_speed)
            speed = speed_for(self._specification, name, e.all_of(on_speed)) if on_speed else None
            if on_place:
                events.append(Move(name, on_place, speed or None))
            elif speed is not None:
                events.append(Change(name, "speed", speed))
            spatial = [condition for condition in spatial if condition not in own]
        return replace(stimulus, reach=tuple(filter(is_settable, conditions)), events=(*events, *stimulus.events))

    def _witnesses(self, given: _MomentStimulus, becomes: tuple[Expression, ...]) -> Iterator[_MomentStimulus]:
        """An object that a quantifier ranges over appears, or for a quantifier that must fail, leaves."""
        prefix = min(self._types, default="")  # it has the timeline's tag, which keeps two plans' witnesses apart
        for condition in becomes:
            quantifier = next((node for node in e.walk(condition) if isinstance(node, e.Exists | e.Count)), None)
            if quantifier is None or not quantifier.fragment.variables:
                continue
            fragment = quantifier.fragment
            names = {variable.name: f"{prefix}({variable.name})" for variable in fragment.variables}
            variables = tuple(Variable(names[variable.name], variable.type) for variable in fragment.variables)
            witness = variables[-1].name
            start = (*given.start, *(e.rename(part, names) for part in fragment.conditions))
            stimulus = replace(given, start=start, late=(witness,), variables=variables)
            # What is said of the numbers before it comes is not said of the context, which holds it already.
            once_it_came = tuple(part for part in start if part in becomes or not is_quantified(part))
            for conditions in dict.fromkeys((start, once_it_came)):
                yield replace(stimulus, start=conditions, events=(Appear(witness), *given.events))
            until_it_goes = tuple(e.negate(part) if part == condition else part for part in start)
            yield replace(stimulus, start=until_it_goes, events=(Disappear(witness), *given.events))


def _by_name(groups: Iterable[Iterable[Variable]]) -> dict[str, Variable]:
    return {variable.name: variable for variable in chain.from_iterable(groups)}


def _absences(conditions: Iterable[Expression]) -> dict[Expression, str]:
    """Those of the form `not present(x)`, each with its object."""
    found: dict[Expression, str] = {}
    for condition in conditions:
        match condition:
            case e.Not(e.Present(name)):
                found[condition] = name
    return found


def _is_own_motion(condition: Expression, name: str) -> bool:
    return e.free_objects(condition) == (name,) and reads_motion(condition, name)


def _final_walk(stimulus: _MomentStimulus) -> Move | None:
    last = stimulus.events[-1] if stimulus.events else None
    return last if isinstance(last, Move) else None


def _nearly_there(walk: Move) -> Expression:
    return _widened(e.all_of(walk.until), WARNING * (walk.speed or WALKING_SPEED))


def _widened(condition: Expression, metres: float, truth: bool = True) -> Expression:
    """The condition with each bound on a length eased by so much."""

    def eased(atom: Expression, wanted: bool) -> Expression:
        match atom:
            case e.Related(body=body):
                return _widened(body, metres, wanted)
            case e.Compare("<" | "<=" | ">" | ">=" as operator, e.Measure(name) as length, limit):
                if e.MEASURES[name][1] == "m":
                    is_upper_bound = ("<" in operator) == wanted
                    margin = e.Constant(metres, f"{metres:g} m")
                    return e.Compare(operator, length, e.Arithmetic("+" if is_upper_bound else "-", (limit, margin)))
        return atom

    return map_literals(condition, eased, truth)


def _involved(moment: TriggerMoment) -> Iterator[str]:
    yield from moment.actors
    yield from e.free_objects(e.And((*moment.holds, *moment.awaited)))
    if moment.send:
        ends = moment.send.sender, moment.send.receiver, *(argument.object for argument in moment.send.arguments)
        yield from filter(None, ends)


def _leaves(moment: TriggerMoment, name: str) -> bool:
    return e.Not(e.Present(name)) in moment.becomes


def _chained(events: tuple[Event, ...]) -> tuple[Event, ...]:
    return tuple(changed(event, after=index - 1) if index else event for index, event in enumerate(events))
