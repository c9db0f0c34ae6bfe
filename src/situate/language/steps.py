"""Type-checks scenarios and their steps."""

from dataclasses import replace
from typing import Any

from situate.base.diagnostic import nearest, warning
from situate.language.calls import check_arguments
from situate.language.events import check_events
from situate.language.fragments import Checker
from situate.language.scope import Scope
from situate.language.syntax import Syntax
from situate.language.types import Typed, stored
from situate.model import scenario as s
from situate.model.expression import Expression, Fragment, Remembered, Variable, all_of
from situate.model.metamodel import Parameter
from situate.model.scenario import Scenario, Step
from situate.model.trace import microseconds
from situate.semantics.paths import MAX_LENGTH, assert_paths, trigger_paths

_SUT, _WORLD = s.Lifeline(name="SUT"), s.Lifeline(name="World")
_USUAL_LIFELINES = {"message": [_WORLD, _SUT], "action": [_SUT, _WORLD]}
"""Of a step that names none, as `sent eStop()` does."""


def check_scenario(checker: Checker, node: Syntax, heading: dict[str, Any]) -> Scenario:
    for kind, word in ("initial", "initial"), ("trigger", "trigger"), ("assertion", "assert"):
        parts = node.all(kind)
        if len(parts) > 1:
            raise parts[1].error(f"a scenario has only one '{word}' part")
    initial, trigger, assertion = node.find("initial"), node.find("trigger"), node.find("assertion")
    if assertion is None:
        raise node.error(f"scenario '{node.name}' demands nothing", "add an 'assert { … }' part")
    fragment = checker.fragment(initial.parts[0], Scope(), events=True) if initial else Fragment()
    scope = Scope().with_variables(fragment.variables)
    events = check_events(checker, initial.parts[0], scope) if initial else ()
    if misplaced := initial and initial.parts[0].find("drive", "done"):
        raise misplaced.error(f"'{misplaced.kind}' has no meaning in a requirement")
    step_checker = _StepChecker(checker)
    trigger_steps, scope = step_checker.steps(trigger.parts[-1], scope) if trigger else ((), scope)
    if trigger and not trigger_steps:
        raise trigger.error("the trigger is empty", "leave it out to trigger whenever 'initial' becomes true")
    while_clause = trigger and trigger.find("while")
    scenario = Scenario(
        **heading,
        initial=fragment,
        events=events,
        trigger=trigger_steps,
        trigger_within=_duration(checker, trigger and trigger.find("within")),
        trigger_while=while_clause and checker.closed(while_clause.parts[0], replace(scope, values={})),
        assertion=step_checker.steps(assertion.parts[-1], scope)[0],
        deadline=_duration(checker, assertion.find("within")),
    )
    if not scenario.assertion:
        raise assertion.error("the assert part is empty, so it could never fail")
    step_checker.check_captures()
    # Unfolding finds the faults that show only in whole paths, such as a trigger that could never complete.
    trigger_paths(scenario)
    assert_paths(scenario)
    return scenario


def _duration(checker: Checker, clause: Syntax | None) -> int | None:
    time = checker.constants.seconds(clause)
    return None if time is None else microseconds(time)


