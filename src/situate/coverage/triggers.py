"""What sets a requirement off, in one form for scenarios and properties, and how long its answer may take."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice, product

from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.model.scenario import Interim, Lifeline, MessageStep, Property, Requirement, Scenario
from situate.model.specification import Specification
from situate.semantics.influence import is_robots_own
from situate.semantics.paths import CoreStep, Forget, Guard, Path, PathStep, Watch, declared, trigger_paths

OPEN_WINDOW = 2_000_000
"""The microseconds that count as the window of a requirement with no deadline."""

MAX_READINGS = 8
_MOTION = ("closingSpeed", "timeToCollision", "travelled")


@dataclass(frozen=True)
class Trigger:
    """One way to set a requirement off: while `initial` holds, the steps happen in this order."""

    initial: Fragment
    steps: tuple[CoreStep, ...] = ()
    taken: tuple[str, ...] = ()  # the branches that tell it from the requirement's other ways
    outrun: bool = False  # another path always completes before this one, which so never counts

    @property
    def variables(self) -> tuple[Variable, ...]:
        return (*self.initial.variables, *chain.from_iterable(map(declared, self.steps)))


def initial_of(requirement: Requirement) -> Fragment:
    return requirement.initial if isinstance(requirement, Scenario) else requirement.scope or Fragment()


def implication(requirement: Requirement) -> tuple[Expression, Expression] | None:
    """A and B of a property `always (A implies B)`."""
    match requirement:
        case Property(formula=e.Temporal("always", (e.Implies(antecedent, consequent),))):
            return antecedent, consequent
    return None


@lru_cache(maxsize=1024)
def triggers_of(requirement: Requirement) -> tuple[Trigger, ...]:
    """A scenario's trigger paths, in order, or the ways in which a property's antecedent can come true."""
    initial = initial_of(requirement)
    if not isinstance(requirement, Scenario):
        antecedent, _ = implication(requirement) or (e.TRUE, e.TRUE)
        return triggers_for(initial, antecedent)
    paths = trigger_paths(requirement)
    complete = set(map(_telling_steps, paths))
    triggers = []
    for path in paths:
        # A path is outrun if its beginning is a whole path, and it has yet to wait for something after that.
        steps = _telling_steps(path)
        outrun = any(steps[:index] in complete for index, step in enumerate(steps) if _takes_time(step, steps[:index]))
        triggers.append(Trigger(initial, path.sequence, path.taken, outrun))
    return tuple(triggers)


def triggers_for(scope: Fragment, formula: Expression) -> tuple[Trigger, ...]:
    """Rows of steps after which the formula may hold. They are guesses where it is temporal, for a rehearsal to try."""
    if is_state(formula):
        conditions = (part for part in e.conjuncts(formula) if part != e.TRUE)
        return (Trigger(Fragment(scope.variables, (*scope.conditions, *conditions))),)
    formula = _apart(formula, {variable.name for variable in scope.variables})
    return tuple(Trigger(scope, steps) for steps in islice(_readings(formula), MAX_READINGS))


def window_of(requirement: Requirement) -> int | None:
    """For how long after an activation an answer is pending. None for a property that speaks only of the present."""
    if isinstance(requirement, Scenario):
        return OPEN_WINDOW if requirement.deadline is None else requirement.deadline or None
    _, consequent = implication(requirement) or (e.TRUE, e.TRUE)
    ahead = [
        node.interval[1] if node.interval else OPEN_WINDOW
        for node in e.walk(consequent)
        if isinstance(node, e.Temporal) and node.operator in ("always", "eventually", "until")
    ]
    return max(ahead, default=0) or None


def can_be_timed(specification: Specification, trigger: Trigger) -> bool:
    """Whether a test can choose the time of the activation, which it cannot where the subject has the last word."""
    waiting = [step for step in trigger.steps if isinstance(step, MessageStep | Interim)]
    last = waiting[-1] if waiting else Interim(fragment=trigger.initial)
    if isinstance(last, MessageStep):
        return specification.signals[last.name].kind == "message"
    subject = subject_variable(specification, trigger)
    if any(variable.name != subject for variable in last.fragment.variables):
        return True  # another object can appear
    return not all(e.free_objects(part) == (subject,) and e.is_spatial(part) for part in last.fragment.conditions)


def needs_robots_doing(specification: Specification, trigger: Trigger) -> bool:
    """Whether it takes an action of the subject, or an output, a command or a motion of its own."""
    conditions = list(trigger.initial.conditions)
    for step in trigger.steps:
        if isinstance(step, MessageStep):
            conditions.append(e.Occurs(step.name))
        elif isinstance(step, Interim):
            conditions += step.fragment.conditions
        elif isinstance(step, Guard):
            conditions.append(step.condition)
    robots = {subject_variable(specification, trigger) or ""}
    return any(is_robots_own(specification, node, robots) for node in e.walk(e.all_of(conditions)))


def subject_variable(specification: Specification, trigger: Trigger) -> str | None:
    """The variable that stands for the object under test: of its class, and if possible no message's argument."""
    if specification.subject is None:
        return None
    arguments: set[str | None] = set()
    for step in trigger.steps:
        if isinstance(step, MessageStep):
            arguments.update(argument.object for argument in step.arguments)
    metamodel = specification.metamodel
    names = [variable.name for variable in trigger.variables if metamodel.is_a(variable.type, specification.subject)]
    return min(names, key=lambda name: name in arguments, default=None)


