"""Puts a plan into a mission: chooses a route, and makes the plan's events wait until the robot is under way on it.

Events wait for what any controller has to do, whatever its pace: to have travelled some way, to have come to a place,
or to show a phase. No way is shorter than the stand-in's, so a distance along that is reached before the mission is
done. A plan has up to three stagings, the most telling first. In the last the start is left to placement and events go
by the clock, which serves plans that say where the robot starts, and missions that do not say where they lead.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, combinations, islice, product
from random import Random
from statistics import median

from situate.coverage.agency import Agency, endings_of, orders_of
from situate.coverage.missions import has_several_robots
from situate.generate.draft import WALK, span_of
from situate.generate.missions import disturbances, jobs
from situate.generate.missions.anchors import anchored, awaits_phase, choose_marks
from situate.generate.missions.jobs import Job
from situate.generate.missions.meetings import encounters_for, peers_job
from situate.generate.missions.pace import SLOWEST, Pace
from situate.generate.missions.routes import Route, find_routes
from situate.generate.missions.spots import Spot, find_spot
from situate.generate.plan import LEAD, SUBJECT, Phase, Plan, Stage
from situate.generate.stimuli import speed_for
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Send
from situate.model.expression import Fragment, Variable
from situate.model.roles import Driver
from situate.model.specification import Setting, Specification

MAX_ROUTES = 16
"""That are looked at for one staging."""
LATEST = 4.0
"""Seconds by which a disturbance is put off at most, in a mission without routes."""
IN_THE_WAY = 0.6
"""The share of tests in which an object appears right on the robot's course."""


