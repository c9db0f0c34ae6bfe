"""Reads a net with its marks: the text form, whose modules it instantiates, or a PNML file.

A module is a template. Each `use` copies its places and transitions under the instance's name, as in `car[2].door`, and
a port becomes another name for the parent's place. The result is one flat coloured net, in which only the names and
each rule's `modules` recall the hierarchy.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from situate.base.diagnostic import InputError, suggest
from situate.base.references import referenced
from situate.language.parser import parse_file
from situate.language.syntax import Syntax
from situate.protocol.colours import BOOLEAN, PLAIN, Colour, Sort, spell
from situate.protocol.expressions import NetScope, fill_rule, unique
from situate.protocol.pnml import read_pnml
from situate.protocol.terms import INTEGER, Term, constant
from situate.protocol.unfolding import ColouredNet, ColouredPlace, Grouping, TransitionRule
from situate.protocol.work_limit import WorkLimit, colour_limit

INSTANCE_LIMIT = 5_000
TEXT_LIMIT = 10_000_000
"""Characters of all modules, each counted as often as it is used."""
DEPTH_LIMIT = 50
WAYPOINT_LIMIT = 100
INVALID = "invalid"
"""The place that every module has without declaring it. Only the harness puts a token there."""


@dataclass(frozen=True)
class Mark:
    """A named state, or, with `fires`, a named behaviour."""

    kind: str  # receiving, stressful, abnormal or state
    rule: TransitionRule  # its name, and what must be there
    fires: tuple[TransitionRule, ...] = ()
    via: tuple[Mark, ...] = ()  # in order, with their own waypoints before them


@dataclass(frozen=True)
class MarkedNet:
    coloured: ColouredNet
    files: list[Path]
    tested: list[str] = field(default_factory=list)  # modules, pages and transitions
    marks: dict[str, Mark] = field(default_factory=dict)
    decisions: list[TransitionRule] = field(default_factory=list)
    optional: list[TransitionRule] = field(default_factory=list)
    port_names: dict[tuple[str, int], str] = field(default_factory=dict)  # by module and place
    invalid: dict[str, int] = field(default_factory=dict)  # by module


def read_net(path: Path, parameters: Mapping[str, int] | None = None) -> MarkedNet:
    if path.suffix.lower() in (".pnml", ".xml"):
        if parameters:
            raise InputError.at(path, "a PNML net has no parameters")
        return MarkedNet(read_pnml(path), [path])
    return _Builder(path, parse_file(path, "net"), parameters or {}).built


@dataclass(frozen=True)
class _Instance:
    """One use of a module. `places` has the number of each of its own places, and of each that a port stands for."""

    modules: tuple[str, ...]  # its own name last; none for the top level
    scope: NetScope
    places: dict[str, int] = field(default_factory=dict)
    directions: dict[str, str] = field(default_factory=dict)  # of its ports

    @property
    def name(self) -> str:
        return self.modules[-1] if self.modules else ""

    def qualified(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name


class _Builder:
    def __init__(self, path: Path, root: Syntax, parameters: Mapping[str, int]) -> None:
        self._places: list[ColouredPlace] = []
        self._numbers: dict[str, int] = {}
        self._rules: dict[str, TransitionRule] = {}
        self._instances: list[str] = []
        self._text = WorkLimit(TEXT_LIMIT, "characters when its modules are written out")
        self._modules = unique(root.all("module"), "module")
        self._globals = _globals(path, root, parameters)
        top = _Instance((), self._globals)
        files = [path]
        groupings: Sequence[Grouping] = [lambda place, _: place]
        imports = root.all("pnml")
        if len(imports) > 1:
            raise imports[1].error("a net has at most one PNML file")
        if imports:
            files.append(referenced(path.parent, imports[0].parts[0].string))
            imported = read_pnml(files[-1])
            top = self._import(imported, top)
            groupings = imported.groupings
        rules: list[TransitionRule] = []
        self.built = MarkedNet(ColouredNet(str(path), self._places, rules, groupings), files)  # filled as we go
        self._fill(top, root, ())
        rules += self._rules.values()
        if not self._places:
            raise InputError.at(path, "the net has no place", "declare one, or instantiate a module with 'use'")
        known = dict.fromkeys([*self._instances, *self._rules])
        for node in root.all("test"):
            self.built.tested.extend(self._name(top, part, known, "module or transition") for part in node.parts)

    def _import(self, net: ColouredNet, top: _Instance) -> _Instance:
        """The top level with a PNML net's places, whose enumerations' values the text may then name."""
        values = []
        for place in net.places:
            top.places[place.name] = self._add(place, top)
            for _, sort in place.sort.leaves():
                values += _words(sort)
        self._rules = {rule.name: rule for rule in net.rules}
        pages = chain.from_iterable(rule.modules for rule in net.rules)
        self._instances += dict.fromkeys(pages)  # each once, in their order
        return replace(top, scope=replace(top.scope, terms={**_literals(values), **top.scope.terms}))

    def _fill(self, instance: _Instance, body: Syntax, open_modules: tuple[str, ...]) -> None:
        """Adds what a body declares. `open_modules` are those that it lies in, none of which it may use again."""
        declared = chain.from_iterable(node.all("NAME") for node in body.all("port", "place"))
        unique([*declared, *body.all("use")], "place or module")
        for node in body.all("place"):
            self._declare_places(instance, node)
        port = body.find("port")
        if port and not instance.modules:
            raise port.error("the net is closed: only a module has ports", "declare a place")
        for node in body.all("use"):
            self._use(instance, node, open_modules)
        for node in body.all("transition"):
            if instance.qualified(node.name) in self._rules:
                raise node.error(f"the transition '{node.name}' is declared twice")
            if fires := node.parts[-1].find("fires"):
                raise fires.error("'fires' belongs in a marked state")
            self._rules[instance.qualified(node.name)] = self._rule(instance, node, node.name)
        for node in body.all("decision"):
            self.built.decisions.extend(self._named_rules(instance, node))
        for node in body.all("optional"):
            self.built.optional.extend(self._named_rules(instance, node))
        unique([node.parts[1] for node in body.all("state")], "state")
        for node in body.all("state"):
            self._mark(instance, node)

    def _declare_places(self, instance: _Instance, node: Syntax) -> None:
        typed = node.find("typed")
        sort = instance.scope.sort(typed.parts[0]) if typed else PLAIN
        for name in node.all("NAME"):
            if name.name == INVALID or name.name in instance.places:
                raise name.error(f"there is a place '{name.name}' already")
            place = ColouredPlace(instance.qualified(name.name), sort, instance.scope.marking(node, sort), name.place)
            instance.places[name.name] = self._add(place, instance)

    def _use(self, parent: _Instance, node: Syntax, open_modules: tuple[str, ...]) -> None:
        name, kind = node.all("NAME")
        if kind.name not in self._modules:
            raise kind.error(f"unknown module '{kind.name}'", suggest(kind.name, self._modules))
        if kind.name in open_modules:
            raise kind.error(f"the module '{kind.name}' contains itself")
        if len(open_modules) == DEPTH_LIMIT:
            raise kind.error(f"the module '{kind.name}' is nested deeper than the limit of {DEPTH_LIMIT}")
        module = self._modules[kind.name]
        # With an index there is an instance for each of its colours. Without, PLAIN has just one.
        index = node.find("field")
        sort = parent.scope.sort(index.parts[1]) if index else PLAIN
        if len(self._instances) + sort.size > INSTANCE_LIMIT:
            raise node.error(f"the net has more than the limit of {INSTANCE_LIMIT:,} modules")
        self._text.spend(sort.size * (module.end - module.start), node.place)
        for colour in sort:
            scope = parent.scope.plus({index.name: constant(sort, colour)} if index else {})
            own = parent.qualified(name.name + _subscript(colour))
            self._instances.append(own)
            child = self._connected(parent, node, scope, module, own)
            self._fill(child, module.parts[-1], (*open_modules, kind.name))

    def _connected(self, parent: _Instance, use: Syntax, scope: NetScope, module: Syntax, name: str) -> _Instance:
        """A port that is not mentioned is connected to the parent's place of the same name."""
        given = unique(use.all("connection"), "connection")
        wanted = unique(module.all("NAME")[1:], "parameter")  # the first name is the module's own
        ports: dict[str, Syntax] = {}  # one declaration may name several
        for port in module.parts[-1].all("port"):
            ports |= {one.name: port for one in port.all("NAME")}
        for key, node in given.items():
            if key not in wanted and key not in ports:
                raise node.error(f"{module.name} has no parameter or port '{key}'", suggest(key, [*wanted, *ports]))
        if missing := [key for key in wanted if key not in given]:
            raise use.error(f"{module.name} needs its parameter '{missing[0]}'", f"write ({missing[0]} = …)")
        own = self._globals.plus({key: scope.value(given[key].parts[1]) for key in wanted})
        child = _Instance((*parent.modules, name), own)
        for key, port in ports.items():
            node = given[key].parts[1] if key in given else use
            outer = node.text.strip("`") if key in given else key
            if outer not in parent.places:
                raise node.error(f"there is no place '{outer}' for the port '{key}'", suggest(outer, parent.places))
            number = parent.places[outer]
            direction = port.parts[0].text
            typed = port.find("typed")
            if typed and own.sort(typed.parts[0]) != self._places[number].sort:
                raise node.error(f"the place '{outer}' and the port '{key}' have different colour sets")
            if parent.directions.get(outer, "shared") not in ("shared", direction):
                raise node.error(f"'{outer}' is an {parent.directions[outer]} here, which the port '{key}' is not")
            child.places[key] = number
            child.directions[key] = direction
            self.built.port_names[name, number] = key
        return child

    def _rule(self, instance: _Instance, node: Syntax, name: str) -> TransitionRule:
        def resolve(path: Syntax, verb: str) -> tuple[int, Sort]:
            if node.kind == "state" and verb in ("take", "put"):
                raise path.error("a state changes nothing", f"write 'read' for '{verb}'")
            if path.text == INVALID and verb == "take":
                if instance.name not in self.built.invalid:
                    place = ColouredPlace(instance.qualified(INVALID), PLAIN, {}, path.place)
                    self.built.invalid[instance.name] = self._add(place, instance)
                return self.built.invalid[instance.name], PLAIN
            if len(path.parts) > 1 and node.kind == "state":  # only a state may look into other modules
                number = self._numbers[self._name(instance, path, self._numbers, "place")]
                return number, self._places[number].sort
            key = path.text.strip("`")
            if key not in instance.places:
                raise path.error(f"unknown place '{key}'", suggest(key, instance.places))
            direction = instance.directions.get(key)
            if node.kind != "state" and (direction, verb) in (("input", "put"), ("output", "take"), ("output", "read")):
                raise path.error(f"'{key}' is an {direction}", "declare it 'shared' to both take and put")
            return instance.places[key], self._places[instance.places[key]].sort

        rule = TransitionRule(instance.qualified(name), node.place, instance.modules)
        fill_rule(rule, node.parts[-1], instance.scope, resolve)
        return rule

    def _mark(self, instance: _Instance, node: Syntax) -> None:
        rule = self._rule(instance, node, node.parts[1].name)
        marks = self.built.marks
        clauses = node.parts[-1]
        fires: list[TransitionRule] = []
        for clause in clauses.all("fires"):
            fires += self._named_rules(instance, clause)
        if fires and len(clauses.all("fires")) < len(clauses.parts):
            raise node.error("give either 'fires' or conditions", "name a state to pass before with 'via'")
        via: list[Mark] = []
        for path in chain.from_iterable(clause.parts for clause in node.all("via")):
            earlier = marks[self._name(instance, path, marks, "earlier state")]
            via += [*earlier.via, earlier]
            if len(via) > WAYPOINT_LIMIT:
                raise path.error(f"the way to this state has more than the limit of {WAYPOINT_LIMIT} waypoints")
        marks[rule.name] = Mark(node.parts[0].text, rule, tuple(fires), tuple(via))

    def _named_rules(self, instance: _Instance, node: Syntax) -> list[TransitionRule]:
        return [self._rules[self._name(instance, path, self._rules, "transition")] for path in node.parts]

    def _name(self, instance: _Instance, path: Syntax, known: Mapping[str, object], what: str) -> str:
        """The full name that a path such as `car[i + 1].door` has in this instance. It must be a known one."""
        segments = []
        for segment in path.parts:
            indices = [instance.scope.value(index).value({}) for index in segment.parts[1:]]
            segments.append(segment.name + "".join(map(_subscript, indices)))
        name = instance.qualified(".".join(segments))
        if name not in known:
            prefix = instance.qualified("")
            near = (one.removeprefix(prefix) for one in known if one.startswith(prefix))
            raise path.error(f"unknown {what} '{name.removeprefix(prefix)}'", suggest(name.removeprefix(prefix), near))
        return name

    def _add(self, place: ColouredPlace, owner: _Instance) -> int:
        self._numbers[place.name] = len(self._places)
        outermost = owner.modules[0] if owner.modules else ""
        self._places.append(replace(place, module=outermost))
        return self._numbers[place.name]