class _StepChecker:
    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._captures: list[tuple[Syntax, Parameter, Scope]] = []
        checker.recalled.clear()

    def check_captures(self) -> None:
        """A new name that nothing reads would let any value pass: it is misspelt, or a value without its quotes."""
        for node, parameter, scope in self._captures:
            values = self._checker.metamodel.enumerations[parameter.enumeration].values if parameter.enumeration else ()
            if node.name not in self._checker.recalled or node.name in values:
                if parameter.type == "string":
                    raise node.error(f"unknown name '{node.name}'", f'write "{node.name}" for that value, or _ for any')
                raise self._checker.vocabulary.unknown(node, "name", [*scope.values, "_"])

    def steps(self, node: Syntax, scope: Scope) -> tuple[tuple[Step, ...], Scope]:
        """The steps of a block, and the scope after them."""
        if len(node.parts) > MAX_LENGTH:
            raise node.error(f"the block has more than the limit of {MAX_LENGTH} steps", "split the scenario")
        steps = []
        for part in node.parts if node.kind == "steps" else (node,):
            step, scope = self._step(part, scope)
            steps.append(step)
        return tuple(steps), scope

    def _step(self, node: Syntax, scope: Scope) -> tuple[Step, Scope]:
        written: dict[str, Any] = {"text": node.text, "place": node.place}
        match node.kind:
            case "exchange" | "sending":
                return self._exchange(node, scope)
            case "interim" | "final":
                fragment = self._checker.fragment(node.parts[0], scope)
                kind = s.Interim if node.kind == "interim" else s.Final
                return kind(fragment=fragment, **written), scope.with_variables(fragment.variables)
            case "let":
                value = self._checker.typed(node.parts[1], scope)
                scope = _remembering(scope, node.parts[0], Typed(Remembered(node.name), value.type))
                return s.Let(name=node.name, value=value.expression, **written), scope
        first_line = node.text.partition("{")[0].strip() if node.kind in ("alt", "par") else node.text
        return self._block(node, scope, written | {"text": first_line}), scope

    def _block(self, node: Syntax, scope: Scope, written: dict[str, Any]) -> Step:
        """What is declared inside a block is local to it."""
        if node.kind in ("alt", "opt", "par"):
            branches = tuple(self._branch(part, scope) for part in node.parts)
            if node.kind == "opt":
                return s.Opt(steps=branches[0].steps, guard=branches[0].guard, **written)
            return s.Alt(branches=branches, **written) if node.kind == "alt" else s.Par(branches=branches, **written)
        body, duration = node.find("steps", "exchange", "sending"), _duration(self._checker, node.find("duration"))
        steps = self.steps(body, scope)[0] if body else ()
        if body and not steps and node.kind != "consider":
            raise body.error(f"the block of this '{node.kind}' is empty")
        match node.kind:
            case "neg":
                return s.Neg(steps=steps, duration=duration, **written)
            case "hold":
                condition = self._checker.closed(node.parts[0], scope)
                return s.Hold(condition=condition, duration=duration, until=steps, **written)
            case "loop":
                least, most = (self._checker.constants.whole_number(node.parts[0].parts[end], 0) for end in (0, -1))
                if most < max(least, 1):
                    raise node.parts[0].error("the loop would never run")
                return s.Loop(steps=steps, least=least, most=most, **written)
        names = tuple(self._checker.vocabulary.signal_at(part).name for part in node.all("NAME"))
        return s.Consider(names=names, steps=steps, **written)

    def _branch(self, node: Syntax, scope: Scope) -> s.Branch:
        guard = node.find("guard")
        return s.Branch(
            steps=self.steps(node.parts[-1] if node.kind == "branch" else node, scope)[0],
            guard=guard and self._checker.condition(guard.parts[0], scope),
            text=node.text,
            place=node.place,
        )

    def _exchange(self, node: Syntax, scope: Scope) -> tuple[Step, Scope]:
        """A message step. An argument declares an object, captures a value by a new name, or has to match."""
        checker = self._checker
        call = node.all("signal")[0]
        signal, given = checker.vocabulary.signal_at(call), list(call.parts[1:])
        variables: list[Variable] = []
        conditions: list[Expression] = []
        captures = []
        for index, (parameter, part) in enumerate(zip(signal.parameters, given, strict=False)):
            known = part.name in scope.objects or part.name in scope.values or part.name in checker.constants.names
            if part.kind == "declaration" and parameter.is_object:
                if known:
                    raise part.error(f"'{part.name}' is declared already", f"write just '{part.name}' for that object")
                variable, membership = checker.variable(part)
                variables.append(variable)
                conditions += membership
                scope, given[index] = scope.with_variables([variable]), part.parts[0]
            elif part.kind != "name" or known or part.text == "_":
                continue
            elif parameter.is_object:
                if part.name not in checker.metamodel.individuals:
                    close = nearest(part.name, [*scope.objects, *checker.metamodel.individuals])
                    new = f"declare it here, as '{part.text}: {parameter.type}', or write _ for any"
                    raise part.error(f"unknown variable '{part.name}'", f"did you mean '{close}'?" if close else new)
            else:
                self._captures.append((part, parameter, scope))
                value = stored(Remembered(part.name), parameter.type, parameter.unit, parameter.enumeration)
                scope = _remembering(scope, part, value)
                captures.append((parameter.name, part.name))
        arguments = check_arguments(checker, call, signal, given, scope, dict(captures))
        conditions += [checker.condition(where.parts[0], scope) for where in node.all("where")]
        lifelines = [self._lifeline(part, scope) for part in node.all("NAME")]
        sender, receiver = lifelines or _USUAL_LIFELINES[signal.kind]
        step = s.MessageStep(
            name=signal.name,
            sender=sender,
            receiver=receiver,
            sent=node.find("sent") is not None,
            arguments=arguments,
            variables=tuple(variables),
            captures=tuple(captures),
            where=all_of(conditions) if conditions else None,
            text=node.text,
            place=node.place,
        )
        return step, scope

    def _lifeline(self, node: Syntax, scope: Scope) -> s.Lifeline:
        """`Robot` beside `robot` is a label, as in UML. `robto` is a slip, which would let any object do."""
        is_variable = node.name in scope.objects
        if not is_variable and node.name[0].islower() and (close := nearest(node.name, scope.objects)):
            message = f"'{node.name}' is no variable, so it is only a label, which any object fits"
            self._checker.vocabulary.warnings.append(warning(node.place, message, f"did you mean '{close}'?"))
        return s.Lifeline(name=node.name, is_variable=is_variable)


def _remembering(scope: Scope, node: Syntax, value: Typed) -> Scope:
    if node.name in scope.values or node.name in scope.objects:
        raise node.error(f"'{node.name}' is declared already")
    return replace(scope, values={**scope.values, node.name: value})
