"""Finds out whether any controller could have failed a requirement in a simulated run.

An adversary judges a copy of the requirement in which each atom that a controller has a say in has the value that
harms: false where it helps to hold, and true where it does not. If even that copy does not fail, the test's own
choices have met the requirement. Most copies demand `false`, and need no monitor.

The copy is at least as hard to meet as the requirement is for any controller. So a requirement that could have failed
is never called foregone, while one that only physics keeps, such as a speed limit of 100 m/s, is not found out.
"""

from collections.abc import Sequence
from dataclasses import replace

from situate.base.remembering import remembering_last
from situate.model import expression as e
from situate.model.expression import FALSE, TRUE, Expression, Fragment, Temporal
from situate.model.scenario import Final, Interim, Let, MessageStep, Property, Requirement, Scenario
from situate.model.specification import Specification
from situate.oracle.formula import dissect
from situate.oracle.observer import Monitor
from situate.oracle.replay import Replay
from situate.oracle.scenarios.monitor import ScenarioMonitor
from situate.oracle.scenarios.plan import Unfolded, unfold
from situate.oracle.scenarios.steps import condition_of
from situate.oracle.tally import Tally
from situate.oracle.temporal.monitor import PropertyMonitor
from situate.oracle.viewpoint import Viewpoint, property_from, scenario_from
from situate.semantics import paths as p
from situate.semantics.horizons import horizon
from situate.semantics.influence import Influence

Copy = Property | Unfolded


class Adversary:
    def __init__(self, replay: Replay, requirement: Requirement, viewpoints: Sequence[Viewpoint]) -> None:
        self._copy = _copies(replay.specification).get(requirement.name)
        self._tally = Tally(requirement, lists_failures=False)
        self._monitors: list[Monitor] = []
        for viewpoint in viewpoints:
            if isinstance(self._copy, Property):
                self._monitors.append(PropertyMonitor(replay, property_from(viewpoint, self._copy), self._tally))
            elif self._copy:
                self._monitors.append(ScenarioMonitor(replay, scenario_from(viewpoint, self._copy), self._tally))

    def monitors(self) -> list[Monitor]:
        return self._monitors if self._tally.sound else []

    def finish(self, last: int) -> None:
        """A run ends once the real demands are met. Another controller's would have gone on, in a world at rest."""
        end = last + horizon(self._tally.requirement, 0)
        for monitor in self.monitors():
            monitor.elapse(end + 1)
            monitor.finish(end, True)

    @property
    def has_lost(self) -> bool:
        """Once it has finished."""
        return self._copy is not None and self._tally.sound


def why_foregone(specification: Specification, requirement: Requirement) -> str:
    """For a requirement that was foregone in every run."""
    influence, subject = Influence(specification), specification.subject
    own = specification.metamodel.attributes_of(subject) if subject else {}
    fixed: dict[str, None] = {}
    for node in e.walk(e.And(tuple(_demanded(requirement)))):
        if isinstance(node, e.Read | e.Has) and node.attribute not in influence.attributes:
            fixed[node.attribute] = None
    names = [name for name in fixed if not name.startswith(e.COMMAND)]
    text = f"no controller could have failed it: the tests chose {', '.join(names) or 'all that it demands'}"
    outputs = [f"{subject}.{name}" for name in names if name in own]
    if outputs:
        return f"{text}; if the controller sets that, declare `output {', '.join(outputs)}`"
    return f"{text}; demand an action, a motion or an `output`, or add a `behaviour` by which the world answers"


def _demanded(requirement: Requirement) -> list[Expression]:
    if isinstance(requirement, Property):
        return [dissect(requirement.formula)[2]]
    return [condition_of(step) for step in p.all_steps(unfold(requirement).assertion)]


@remembering_last
def _copies(specification: Specification) -> dict[str, Copy]:
    """By name, for the requirements that a controller cannot plainly fail."""
    influence, copies = Influence(specification), {}
    is_known = specification.simulated is not None and not specification.has_world_hook  # else they may do anything
    for name, requirement in specification.requirements.items() if is_known else ():
        if isinstance(requirement, Property):
            copy: Copy | None = _property_at_worst(requirement, influence)
        else:
            copy = _scenario_at_worst(requirement, influence)
        if copy:
            copies[name] = copy
    return copies


def _at_worst(node: Expression, influence: Influence, helps: bool = True) -> Expression:
    """The condition with its influenced atoms false or, where it does not help that it holds, true."""
    if not influence.reaches(node):
        return node
    match node:
        case e.Not(operand):
            inner = _at_worst(operand, influence, not helps)
            return e.Constant(not inner.value) if isinstance(inner, e.Constant) else e.Not(inner)
        case e.Implies(left, right):
            return _at_worst(e.Or((e.Not(left), right)), influence, helps)
        case e.And(operands) | e.Or(operands):
            return _joined(type(node), [_at_worst(operand, influence, helps) for operand in operands])
        case Temporal(operator, operands, interval):
            inner_operands = tuple(_at_worst(operand, influence, helps) for operand in operands)
            is_settled = inner_operands[-1] == (FALSE if helps else TRUE)
            return inner_operands[-1] if is_settled else Temporal(operator, inner_operands, interval)
        case e.Related(name, objects, body):
            inner = _at_worst(body, influence, helps)
            return FALSE if inner == FALSE else e.Related(name, objects, inner)
        case e.Exists(fragment) if not influence.reaches_presence(fragment):
            inner = _at_worst(e.And(fragment.conditions), influence, helps)
            return FALSE if inner == FALSE else e.Exists(Fragment(fragment.variables, tuple(e.conjuncts(inner))))
    return e.Constant(not helps)