class Stager:
    def __init__(
        self, specification: Specification, make: Callable[[Plan], AbstractTest | None], seed: int, usual: float
    ) -> None:
        """`make` gives the test for a literal plan, and `usual` is the duration of one that does not say."""
        self._specification = specification
        self.agency = Agency(specification)
        self._make = make
        self._seed = seed
        self._usual = usual
        self._stagings: dict[Plan, tuple[list[Plan], Iterator[Plan]]] = {}

    @cached_property
    def pace(self) -> Pace:
        return Pace(self._specification)

    @cached_property
    def routes(self) -> list[Route]:
        return find_routes(self.agency, self.pace, self._make, self._seed, self._usual)

    def stagings(self, plan: Plan) -> Iterator[Plan]:
        """The plan as it is, if it is the user's own or the project has no missions."""
        if plan.literal or plan.stage or not self._specification.missions:
            yield plan
            return
        key = replace(plan, why="")
        known, further = self._stagings.setdefault(key, ([], self._new_stagings(key)))
        for staged in list(known):
            yield replace(staged, why=plan.why)
        for staged in further:
            known.append(staged)
            yield replace(staged, why=plan.why)

    def has_time_for(self, plan: Plan, travel: float | None = None) -> bool:
        """Whether a robot that the plan holds up can still arrive by the deadline that the requirements set.

        `travel` is the time that the stand-in takes; by default on a route of middling length.
        """
        if not self._specification.missions or plan.breaks:  # a broken assumption excuses the robot
            return True
        rows = [row for row in plan.rows if any(phase.events or phase.reach for phase in row)]
        held_up = sum(span_of(row) + self.pace.hold_up for row in rows)
        if travel is None:
            travel = median([route.way.length / self.pace.speed for route in self.routes] or [0.0])
            if self.routes and any(span_of(row) > travel + self.pace.hold_up for row in rows):
                return False  # its last events would come after the mission's end
        return not rows or held_up + SLOWEST * travel <= self.pace.deadline

    def _new_stagings(self, plan: Plan) -> Iterator[Plan]:
        random = Random(repr((self._seed, plan.fragments, plan.all_phases, plan.seed, plan.broken, plan.meeting)))
        if _is_undisturbed(plan):  # such plans can share one test, which so takes the longest way
            random, plan = Random(f"{self._seed} undisturbed"), replace(plan, is_whole_way=True)
        assert self._specification.subject
        plan = plan.holding(Fragment((Variable(SUBJECT, self._specification.subject),)))
        plan, peers = disturbances.with_named_robots(self.agency, plan)
        if (plan.meeting or self.has_talk(plan)) and not peers:
            peers = [disturbances.peer_name(0)]
        plan = disturbances.with_careful_walks(plan)
        if not self._needs_its_start(plan):
            moving = disturbances.just_past_bounds(self.agency, disturbances.appearing(self.agency, plan))
            for is_first in True, False:
                if staged := self._on_some_route(moving, peers, is_first, random):
                    yield staged
        # One short disturbance is tried in any case: a deadline that allows for none is the requirement's fault.
        is_short = len(plan.rows) <= 1 and sum(map(span_of, plan.rows)) <= WALK + self.pace.stay
        if plan.meeting or (plan.episodes and self.routes) or not (is_short or self.has_time_for(plan)):
            return
        # With no route to go by, a late disturbance may come after the mission's end. So an early one is tried next.
        for latest in (0.0,) if self.routes or plan.lead < LEAD else (LATEST, 0.0):
            if staged := self._by_the_clock(plan, peers, latest, random):
                yield staged

    def has_talk(self, plan: Plan) -> bool:
        """Whether it waits for an action that is likely to be meant for another robot, as nothing else hears it."""
        if (plan.mission and self._specification.missions[plan.mission].drivers) or not self._has_several_robots:
            return False
        signals, heard = self._specification.signals, self.agency.heard | self.agency.endings
        return any(signals[name].kind == "action" for name in jobs.signals_named(plan) - heard)

    @cached_property
    def _has_several_robots(self) -> bool:
        return has_several_robots(self.agency)

    def _needs_its_start(self, plan: Plan) -> bool:
        """Whether the plan says where the robot starts, or has to act before it sets off."""
        types = plan.variables
        for condition in disturbances.spatial_conditions(plan):
            classes = [types[name] for name in e.free_objects(condition) if name in types]
            is_fixed = all(self.agency.is_robot(type) or self.agency.is_place(type) for type in classes)
            is_negative = isinstance(condition, e.Not) and e.contains(condition, e.Exists)
            if is_fixed and any(map(self.agency.is_robot, classes)) and not is_negative:
                return True
        speeds = [one for phase in plan.phases[:1] for one in phase.when if e.Read(SUBJECT, "speed") in e.walk(one)]
        return bool(speeds) and plan.lead == 0 and speed_for(self._specification, SUBJECT, e.all_of(speeds)) == 0

    def _missions_for(self, plan: Plan, peers: Sequence[str]) -> list[Setting]:
        named = jobs.signals_named(plan) & (self.agency.orders | self.agency.endings)
        missions = [one for one in self._specification.missions.values() if plan.mission in (None, one.name)]
        fitting = [one for one in missions if named <= orders_of(one) | {ending.name for ending in endings_of(one)}]
        # A mission that drives further robots has its own meeting, and takes longer to run.
        alone = [one for one in fitting if not one.drivers]
        return alone or ([] if peers else fitting)

    def _on_some_route(self, plan: Plan, peers: list[str], is_first: bool, random: Random) -> Plan | None:
        missions = self._missions_for(plan, peers)
        routes = [route for route in self.routes if route.mission in missions]
        random.shuffle(routes)
        if plan.is_whole_way or any(awaits_phase(self.agency, row) for row in plan.rows):
            # Such a phase may come at any place.
            routes.sort(key=lambda route: -len(route.passed) - random.random() * 2)
        else:
            needed = sum(row[-1].time - row[0].time + 2 for row in plan.rows) * self.pace.speed + self.pace.near
            routes.sort(key=lambda route: max(needed - route.way.length, 0.0))
        if disturbances.walkers(plan):
            routes.sort(key=lambda route: all(one.end - one.begin < self.pace.near for one in route.narrows))
        tried = (self._on_route(plan, peers, route, is_first, random) for route in islice(routes, MAX_ROUTES))
        return next(filter(None, tried), None)

    def _on_route(self, plan: Plan, peers: list[str], route: Route, is_first: bool, random: Random) -> Plan | None:
        job = jobs.job_of(self.agency, route.mission, SUBJECT, route.targets)
        to_scene = {new: old for old, new in job.names.items() if old not in route.targets}
        others = {type: [job.names.get(id, id) for id in route.places(type)] for type in plan.variables.values()}
        binding = jobs.order_bindings(plan, job, others)
        if binding is None:
            return None
        plan, _ = jobs.with_missions_orders(plan, job, binding)
        plan, is_tied = self._waiting_at_places(plan, route)
        spots: list[Spot] = []
        for row in plan.rows:
            spot = find_spot(route, plan, row, {name: to_scene.get(id, id) for name, id in binding.items()}, random)
            if spot is None:
                return None
            spots.append(spot)
            binding |= {name: job.names.get(id, id) for name, id in spot.binding.items()}

        encounters = encounters_for(self.routes, plan, peers, route, spots, is_first, random)
        if encounters is None:
            return None
        meeting_start = encounters[0].subject_start if encounters else None
        start, marks = choose_marks(plan, route, spots, meeting_start, random)
        travel = (route.way.length - start) / self.pace.speed
        if not self.has_time_for(plan, travel):
            return None
        plan = plan.with_rows(
            anchored(self.agency, row, mark - start) for row, mark in zip(plan.rows, marks, strict=True)
        )

        pins = list(jobs.pinned_layout(route, job, with_base=True))
        pins += jobs.pinned_start(SUBJECT, route.way.at(start), is_exact=not start, is_facing=bool(peers and start))
        for spot in spots:
            for name, point in spot.laid.items():
                pins += jobs.pinned(name, {"x": round(point.x, 2), "y": round(point.y, 2)})
                pins.append(e.Compare(">", e.Measure("gap", (SUBJECT, name)), e.Constant(0.0)))
        all_jobs = [job]
        for peer, encounter in zip(peers, encounters, strict=True):
            own = peers_job(peer, encounter, job)
            all_jobs.append(own)
            pins += jobs.pinned_layout(encounter.route, own, with_base=False)
            pins += jobs.pinned_start(peer, encounter.start, is_facing=True)

        plan = plan.holding(*plan.preferred, *disturbances.in_sight(self.agency, self.pace, plan))
        late = disturbances.late_variables(plan)
        if is_first:
            plan = plan.holding(*disturbances.varied_classes(self.agency, plan, random))
        if walkers := [name for name in late if name in disturbances.walkers(plan)]:  # else the robot outruns them
            plan = plan.holding(*(disturbances.in_the_way(self.pace, plan, name) for name in walkers))
        elif is_first and late and random.random() < IN_THE_WAY:
            plan = plan.holding(disturbances.in_the_way(self.pace, plan, random.choice(late)))
        usual = [(job.names.get(item.id, item.id), item) for item in route.scene.objects if item.id in route.named]
        stage = Stage(
            start=tuple(pins),
            travel=travel,
            usual=tuple((name, *pair) for name, item in usual for pair in item.values.items()),
            is_tied=is_tied,
        )
        plan = replace(jobs.bound(plan, binding, job), preferred=(), lead=job.start_time)
        return self.with_jobs(plan, all_jobs, stage, keeps_site=True)

    def _by_the_clock(self, plan: Plan, peers: list[str], latest: float, random: Random) -> Plan | None:
        missions = self._missions_for(plan, peers)
        if not missions:
            return None
        job = jobs.job_of(self.agency, random.choice(missions), SUBJECT, {})
        binding = jobs.order_bindings(plan, job, {})
        if binding is None:
            return None
        plan, opens_mission = jobs.with_missions_orders(plan, job, binding)
        lead = plan.lead
        if opens_mission:
            lead = job.start_time
        elif lead >= LEAD:
            lead += job.start_time + (round(random.uniform(0, latest), 1) if latest else 0.0)
        alone = [one for one in self._specification.missions.values() if not one.drivers]
        further = [jobs.job_of(self.agency, random.choice(alone), peer, {}) for peer in peers]
        further = [jobs.with_wise_start(self.agency, one) for one in further]
        plan = replace(jobs.bound(plan, binding, job), lead=lead)
        plan = plan.holding(*disturbances.room_at_start(self.agency, plan))
        plan = self._one_row_after_another(plan.holding(*disturbances.in_sight(self.agency, self.pace, plan)))
        travel = max((route.way.length for route in self.routes), default=10 * self.pace.near) / self.pace.speed
        return self.with_jobs(plan, [job, *further], Stage(travel=travel), keeps_site=not plan.broken)

    def _one_row_after_another(self, plan: Plan) -> Plan:
        """A row's times count from its first phase, so an empty one before it makes it wait."""
        rows, delay = [], 0.0
        for row in plan.rows:
            rows.append((Phase(time=row[0].time - delay), *row) if delay else row)
            delay += span_of(row) + self.pace.hold_up
        return plan.with_rows(rows)

    def with_jobs(self, plan: Plan, all_jobs: list[Job], stage: Stage, *, keeps_site: bool) -> Plan:
        """The first job is the subject's."""
        robots = [job.robot for job in all_jobs]
        # The solver would give two robots one target, which the first to arrive would keep the other from.
        targets = [[name for name in job.plan.variables if name != job.robot] for job in all_jobs]
        apart = chain.from_iterable(product(one, other) for one, other in combinations(targets, 2))
        plan = replace(plan, apart=(*plan.apart, *apart))
        plan = plan.holding(Fragment(tuple(Variable(name, self._specification.subject or "") for name in robots)))
        plan = replace(plan, drivers=tuple(map(Driver, robots[1:])))
        for job in reversed(all_jobs):
            plan = jobs.with_job(plan, job)
        robots = list(dict.fromkeys(assignment.robot for assignment in plan.assignments))
        types = plan.variables
        plan = plan.holding(*disturbances.clearances(self.agency, self.pace, plan, [r for r in robots if r in types]))
        if plan.least or not plan.minimal:
            plan = plan.holding(*self._no_strangers(plan, keeps_site))
        staying = tuple(name for job in all_jobs for name in job.plan.variables)
        base = self._specification.base
        duration = max(job.mission.duration or (base.duration if base else None) or self._usual for job in all_jobs)
        return replace(plan, stage=replace(stage, staying=staying), duration=duration)

    def _no_strangers(self, plan: Plan, keeps_site: bool) -> Iterator[Fragment]:
        """A crowd gets no robot, which would stand about undriven, and no further door or station of the site."""
        specification, overlaps = self._specification, self._specification.metamodel.overlaps
        base = specification.base.fragment.variables if specification.base else ()
        subject = specification.subject or ""
        robots = {one.robot for one in plan.assignments} | {one.robot for one in plan.drivers}
        first = next((variable.name for variable in base if self.agency.is_robot(variable.type)), None)
        robots |= {variable.name for variable in base if self.agency.is_robot(variable.type)} - {first}
        limits = {subject: len(robots) + len(self.agency.site_objects(subject))}
        if keeps_site:
            brought = [plan.variables[name] for name in plan.fresh] + [variable.type for variable in base]
            for type in dict.fromkeys(self.agency.site.values()):
                if not any(overlaps(type, other) for other in (*brought, subject)):
                    limits[type] = len(self.agency.site_objects(type))
        counts = {type: e.Count(Fragment((Variable("x", type),))) for type in limits}
        yield Fragment((), tuple(e.Compare("<=", counts[type], e.Constant(most)) for type, most in limits.items()))

    def _waiting_at_places(self, plan: Plan, route: Route) -> tuple[Plan, bool]:
        """What must be both near the robot and at a place has to wait until the robot is near that place."""
        types, late = plan.variables, set(disturbances.late_variables(plan))
        named = [set(e.free_objects(condition)) for condition in disturbances.spatial_conditions(plan)]
        near_robot = {name for names in named if SUBJECT in names for name in names & late}
        tied = {name for names in named if names & near_robot for name in names - late - {SUBJECT}}
        places = sorted(name for name in tied if name in self.agency.site or route.places(types.get(name, "")))
        if not places or not plan.phases:
            return plan, False
        near = e.Compare("<=", e.Measure("gap", (SUBJECT, places[0])), e.Constant(self.pace.near))
        first, *rest = plan.phases
        return replace(plan, phases=(replace(first, when=(*first.when, near)), *rest)), True


def _is_undisturbed(plan: Plan) -> bool:
    """Whether it only waits for what the robot does."""
    stimuli = [event for phase in plan.all_phases for event in phase.events if not isinstance(event, Send)]
    is_open = plan.minimal and not (plan.least or plan.broken or plan.events or plan.meeting or stimuli)
    return is_open and not any(phase.reach or (phase.events and not phase.when) for phase in plan.all_phases)
