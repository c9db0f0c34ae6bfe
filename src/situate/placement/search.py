"""Places the bodies of a plan one at a time, and goes back to those at fault where one finds no place.

For each body, in the plan's order, it tries three things:

1. Draw poses from its region until one meets the conditions that are due. The first draws must also be *tidy*: they
   keep the rules of good taste in `layout.py`. Later draws need not, and try the poses that suit tight spots.
   If the pose is not *fair*, a few more draws look for one that is.
2. Adjust a drawn pose by Newton's method, which meets the equalities and narrow conditions that no draw hits.
3. Lift a body that its conditions name, with all that depends on that, and place those again (backjumping).

The invariant: the standing bodies meet every condition that is due at one of them. Work on failed steps is counted,
not timed, so the result is the same on every machine. To give up proves nothing.
"""

import heapq
from collections import Counter
from collections.abc import Mapping
from random import Random

from situate.placement.adjustment import Adjustment
from situate.placement.plan import PlacementPlan, PlacementStep

DRAWS = 160  # for one body, before a pose is adjusted
TIDY_DRAWS = 40  # the first so many of them
STILL_DRAWS = 12  # an object is at rest unless that fails so often
UNFAIR_POSES = 12  # that would do but are not fair, before the best of them is taken
WAY_EFFORT = 5  # a draw counts as so many where it has to find a way
LANE_DRAWS = 4 * DRAWS  # for a body on a road network, whose draws take no account of its conditions
SNAPS = 8  # how often a road user is adjusted, and taken back to its lane
ON_LANE = 0.01  # metres and radians by which it may then be off
STARTS = (0, STILL_DRAWS, STILL_DRAWS, DRAWS)  # adjusting starts from draws like these


