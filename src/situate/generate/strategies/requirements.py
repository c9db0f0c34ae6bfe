"""Tests for the obligations of requirement coverage.

Whether an obligation is met depends on the subject's answer too. A test brings about its own side: the trigger with the
obligation's conditions, the guards of a branch of the assert part, and a branch that is up to the surroundings.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice, takewhile, zip_longest

from situate.coverage.triggers import Trigger, implication, subject_variable, triggers_for, triggers_of
from situate.generate.plan import STEP, Plan, is_settable, loosened
from situate.generate.stimuli import plans_for
from situate.generate.suite import OUT_OF_EFFORT, Suite, is_plain
from situate.generate.timeline import timelines
from situate.generate.trigger_plans import TriggerPlans, plans_of
from situate.model import expression as e
from situate.model.expression import Fragment
from situate.model.scenario import Alt, Branch, Interim, Let, MessageStep, Neg, Requirement, Scenario, Step
from situate.model.specification import Specification
from situate.oracle.obligations import Obligation, obligations
from situate.semantics.paths import CoreStep, Guard, Path, Watch, assert_paths

MAX_PLANS = 12
PROBES_IN_MISSIONS = 30
"""The plans that the default suite of a project with missions tries in all."""


def requirements(suite: Suite, trigger_plans: TriggerPlans) -> None:
    specification = suite.specification
    goals = {goal.name: goal for goal in suite.aim_at("naive", "antecedent", "ufc", "disjunct", "branch")}
    start = suite.probes
    for obligation in _in_turns(specification):
        goal, requirement = goals.get(obligation.name), specification.requirements[obligation.requirement]
        if goal is None or (is_plain(obligation) and not suite.is_wanted(goal.name)):
            continue
        if suite.is_sparing and suite.probes - start >= PROBES_IN_MISSIONS:
            if suite.is_wanted(goal.name):
                suite.record_failure(goal.name, OUT_OF_EFFORT)
            continue
        plans = islice(_plans(specification, requirement, obligation), suite.portion(MAX_PLANS))
        named = (replace(plan, why=f"Brings about {goal.name}.") for plan in plans)
        suite.pursue(goal, named)


def _in_turns(specification: Specification) -> list[Obligation]:
    """With missions the effort may run out, so the requirements take turns."""
    listed = list(obligations(specification))
    if not specification.missions:
        return listed
    groups = (list(own) for _, own in groupby(listed, key=lambda obligation: obligation.requirement))
    return list(filter(None, chain.from_iterable(zip_longest(*groups))))


def _plans(specification: Specification, requirement: Requirement, obligation: Obligation) -> Iterator[Plan]:
    for trigger in _triggers(specification, requirement, obligation):
        if is_plain(obligation):
            yield from plans_of(specification, requirement, trigger)
            continue
        for steps, guards in _branches(specification, requirement, trigger, obligation):
            stand_in = obligation.name, _stand_in(_followed(trigger, steps))
            for further in dict.fromkeys(((*guards, *steps), steps)):  # with the guards if that can be done
                for plan in _plans_for(specification, _followed(trigger, further), is_answering=bool(steps)):
                    yield replace(plan, stand_in=stand_in)


def _plans_for(specification: Specification, trigger: Trigger, *, is_answering: bool) -> Iterator[Plan]:
    for timeline in timelines(specification, trigger):
        if is_answering:  # steps of the assert part have a deadline to keep
            timeline = replace(timeline, spacing=STEP)
        for plan in islice(plans_for(specification, timeline), 3):
            yield from dict.fromkeys((plan, loosened(plan)))


def _followed(trigger: Trigger, steps: tuple[CoreStep, ...]) -> Trigger:
    if steps and not trigger.steps:  # the activation becomes a step
        activation = Interim(fragment=Fragment((), trigger.initial.conditions))
        return Trigger(Fragment(trigger.initial.variables), (activation, *steps))
    return replace(trigger, steps=(*trigger.steps, *steps))


def _triggers(specification: Specification, requirement: Requirement, obligation: Obligation) -> tuple[Trigger, ...]:
    aim = obligation.stimulus
    if obligation.metric in ("naive", "antecedent"):
        return triggers_of(requirement)
    if isinstance(requirement, Scenario):
        return (Trigger(aim.fragment, aim.path.sequence if aim.path else ()),)
    antecedent, _ = implication(requirement) or (e.TRUE, e.TRUE)
    given = set(e.conjuncts(antecedent))
    scope = Fragment(aim.fragment.variables)
    subject = subject_variable(specification, Trigger(scope))
    own = [part for part in aim.fragment.conditions if part in given or not _is_answer(part, subject)]
    # An action that comes with a message is most likely its answer, so the test sends first and then waits.
    own.sort(key=lambda part: isinstance(part, e.Occurs) and specification.signals[part.name].kind == "action")
    return triggers_for(scope, e.all_of(own))


def _is_answer(demand: e.Expression, subject: str | None) -> bool:
    """The future, and where the subject has been, are up to the subject. A test must not act in its place."""
    operators = {node.operator for node in e.walk(demand) if isinstance(node, e.Temporal)}
    is_own_way = e.free_objects(demand) == (subject,) and e.is_spatial(demand)
    return bool(operators) and (is_own_way or not operators.isdisjoint(("always", "eventually", "until", "next")))


def _branches(
    specification: Specification, requirement: Requirement, trigger: Trigger, obligation: Obligation
) -> Iterator[tuple[tuple[CoreStep, ...], tuple[Guard, ...]]]:
    """The test's own steps on the obligation's assert paths, and guards against a rival's passing at once."""
    paths = assert_paths(requirement) if isinstance(requirement, Scenario) else ()
    subject = subject_variable(specification, trigger)

    def is_ours(step: CoreStep) -> bool:
        if isinstance(step, Interim):
            named = e.free_objects(e.And(step.fragment.conditions))
            return not any(map(is_settable, step.fragment.conditions)) and any(name != subject for name in named)
        return isinstance(step, MessageStep) and specification.signals[step.name].kind == "message"

    own = _paths_of(obligation, paths)
    for path in own[:3]:
        steps = [step for step in path.sequence if not isinstance(step, Let | Watch)]
        if len(paths) > 1 and all(isinstance(step, Guard) or is_ours(step) for step in steps):
            yield tuple(steps), tuple(_guards_against(other for other in paths if other != path))
        else:
            yield tuple(takewhile(lambda step: isinstance(step, Guard), steps)), ()
    if not own:
        yield (), ()