def _joined(kind: type[e.And | e.Or], parts: list[Expression]) -> Expression:
    decisive, neutral = (FALSE, TRUE) if kind is e.And else (TRUE, FALSE)
    if decisive in parts:
        return decisive
    rest = [part for part in parts if part != neutral]
    return e.all_of(rest) if kind is e.And else e.any_of(rest)


def _premise_at_worst(fragment: Fragment, influence: Influence) -> Fragment:
    condition = _at_worst(e.all_of(fragment.conditions), influence, helps=False)
    return Fragment(fragment.variables, tuple(part for part in e.conjuncts(condition) if part != TRUE))


def _property_at_worst(requirement: Property, influence: Influence) -> Property | None:
    always, antecedent, demanded = dissect(requirement.formula)
    scope = requirement.scope or Fragment()
    body = _at_worst(demanded, influence)
    if body == FALSE:
        return None
    if antecedent is not None:
        body = e.Implies(_at_worst(antecedent, influence, helps=False), body)
    if influence.reaches(e.Exists(scope)):  # the controller has a say in when the demands begin
        return replace(requirement, scope=_premise_at_worst(scope, influence), formula=Temporal("always", (body,)))
    return replace(requirement, formula=Temporal("always", (body,), always.interval) if always else body)


def _scenario_at_worst(scenario: Scenario, influence: Influence) -> Copy | None:
    unfolded = unfold(scenario)
    paths = [path for path in (_path_at_worst(path, influence) for path in unfolded.assertion) if path]
    if not paths:
        return None
    premises = e.And((e.Exists(scenario.initial), scenario.trigger_while or TRUE))
    if not (influence.reaches(premises) or any(_reaches(step, influence) for step in p.all_steps(unfolded.trigger))):
        return replace(unfolded, assertion=tuple(paths))
    # The controller has a say in when, and for which objects, it is triggered. So a path must be met at all times.
    lasting = _joined(e.Or, [_met_at_any_time(path) for path in paths])
    if lasting == FALSE or e.contains(lasting, e.Remembered):
        return None
    variables = (*scenario.initial.variables, *p.trigger_variables(scenario))
    scope = _premise_at_worst(Fragment(variables, scenario.initial.conditions), influence)
    # A premise that holds for a while may trigger later, when it holds no more.
    once = Temporal("once", (e.all_of(scope.conditions),))
    formula = Temporal("always", (e.Implies(once, lasting),))
    return Property(name=scenario.name, scope=Fragment(variables), formula=formula)


def _reaches(step: p.PathStep, influence: Influence) -> bool:
    if isinstance(step, MessageStep) and influence.reaches(e.Occurs(step.name, step.arguments)):
        return True
    if isinstance(step, Interim | Final):
        return influence.reaches(e.Exists(step.fragment))
    return influence.reaches(step.value if isinstance(step, Let) else condition_of(step))


def _path_at_worst(path: p.Path, influence: Influence) -> p.Path | None:
    """None if a controller can keep it from being met, or if that is too hard to tell."""
    steps: list[p.PathStep] = []
    is_moved = False  # a controller has a say in where the cursor is
    for step in path.steps:
        if is_moved and not isinstance(step, p.Forget):
            return None
        if any(_reaches(inner, influence) for inner in p.all_steps([p.Path((step,))])):
            harder = _step_at_worst(step, influence)
            if harder is None:
                return None
            is_moved = isinstance(step, Interim)
            step = harder
        steps.append(step)
    return replace(path, steps=tuple(steps))


def _step_at_worst(step: p.PathStep, influence: Influence) -> p.PathStep | None:
    if isinstance(step, Interim | Final) and not influence.reaches_presence(step.fragment):
        condition = _at_worst(condition_of(step), influence)
        return None if condition == FALSE else replace(step, fragment=Fragment(step.fragment.variables, (condition,)))
    banned = _lone_ban(step)
    if not (isinstance(step, p.Watch) and isinstance(banned, Interim)) or influence.reaches_presence(banned.fragment):
        return None
    condition = _at_worst(condition_of(banned), influence, helps=False)
    wider = replace(banned, fragment=Fragment(banned.fragment.variables, (condition,)))
    return None if condition == TRUE else replace(step, paths=(p.Path((wider,)),))


def _lone_ban(step: p.PathStep) -> p.CoreStep | None:
    """What a `neg` or a `hold` forbids, if that is one step."""
    if isinstance(step, p.Watch) and len(step.paths) == 1 and len(step.paths[0].sequence) == 1:
        return step.paths[0].sequence[0]
    return None


def _met_at_any_time(path: p.Path) -> Expression:
    """A condition that meets the path from any cursor, if it holds for ever. False where there is none."""
    parts: list[Expression] = []
    for step in path.sequence:
        banned = _lone_ban(step)
        if isinstance(step, Interim | Final):
            parts.append(e.Exists(step.fragment) if step.fragment.variables else condition_of(step))
        elif isinstance(step, p.Guard):
            parts.append(step.condition)
        elif isinstance(banned, Interim):
            parts.append(e.Not(e.Exists(banned.fragment)))
        elif isinstance(banned, MessageStep):
            parts.append(e.Not(e.Occurs(banned.name, sent=banned.sent)))
        else:
            return FALSE
    return e.all_of(parts)
