"""Reads a project's `.scn` files into one specification, and reports the first fault of every declaration."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from situate.base.diagnostic import Diagnostic, InputError
from situate.language.brackets import check_reach_of_always
from situate.language.conditions import Scope
from situate.language.criteria import check_criterion
from situate.language.events import check_events, check_perception
from situate.language.fragments import Checker
from situate.language.parser import Syntax, parse_file
from situate.language.shapes import check_shape, inherit_shapes
from situate.language.steps import check_scenario
from situate.language.types import seconds
from situate.language.vocabulary import Vocabulary
from situate.model.expression import Fragment, Present
from situate.model.metamodel import Constraint, Metamodel
from situate.model.scenario import Property, Requirement
from situate.model.specification import Objective, Setting, Specification

T = TypeVar("T")

ERROR_LIMIT = 100
"""Checking stops at this many faults, as each one's hint searches all names."""

_NAMESPACES = {"action": "message", "scenario": "requirement", "property": "requirement"}


def load_specification(metamodel: Metamodel, files: Iterable[Path]) -> Specification:
    errors = _Errors()
    declarations: list[Syntax] = []
    for file in files:
        with errors.caught():
            declarations += parse_file(file).parts
    errors.raise_any()
    return specify(metamodel, declarations)


def specify(metamodel: Metamodel, declarations: Sequence[Syntax]) -> Specification:
    errors, vocabulary = _Errors(), Vocabulary(metamodel)
    nodes = _by_name(declarations, vocabulary, errors)
    errors.each(nodes["unit"], vocabulary.declare_unit)
    errors.each(nodes["message"], vocabulary.declare_signal)
    errors.raise_any()  # what builds on a faulty unit or message would only repeat its fault

    checker = Checker(vocabulary, nodes["relation"], nodes["context"])
    declared = errors.each(nodes["shape"], lambda node: (check_shape(node), node))
    vocabulary.shapes = inherit_shapes(metamodel, declared, vocabulary.warnings)
    base = errors.each(nodes["base"], lambda node: _setting(checker, node)).get("")
    constraints = errors.each(nodes["constraint"], lambda node: _constraint(checker, node))
    for constraint in metamodel.constraints:
        with errors.caught():
            if constraint.name in constraints:
                place = constraints[constraint.name].place
                raise InputError.at(place, f"the ontology has a constraint named '{constraint.name}' already")
            condition = checker.meanings.of_ontology(constraint.condition, {})
            constraints[constraint.name] = replace(constraint, condition=condition)
    specification = Specification(
        metamodel=metamodel,
        shapes=vocabulary.shapes,
        units=dict(sorted(vocabulary.units.items())),
        relations=errors.each(nodes["relation"], lambda node: checker.relations[metamodel.property_named(node.name)]),
        signals=dict(sorted(vocabulary.signals.items())),
        constraints=dict(sorted(constraints.items())),
        contexts=errors.each(nodes["context"], lambda node: _setting(checker, node)),
        requirements=errors.each(nodes["requirement"], lambda node: _requirement(checker, node)),
        criteria=errors.each(nodes["criterion"], lambda node: check_criterion(checker, node, _heading(node))),
        objectives=errors.each(nodes["objective"], lambda node: _objective(checker, node, nodes["requirement"])),
        perceptions=tuple(errors.each(nodes["perception"], lambda node: check_perception(checker, node)).values()),
        subject=errors.each(nodes["subject"], vocabulary.class_at).get(""),
        base=base,
        tests=errors.each(nodes["test"], lambda node: _setting(checker, node, base))
        if base or not nodes["base"]
        else {},
    )
    errors.raise_any()
    return replace(specification, warnings=tuple(dict.fromkeys(vocabulary.warnings)))