def _globals(path: Path, root: Syntax, given: Mapping[str, int]) -> NetScope:
    """Parameters and colour sets may use those above them."""
    terms: dict[str, Term] = {}
    for node in root.walk():
        if node.kind == "enumeration":
            terms |= _literals(value.name for value in node.parts)
    sorts = {"Boolean": BOOLEAN}
    scope = NetScope(sorts, terms, colour_limit())  # it sees what is added to the two below
    declared = unique(root.all("parameter"), "parameter")
    if unknown := sorted(given.keys() - declared.keys()):
        raise InputError.at(path, f"the net has no parameter '{unknown[0]}'", suggest(unknown[0], declared))
    unique(root.all("colour"), "colour set")
    for node in root.all("parameter", "colour"):
        if node.kind == "colour":
            sorts[node.name] = scope.sort(node.parts[1])
        elif node.name in terms:
            raise node.error(f"'{node.name}' is a value of an enumeration already")
        else:
            terms[node.name] = constant(INTEGER, given.get(node.name, scope.value(node.parts[1], INTEGER).value({})))
    return scope


def _literals(names: Iterable[str]) -> dict[str, Term]:
    return {name: constant(Sort((name,)), name) for name in names}


def _words(sort: Sort) -> list[str]:
    return [value for value in sort.values if isinstance(value, str)] if isinstance(sort.values, tuple) else []


def _subscript(colour: Colour) -> str:
    return spell("", colour).replace("(", "[").replace(")", "]")
