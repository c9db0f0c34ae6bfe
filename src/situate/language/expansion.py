"""Fills in missions, and contexts with parameters, wherever they are used.

A parameter can stand for a time or a size, which must be a number by the time it is checked. So this works on the
syntax tree, before the checks: each use becomes a `use` node that holds a copy of the definition, with the arguments
in place of the parameters. All copied nodes keep their places, so an error points at the text that has to change.

    use(assignment(mission, robot)?, duration?, fragment(binding(parameter, argument)…, the definition's items…))
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count

from situate.language.inlining import CHAIN_LIMIT
from situate.language.syntax import Syntax
from situate.language.vocabulary import ProjectVocabulary

SIZE_LIMIT = 200_000
"""Nodes that are copied for one declaration. Contexts that use each other twice double in size."""

_NO_VARIABLE = {
    "read": {1}, "command_read": {1}, "declaration": {1}, "is_a": {1}, "related": {1}, "link": {1}, "unlink": {1},
    "call": {0}, "signal": {0}, "sensor": {0}, "command": {0}, "system": {0}, "assignment": {0}, "parameter": {0, 1},
}  # fmt: skip
"""For each kind of node, which of its parts name a class, an attribute or the like."""


def parameters_of(definition: Syntax) -> list[Syntax]:
    clause = definition.find("parameters")
    return list(clause.parts) if clause else []


class Expander:
    def __init__(self, vocabulary: ProjectVocabulary, definitions: Mapping[str, Syntax], base: Syntax | None) -> None:
        """`definitions` are the contexts and missions as they were written."""
        self._vocabulary = vocabulary
        self._definitions = definitions
        self._base = {one.name: one for one in self._declarations(base.parts[-1])} if base else {}
        self.is_needed = any(one.kind == "mission" or one.find("parameters") for one in definitions.values())
        self._written_names: set[str] = set()
        # Of the declaration that is being expanded:
        self._takes_missions = False
        self._new_names: set[str] = set()
        self._underway: list[str] = []
        self._size = 0

    def reserve_names(self, declaration: Syntax) -> None:
        """No variable that is made here gets a name that is written anywhere."""
        self._written_names.update(part.name for part in declaration.walk() if part.kind == "NAME")

    def has_values(self, definition: Syntax) -> bool:
        """Whether it has a parameter that is no object. It then has a meaning only where it is used."""
        return not all(self._vocabulary.parameter(one).is_object for one in parameters_of(definition))

    def expand(self, declaration: Syntax) -> Syntax:
        self._takes_missions = declaration.kind in ("test", "mission")
        self._new_names, self._underway, self._size = set(), [], 0
        if declaration.kind == "mission":
            body = declaration.made("fragment", self._mission(declaration, declaration.parts[0], None))
        elif declaration.kind == "context":
            self._underway.append(declaration.name)
            variables = [parameter.made("declaration", *parameter.parts) for parameter in parameters_of(declaration)]
            body = self._expanded(declaration.parts[-1], plain=False)
            body = replace(body, parts=(*variables, *body.parts))
        else:
            return self._expanded(declaration, plain=False)
        return replace(declaration, parts=(*declaration.parts[:-1], body))

    def _expanded(self, node: Syntax, *, plain: bool) -> Syntax:
        """With `plain`, contexts without parameters are filled in too, so that their variables can be renamed."""
        definition = self._definitions.get(node.name) if node.kind in ("name", "call") else None
        if definition and definition.kind == "context" and (definition.find("parameters") or plain):
            return self._context(definition, node)
        if definition and definition.kind == "mission":
            raise node.error(
                f"'{node.name}' is a mission, which is no condition", "it stands on a line of its own in a test"
            )
        parts: list[Syntax] = []
        for part in node.parts:
            parts += self._item(part, plain) if node.kind == "fragment" else [self._expanded(part, plain=plain)]
        return replace(node, parts=tuple(parts)) if parts else node

    def _item(self, item: Syntax, plain: bool) -> list[Syntax]:
        job = item.find("job") if item.kind == "drive" else None
        call = job.parts[0] if job else item
        definition = self._definitions.get(call.name) if call.kind in ("name", "call") else None
        if definition is None or definition.kind != "mission":
            if job:
                missions = [name for name, one in self._definitions.items() if one.kind == "mission"]
                raise self._vocabulary.unknown(call, "mission", missions)
            return [self._expanded(item, plain=plain)]
        if not self._takes_missions:
            raise call.error("a mission belongs in a test", "where a project has missions, each generated test has one")
        if job:
            return [replace(item, parts=item.parts[:-1]), self._mission(definition, call, item.parts[0])]
        return [self._mission(definition, call, None)]

    def _context(self, definition: Syntax, call: Syntax) -> Syntax:
        bindings, names = self._bound(definition, call)
        body = self._body(definition, call)
        if definition.find("parameters"):  # each use has objects of its own
            for name in self._own_variables(body, names):
                names[name] = call.made("NAME", spelling=self._new_name(name))
        return call.made("use", call.made("fragment", *bindings, *self._renamed(body, names).parts))

    def _mission(self, definition: Syntax, call: Syntax, robot: Syntax | None) -> Syntax:
        """`robot` is the one that `drive` gives it to. Without one, it is the subject's."""
        if self.has_values(definition):
            raise definition.parts[1].error(
                "a mission's parameters are objects", "a generated test could not fill in others"
            )
        bindings, names = self._bound(definition, call) if call.kind == "call" else ([], {})
        body = self._body(definition, call)
        unbound = [one.made("declaration", *one.parts) for one in parameters_of(definition) if one.name not in names]
        body = replace(body, parts=(*unbound, *body.parts))
        own_robot = self._robot_in(body)
        if own_robot is None:
            own_robot = self._declared_robot(definition)
            body = replace(body, parts=(own_robot, *body.parts))
        if robot:
            names[own_robot.name] = robot
            for name in self._own_variables(body, names):
                names[name] = call.made("NAME", spelling=f"{name}_of_{robot.name}")
        assignment = call.made("assignment", definition.parts[0], names.get(own_robot.name, own_robot.parts[0]))
        fragment = call.made("fragment", *bindings, *self._renamed(body, names).parts)
        return call.made("use", assignment, *definition.all("duration"), fragment)

    def _bound(self, definition: Syntax, call: Syntax) -> tuple[list[Syntax], dict[str, Syntax]]:
        """The items that check the arguments, and what each parameter's name is to be replaced by."""
        parameters, arguments = parameters_of(definition), call.parts[1:]
        if len(arguments) != len(parameters):
            hint = f"they are ({', '.join(parameter.text for parameter in parameters)})" if parameters else ""
            raise call.error(f"'{call.name}' has {len(parameters)} parameters, but {len(arguments)} are given", hint)
        bindings, names = [], {}
        for parameter, argument in zip(parameters, arguments, strict=True):
            if parameter.name in names:
                raise parameter.error(f"there are two parameters named '{parameter.name}'")
            is_object = self._vocabulary.parameter(parameter).is_object
            if is_object and argument.kind != "name":
                raise argument.error(f"expected an object, not '{argument.text[:60]}'")
            names[parameter.name] = argument.parts[0] if is_object else self._expanded(argument, plain=False)
            bindings.append(argument.made("binding", parameter, names[parameter.name]))
        return bindings, names

    def _body(self, definition: Syntax, call: Syntax) -> Syntax:
        if definition.name in self._underway:
            circle = " -> ".join([*self._underway[self._underway.index(definition.name) :], definition.name])
            raise call.error(f"'{definition.name}' is defined by itself: {circle}")
        if len(self._underway) > CHAIN_LIMIT:
            raise call.error(f"definitions build on each other deeper than the limit of {CHAIN_LIMIT}")
        self._underway.append(definition.name)
        body = self._expanded(definition.parts[-1], plain=True)
        self._underway.pop()
        return body

    def _renamed(self, node: Syntax, names: Mapping[str, Syntax]) -> Syntax:
        """An object's name is replaced by another name, and a value's by any expression."""
        self._size += 1
        if self._size > SIZE_LIMIT:
            raise node.error(f"with its contexts filled in, this has more than the limit of {SIZE_LIMIT} parts")
        new = names.get(node.name) if node.kind in ("name", "NAME") else None
        if new and (node.kind == "NAME") == (new.kind == "NAME"):
            return new
        if new and node.kind == "NAME":
            raise node.error(f"expected an object, but '{node.name}' is a value")
        kept = _NO_VARIABLE.get(node.kind, set())
        parts = [part if index in kept else self._renamed(part, names) for index, part in enumerate(node.parts)]
        return replace(node, parts=tuple(parts)) if parts else node

    def _own_variables(self, body: Syntax, names: Mapping[str, Syntax]) -> list[str]:
        """Those that it declares at any depth, but for its parameters and the base scene's."""
        declared = dict.fromkeys(part.name for part in body.walk() if part.kind == "declaration")
        return [name for name in declared if name not in names and name not in self._base]

    def _new_name(self, stem: str) -> str:
        candidates = (f"{stem}{number}" for number in count(1))
        name = next(one for one in candidates if one not in self._written_names and one not in self._new_names)
        self._new_names.add(name)
        return name

    def _declarations(self, fragment: Syntax, seen: tuple[str, ...] = ()) -> Iterator[Syntax]:
        """Of the fragment's variables, those of the contexts that it includes too."""
        for item in fragment.parts:
            if item.kind == "declaration":
                yield item
            elif item.kind == "use" and not item.find("assignment"):
                yield from self._declarations(item.parts[-1], seen)
            elif item.kind == "name" and item.name in self._definitions and item.name not in seen:
                yield from self._declarations(self._definitions[item.name].parts[-1], (*seen, item.name))

    def _robot_in(self, body: Syntax) -> Syntax | None:
        """Of a mission's robot: the first variable of the subject's class, in the base scene or in the mission."""
        metamodel, subject = self._vocabulary.metamodel, self._vocabulary.subject
        driven = {item.name for item in body.all("drive")}
        for declaration in (*self._base.values(), *self._declarations(body)):
            type = metamodel.class_named(declaration.parts[1].name)
            if type and subject and metamodel.is_a(type, subject) and declaration.name not in driven:
                return declaration
        return None

    def _declared_robot(self, definition: Syntax) -> Syntax:
        if self._vocabulary.subject is None:
            raise definition.error("a mission needs a robot", "name its class with 'subject'")
        name, type = (definition.made("NAME", spelling=text) for text in ("robot", self._vocabulary.subject))
        return definition.made("declaration", name, type)