class _Errors:
    def __init__(self) -> None:
        self._found: dict[Diagnostic, None] = {}

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._found.update(dict.fromkeys(error.diagnostics))
            if len(self._found) >= ERROR_LIMIT:
                self.raise_any()

    def each(self, nodes: dict[str, Syntax], check: Callable[[Syntax], T]) -> dict[str, T]:
        """What `check` makes of the declarations without a fault, in the order of their names: R2 before R10."""
        checked = {}
        for name in sorted(nodes, key=lambda name: (re.sub(r"\d+", lambda run: run[0].zfill(20), name), name)):
            with self.caught():
                try:
                    checked[name] = check(nodes[name])
                except RecursionError:
                    raise nodes[name].error("with its definitions filled in, this is nested too deeply") from None
        return checked

    def raise_any(self) -> None:
        if self._found:
            raise InputError(*sorted(self._found, key=lambda one: (one.place.file, one.place.line, one.place.column)))


def _by_name(declarations: Sequence[Syntax], vocabulary: Vocabulary, errors: _Errors) -> dict[str, dict[str, Syntax]]:
    """The declarations of each namespace."""
    nodes: dict[str, dict[str, Syntax]] = defaultdict(dict)
    for node in declarations:
        with errors.caught():
            match node.kind:
                case "base" | "subject":
                    name = ""
                case "shape":
                    name = vocabulary.class_at(node)
                case "unit":
                    name = f"{node.name}.{vocabulary.metamodel.property_named(node.parts[1].name)}"
                case "relation":
                    name = vocabulary.metamodel.property_named(node.name)
                case "perception":
                    name = node.text
                case _:
                    name = node.all("NAME")[0].name
            namespace = _NAMESPACES.get(node.kind, node.kind)
            if (first := nodes[namespace].setdefault(name, node)) is not node:
                what = f"{namespace} '{name}'" if name else f"'{namespace}'"
                raise node.error(f"{what} is declared twice", f"the other is at {first.place}")
    return nodes


def _heading(node: Syntax) -> dict[str, Any]:
    name, title, tags = node.find("NAME"), node.find("STRING"), node.find("tags")
    return {
        "name": name.name if name else node.kind,
        "title": title.string if title else "",
        "tags": tuple(tag.string for tag in tags.parts) if tags else (),
        "place": node.place,
    }


def _constraint(checker: Checker, node: Syntax) -> Constraint:
    condition = checker.condition(node.parts[-1], Scope())
    return Constraint(node.all("NAME")[0].name, condition, hard=bool(node.find("hard")), place=node.place)


def _setting(checker: Checker, node: Syntax, base: Setting | None = None) -> Setting:
    below = base.fragment if base else Fragment()
    scope, body = Scope().with_variables(below.variables), node.parts[-1]
    own = checker.contexts[node.name] if node.kind == "context" else checker.fragment(body, scope, events=True)
    restated = {Present(variable.name) for variable in below.variables}  # the base scene's objects, declared again
    conditions = (condition for condition in own.conditions if condition not in restated)
    return Setting(
        **_heading(node),
        fragment=Fragment((*below.variables, *own.variables), (*below.conditions, *conditions)),
        events=check_events(checker, body, scope.with_variables(own.variables)),
        duration=seconds(node.find("duration")),
    )


def _requirement(checker: Checker, node: Syntax) -> Requirement:
    if node.kind == "scenario":
        return check_scenario(checker, node, _heading(node))
    clause = node.find("scope")
    fragment = clause and checker.fragment(clause.parts[0], Scope())
    check_reach_of_always(node.parts[-1], is_whole_formula=True)
    scope = Scope(temporal=True, messages=True).with_variables(fragment.variables if fragment else ())
    return Property(**_heading(node), scope=fragment, formula=checker.condition(node.parts[-1], scope))


def _objective(checker: Checker, node: Syntax, requirements: Container[str]) -> Objective:
    heading, clause, worst = _heading(node), node.find("scope"), node.parts[-1]
    if heading["name"] in requirements:
        raise node.error(f"'{heading['name']}' is a requirement, and so an objective already", "give it another name")
    fragment = checker.fragment(clause.parts[0], Scope()) if clause else Fragment()
    value = checker.number(worst.parts[0], Scope().with_variables(fragment.variables))
    return Objective(**heading, scope=fragment, value=value, is_highest=worst.kind == "highest")
