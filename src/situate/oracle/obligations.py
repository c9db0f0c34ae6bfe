"""Requirement coverage: what the traces of a suite have to show of each requirement.

A trace covers an obligation if it shows its witness, does not violate the requirement, and lacks no data for it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import Literal

from situate.model import expression as e
from situate.model.expression import Expression, Fragment
from situate.model.scenario import Interim, MessageStep, Property, Requirement
from situate.model.specification import Specification
from situate.model.wording import describe
from situate.oracle.causes import causes, plainly, unbroken
from situate.oracle.formula import dissect
from situate.oracle.scenarios.plan import Unfolded, cancelling_marks, unfold
from situate.oracle.scenarios.steps import condition_of, probes, step_probes
from situate.semantics import paths as p
from situate.semantics.paths import Path

Metric = Literal["naive", "antecedent", "ufc", "disjunct", "branch"]
Conditions = tuple[Expression, ...]

NOT_VIOLATED, TRIGGERED, PASSED = "not violated", "triggered", "an activation passes"


@dataclass(frozen=True)
class Stimulus:
    """What a test has to bring about. How the system answers is not the test's to set."""

    fragment: Fragment  # for a scenario its `initial`, and for a property what should hold, temporal parts too
    path: Path | None = None  # of the trigger, perhaps with other conditions than were written
    number: int = 0  # of that path in `trigger_paths`
    triggers: bool = True  # if not, it is a near miss: one condition alone keeps the requirement from applying


@dataclass(frozen=True)
class Obligation:
    requirement: str
    metric: Metric
    text: str  # in the user's terms, and unique for the requirement and the metric
    stimulus: Stimulus
    witness: Property | Unfolded | None = None  # shown when this fails; with none, when `text` is shown as a mark
    passes: bool = False  # the witness has to pass instead

    @property
    def name(self) -> str:
        return f"{self.requirement} {self.metric}: {self.text}"


def obligations(specification: Specification) -> tuple[Obligation, ...]:
    return tuple(chain.from_iterable(map(obligations_of, specification.requirements.values())))


@lru_cache(maxsize=1024)
def obligations_of(requirement: Requirement) -> tuple[Obligation, ...]:
    found: dict[str, Obligation] = {}
    for one in _of_property(requirement) if isinstance(requirement, Property) else _of_scenario(unfold(requirement)):
        found.setdefault(one.name, one)
    return tuple(found.values())


def _of_property(requirement: Property) -> Iterator[Obligation]:
    name, scope = requirement.name, requirement.scope or Fragment()
    always, antecedent, demanded = dissect(requirement.formula)

    def seen(
        metric: Metric, text: str, witness: Expression, given: Conditions = scope.conditions, triggers: bool = True
    ) -> Obligation:
        """An obligation that is met when the property that the witness never holds is violated."""
        never = e.Temporal("always", (e.Not(witness),), always.interval) if always else e.Not(witness)
        stimulus = Stimulus(Fragment(scope.variables, (*given, *e.conjuncts(plainly(witness)))), triggers=triggers)
        return Obligation(
            name, metric, text, stimulus, Property(name=name, scope=Fragment(scope.variables, given), formula=never)
        )

    yield Obligation(name, "naive", NOT_VIOLATED, Stimulus(scope))
    yield seen("antecedent", TRIGGERED, antecedent or e.TRUE)
    premises = (*scope.conditions, *e.conjuncts(antecedent)) if antecedent else scope.conditions
    for text, cause in probes("triggered", e.all_of(premises)).items():
        yield seen("disjunct", text, cause, () if always else scope.conditions)
    for cause in causes(demanded):
        witness = e.And((unbroken(antecedent), cause)) if antecedent else cause
        yield seen("ufc", describe(plainly(e.all_of((*scope.conditions, witness)))), witness)
    if not always:  # it is judged once, so nothing keeps it from applying
        return
    # Conditions count the same in the `for` fragment as in the antecedent.
    for cause in causes(e.all_of(premises), False):
        # As in a scenario, that the one message which triggers did not come is no near miss.
        if not (isinstance(antecedent, e.Occurs) and e.Not(antecedent) in e.conjuncts(cause)):
            witness = e.And((cause, unbroken(e.negate(demanded))))
            yield seen("ufc", describe(plainly(witness)), witness, (), triggers=False)


