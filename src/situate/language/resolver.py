"""Says what each name in a project's texts stands for, for an editor.

The type checker stops at a declaration's first error, and sees contexts only once they are filled in. This follows
the same rules of scope on the trees as they were written, and never stops. A context's variable and the one that it
meets where the context is used are the same object because they have the same name. So they are joined, and a new
name has to go to both.

The tests hold the two to each other: with any one name changed wherever this finds it, a project states the same.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from situate.base.diagnostic import InputError
from situate.language.expansion import parameters_of
from situate.language.expression_names import ExpressionResolver
from situate.language.fragments import Checker
from situate.language.inlining import CHAIN_LIMIT
from situate.language.referents import NAMESPACES, GlobalNames, Referent, Variables
from situate.language.scope import Scope
from situate.language.syntax import Syntax
from situate.language.types import Type, Typed, stored
from situate.model.expression import TRUE
from situate.model.metamodel import Metamodel


@dataclass
class _Interface:
    """What a context, a mission or the base scene shares with its users."""

    variables: Variables = field(default_factory=dict)
    free: Variables = field(default_factory=dict)  # those that it expects to find around each use


class Resolver(ExpressionResolver):
    def __init__(self, metamodel: Metamodel, declarations: Sequence[Syntax], checker: Checker) -> None:
        """`checker` gives the types of remembered values."""
        super().__init__(GlobalNames(metamodel, declarations))
        self._checker = checker
        self._resolved: dict[Syntax, _Interface] = {}
        self._depth = 0

    def resolve(self, node: Syntax) -> _Interface:
        """Adds a declaration's names to `mentions`, with those of the contexts that it uses."""
        if node not in self._resolved and self._depth <= CHAIN_LIMIT:
            self._resolved[node] = _Interface()  # for one that uses itself
            around = self._relation, self._free, self._depth
            self._relation, self._free, self._depth = None, None, self._depth + 1
            with suppress(RecursionError):  # the checker reports that
                self._resolved[node] = _Interface(self._declaration(node), self._free or {})
            self._relation, self._free, self._depth = around
        return self._resolved.get(node, _Interface())

    def _declaration(self, node: Syntax) -> Variables:
        parts = list(node.parts)
        if node.kind in NAMESPACES:
            token = node.all("NAME")[0]
            parts.remove(token)
            declared = self.names.find(token.name, NAMESPACES[node.kind])
            self.note(token, "new", declared, {})
            self._relation = declared if node.kind == "relation" else None
        match node.kind:
            case "context" | "mission" | "test" | "base":
                return self._setting(node, parts)
            case "message" | "action":
                for part in parts:
                    self.new_variable(part, {}).kind = "field"
            case "unit":
                self._class_attribute(node)
                self.look_up(parts[2], "unit", {})
            case "output":
                for part in parts:
                    self._class_attribute(part)
            case "state_shape":
                variable = self.new_variable(node.made("declaration", *parts[:2]), {})
                self.walk(parts[2], {variable.name: variable})
                self.walk(parts[3], {})
            case "site":
                self._site(node)
            case "perception":
                self.signal(parts[0], self.fragment(parts[1], {}), "sent")
                self._in_turn(parts[2:], {})
            case "subject" | "shape":
                self.walk(node, {})
            case _:
                # `initial` may stand behind the parts that use its variables.
                order = {"initial": 1, "trigger": 2, "assertion": 3}
                self._in_turn(sorted(parts, key=lambda part: order.get(part.kind, 0)), {})
        return {}

    def _in_turn(self, parts: Sequence[Syntax], scope: Variables) -> Variables:
        """The parts of a declaration or of a block, of which each sees what those before it declare."""
        for part in parts:
            match part.kind:
                case "declaration":
                    scope = {**scope, part.name: self.new_variable(part, scope)}
                case "scope" | "initial" | "interim" | "final":
                    scope = self.fragment(part.parts[0], scope)
                case "during" | "while":
                    self.fragment(part.parts[0], _objects(scope))
                case "trigger" | "assertion":
                    scope = self._in_turn([*part.parts[-1].parts, *part.parts[:-1]], scope)
                case "exchange" | "sending":
                    scope = self._exchange(part, scope)
                case "let":
                    self.walk(part.parts[1], scope)
                    scope = self._remember(part.parts[0], part, self._type_of(part.parts[1], scope), scope)
                case "hold":
                    self.fragment(part.parts[0], scope)
                    self._in_turn(part.parts[1:], scope)
                case "steps" | "branch" | "alt" | "opt" | "par" | "neg" | "loop" | "consider":
                    self._in_turn(part.parts, scope)  # what a block declares is local to it
                case "NAME":  # of `consider`
                    self.look_up(part, "signal", scope)
                case _:
                    self.walk(part, scope)
        return scope

    def _class_attribute(self, node: Syntax) -> None:
        self.look_up(node.parts[0], "class", {})
        self.attribute(node.parts[1], self.names.class_named(node.name), {})

    def _site(self, node: Syntax) -> None:
        body = node.find("fragment")
        for item in body.parts if body else ():
            if item.kind == "declaration":
                self.note(item.parts[0], "new", self.names.find(item.name, "object"), {})
                self.look_up(item.parts[1], "class", {})
            else:
                self.fragment(item.made("fragment", item), {})

    def base_variables(self) -> Variables:
        return self.resolve(self.names.base).variables if self.names.base else {}

    def _setting(self, node: Syntax, parts: list[Syntax]) -> Variables:
        scope = dict(self.base_variables()) if node.kind in ("test", "mission") else {}
        parameters = [self.new_variable(part, scope) for part in parameters_of(node)]
        for parameter in parameters:
            if node.kind == "mission" and parameter.name in scope:
                parameter.join(scope[parameter.name])
            scope[parameter.name] = parameter
        if not all(parameter.is_object for parameter in parameters):
            self._free = {}
        for part in parts[:-1]:
            if part.kind != "parameters":
                self.walk(part, {})
        return self.fragment(parts[-1], scope, needs_robot=node.kind == "mission")

    def fragment(self, node: Syntax, scope: Variables, *, nested: bool = False, needs_robot: bool = False) -> Variables:
        """The scope inside it."""
        items = node.parts if node.kind == "fragment" else (node,)
        inner = dict(scope)
        for item in items:
            if item.kind == "declaration":
                variable = self.new_variable(item, inner)
                if item.name in inner and not (nested and inner[item.name] is scope.get(item.name)):
                    variable.join(inner[item.name])
                inner[item.name] = variable
        uses = {item: use for item in items if (use := self._use_in(item, inner, is_whole=item is node))}
        # Plain contexts and missions declare variables that may be the arguments of the others.
        for item in sorted(uses, key=lambda item: item.kind != "name"):
            role = "mission" if item.kind == "drive" else "context" if item is node else "value"
            brought = self.include(uses[item], inner, role)
            if item.kind == "drive":
                brought = self._of_other_robot(brought, item.name)
            inner = {**brought, **inner}
        if needs_robot and not self._robot_among(inner, {item.name for item in items if item.kind == "drive"}):
            inner.setdefault("robot", Referent("variable", "robot", type=self.names.subject))
        for item in items:
            if item.kind == "drive":
                self.walk(item.made("drive", *item.all("NAME", "system")), inner)
            elif item.kind != "declaration" and item not in uses:
                self.walk(item, inner)
        return inner

    def _use_in(self, item: Syntax, scope: Variables, *, is_whole: bool) -> Syntax | None:
        """The name or the call by which an item of a fragment brings in a context or a mission."""
        if item.kind == "drive":
            job = item.find("job")
            return job.parts[0] if job else None
        if item.kind not in ("name", "call"):
            return None
        is_value = item.name in scope and not scope[item.name].is_object
        return item if is_whole or (self.names.find(item.name, "context") and not is_value) else None

    def include(self, node: Syntax, scope: Variables, role: str) -> Variables:
        """The variables that the context or mission adds. Those that are in scope already are joined."""
        used = self.names.find(node.name, "context")
        self.note(node.parts[0], role, used, scope)
        self.arguments(node, self.slots(used), scope)
        if used is None or used.declaration is None:
            return {}
        interface = self.resolve(used.declaration)
        shared = dict(interface.variables)
        if node.kind == "call":
            for parameter in parameters_of(used.declaration):
                shared.pop(parameter.name, None)
        if used.kind == "context" and used.declaration.find("parameters"):
            # Each use has objects of its own, but for those of the base scene. A base that uses it has them in scope.
            base = scope if self._is_in_base(node) else self.base_variables()
            shared = {name: variable for name, variable in shared.items() if name in base}
            for name, variable in shared.items():
                variable.join(base[name])
        if role != "mission":
            for name, variable in (*shared.items(), *interface.free.items()):
                if name in scope:
                    variable.join(scope[name])
        return shared

    def _is_in_base(self, node: Syntax) -> bool:
        base = self.names.base
        return base is not None and base.source is node.source and base.start <= node.start < base.end

    def _of_other_robot(self, variables: Variables, robot: str) -> Variables:
        """A mission that `drive` hands out has objects of its own, whose names are made up."""
        given = {*self.base_variables(), self._robot_among(variables, set())}
        made = {f"{name}_of_{robot}": variable for name, variable in variables.items() if name not in given}
        return {
            name: Referent("variable", name, declaration=one.declaration, type=one.type) for name, one in made.items()
        }

    def _robot_among(self, variables: Variables, driven: set[str]) -> str:
        for name, variable in variables.items():
            is_object = variable.is_object and variable.type
            if is_object and name not in driven and self.names.metamodel.is_a(variable.type, self.names.subject):
                return name
        return ""

    def _exchange(self, node: Syntax, scope: Variables) -> Variables:
        call = node.all("signal")[0]
        slots = self.slots(self.names.find(call.name, "signal"))
        captures = []
        for index, (slot, part) in enumerate(zip(slots, call.parts[1:], strict=False)):
            is_known = part.name in scope or part.text == "_" or self.names.find(part.name, "const")
            if part.kind == "name" and not slot.is_object and not is_known:
                captures.append((part.parts[0], scope, slot.type))
                scope = self._remember(part.parts[0], node, self._type_of_argument(call.name, index), scope)
        scope = self.signal(call, scope)
        for token, before, enumeration in captures:
            self.note(token, "value", scope[token.name], before, enumeration)
        for where in node.all("where"):
            self.walk(where, scope)
        for token in node.all("NAME"):
            self.note(token, "lifeline", _objects(scope).get(token.name), scope)
        return scope

    def _remember(self, token: Syntax, step: Syntax, type: Type | None, scope: Variables) -> Variables:
        value = Referent("value", token.name, token, step, value_type=type)
        self.note(token, "new", value, scope)
        return {**scope, token.name: value}

    def _type_of_argument(self, name: str, index: int) -> Type | None:
        signal = self._checker.vocabulary.signals.get(name)
        if signal is None or index >= len(signal.parameters):
            return None
        parameter = signal.parameters[index]
        return stored(TRUE, parameter.type, parameter.unit, parameter.enumeration).type

    def _type_of(self, node: Syntax, scope: Variables) -> Type | None:
        if any(part.start == part.end for part in node.walk()):  # it was mended
            return None
        objects = {name: one.type for name, one in _objects(scope).items() if one.type}
        values = {name: Typed(TRUE, one.value_type) for name, one in scope.items() if one.value_type}
        try:
            return self._checker.typed(node, Scope(objects, values)).type
        except InputError:
            return None


def _objects(scope: Variables) -> Variables:
    return {name: variable for name, variable in scope.items() if variable.is_object}
