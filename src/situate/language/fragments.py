"""Type-checks fragments, and the relations and contexts that name them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations, product

from situate.base.diagnostic import warning
from situate.language.calls import check_individuals
from situate.language.conditions import ExpressionChecker
from situate.language.constants import Constants, folded
from situate.language.inlining import Inliner, LazyDefinitions, check_size
from situate.language.scope import Scope
from situate.language.syntax import Syntax
from situate.language.types import measured_in, stored
from situate.language.vocabulary import ProjectVocabulary
from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Variable
from situate.model.specification import Relation

VARIABLE_LIMIT = 1000
"""Of one fragment. The matcher tells each from every other."""

_DYNAMIC = {
    "event": ("an event", "events belong in a context, a mission, a test, a behaviour, 'base' or 'initial'"),
    "drive": ("'drive'", "it belongs in a context, a mission, a test or 'base'"),
    "done": ("'done'", "it belongs in a mission"),
}
"""The items that say what happens and not what holds, with the words for one that is out of place."""


class Checker(ExpressionChecker):
    """What the checks of all declarations share."""

    def __init__(
        self,
        vocabulary: ProjectVocabulary,
        constants: Mapping[str, Syntax],
        relations: Mapping[str, Syntax],
        contexts: Mapping[str, Syntax],
    ) -> None:
        super().__init__(vocabulary)
        self.constants = Constants(self, constants)
        self.relations = LazyDefinitions(relations, self._relation)
        self.contexts = LazyDefinitions(contexts, lambda node: self.fragment(node.parts[-1], Scope(), events=True))
        self.inliner = Inliner(vocabulary, self.relations)

    def fragment(self, node: Syntax, scope: Scope, *, nested: bool = False, events: bool = False) -> Fragment:
        """Braces, or a context's name. `nested` is for `exists` and `count`; `events` lets events pass unread."""
        items = node.parts if node.kind == "fragment" else (node,)
        variables: dict[str, Variable] = {}
        conditions: list[Expression] = []
        included = dict.fromkeys(item for item in items if item is node or self.names_context(item, scope))
        # Variables first, since a condition may use one that is declared behind it.
        for item in items:
            if item.kind == "declaration":
                conditions += self._declare(item, scope, variables, nested)
        for item in sorted(included, key=_order_of_inclusion):
            if item.kind == "use":
                conditions += self._include_filled_in(item, scope, variables)
            else:
                conditions += self._include(item, scope, variables, nested)
        if len(variables) > VARIABLE_LIMIT:
            raise node.error(f"the fragment has more than the limit of {VARIABLE_LIMIT} variables")
        inner = scope.with_variables(list(variables.values()))
        for item in items:
            if item.kind == "pose":
                conditions += self.pose(self.object(item.parts[0], inner)[0], item.parts[1], inner)
            elif item.kind == "binding":
                conditions += self._bind(item, inner)
            elif item.kind in _DYNAMIC:
                if not events:
                    what, hint = _DYNAMIC[item.kind]
                    raise item.error(f"{what} has no meaning here", hint)
            elif item.kind != "declaration" and item not in included:
                conditions.append(self.condition(item, inner))
        fragment = Fragment(tuple(variables.values()), tuple(dict.fromkeys(conditions)))
        check_size(e.Exists(fragment), node)
        return fragment

    def closed(self, node: Syntax, scope: Scope) -> Expression:
        """A fragment as one condition, whose new variables stand for some objects other than those in scope."""
        fragment = self.fragment(node, scope)
        pairs = product([variable.name for variable in fragment.variables], scope.objects)
        apart = self._apart(pairs, scope.with_variables(fragment.variables))
        conditions = (*apart, *fragment.conditions)
        return e.Exists(Fragment(fragment.variables, conditions)) if fragment.variables else e.all_of(conditions)

    def variable(self, node: Syntax) -> tuple[Variable, list[Expression]]:
        """A declaration, with the condition that a defined class adds."""
        if node.name in self.vocabulary.site_objects:  # a requirement would seem to be about it, or about all
            hint = "use that name without declaring it, or give the variable another"
            raise node.error(f"'{node.name}' is an object of the site", hint)
        type = self.vocabulary.class_at(node.parts[1])
        base = self.vocabulary.base_of(type)
        return Variable(node.name, base), [] if base == type else [self.inliner.is_a(node.name, type)]

    def pose(self, name: str, node: Syntax, scope: Scope) -> list[Expression]:
        """The conditions that put the object at a `place`. Outside an event, a range leaves the choice to placement."""
        if len(node.parts) > 3:
            raise node.error("a pose is (x, y) or (x, y, heading)")
        conditions: list[Expression] = []
        for (attribute, unit), part in zip(e.BUILT_IN_ATTRIBUTES.items(), node.parts, strict=False):
            read = e.Read(name, attribute)
            value = folded(self.expect(part, replace(scope, ranges=True), measured_in(unit)))
            if isinstance(value, e.Constant):
                conditions.append(e.Compare("==", read, e.Constant(float(value.value), part.text)))
            elif isinstance(value, e.Range) and not scope.ranges:
                conditions.append(e.Compare(">=", read, e.Constant(value.low, f"{value.low:.12g} {unit}")))
                conditions.append(e.Compare("<=", read, e.Constant(value.high, f"{value.high:.12g} {unit}")))
            else:
                conditions.append(e.Compare("==", read, self.expect(part, scope, measured_in(unit))))
        return conditions

    def _declare(self, node: Syntax, scope: Scope, variables: dict[str, Variable], nested: bool) -> list[Expression]:
        variable, conditions = self.variable(node)
        if node.name in variables or node.name in scope.values:
            raise node.error(f"'{node.name}' is declared twice")
        if node.name in scope.objects:
            if not nested:
                return [*self._redeclared(node, variable, scope.objects[node.name]), *conditions]
            message = f"this '{node.name}' is a new variable, and hides the outer one"
            self.vocabulary.warnings.append(warning(node.place, message, "give it another name"))
        variables[node.name] = variable
        return conditions

    def _redeclared(self, node: Syntax, variable: Variable, type: str) -> list[Expression]:
        """What declaring a variable says of the object that has its name already."""
        if not self.metamodel.overlaps(type, variable.type):
            raise node.error(f"'{variable.name}' is of class {type} here, so it cannot be of class {variable.type}")
        if self.metamodel.is_a(type, variable.type):
            return [e.Present(variable.name)]
        return [e.IsA(variable.name, variable.type)]

    def _include(self, node: Syntax, scope: Scope, variables: dict[str, Variable], nested: bool) -> list[Expression]:
        """The conditions of a named context. Its variables join `variables`, or stand for those of their names."""
        if node.name not in self.contexts.nodes or node.kind == "call":
            raise self.vocabulary.unknown(node, "context", self.contexts.nodes)
        fragment = self.contexts[node.name]
        check_individuals(e.Exists(fragment), node, scope.with_variables(list(variables.values())), ())
        conditions: list[Expression] = []
        for variable in fragment.variables:
            if known := variables.get(variable.name):
                said = self._redeclared(node, variable, known.type)
                conditions += [part for part in said if isinstance(part, e.IsA)]  # our own variable is present anyway
            elif variable.name in scope.objects:
                conditions += self._redeclared(node, variable, scope.objects[variable.name])
            else:
                variables[variable.name] = variable
        if nested:  # the matcher keeps a quantifier's own variables apart, but not from the outer ones
            pairs = combinations([variable.name for variable in fragment.variables], 2)
            inner = scope.with_variables(list(variables.values()))
            conditions += self._apart([pair for pair in pairs if not set(pair) <= variables.keys()], inner)
        return [*conditions, *fragment.conditions]

    def _include_filled_in(self, use: Syntax, scope: Scope, variables: dict[str, Variable]) -> list[Expression]:
        """Like `_include`, for a context with parameters or a mission. It sees the variables around it."""
        fragment = self.fragment(use.parts[-1], scope.with_variables(list(variables.values())), events=True)
        restated = {e.Present(name) for name in variables}
        variables.update((variable.name, variable) for variable in fragment.variables)
        return [condition for condition in fragment.conditions if condition not in restated]

    def _bind(self, node: Syntax, scope: Scope) -> list[Expression]:
        """Checks an argument of a context. Its object may be of a wider class than the parameter's."""
        written, argument = node.parts
        parameter = self.vocabulary.parameter(written)
        if not parameter.is_object:
            wanted = stored(e.TRUE, parameter.type, parameter.unit, parameter.enumeration).type
            self.expect(argument, replace(scope, ranges=True), wanted)
            return []
        name, type = self.object(argument, scope)
        self.vocabulary.expect_class(argument, type, parameter.type, role=f"'{parameter.name}' is of class")
        return [] if self.metamodel.is_a(type, parameter.type) else [self.inliner.is_a(name, parameter.type)]

    def _apart(self, pairs: Iterable[tuple[str, str]], scope: Scope) -> list[Expression]:
        """That the two of each pair are different objects, where their classes do not see to that."""
        return [e.Not(e.Same((a, b))) for a, b in pairs if self.metamodel.overlaps(scope.objects[a], scope.objects[b])]

    def _relation(self, node: Syntax) -> Relation:
        name, *declarations, body = node.parts
        replaced = self.metamodel.property_named(node.name)
        declared = [self.variable(declaration) for declaration in declarations]
        parameters = tuple(variable for variable, _ in declared)
        if len({parameter.name for parameter in parameters}) < len(parameters):
            raise name.error(f"'{node.name}' has two parameters of one name")
        if replaced in self.metamodel.references and len(parameters) != 2:
            raise name.error(f"'{node.name}' is an object property of the ontology, so it takes two objects")
        condition = self.condition(body, Scope().with_variables(parameters))
        memberships: list[Expression] = []  # what parameters of defined classes must meet
        for _, conditions in declared:
            memberships += conditions
        return Relation(replaced, parameters, e.all_of([*memberships, condition]))


def _order_of_inclusion(item: Syntax) -> int:
    """Plain contexts and missions declare variables that may be the arguments of other contexts."""
    if item.kind != "use":
        return 0
    return 1 if item.find("assignment") else 2
