"""Proves goals infeasible: no run ticks them while it keeps the constraints that the proof names.

A goal can be ticked in several ways, and each way needs some fragments to match, each at an instant of its own. The
goal is infeasible if every way has a fragment that the prover rules out. That no test can start in some state is no
such proof.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain

from situate.coverage.boxes import boxes_of
from situate.coverage.faults import FaultGoal
from situate.coverage.goal import Breaks, Follows, Goal, Matches, Triggers
from situate.coverage.goals import Boundary
from situate.coverage.missions import MissionGoal
from situate.coverage.triggers import Trigger, initial_of, triggers_of
from situate.generate.instants import instant_of_property, instant_with, names_of, necessary_fragments, present_at_start
from situate.generate.prover import Prover
from situate.generate.solver.demand import Infeasible
from situate.model import expression as e
from situate.model.expression import Fragment
from situate.model.scenario import Interim, Property, Requirement, Scenario
from situate.model.specification import Specification
from situate.oracle.obligations import Obligation, obligations
from situate.oracle.scenarios.plan import Unfolded, cancelling_marks
from situate.oracle.scenarios.steps import probes, step_probes
from situate.semantics.paths import Watch, declared

OUTRUN = Infeasible((), "a shorter path of the trigger always completes first")

Way = Sequence[Fragment] | None
"""The fragments that one way of ticking a goal needs. None is a path of a trigger that another always outruns."""


class Proofs:
    def __init__(self, specification: Specification, prover: Prover) -> None:
        self._specification = specification
        self._prover = prover

    def of(self, goal: Goal) -> Infeasible | None:
        """None proves nothing."""
        if goal.metric == "situation":
            return self._of_box(goal)
        if goal.metric == "requirement":
            return self._of_obligation(self._obligations[goal.name])
        if isinstance(goal, FaultGoal | MissionGoal) and goal.requirement:
            return self.untriggerable(goal.requirement)
        match goal.tick:
            case Matches(fragment):
                return self._prover.never(fragment, self._breakable(goal))
            case Breaks(constraints):
                return self._prover.never_alone(constraints)
            case Triggers(requirement, path):
                return self.untriggerable(requirement, path)
            case Follows(requirement, earlier):
                return shortest(map(self.untriggerable, (requirement, *dict(earlier))))
        return None

    def untriggerable(self, name: str, path: int | None = None, breakable: tuple[str, ...] = ()) -> Infeasible | None:
        """A proof that the requirement cannot be triggered, by this path or by any."""
        requirement = self._specification.requirements[name]
        triggers = triggers_of(requirement) or (Trigger(initial_of(requirement)),)
        chosen = triggers if path is None else [triggers[path]]
        return self._of_all([_way(requirement, trigger) for trigger in chosen], breakable)

    @cached_property
    def _obligations(self) -> dict[str, Obligation]:
        return {obligation.name: obligation for obligation in obligations(self._specification)}

    @cached_property
    def _box_numbers(self) -> dict[str, int]:
        """Of each box in its criterion's grid."""
        numbers: dict[str, int] = {}
        for criterion in self._specification.criteria:
            numbers |= {name: number for number, name in enumerate(boxes_of(self._specification, criterion).names)}
        return numbers

    def _breakable(self, goal: Goal) -> tuple[str, ...]:
        """The plain constraints that a test for the goal may break."""
        if not isinstance(goal, Boundary):
            return ()
        if goal.constraint is None or goal.kind == "excesses":
            return tuple(self._specification.constraints)
        return (goal.constraint,) if goal.zone == "at" else ()  # the bound itself lies outside a strict comparison

    def _of_box(self, goal: Goal) -> Infeasible | None:
        boxes = boxes_of(self._specification, goal.kind)
        cells = boxes.grid.cells(self._box_numbers[goal.name])
        return self._prover.never(boxes.fragment(cells), tuple(self._specification.constraints))

    def _of_obligation(self, obligation: Obligation) -> Infeasible | None:
        requirement, witness = self._specification.requirements[obligation.requirement], obligation.witness
        if obligation.metric == "naive":
            return None
        if isinstance(requirement, Property):
            return self._prover.never(instant_of_property(requirement, obligation.stimulus.fragment.conditions))
        if isinstance(witness, Unfolded):  # an altered copy of the scenario has to be triggered
            altered = (Trigger(witness.initial, path.sequence) for path in witness.trigger)
            return self._of_all([list(necessary_fragments(trigger)) for trigger in altered])
        if obligation.text.startswith("trigger "):
            return self._of_all(list(_ways_to_show(requirement, obligation.text)))
        return self.untriggerable(requirement.name)

    def _of_all(self, ways: Sequence[Way], breakable: tuple[str, ...] = ()) -> Infeasible | None:
        """One proof that rules out each of the ways."""
        proofs = []
        for way in ways:
            proof = OUTRUN if way is None else shortest(self._prover.never(fragment, breakable) for fragment in way)
            if proof is None:
                return None
            proofs.append(proof)
        if not proofs:
            return None
        conflict = tuple(sorted(set(chain.from_iterable(proof.conflict for proof in proofs))))
        reasons = dict.fromkeys(proof.reason for proof in proofs if proof is not OUTRUN)
        return Infeasible(conflict, "; ".join(reasons) or OUTRUN.reason)