def is_state(condition: Expression) -> bool:
    """Whether one context settles the condition, with no messages, past or future."""
    return not any(isinstance(node, e.Temporal | e.Occurs | e.Remembered) for node in e.walk(condition))


def reads_motion(condition: Expression, name: str | None) -> bool:
    """Whether the condition depends on how fast or how far this object goes."""
    return any(
        node == e.Read(name or "", "speed")
        or (isinstance(node, e.Measure) and node.name in _MOTION and name in node.objects)
        for node in e.walk(condition)
    )


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "'"
    return name


def _telling_steps(path: Path) -> tuple[PathStep, ...]:
    return tuple(step for step in path.steps if not isinstance(step, Forget))


def _takes_time(step: PathStep, before: tuple[PathStep, ...]) -> bool:
    if isinstance(step, MessageStep):  # a message can arrive in the instant in which it is sent
        return not any(
            isinstance(one, MessageStep) and one.name == step.name and one.sent != step.sent for one in before
        )
    return isinstance(step, Watch) and bool(step.duration)


def _readings_of_all(parts: Iterable[Expression]) -> Iterator[tuple[CoreStep, ...]]:
    """The past first, then the present, and then the future."""
    parts = sorted(parts, key=_tense)
    states = [part for part in parts if is_state(part)]
    others = [part for part in parts if not is_state(part)]
    guards: tuple[CoreStep, ...] = ()
    if any(isinstance(part, e.Occurs) for part in others):  # a message marks the instant, in which the states are read
        guards = tuple(Guard(condition=state) for state in states)
    else:
        others = sorted([*others, e.all_of(states)], key=_tense)
    until_now = sum(_tense(part) <= 0 for part in others)
    for rows in product(*(islice(_readings(part), MAX_READINGS) for part in others)):
        yield tuple(chain(*rows[:until_now], guards, *rows[until_now:]))


def _readings(formula: Expression) -> Iterator[tuple[CoreStep, ...]]:
    """Rows of steps, after each of which the formula is likely to hold."""
    match formula:
        case _ if is_state(formula):
            yield (Interim(fragment=Fragment((), tuple(e.conjuncts(formula)))),)
        case e.Occurs(name, arguments):
            anyone = Lifeline(name="")
            yield (MessageStep(name=name, sender=anyone, receiver=anyone, arguments=arguments),)
        case e.And():
            yield from _readings_of_all(e.conjuncts(formula))
        case e.Or(operands):
            for operand in operands:
                yield from _readings(operand)
        case e.Implies(left, right):
            yield from _readings(e.And((left, right)))
        case e.Exists(fragment):
            for row in _readings(e.all_of(fragment.conditions)):
                yield _declaring(fragment.variables, row)
        case e.Not(e.Temporal("previous" | "next", (operand,))):
            yield from _readings(e.negate(operand))
        case e.Temporal(operator, operands, interval):
            # What has to hold throughout needs the whole interval, and what has to happen once only its start.
            earliest, latest = interval or (0, 0)
            wait = latest if operator in ("always", "historically") else earliest
            pause = (Watch(paths=(), duration=wait),) if wait else ()
            for row in _readings(operands[-1]):
                yield pause + row if operator in ("eventually", "until") else row + pause
        case _:
            yield ()  # what must not happen comes about by leaving it out


def _apart(formula: Expression, taken: set[str]) -> Expression:
    """The formula with names of their own for the variables of each `exists` that will become steps."""
    if is_state(formula):
        return formula
    if isinstance(formula, e.Exists):
        names = {}
        for variable in formula.fragment.variables:
            names[variable.name] = unused_name(variable.name, taken)
            taken.add(names[variable.name])
        variables = tuple(Variable(names[variable.name], variable.type) for variable in formula.fragment.variables)
        formula = e.Exists(Fragment(variables, tuple(e.rename(part, names) for part in formula.fragment.conditions)))
    return e.map_children(formula, lambda child: _apart(child, taken))


def _declaring(variables: tuple[Variable, ...], row: tuple[CoreStep, ...]) -> tuple[CoreStep, ...]:
    """The steps with these variables declared: by the first if it can, and else by their objects' coming before it."""
    match row:
        case (Interim(fragment=own) as first, *rest):
            return replace(first, fragment=Fragment((*variables, *own.variables), own.conditions)), *rest
        case (MessageStep() as first, *rest):
            if {variable.name for variable in variables} <= {argument.object for argument in first.arguments}:
                return replace(first, variables=(*variables, *first.variables)), *rest
    return Interim(fragment=Fragment(variables)), *row


def _tense(formula: Expression) -> int:
    """Negative for the past, and positive for the future."""
    for node in e.walk(formula):
        if isinstance(node, e.Temporal):
            return 1 if node.operator in ("always", "eventually", "until", "next") else -1
    return 0
