"""Says what the names in expressions and events stand for. `resolver.py` adds fragments, steps and declarations."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import NamedTuple

from situate.language.calls import FIXED_FUNCTIONS
from situate.language.referents import GlobalNames, Mention, Referent, Variables
from situate.language.syntax import Syntax
from situate.model.expression import MEASURES
from situate.model.metamodel import Attribute, Signal

_ON_OBJECTS = "pose appear disappear halt detach attach move approach following patrolling whose drive send"
_ROLES = {
    **dict.fromkeys(_ON_OBJECTS.split(), ("object",)),
    **dict.fromkeys(("link", "unlink"), ("object", "reference", "object")),
    **dict.fromkeys(("subject", "shape"), ("class",)),
    "is_a": ("object", "class"),
    "command_read": ("object", "command"),
    "consider": ("signal",),
    "expect": ("requirement",),
    "assuming": ("assume",),
    "system": ("system",),
    "command": ("command",),
    "form": ("form",),
}
"""For each kind of node, what its own names are, in their order. The last role goes for any further names."""

_NAMESPACES = {"type": ("enumeration", "class"), "sent": ("signal",)}
"""Any other role is the name of its namespace."""


class Slot(NamedTuple):
    """A parameter, as far as its argument's name depends on it."""

    is_object: bool = False
    type: str = ""  # a class or an enumeration