def _guards_against(rivals: Iterable[Path]) -> Iterator[Guard]:
    """A path that is one state passes at once if that state holds, and the test's own path would then not count."""
    for rival in rivals:
        match rival.sequence:
            case (Interim(fragment=Fragment((), conditions)),):
                yield Guard(condition=e.negate(e.all_of(conditions)))


def _paths_of(obligation: Obligation, paths: tuple[Path, ...]) -> list[Path]:
    """The paths of the assert part that have the obligation's branch, or else its `neg`."""
    if not obligation.text.startswith("assert "):
        return []
    text = obligation.text.removeprefix("assert ")

    def has_the_neg(path: Path) -> bool:
        return any(isinstance(step, Watch) and text.startswith(step.text) for step in path.sequence)

    return [path for path in paths if text in path.taken] or list(filter(has_the_neg, paths))


def _stand_in(trigger: Trigger) -> Scenario:
    """A scenario that the trigger sets off, by which a rehearsal shows that the test has done its part."""
    steps: list[Step] = []
    for step in trigger.steps:
        match step:
            case MessageStep() | Interim() | Let():
                steps.append(step)
            case Guard(condition=condition):  # the language has guards only on branches
                otherwise = Branch(steps=(Interim(fragment=Fragment((), (e.FALSE,))),))
                steps.append(Alt(branches=(Branch(steps=(), guard=condition), otherwise)))
            case Watch(duration=int(duration)):  # and a pause only as the ban of what cannot happen
                steps.append(Neg(steps=(Interim(fragment=Fragment((), (e.FALSE,))),), duration=duration))
    if trigger.steps and not isinstance(trigger.steps[0], MessageStep | Interim):
        steps.insert(0, Interim(fragment=Fragment()))
    done = Interim(fragment=Fragment((), (e.TRUE,)))
    return Scenario(name="stand-in", initial=trigger.initial, trigger=tuple(steps), assertion=(done,))