class PlacementSearch:
    """`effort` bounds the work, in draws and evaluations, that may go into steps that fail."""

    def __init__(
        self, plan: PlacementPlan, random: Random, given: Mapping[str, float], effort: int, fair: bool = True
    ) -> None:
        self._plan = plan
        self._layout = plan.layout
        self._random = random
        self._given = given  # values of parameters, by their full names
        self._fair = fair
        self.effort = effort
        self.work = 0  # of all adjusting, whether it failed or not
        self.chosen: dict[PlacementStep, dict[str, float]] = {}  # the numbers of each step's latest pose
        self.failures: Counter[PlacementStep] = Counter()
        self.has_adjusted = False

    def run(self) -> bool:
        """Whether all bodies have found a place. They then stand there, in the plan's layout."""
        steps = self._plan.steps
        for step in steps:
            self._layout.remove(step.body)
        pending = list(range(len(steps)))  # a heap, so that lifted bodies come again in the plan's order
        while pending:
            index = pending[0]
            if self._place(index):
                heapq.heappop(pending)
                continue
            self._layout.remove(steps[index].body)
            self.failures[steps[index]] += 1
            if self.effort <= 0:
                return False
            for lifted in self._go_back(index):
                heapq.heappush(pending, lifted)
        return True

    def glance(self) -> bool:
        """Like `run` for a plan of one step, with only the tidy draws."""
        (step,) = self._plan.steps
        self._layout.remove(step.body)
        return self._place_by_drawing(step, TIDY_DRAWS)

    def parameters(self) -> dict[str, float]:
        """The numbers that gave the poses, by their full names."""
        numbers: dict[str, float] = {}
        for step in self._plan.steps:
            numbers |= {name: self.chosen[step][short] for short, name in step.names.items()}
        return numbers

    def _place(self, index: int) -> bool:
        step = self._plan.steps[index]
        if self._given and step not in self.chosen and not self._given.keys().isdisjoint(step.names.values()):
            # Given numbers are adjusted, not drawn again, so that nearby numbers give nearby scenes.
            numbers = {name: self._given.get(step.names[name], value) for name, value in self._draw(step, 0).items()}
            if self._move(step, numbers) and self._may_stand(step, tidy=False):
                self._layout.put(step.body)
                return True
            if self._adjust(index, numbers, together=True):
                return True
        draws = LANE_DRAWS if self._plan.roads_of(step.body) and not step.body.is_pinned else DRAWS
        if self._place_by_drawing(step, draws):
            return True
        self.effort -= draws * WAY_EFFORT if step.finds_ways else draws
        # Pushing others aside leaves objects touching, so drawing those again has its chance first.
        together = self.failures[step] > 0
        return any(self._adjust(index, self._draw(step, draw), together) for draw in STARTS)

    def _place_by_drawing(self, step: PlacementStep, draws: int) -> bool:
        for draw in range(draws):
            if self._move(step, self._draw(step, draw)) and self._may_stand(step, tidy=draw < TIDY_DRAWS):
                if self._fair and not step.body.is_pinned:
                    self._make_fair(step, draw)
                self._layout.put(step.body)
                return True
        return False

    def _make_fair(self, step: PlacementStep, draw: int) -> None:
        """Moves the body to the fairest of its pose and some more, which are drawn in the same way."""
        layout, best = self._layout, self.chosen[step]
        least = layout.unfairness(step.body)
        poses = 1
        for _ in range(DRAWS):
            if not least or poses == UNFAIR_POSES:
                break
            if self._move(step, self._draw(step, draw)) and self._may_stand(step, tidy=draw < TIDY_DRAWS):
                poses += 1
                if (grade := layout.unfairness(step.body)) < least:
                    best, least = self.chosen[step], grade
        if best is not self.chosen[step]:
            self._move(step, best)

    def _draw(self, step: PlacementStep, draw: int) -> dict[str, float]:
        """The numbers for a step's draw of this count. The first are the most ordinary."""
        random = self._random.random
        numbers = {name: random() for name in step.names}
        if draw < TIDY_DRAWS:
            numbers |= step.usual
            if draw < STILL_DRAWS and "speed" in numbers:
                numbers["speed"] = 0.0
        else:
            if step.rooms and draw >= (TIDY_DRAWS + DRAWS) // 4:
                numbers["room"] = 1.0  # outside all rooms
            if draw % 2 and "heading" in numbers:  # in a tight spot, only a body square to the walls may fit
                numbers["heading"] = 0.5 if step.body.is_area else round(4 * numbers["heading"]) / 4
        roads = self._plan.roads_of(step.body)
        return roads.usual(step.body, numbers) if roads and draw < LANE_DRAWS * 3 // 4 else numbers

    def _move(self, step: PlacementStep, numbers: dict[str, float]) -> bool:
        self.chosen[step] = numbers
        count = len(step.regions)
        branch = min(int(numbers["branch"] * count), count - 1) if count > 1 else 0
        has_pose = step.regions[branch].move(numbers, step.rooms)
        roads = self._plan.roads_of(step.body)
        return roads.move(step.body, numbers) if roads else has_pose  # on a road, it keeps only its size and speed

    def _may_stand(self, step: PlacementStep, tidy: bool) -> bool:
        """Where the body has been moved to."""
        layout = self._layout
        if not layout.admits(step.body, tidy):
            return False
        for condition in step.conditions + step.guards if step.guards else step.conditions:
            holds = condition.exactly if tidy else condition.nearly
            if not holds(layout.world):
                return False
        return not layout.refuses_as_pocket(step.body)

    def _adjust(self, index: int, numbers: dict[str, float], together: bool) -> bool:
        """First the body alone; then, if they may move `together`, the earlier ones too."""
        step = self._plan.steps[index]
        if self._plan.roads_of(step.body):
            return self._adjust_on_lane(index, numbers)
        together = together and not self._plan.roads  # the others would leave their lanes
        if not self._move(step, numbers) and not any(region.move(numbers, []) for region in self._plan.wider(step)):
            return False
        self._plan.pin(step.body)
        attempts = [False, True] if together and index > 0 else [False]
        for everyone in attempts:
            adjustment = Adjustment(self._plan, index, everyone)
            done = adjustment.run()
            self.work += adjustment.work
            if done:
                self.has_adjusted = True
                return True
            self.effort -= adjustment.work + 20
        return False

    def _adjust_on_lane(self, index: int, numbers: dict[str, float]) -> bool:
        """Meets the conditions and returns to the lane in turn, until one pose does both."""
        step, roads = self._plan.steps[index], self._plan.roads
        body = step.body
        if roads is None or roads.is_junction(body) or not self._move(step, numbers):
            return False
        for _ in range(SNAPS):
            adjustment = Adjustment(self._plan, index, together=False)
            is_done = adjustment.run()
            self.work += adjustment.work
            self.effort -= adjustment.work
            if not is_done:
                return False
            if roads.distance_from_lane(body) <= ON_LANE:
                self.has_adjusted = True
                return True
            self._layout.lift(body)
            roads.snap(body)
        return False

    def _go_back(self, index: int) -> list[int]:
        """Lifts a body on which the failed step depends, an earlier one at each failure, and all that depends on it."""
        if index == 0:
            return []
        steps = self._plan.steps
        failures = self.failures[steps[index]]
        suspects = self._suspects(index)
        # Each suspect is lifted twice in a row, and then comes the turn of the next.
        first = suspects[(failures - 1) // 2 % len(suspects)] if suspects else 0
        if steps[first].body.is_area and failures == 1:
            return []  # to lift an area is to start afresh, so the step gets a second chance first
        lifts_all = steps[first].body.is_area or not suspects
        lifted = self._with_dependants(set(range(first, len(steps))) if lifts_all else {first})
        standing = [other for other in sorted(lifted) if steps[other].body in self._layout.standing]
        for other in standing:
            self._layout.remove(steps[other].body)
        self.effort -= len(standing)
        return standing

    def _suspects(self, index: int) -> list[int]:
        """The steps that this one's conditions name, and those that theirs name. The latest, and cheapest, first."""
        partners = self._partners(index)
        suspects = set(partners)
        for partner in partners:
            suspects |= self._partners(partner)
        return sorted(suspects, reverse=True)

    def _partners(self, index: int) -> set[int]:
        plan = self._plan
        partners: set[int] = set()
        for condition in plan.steps[index].conditions:
            partners.update(plan.index[body] for body in condition.bodies if body in plan.index)
        return partners - {index}

    def _with_dependants(self, lifted: set[int]) -> set[int]:
        """Adds the steps at which a condition on a lifted body is due, as that has to be tested again."""
        plan, pending = self._plan, list(lifted)
        while pending:
            for condition in plan.touching[plan.steps[pending.pop()].body]:
                if condition.due not in lifted:
                    lifted.add(condition.due)
                    pending.append(condition.due)
        return lifted