class ExpressionResolver(ABC):
    def __init__(self, names: GlobalNames) -> None:
        self.names = names
        self.mentions: dict[Syntax, Mention] = {}
        self._relation: Referent | None = None  # the one whose definition this is
        self._free: dict[str, Referent] | None = None  # of a context that sees the variables around each use

    @abstractmethod
    def fragment(self, node: Syntax, scope: Variables, *, nested: bool = False) -> Variables: ...

    @abstractmethod
    def include(self, node: Syntax, scope: Variables, role: str) -> Variables: ...

    def note(self, token: Syntax, role: str, referent: Referent | None, scope: Variables, of: str = "") -> None:
        if token.end > token.start:  # else it was made up, to mend the text
            self.mentions[token] = Mention(token, role, referent, scope, of)

    def look_up(self, token: Syntax, role: str, scope: Variables, of: str = "") -> Referent | None:
        """A name of which the grammar tells what it has to be."""
        if role == "object":
            found = scope.get(token.name) or self.names.find(token.name, "object") or self._free_name(token)
        else:
            found = self.names.find(token.name, *_NAMESPACES.get(role, (role,)))
        self.note(token, role, found, scope, of)
        return found

    def new_variable(self, node: Syntax, scope: Variables) -> Referent:
        """Of a `declaration` or a `parameter`."""
        token, written = node.parts
        self.look_up(written, "class" if node.kind == "declaration" else "type", scope)
        type = self.names.class_named(written.name)
        if node.kind == "declaration" or type:
            variable = Referent("variable", token.name, token, node, type=type)
        else:
            variable = Referent("parameter", token.name, token, node, type=written.name)
        self.note(token, "new", variable, scope)
        return variable

    def walk(self, node: Syntax, scope: Variables, of: str = "") -> None:
        """`of` is the enumeration of which a value is wanted."""
        parts = node.parts
        match node.kind:
            case "name":
                self._value(node, scope, of)
            case "quantity":
                self._quantity(node, scope)
            case "read":
                self._read(node, scope)
            case "call":
                self._call(node, scope)
            case "related":
                self._related(node, scope)
            case "comparison" | "change":
                self._compared(node, scope)
            case "exists" | "count":
                self.fragment(parts[0], scope, nested=True)
            case "signal":
                self.signal(node, scope)
            case "send":
                self.signal(parts[0], scope, "sent")
                self._walk_parts(node.made("send", *parts[1:]), scope, "")
            case "factor":
                self._walk_parts(node, scope, "")
                first = self.mentions.get(parts[0].parts[0]) if parts[0].kind != "fragment" else None
                if first:
                    self.mentions[first.token] = replace(first, role="factor")
            case "hit":
                self._hit(node, scope)
            case "fragment":
                self.fragment(node, scope)
            case "likelihood":  # its key is a value or a class, and no constant
                if key := parts[0].find("name"):
                    self.look_up(key.parts[0], "class", scope)
                self.walk(parts[1], scope)
            case _:
                self._walk_parts(node, scope, of)

    def signal(self, node: Syntax, scope: Variables, role: str = "signal") -> Variables:
        """The scope with the variables that the arguments declare."""
        slots = self.slots(self.look_up(node.parts[0], role, scope))
        for part in node.all("declaration"):
            scope = {**scope, part.name: self.new_variable(part, scope)}
        self.arguments(node, slots, scope)
        return scope

    def arguments(self, node: Syntax, slots: list[Slot], scope: Variables) -> None:
        for index, part in enumerate(node.parts[1:]):
            slot = slots[index] if index < len(slots) else Slot()
            if part.kind == "declaration" or part.text == "_":
                continue
            if part.kind == "name" and slot.is_object:
                self.look_up(part.parts[0], "object", scope, slot.type)
            else:
                self.walk(part, scope, slot.type)

    def slots(self, called: Referent | None) -> list[Slot]:
        """Of a message, a relation, a context or a function."""
        if called is None:
            return []
        if isinstance(called.element, Signal):
            parameters = called.element.parameters
            return [Slot(one.is_object, one.type if one.is_object else one.enumeration or "") for one in parameters]
        if called.declaration:
            holder = called.declaration.find("parameters") or called.declaration
            types = [part.parts[1].name for part in holder.all("parameter", "declaration")]
            return [Slot(bool(self.names.class_named(type)), self.names.class_named(type) or type) for type in types]
        if called.kind != "function":  # a property of the ontology
            return [Slot(True)] * 2
        if called.name in MEASURES:
            return [Slot(True)] * MEASURES[called.name][0]
        return [Slot(True)] if called.name in ("present", "type") else []

    def _walk_parts(self, node: Syntax, scope: Variables, of: str) -> None:
        roles = list(_ROLES.get(node.kind, ("label",)))
        for part in node.parts:
            if part.kind == "NAME":
                self.look_up(part, roles.pop(0) if len(roles) > 1 else roles[0], scope)
            else:
                self.walk(part, scope, of if node.kind == "choice" else "")

    def _value(self, node: Syntax, scope: Variables, of: str, role: str = "value") -> None:
        token, variable = node.parts[0], scope.get(node.name)
        if (variable is None or variable.is_object) and role == "value" and self.names.find(node.name, "context"):
            self.include(node, scope, role)
            return
        found = variable or self.names.find(node.name, "const", "object") or self._free_name(token)
        self.note(token, "value", found, scope, of)

    def _free_name(self, token: Syntax) -> Referent | None:
        if self._free is None:
            return None
        return self._free.setdefault(token.name, Referent("variable", token.name))

    def _quantity(self, node: Syntax, scope: Variables) -> None:
        """No variable is seen here, but for a context's parameter, which is filled in before."""
        if name := node.find("name"):
            parameters = {one.name: one for one in scope.values() if one.kind == "parameter"}
            found = parameters.get(name.name) or self.names.find(name.name, "const")
            self.note(name.parts[0], "const", found, parameters)

    def _read(self, node: Syntax, scope: Variables) -> Referent | None:
        owner = self.look_up(node.parts[0], "object", scope)
        return self.attribute(node.parts[1], owner.type if owner else "", scope)

    def attribute(self, token: Syntax, type: str, scope: Variables) -> Referent | None:
        found = self.names.attribute(type, token.name)
        self.note(token, "attribute", found, scope, type)
        return found

    def _compared(self, node: Syntax, scope: Variables) -> None:
        enumeration = ""
        for read in node.all("read"):
            attribute = self._read(read, scope)
            if attribute and isinstance(attribute.element, Attribute):
                enumeration = attribute.element.enumeration or enumeration
        for part in node.parts:
            if part.kind == "name" and part.name in scope:  # `a == b` compares objects, whatever else has the name
                self._value(part, scope, enumeration, role="operand")
            elif part.kind != "read":
                self.walk(part, scope, enumeration)

    def _call(self, node: Syntax, scope: Variables) -> None:
        context = self.names.find(node.name, "context")
        if context and context.declaration and context.declaration.find("parameters"):
            self.include(node, scope, "value")
            return
        if node.name in FIXED_FUNCTIONS:
            called = self.names.find(node.name, "function")
        else:
            called = self._relation_named(node.name) or self.names.find(node.name, "function", "factor", "reference")
        self.note(node.parts[0], "value", called, scope)
        self.arguments(node, self.slots(called), scope)

    def _relation_named(self, name: str) -> Referent | None:
        """Inside its own definition, a relation's name still means the measure that it replaces."""
        relation = self.names.find(name, "relation")
        return None if relation is self._relation and name in MEASURES else relation

    def _related(self, node: Syntax, scope: Variables) -> None:
        left, token, right = node.parts
        found = self._relation_named(token.name) or self.names.find(token.name, "reference", "function")
        slots = [*self.slots(found), Slot(), Slot()]
        owner = self.look_up(left, "object", scope, slots[0].type)
        type = owner.type if owner else ""
        attribute = None if found else self.names.attribute(type, token.name)
        self.note(token, "relation", found or attribute, scope, type)
        # In `car colour red`, the last is a value of an enumeration.
        self.look_up(right, "label" if attribute else "object", scope, slots[1].type)

    def _hit(self, node: Syntax, scope: Variables) -> None:
        """A share, what is hit, and whose it is. The grammar reads a lone name as a span."""
        role = "hit"
        for part in node.parts:
            name = part.parts[0].find("name") if part.kind == "span" and len(part.parts) == 1 else None
            is_signal = name is not None and self.names.find(name.name, "signal") is not None
            is_constant = name is not None and (name.name in scope or self.names.find(name.name, "const") is not None)
            if name is None or (part is node.parts[0] and is_constant and not is_signal):
                self.walk(part, scope)
                role = role if part.kind == "span" else "object"
            else:
                self.look_up(name.parts[0], "signal" if role == "hit" else role, scope)
                role = "object"
