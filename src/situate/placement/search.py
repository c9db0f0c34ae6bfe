"""Places the bodies of a plan one at a time, and goes back to those at fault where one finds no place."""

import heapq
from collections import Counter
from collections.abc import Mapping
from random import Random

from situate.placement.plan import Plan, Step
from situate.placement.settle import Settling

TIDY_DRAWS = 40
DRAWS = 160
STILL_DRAWS = 12  # an object is at rest unless that fails so often
STARTS = (0, STILL_DRAWS, STILL_DRAWS, DRAWS)  # mending starts from draws like these


class Search:
    """`effort` bounds the work, in draws and evaluations, that may go into steps that fail."""

    def __init__(self, plan: Plan, random: Random, given: Mapping[str, float], effort: int) -> None:
        self._plan, self._layout, self._random, self._given = plan, plan.layout, random, given
        self.effort = effort
        self.work = 0  # of all mending, whether it failed or not
        self.chosen: dict[Step, dict[str, float]] = {}
        self.failures: Counter[Step] = Counter()
        self.settled = False

    def run(self) -> bool:
        steps = self._plan.steps
        for step in steps:
            self._layout.remove(step.body)
        pending = list(range(len(steps)))
        while pending:
            if self._place(index := pending[0]):
                heapq.heappop(pending)
                continue
            self._layout.remove(steps[index].body)
            self.failures[steps[index]] += 1
            if self.effort <= 0:
                return False
            for lifted in self._go_back(index):
                heapq.heappush(pending, lifted)
        return True

    def parameters(self) -> dict[str, float]:
        return {name: self.chosen[step][short] for step in self._plan.steps for short, name in step.names.items()}

    def _place(self, index: int) -> bool:
        step = self._plan.steps[index]
        if self._given and step not in self.chosen and not self._given.keys().isdisjoint(step.names.values()):
            # Given numbers are mended, not drawn again, so that nearby numbers give nearby scenes.
            numbers = {name: self._given.get(step.names[name], value) for name, value in self._draw(step, 0).items()}
            if (self._move(step, numbers) and self._keep(step, tidy=False)) or self._settle(index, numbers, True):
                return True
        for draw in range(DRAWS):
            if self._move(step, self._draw(step, draw)) and self._keep(step, tidy=draw < TIDY_DRAWS):
                return True
        self.effort -= DRAWS
        # Pushing others aside leaves objects touching, so drawing those again has its chance first.
        together = self.failures[step] > 0
        return any(self._settle(index, self._draw(step, draw), together) for draw in STARTS)

    def _draw(self, step: Step, draw: int) -> dict[str, float]:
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
                numbers["heading"] = 0.5 if step.body.area else round(4 * numbers["heading"]) / 4
        return numbers

    def _move(self, step: Step, numbers: dict[str, float]) -> bool:
        self.chosen[step] = numbers
        regions = step.regions
        region = regions[min(int(numbers["branch"] * len(regions)), len(regions) - 1) if len(regions) > 1 else 0]
        return region.move(numbers, step.rooms)

    def _keep(self, step: Step, tidy: bool) -> bool:
        layout = self._layout
        if not layout.admits(step.body, tidy):
            return False
        for condition in step.conditions:
            if not (condition.exactly if tidy else condition.nearly)(layout.world):
                return False
        layout.put(step.body)
        return True

    def _settle(self, index: int, numbers: dict[str, float], together: bool) -> bool:
        step = self._plan.steps[index]
        if not self._move(step, numbers) and not any(region.move(numbers, []) for region in self._plan.wider(step)):
            return False
        self._plan.pin(step.body)
        for everyone in (False, True)[: 1 + (together and index > 0)]:
            settling = Settling(self._plan, index, everyone)
            done = settling.run()
            self.work += settling.work
            if done:
                self.settled = True
                return True
            self.effort -= settling.work + 20
        return False

    def _go_back(self, index: int) -> list[int]:
        """Lifts a body on which the failed step depends, an earlier one at each failure, and all that depends on it."""
        plan = self._plan
        failures = self.failures[plan.steps[index]]
        partners = self._partners(index)
        # Areas come last: to lift one is to start afresh.
        culprits = sorted({*partners, *(i for partner in partners for i in self._partners(partner))}, reverse=True)
        if not index:
            return []
        first = culprits[(failures - 1) // 2 % len(culprits)] if culprits else 0
        if plan.steps[first].body.area and failures == 1:
            return []
        lifted = set(range(first, len(plan.steps))) if plan.steps[first].body.area or not culprits else {first}
        pending = list(lifted)
        while pending:
            for condition in plan.touching[plan.steps[pending.pop()].body]:
                if condition.due not in lifted:
                    lifted.add(condition.due)
                    pending.append(condition.due)
        standing = [i for i in sorted(lifted) if plan.steps[i].body in self._layout.standing]
        for i in standing:
            self._layout.remove(plan.steps[i].body)
        self.effort -= len(standing)
        return standing

    def _partners(self, index: int) -> set[int]:
        plan = self._plan
        bodies = (body for condition in plan.steps[index].conditions for body in condition.bodies)
        return {plan.index[body] for body in bodies if body in plan.index} - {index}
