"""Chooses the objects of a dense test: those that come and go around the robot, and those that stand about.

An object that comes has one of the `zones`. A large model's classes and messages take turns, the least used first.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, cycle, islice
from random import Random

from situate.coverage.agency import is_area
from situate.coverage.stimuli import Stimuli, Wording
from situate.coverage.triggers import Trigger, triggers_of
from situate.generate.dense.fairness import Fairness, is_perceived
from situate.generate.dense.styles import Style
from situate.generate.dense.zones import Zone, Zones, before_robot, bound
from situate.generate.missions.disturbances import metres_of
from situate.generate.plan import SUBJECT
from situate.generate.suite import Suite
from situate.generate.timeline import timelines
from situate.model import expression as e
from situate.model.event import Send, objects_of
from situate.model.expression import Expression, Fragment, Variable
from situate.model.scenario import Lifeline, MessageStep
from situate.semantics.matcher import evaluate
from situate.semantics.world import World

MAX_CLASSES = 6
MAX_MESSAGES = 8
MAX_COMING = 9
MAX_STANDING = 4
CROWD, CROWD_IN_MISSIONS, MIXED_CROWD = 9, 6, 12
"""How many objects of one class take turns in a test with a crowd, and how many of all classes in a mixed one."""
EACH = 3
"""Without missions, a test has so many objects of each class that the robot perceives, as far as there is room."""
OBSTACLES_IN_MISSIONS = 0.25
"""The share of such tests with objects that no rule perceives. In a building, it is dear to find room for them."""
MAX_FORMS = 4
"""Of one message."""


@dataclass(frozen=True)
class MessageForm:
    """A message with its values, whose objects are variables."""

    send: Send
    variables: tuple[Variable, ...]


@dataclass
class Cast:
    coming: dict[str, str] = field(default_factory=dict)  # the class of each variable
    standing: dict[str, str] = field(default_factory=dict)
    walkers: list[str] = field(default_factory=list)  # those who come, and then walk up to the robot
    obstacles: list[str] = field(default_factory=list)  # those that come right before the robot, to make it turn
    unheard: dict[str, frozenset[str]] = field(default_factory=dict)  # of each that comes, as its zone says
    fragments: list[Fragment] = field(default_factory=list)
    messages: list[MessageForm] = field(default_factory=list)


class Caster:
    def __init__(self, suite: Suite, stimuli: Stimuli, fairness: Fairness) -> None:
        self._specification = specification = suite.specification
        self._metamodel = specification.metamodel
        self._agency, self._pace = suite.stager.agency, suite.stager.pace
        self._stimuli = stimuli
        self._fairness = fairness
        self._zones = Zones(suite, stimuli, fairness)
        self._subject = self._zones.subject
        self._classes = [type for type in stimuli.actors if self._zones.kinds_of(type)]
        self._forms = self._message_forms()
        self._uses = Counter[str]()

    def cast(
        self,
        random: Random,
        *,
        share: float = 1.0,
        style: Style | None = None,
        has_obstacles: bool = True,
        messages: int | None = None,
    ) -> Cast:
        """With a `share` below 1 it asks for less.

        Obstacles are objects that no rule perceives. The number of `messages` goes by the share, unless it is given.
        """
        cast = Cast()
        names = [name for name in self._forms if name not in self._fairness.untouchable]
        chosen = self._least_used(names, messages or round(MAX_MESSAGES * share) or 1, random)
        endings = [ending for name in chosen for ending in self._stimuli.all[self._stimuli.messages[name]].ended_by]
        for name in dict.fromkeys((*chosen, *(ending for ending in endings if ending in names))):
            cast.messages += self._forms[name]
        classes = self._least_used(filter(self._fairness.may_come, self._classes), MAX_CLASSES, random)
        if self._specification.missions and (random.random() > OBSTACLES_IN_MISSIONS or not has_obstacles):
            classes = list(filter(self._is_perceived, classes)) or classes
        crowd = style.crowd if style else None
        wanted = self._wanted(classes, crowd, random)
        for type in wanted[: round(len(wanted) * share)]:
            self._add_comer(cast, type, random, is_crowd=crowd is not None)
        if style and style.has_obstacles and share and not self._specification.missions:
            self._add_obstacles(cast, random, is_cued=style.is_cued)
        self._add_named_objects(cast, random)
        if not self._specification.missions and not self._fairness.is_on_road and share == 1:
            self._add_scenery(cast, random)
        own = (Variable(name, type) for name, type in (cast.coming | cast.standing).items())
        cast.fragments.append(Fragment((*self._subject, *own)))
        return cast

    def obstacle(self, random: Random) -> Cast:
        """Objects that no rule perceives, and that come right before the robot. There may be none."""
        cast = Cast()
        self._add_obstacles(cast, random, is_cued=True)
        return cast

    def companion(self, random: Random, *, is_in_the_way: bool, among: Callable[[str], bool] | None = None) -> Cast:
        """One object that the robot perceives, of a class that is `among` those. There may be none.

        It can walk if any can, but has few walks: one that gives way unasked would soon be gone.
        """
        cast = Cast()
        classes = [type for type in self._classes if self._fairness.may_come(type) and self._is_perceived(type)]
        zones = [zone for type in classes for zone in self._zones.of(type) if zone.is_in_the_way == is_in_the_way]
        options = [(zone, kind) for zone in zones for kind in filter(among, self._zones.kinds_of(zone.type))]
        options = [(zone, kind) for zone, kind in options if self._has_room(cast, kind)]
        random.shuffle(options)
        if options:
            zone, kind = min(options, key=lambda option: self._agency.walks_of(option[1]) or math.inf)
            cast.coming["(companion)"] = kind
            cast.fragments.append(self._zones.fragment("(companion)", kind, zone))
        return cast

    def _wanted(self, classes: list[str], crowd: str | None, random: Random) -> list[str]:
        """The class of each object that is to come. Where constraints leave little room, the first ones get it."""
        perceived = list(filter(self._is_perceived, classes))
        if crowd == "mixed":
            return list(islice(cycle(perceived or classes), MIXED_CROWD))
        if crowd and classes:
            (type,) = self._least_used((f"crowd of {one}" for one in perceived or classes), 1, random)
            size = CROWD_IN_MISSIONS if self._specification.missions else CROWD
            return ([type.removeprefix("crowd of ")] * size + classes)[: size + 3]
        if self._specification.missions:
            return (classes + [type for type in perceived * 2 if random.random() < 0.6])[:MAX_COMING]
        others = [type for type in classes if type not in perceived]
        self._uses["(casts)"] += 1
        first = 1 if self._uses["(casts)"] % 4 == 0 else 2
        return (perceived * first + others + perceived * (EACH - first))[: MAX_COMING + 2]

    def _add_obstacles(self, cast: Cast, random: Random, *, is_cued: bool) -> None:
        """Those that bring a cue about must have room at once, and be met squarely. Others may just be grazed."""
        kinds = sorted(self._scenery, key=self._length_of)
        kinds = kinds[:2] if is_cued else random.sample(kinds, min(len(kinds), 3))
        for kind in kinds if self._subject else ():
            if self._has_room(cast, kind):
                name = f"(comer {len(cast.coming)})"
                cast.coming[name] = kind
                cast.obstacles.append(name)
                farthest = self._fairness.clearance(kind) + self._pace.length
                aside = (self._pace.width + (0.0 if is_cued else self._length_of(kind))) / 2
                zone = Zone(kind, before_robot(farthest, aside))
                cast.fragments.append(self._zones.fragment(name, kind, zone))

    def _least_used(self, names: Iterable[str], count: int, random: Random) -> list[str]:
        listed = list(names)
        random.shuffle(listed)
        chosen = sorted(listed, key=self._uses.__getitem__)[:count]
        self._uses.update(chosen)
        return chosen

    def _add_comer(self, cast: Cast, type: str, random: Random, *, is_crowd: bool) -> None:
        zones = self._zones.of(type)
        in_the_way = sum(e.Measure("lateral", (SUBJECT, name)) in self._said(cast) for name in cast.coming)
        zones = [zone for zone in zones if not zone.is_in_the_way or in_the_way < 2] or zones
        if not zones:
            return
        if not self._specification.missions:  # by turns, since what the robot perceives in several ways masks itself
            earlier = sum(self._metamodel.is_a(kind, type) for kind in cast.coming.values())
            zones = [zone for zone in zones if bool(zone.unheard) != earlier % 2] or zones
        zone = random.choice(zones)
        kinds = [kind for kind in self._zones.kinds_of(zone.type) if self._has_room(cast, kind, only_hard=is_crowd)]
        if not kinds:
            return
        name, kind = f"(comer {len(cast.coming)})", random.choice(kinds)
        cast.coming[name], cast.unheard[name] = kind, zone.unheard
        is_walker = bool(self._specification.missions and self._agency.walks_of(kind)) and not cast.walkers
        if is_walker and zone.is_in_the_way and not self._is_kept_away(kind):
            cast.walkers.append(name)
        cast.fragments.append(self._zones.fragment(name, kind, zone, is_walker=name in cast.walkers))

    def _said(self, cast: Cast) -> set[Expression]:
        return set(e.walk(e.And(tuple(chain.from_iterable(fragment.conditions for fragment in cast.fragments)))))

    def _is_kept_away(self, type: str) -> bool:
        """Whether a robot would be blamed for one who walks up to it."""
        return self._fairness.kept_distance(type) > 0.1

    def _add_named_objects(self, cast: Cast, random: Random) -> None:
        """What the messages speak of, and one of the kinds of place that triggers do."""
        for form in cast.messages:
            individuals = [name for name in objects_of(form.send) if name in self._metamodel.individuals]
            cast.fragments.append(Fragment((), tuple(map(e.Present, individuals))))
            for variable in form.variables:
                kinds = (*cast.coming.values(), *cast.standing.values())
                if not any(self._metamodel.is_a(kind, variable.type) for kind in kinds):
                    cast.fragments.append(Fragment((Variable(f"(named {variable.type})", variable.type),)))
                    self._add_standing(cast, self._zones.kinds_of(variable.type), random)
                    self._add_standing(cast, self._zones.kinds_of(variable.type), random)
        if self._places and not self._specification.missions:
            cast.fragments.append(Fragment((Variable("(place)", random.choice(self._places)),)))

    def _add_scenery(self, cast: Cast, random: Random) -> None:
        """Solids that make corners. Two of them may leave a gap that is just too narrow, or just wide enough."""
        named = list(cast.standing)
        for _ in range(max(random.randint(0, MAX_STANDING), random.randint(0, MAX_STANDING))):
            self._add_standing(cast, self._scenery, random)
        pieces = [Variable(name, type) for name, type in cast.standing.items() if name not in named]
        width = self._pace.width
        for piece in pieces if self._subject else ():
            clear = bound("gap", piece.name, ">=", self._fairness.kept_distance(piece.type) + width / 4)
            cast.fragments.append(Fragment((*self._subject, piece), (clear,)))
        if len(pieces) >= 2 and width and random.random() < 0.5:
            gap = e.Measure("gap", (pieces[0].name, pieces[1].name))
            tight = e.Compare(">=", gap, metres_of(0.8 * width)), e.Compare("<=", gap, metres_of(1.6 * width))
            cast.fragments.append(Fragment(tuple(pieces[:2]), tight))

    def _add_standing(self, cast: Cast, kinds: list[str], random: Random) -> None:
        if kinds := [kind for kind in kinds if self._has_room(cast, kind)]:
            name, kind = f"(standing {len(cast.standing)})", random.choice(kinds)
            cast.standing[name] = kind
            cast.fragments.append(Fragment((Variable(name, kind),), (e.IsA(name, kind, True),)))

    def _has_room(self, cast: Cast, kind: str, *, only_hard: bool = False) -> bool:
        """Whether one more object of this class breaks no constraint that only counts objects."""
        base = self._specification.base.fragment.variables if self._specification.base else self._subject
        types = [*(variable.type for variable in base), *self._agency.site.values()]
        world = World(self._specification)
        for number, type in enumerate((*types, *cast.coming.values(), *cast.standing.values())):
            world.appear(str(number), type, {})
        counts = [
            condition for condition, hard in self._counts if (hard or not only_hard) and evaluate(world, condition)
        ]
        world.appear("(new)", kind, {})
        return all(evaluate(world, condition) for condition in counts)

    def _length_of(self, kind: str) -> float:
        shape = self._specification.shapes.get(kind)
        return shape.length[1] if shape else self._pace.length

    def _is_perceived(self, type: str) -> bool:
        return self._metamodel.overlaps(type, *self._perceived_classes)

    def _message_forms(self) -> dict[str, list[MessageForm]]:
        """Of each message that a test may send: with the values that triggers ask for, and with any."""
        specification, anyone = self._specification, Lifeline(name="")
        names = [name for name in self._stimuli.messages if not is_perceived(specification, name)]
        forms: dict[str, dict[MessageForm, None]] = {name: {} for name in names if name not in self._agency.orders}
        triggers = [trigger for one in specification.requirements.values() for trigger in triggers_of(one)]
        triggers += [Trigger(Fragment(), (MessageStep(name=name, sender=anyone, receiver=anyone),)) for name in forms]
        for trigger in triggers:
            if not any(isinstance(step, MessageStep) and step.name in forms for step in trigger.steps):
                continue
            for timeline in timelines(specification, trigger):
                variables = {variable.name: variable for variable in chain.from_iterable(timeline.groups)}
                for send in (moment.send for moment in timeline.moments):
                    if send and send.name in forms:
                        own = (variables[name] for name in objects_of(send) if name in variables and name != SUBJECT)
                        forms[send.name][MessageForm(send, tuple(own))] = None
        return {name: list(own)[:MAX_FORMS] for name, own in forms.items() if own}

    @cached_property
    def _perceived_classes(self) -> list[str]:
        types = (type for rule in self._specification.perceptions for type in Wording(rule).types.values())
        return [type for type in types if not self._agency.is_robot(type)]

    @cached_property
    def _scenery(self) -> list[str]:
        solids = [kind for kind in self._zones.actors if self._zones.is_solid(kind) and self._fairness.may_come(kind)]
        return [kind for kind in solids if not self._is_perceived(kind)]

    @cached_property
    def _places(self) -> list[str]:
        types = (variable.type for fragment in self._zones.trigger_fragments for variable in fragment.variables)
        return [type for type in dict.fromkeys(types) if is_area(self._specification, type)]

    @cached_property
    def _counts(self) -> list[tuple[Expression, bool]]:
        """The constraints that read nothing but classes, each with whether it is hard."""
        constraints = self._specification.constraints.values()
        reading = e.Read, e.Has, e.Measure, e.Linked, e.Present
        return [(one.condition, one.hard) for one in constraints if not e.contains(one.condition, *reading)]
