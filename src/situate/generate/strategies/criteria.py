"""The strategy `criteria`: a covering array over the boxes of each criterion, with a test for each row.

What the array must avoid is read off the constraints where that is plain, and otherwise learnt from rows that fail.
Boxes that break normal operation get rows of their own, so that the other tests stay ordinary. An obstacle to a row is
about the start of a test, so a box that it stands against is infeasible only if there is a proof about runs too.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from situate.coverage.boxes import Boxes, boxes_of
from situate.coverage.exclusions import exclusions
from situate.coverage.grid import NO_LEVEL, Cells, Indices, Mask
from situate.generate.covering.array import covering_array
from situate.generate.plan import Plan
from situate.generate.solver.demand import Infeasible, Unknown, not_at_start
from situate.generate.solver.vocabulary import attributes_in
from situate.generate.suite import Suite
from situate.model import expression as e
from situate.model.context import AbstractTest

REPLANS = 4  # arrays that may be given up because some of their rows fail; after that, the good rows are kept
VARIATIONS = 4  # tries at one more test for a row that has some already
WHY_LEVELS = 6

Waived = frozenset[str]
"""The constraints that a test may break."""


def cover_criteria(suite: Suite, names: Sequence[str]) -> None:
    """A box gets a test in which `during` holds too, or if there is none, one that ticks it ahead of the run."""
    for goal in suite.goals.values():
        if goal.metric == "situation" and goal.kind in names and suite.is_sought(goal.name):
            suite.aimed[goal.name] = None
    for name in names:
        if suite.is_full:
            return
        boxes = boxes_of(suite.specification, name)
        if boxes.criterion.during:
            _BoxCoverer(suite, boxes, during=True).cover(boxes.asked, frozenset())
        _BoxCoverer(suite, boxes, during=False).cover(boxes.asked, frozenset())


@dataclass(frozen=True)
class _Obstacle:
    """Levels that no test was found for, when it could break `waived`."""

    cells: Cells
    answer: Infeasible | Unknown
    waived: Waived = frozenset()
    is_plain: bool = False  # it was read off its one constraint, with no solver and nothing else known of the start

    def stands(self, waived: Waived) -> bool:
        """Whether it is still in the way of a test that may break these constraints."""
        if isinstance(self.answer, Infeasible):
            return waived.isdisjoint(self.answer.conflict)
        return waived <= self.waived


class _BoxCoverer:
    """Makes the tests for one criterion, with or without its `during`, and learns obstacles as it goes."""

    def __init__(self, suite: Suite, boxes: Boxes, *, during: bool) -> None:
        self._suite = suite
        self._boxes = boxes
        self._grid = boxes.grid
        self._during = during
        self._soft = frozenset(name for name, one in suite.specification.constraints.items() if not one.hard)
        self._hard = [name for name in suite.specification.constraints if name not in self._soft]
        self._obstacles = [
            _Obstacle(cells, Infeasible((name,), f"it would break {name}"), is_plain=True)
            for cells, name in exclusions(suite.specification, boxes)
        ]
        self._left_to_run = _left_to_run(boxes.criterion.during) if during else ()
        self._counted: set[str] = set()  # the ids of the tests that have given their hits
        self._round = 0
        self._needed: Indices  # the hits that each box still lacks
        if during:  # other tests that tick a box ahead of the run do nothing to bring `during` about
            sought = np.array([suite.is_sought(name) for name in boxes.names], bool)
            self._needed = np.where(sought, boxes.criterion.hits - self._hits_as_good(), 0).clip(0)
        else:
            wanted = np.array([suite.is_wanted(name) for name in boxes.names], bool)
            self._needed = np.where(wanted, boxes.criterion.hits - self._hits(np.arange(len(wanted))), 0)

    def cover(self, boxes: Mask, waived: Waived) -> None:
        """Makes tests for these boxes; then, for those that a constraint stands against, tests that may break it."""
        self._fill(boxes, waived)
        if self._suite.is_full:
            return
        left = boxes & (self._needed > 0)
        retries: dict[Waived, Mask] = {}
        for obstacle in sorted(self._standing(waived), key=self._doubt):
            blocked = self._grid.holding(obstacle.cells)
            blocked = blocked[left[blocked]]
            left[blocked] = False  # a box goes by the surest obstacle against it
            wider = waived | self._to_waive(obstacle)
            if wider != waived:
                retries.setdefault(wider, np.zeros_like(left))[blocked] = True
            elif not self._during:  # with `during`, the round without it is yet to come
                for box in blocked.tolist():
                    self._suite.record_failure(self._boxes.names[box], self._why_not(self._grid.cells(box), obstacle))
        for wider, retried in retries.items():
            if retried.any():
                self.cover(retried, wider)

    def _to_waive(self, obstacle: _Obstacle) -> Waived:
        """One plain constraint of its proof, or with no proof, all of them."""
        if isinstance(obstacle.answer, Unknown):
            return self._soft
        return frozenset(sorted(self._soft.intersection(obstacle.answer.conflict))[:1])

    def _doubt(self, obstacle: _Obstacle) -> tuple[int, int]:
        """Proofs from hard constraints first, and short ones before long."""
        if isinstance(obstacle.answer, Unknown):
            return 2, 0
        return not self._soft.isdisjoint(obstacle.answer.conflict), len(obstacle.answer.conflict)

    def _why_not(self, box: Cells, obstacle: _Obstacle) -> Infeasible | Unknown:
        answer = obstacle.answer
        if isinstance(answer, Unknown):
            return answer
        if obstacle.is_plain and self._suite.prover.may_rest_on(answer.conflict[0]):
            return answer
        proof = self._never(obstacle.cells)
        if proof is None:  # the box's other levels may rule it out for good
            return self._never(self._involved(box, self._hard)) or not_at_start(answer)
        # With the box's other levels, fewer constraints may do for a proof.
        if len(proof.conflict) > 1 and self._involved(set(box) - set(obstacle.cells), proof.conflict):
            return self._never(box) or proof
        return proof

    def _never(self, cells: Cells) -> Infeasible | None:
        return self._suite.prover.never(self._boxes.fragment(cells), tuple(sorted(self._soft)))

    def _involved(self, cells: Iterable[tuple[int, int]], names: Iterable[str]) -> Cells:
        """All but the values of attributes that neither these constraints nor the scope read."""
        constraints = (self._suite.specification.constraints[name].condition for name in names)
        read = attributes_in(e.And((*constraints, *self._boxes.fragment(during=self._during).conditions)))

        def is_aside(cell: tuple[int, int]) -> bool:
            match self._boxes.level(cell).condition:
                case e.Compare("==", e.Read(_, attribute), e.Constant()):
                    return attribute not in read
            return False

        return tuple(cell for cell in cells if not is_aside(cell))

    def _standing(self, waived: Waived) -> list[_Obstacle]:
        return [obstacle for obstacle in self._obstacles if obstacle.stands(waived)]

    def _fill(self, boxes: Mask, waived: Waived) -> None:
        """Array after array. Each brings a hit or a new obstacle, or else its boxes are given up, so this ends."""
        boxes = boxes.copy()
        replans = REPLANS if len(self._grid.crossings) > 1 else 0  # with one crossing, a row is a box
        while not self._suite.is_full:
            rows = self._rows(boxes & (self._needed > 0), waived)
            if not rows:
                return
            obstacles_before, needed_before = len(self._obstacles), self._needed.sum()
            # Of an array that a budget will cut short, only the rows that are used are solved.
            may_replan = replans and self._suite.has_room_for(len(rows))
            tests = {row: self._probe(row, waived) for row in rows} if may_replan else {}
            if not all(tests.values()):  # an array that knows the new obstacles is smaller than a patched one
                replans -= 1
                continue
            for row in rows:
                if self._suite.is_full:
                    return
                ticked = self._ticked(row)
                if not self._needed[ticked[boxes[ticked]]].any():
                    continue
                if test := tests.get(row) or self._probe(row, waived):
                    self._add(test, self._plan(row, waived), ticked)
                else:
                    self._suite.count_failure()
            if self._needed.sum() < needed_before:
                self._round += 1
            elif len(self._obstacles) == obstacles_before:
                boxes[np.concatenate(list(map(self._ticked, rows)))] = False

    def _rows(self, wanted: Mask, waived: Waived) -> list[Cells]:
        """Full rows; or, for boxes that fit in none, rows that leave the other factors open."""
        forbidden = [obstacle.cells for obstacle in self._standing(waived)]
        for cells in forbidden:
            wanted[self._grid.holding(cells)] = False
        if rows := covering_array(self._grid, wanted, forbidden, self._suite.seed + self._round):
            return [tuple(enumerate(row)) for row in rows]
        packed: list[dict[int, int]] = []
        for cells in map(self._grid.cells, np.flatnonzero(wanted).tolist()):
            for partial in packed:
                agrees = all(partial.get(factor, level) == level for factor, level in cells)
                if agrees and not _holds_any([*partial.items(), *cells], forbidden):
                    partial.update(cells)
                    break
            else:
                packed.append(dict(cells))
        return [tuple(sorted(row.items())) for row in packed]

    def _ticked(self, row: Cells) -> Indices:
        levels = dict(row)
        return self._grid.ticked([levels.get(factor, NO_LEVEL) for factor in range(len(self._grid.sizes))])

    def _hits(self, boxes: Indices) -> Indices:
        return np.array([self._suite.hits(self._boxes.names[box]) for box in boxes.tolist()], np.intp)

    def _hits_as_good(self) -> Indices | int:
        """Where all of `during` is left to the run, any ordinary traffic test without events does as well."""
        during = self._boxes.criterion.during
        if not (self._suite.specification.has_traffic and during) or during.variables:
            return 0
        if not all(one in self._left_to_run or isinstance(one, e.Present) for one in during.conditions):
            return 0
        plain = [test for test in self._suite.tests.values() if not (test.events or test.violates or test.names)]
        self._counted.update(test.id for test in plain)
        hits = Counter(name for test in plain for name in test.goals)
        return np.array([hits[name] for name in self._boxes.names], np.intp)

    def _plan(self, cells: Cells, waived: Waived) -> Plan:
        levels = self._boxes.describe(cells[:WHY_LEVELS])
        if len(cells) > WHY_LEVELS:
            levels += ", …"
        why = f"Ticks boxes of the criterion {self._boxes.criterion.name}: {levels}."
        fragment = self._boxes.fragment(cells, during=self._during)
        at_start = tuple(condition for condition in fragment.conditions if condition not in self._left_to_run)
        return Plan(e.Fragment(fragment.variables, at_start), why=why, breakable=tuple(sorted(waived)))

    def _add(self, test: AbstractTest, plan: Plan, ticked: Indices) -> None:
        """Where the suite has the test already, a further hit takes other values, and then more objects."""
        if self._count(self._suite.add(test), ticked) or self._boxes.criterion.hits == 1:
            return
        for variation in range(VARIATIONS):
            seed = (self._suite.seed + self._round) * VARIATIONS + variation
            other = self._suite.attempt(replace(plan, seed=seed, least=len(test.objects) + 1 if variation else 0))
            if not isinstance(other, AbstractTest) or self._count(other, ticked):
                return
            test = other

    def _count(self, test: AbstractTest, ticked: Indices) -> bool:
        """Whether a test of the suite is a new hit for some of its boxes."""
        before = self._needed[ticked]
        if self._during:
            after = before if test.id in self._counted else before - 1
        else:
            after = self._boxes.criterion.hits - self._hits(ticked)
        self._counted.add(test.id)
        self._needed[ticked] = after.clip(0, before)
        return bool((self._needed[ticked] < before).any())

    def _probe(self, row: Cells, waived: Waived) -> AbstractTest | None:
        """Where the row has no test, the levels at fault become an obstacle."""
        if not _holds_any(row, (obstacle.cells for obstacle in self._standing(waived))):
            answer = self._suite.probe(self._plan(row, waived))
            if isinstance(answer, AbstractTest):
                return answer
            self._obstacles.append(self._narrowed(_Obstacle(row, answer, waived)))
        return None

    def _narrowed(self, obstacle: _Obstacle) -> _Obstacle:
        """Delta debugging: leaves out ever smaller runs of levels while the failure stays. A proof stays a proof."""

        def narrow(kept: Cells) -> bool:
            nonlocal obstacle
            answer = self._suite.probe(self._plan(kept, obstacle.waived))
            if isinstance(answer, Infeasible) or (isinstance(answer, Unknown) and isinstance(obstacle.answer, Unknown)):
                obstacle = replace(obstacle, cells=kept, answer=answer)
            return obstacle.cells == kept

        if isinstance(obstacle.answer, Infeasible):
            narrow(self._involved(obstacle.cells, obstacle.answer.conflict))
        else:  # most often it is placement that failed
            narrow(tuple(cell for cell in obstacle.cells if e.is_spatial(self._boxes.level(cell).condition)))
        run = len(obstacle.cells)
        while obstacle.cells:
            run = (run + 1) // 2
            start = 0
            while start < len(obstacle.cells):
                if not narrow(obstacle.cells[:start] + obstacle.cells[start + run :]):
                    start += run
            if run == 1:
                break
        return obstacle


def _holds_any(row: Iterable[tuple[int, int]], combinations: Iterable[Cells]) -> bool:
    return any(map(set(row).issuperset, combinations))


def _left_to_run(during: e.Fragment | None) -> tuple[e.Expression, ...]:
    """A `during` that asks how far something has travelled is not about the start, so its geometry is the run's job."""
    conditions = during.conditions if during else ()
    nodes = e.walk(e.And(conditions))
    is_later = any(isinstance(node, e.Measure) and node.name == "travelled" for node in nodes)
    return tuple(filter(e.is_spatial, conditions)) if is_later else ()