def requirements_of(specification: Specification, goal: Goal) -> list[str]:
    """Those that the goal is about."""
    if isinstance(goal, FaultGoal | MissionGoal) and goal.requirement:
        return [goal.requirement]
    if isinstance(goal.tick, Follows):
        return [goal.tick.requirement, *dict(goal.tick.earlier)]
    if isinstance(goal.tick, Triggers):
        return [goal.tick.requirement]
    return [obligation.requirement for obligation in obligations(specification) if obligation.name == goal.name]


def shortest(proofs: Iterable[Infeasible | None]) -> Infeasible | None:
    """Of proofs of one thing, the one that blames the fewest constraints."""
    return min(filter(None, proofs), key=lambda proof: len(proof.conflict), default=None)


def _way(requirement: Requirement, trigger: Trigger) -> Way:
    if isinstance(requirement, Property):
        # The steps of a property's trigger are only guesses.
        return [instant_of_property(requirement, trigger.initial.conditions)]
    return None if trigger.outrun else list(necessary_fragments(trigger))


def _ways_to_show(scenario: Scenario, mark: str) -> Iterator[Way]:
    """Every path and step of the trigger that can leave this mark. Several share one where they are written alike."""
    label, initial = mark.removeprefix("trigger "), scenario.initial
    initial_cause = probes("initial", e.all_of(initial.conditions)).get(label)
    for trigger in triggers_of(scenario):
        needed = list(necessary_fragments(trigger))
        if label in trigger.taken:
            yield _way(scenario, trigger)
        if initial_cause is not None:
            yield [*needed, instant_with(initial.variables, present_at_start(trigger), [initial_cause])]
        for step in trigger.steps:
            cause = step_probes(step).get(label)
            if cause is not None:
                own = names_of(step.fragment) if isinstance(step, Interim) else ()
                yield [*needed, instant_with(trigger.variables, own, [cause])]
            if isinstance(step, Watch):
                yield from _ways_to_cancel(trigger, step, mark)


def _ways_to_cancel(trigger: Trigger, watch: Watch, mark: str) -> Iterator[Way]:
    """The trigger has begun, and a path of its `neg` completes. How far its other steps have got is not known."""
    begun = list(necessary_fragments(replace(trigger, steps=trigger.steps[:1])))
    for path in watch.paths:
        if mark in cancelling_marks(watch, path):
            variables = (*trigger.variables, *chain.from_iterable(map(declared, path.sequence)))
            states = (step.fragment for step in path.sequence if isinstance(step, Interim))
            yield [*begun, *(instant_with(variables, names_of(state), state.conditions) for state in states)]