def _of_scenario(unfolded: Unfolded) -> Iterator[Obligation]:
    name, initial = unfolded.scenario.name, unfolded.initial
    first = Stimulus(initial, unfolded.trigger[0])  # serves wherever any way to trigger will do
    yield Obligation(name, "naive", NOT_VIOLATED, first)
    yield Obligation(name, "antecedent", TRIGGERED, first)
    yield Obligation(name, "ufc", PASSED, first)
    for mark, cause in probes("initial", e.all_of(initial.conditions)).items():
        yield Obligation(name, "disjunct", f"trigger {mark}", replace(first, fragment=_holding(initial, cause)))
    for cause in causes(e.all_of(initial.conditions), False):
        near = replace(unfolded, initial=_holding(initial, cause))
        text = f"no answer to initial with {describe(cause)}"
        yield Obligation(name, "ufc", text, replace(first, fragment=near.initial, triggers=False), near)
    known: set[p.PathStep] = set()
    for number, path in enumerate(unfolded.trigger):
        yield from _of_trigger(unfolded, path, Stimulus(initial, path, number), known)
        known.update(path.sequence)
    for path in unfolded.assertion:
        yield from _of_assertion(unfolded, path, first)


def _of_trigger(unfolded: Unfolded, own: Path, stimulus: Stimulus, known: set[p.PathStep]) -> Iterator[Obligation]:
    """For one path of the trigger. The `known` steps have had their obligations with an earlier path."""
    name, steps = unfolded.scenario.name, own.sequence
    yield from (Obligation(name, "branch", f"trigger {label}", stimulus) for label in own.taken)
    for at, step in enumerate(steps):
        if step in known:
            continue
        for mark, cause in step_probes(step).items():
            yield Obligation(name, "disjunct", f"trigger {mark}", replace(stimulus, path=_altered(own, step, cause)))
        if isinstance(step, Interim | MessageStep):
            # A near miss is seen when the scenario, with that one condition turned round, is triggered and fails.
            for cause in causes(condition_of(step), False):
                paths = tuple(_altered(path, step, cause) for path in unfolded.trigger if step in path.sequence)
                near = replace(stimulus, path=_altered(own, step, cause), triggers=False)
                text = f"no answer to {getattr(step, 'name', 'interim')} with {describe(cause)}"
                yield Obligation(name, "ufc", text, near, replace(unfolded, trigger=paths))
        elif isinstance(step, p.Watch) and step.origin in ("neg", "hold"):
            for inner in step.paths:
                cancelled = replace(stimulus, path=Path((*steps[:at], *inner.sequence)), triggers=False)
                yield from (Obligation(name, "branch", mark, cancelled) for mark in cancelling_marks(step, inner))


def _of_assertion(unfolded: Unfolded, path: Path, stimulus: Stimulus) -> Iterator[Obligation]:
    name = unfolded.scenario.name
    yield from (Obligation(name, "branch", f"assert {label}", stimulus) for label in path.taken)
    for step in path.sequence:
        yield from (Obligation(name, "ufc", f"assert {mark}", stimulus) for mark in step_probes(step))
    for at, watch in enumerate(path.steps):
        if not (isinstance(watch, p.Watch) and watch.origin in ("neg", "hold")):
            continue
        for inner in watch.paths:
            # A ban is kept by one condition alone where all of it happens, but with that condition turned round.
            last = inner.sequence[-1]
            found = causes(condition_of(last), False)
            if len(found) < 2:
                continue
            for cause in found:
                near = Path((*path.steps[:at], *_altered(inner, last, cause).steps))
                text = f"assert {watch.text} kept with {describe(cause)}"
                yield Obligation(name, "ufc", text, stimulus, replace(unfolded, assertion=(near,)), passes=True)


def _holding(fragment: Fragment, condition: Expression) -> Fragment:
    return Fragment(fragment.variables, tuple(e.conjuncts(condition)))


def _altered(path: Path, old: p.PathStep, condition: Expression) -> Path:
    """The path with another condition in one of its steps."""

    def altered(step: p.PathStep) -> p.PathStep:
        if isinstance(step, p.Together):
            return replace(step, branches=tuple(_altered(branch, old, condition) for branch in step.branches))
        if step != old:
            return step
        if isinstance(step, Interim):
            return replace(step, fragment=_holding(step.fragment, condition))
        if isinstance(step, MessageStep):
            return replace(step, where=condition)
        return replace(step, condition=condition) if isinstance(step, p.Guard) else step

    return replace(path, steps=tuple(map(altered, path.steps)))
