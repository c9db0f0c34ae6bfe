"""What sets a requirement off, in one form for scenarios and properties, and how long its answer may take."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, product

from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.model.scenario import Interim, Lifeline, MessageStep, Requirement, Scenario
from situate.model.specification import Specification
from situate.semantics.paths import CoreStep, Forget, Guard, PathStep, Watch, declared, trigger_paths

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
        return (*self.initial.variables, *(variable for step in self.steps for variable in declared(step)))


def initial_of(requirement: Requirement) -> Fragment:
    return requirement.initial if isinstance(requirement, Scenario) else requirement.scope or Fragment()


def implication(requirement: Requirement) -> tuple[Expression, Expression] | None:
    """A and B of a property `always (A implies B)`."""
    match getattr(requirement, "formula", None):
        case e.Temporal("always", (e.Implies(antecedent, consequent),)):
            return antecedent, consequent
    return None


@lru_cache(maxsize=1024)
def triggers_of(requirement: Requirement) -> tuple[Trigger, ...]:
    """A scenario's trigger paths, in order, or the ways in which a property's antecedent can come true."""
    initial = initial_of(requirement)
    if isinstance(requirement, Scenario):
        paths = trigger_paths(requirement)
        rows = [tuple(step for step in path.steps if not isinstance(step, Forget)) for path in paths]
        whole = set(rows)
        outrun = (any(row[:at] in whole for at, step in enumerate(row) if _takes_time(step)) for row in rows)
        return tuple(Trigger(initial, p.sequence, p.taken, late) for p, late in zip(paths, outrun, strict=True))
    return triggers_for(initial, (implication(requirement) or (e.TRUE,))[0])


def triggers_for(scope: Fragment, formula: Expression) -> tuple[Trigger, ...]:
    """Rows of steps after which the formula may hold. They are guesses where it is temporal, for a rehearsal to try."""
    if is_state(formula):
        conditions = (part for part in e.conjuncts(formula) if part != e.TRUE)
        return (Trigger(Fragment(scope.variables, (*scope.conditions, *conditions))),)
    return tuple(
        Trigger(scope, steps)
        for steps in islice(_readings(_apart(formula, {v.name for v in scope.variables})), MAX_READINGS)
    )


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
    steps = [step for step in trigger.steps if isinstance(step, MessageStep | Interim)]
    if steps and isinstance(steps[-1], MessageStep):
        return specification.signals[steps[-1].name].kind == "message"
    last = steps[-1].fragment if steps and isinstance(steps[-1], Interim) else trigger.initial
    subject = subject_variable(specification, trigger)
    return any(variable.name != subject for variable in last.variables) or any(
        e.free_objects(part) != (subject,) or not e.is_spatial(part) for part in last.conditions
    )


def subject_variable(specification: Specification, trigger: Trigger) -> str | None:
    """The variable that stands for the object under test: of its class, and if possible no message's argument."""
    if specification.subject is None:
        return None
    told = {a.object for step in trigger.steps if isinstance(step, MessageStep) for a in step.arguments}
    names = [v.name for v in trigger.variables if specification.metamodel.is_a(v.type, specification.subject)]
    return min(names, key=told.__contains__, default=None)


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


def _takes_time(step: PathStep) -> bool:
    return isinstance(step, MessageStep) or (isinstance(step, Watch) and bool(step.duration))


def _readings(formula: Expression) -> Iterator[tuple[CoreStep, ...]]:
    match formula:
        case _ if is_state(formula):
            yield (Interim(fragment=Fragment((), tuple(e.conjuncts(formula)))),)
        case e.Occurs(name, arguments):
            anyone = Lifeline(name="")
            yield (MessageStep(name=name, sender=anyone, receiver=anyone, arguments=arguments),)
        case e.And():
            parts = sorted(e.conjuncts(formula), key=_tense)
            now = [Guard(condition=part) for part in parts if is_state(part)]
            others = [part for part in parts if not is_state(part)]
            if not any(isinstance(part, e.Occurs) for part in others):
                others, now = sorted([*others, e.all_of(guard.condition for guard in now)], key=_tense), []
            present = sum(_tense(part) <= 0 for part in others)
            for rows in product(*(islice(_readings(part), MAX_READINGS) for part in others)):
                yield tuple(step for row in (*rows[:present], now, *rows[present:]) for step in row)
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
            wait = interval and interval[operator in ("always", "historically")]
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
            names[variable.name] = variable.name
            while names[variable.name] in taken:
                names[variable.name] += "'"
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
    operator = next((node.operator for node in e.walk(formula) if isinstance(node, e.Temporal)), None)
    return 0 if operator is None else 1 if operator in ("always", "eventually", "until", "next") else -1
