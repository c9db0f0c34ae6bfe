"""Resolves the names of classes, attributes, references and signals."""

from collections.abc import Iterable, Mapping
from itertools import chain

from situate.base.diagnostic import Diagnostic, InputError, suggest, warning
from situate.base.units import parse_unit, unit_named
from situate.language.symbols import SymbolTable
from situate.language.syntax import Syntax
from situate.language.types import Type, Typed, checked_unit, measured_in, stored
from situate.model.expression import BUILT_IN_ATTRIBUTES, COMMAND, MOTION_ATTRIBUTES, Read
from situate.model.metamodel import ROOT, Attribute, Metamodel, Parameter, Signal
from situate.model.shape import Shape

VALUE_TYPES = {"Boolean": "boolean", "Integer": "integer", "Number": "real", "String": "string"}

USUAL_COMMANDS = {"speed": "m/s", "turn": "rad/s", "acceleration": "m/s^2", "steering": "rad"}
"""Those of the built-in simulators, with their units."""


class ProjectVocabulary:
    """The metamodel, with the units, shapes, signals and outputs that `.scn` files add to it."""

    def __init__(self, metamodel: Metamodel, symbols: SymbolTable) -> None:
        self.metamodel = metamodel
        self.symbols = symbols
        self.signals: dict[str, Signal] = dict(metamodel.signals)
        self.units: dict[tuple[str, str], str] = {}
        self.shapes: Mapping[str, Shape] = {}
        self.subject: str | None = None
        self.outputs: list[tuple[str, str]] = []  # class and attribute
        self.site_objects: dict[str, Syntax] = {}  # with their declarations; they are among the individuals
        self.warnings: list[Diagnostic] = []
        self._measured: set[str] = set()  # the classes that `expect_shape` has seen: each is warned of once
        self._attributes: dict[str, list[Attribute]] = {}
        for attribute in metamodel.attributes:
            self._attributes.setdefault(attribute.name, []).append(attribute)

    def unknown(self, node: Syntax, what: str, known: Iterable[str]) -> InputError:
        """The error for a name that is none of the `known` ones: it names something else, or is misspelt."""
        hint = suggest(node.name, known)
        namesakes = self.symbols.named(node.name)
        if namesakes:
            declared = f"'{node.name}' is the {namesakes[0].kind} at {namesakes[0].place}"
            hint = f"{declared}; {hint}" if hint else declared
        return node.error(f"unknown {what} '{node.name}'", hint)

    def class_at(self, node: Syntax) -> str:
        name = self.metamodel.class_named(node.name)
        if name is None and node.name in self.metamodel.enumerations:
            example = self.metamodel.enumerations[node.name].values[0]
            hint = f'compare an attribute with one of its values, such as "{example}"'
            raise node.error(f"'{node.name}' is an enumeration, and has no objects", hint)
        if name is None:
            raise self.unknown(node, "class", [ROOT, *self.metamodel.classes])
        return name

    def base_of(self, type: str) -> str:
        """The class within which the members of a defined class are found; of any other class, itself."""
        definition = type != ROOT and self.metamodel.classes[type].definition
        return definition.base if definition else type

    def expect_class(self, node: Syntax, type: str, *wanted: str, role: str) -> None:
        """Refuses an object that could never be of a wanted class, as the condition would be quietly false."""
        if not self.metamodel.overlaps(type, *map(self.base_of, wanted)):
            raise node.error(f"'{node.name}' is of class {type}, but {role} {' or '.join(wanted)}")

    def expect_shape(self, node: Syntax, type: str) -> None:
        if type not in self._measured and self.shapes.keys().isdisjoint(self.metamodel.descendants(type)):
            message = f"{type} has no shape, so '{node.name}' is a point unless a trace gives its length and width"
            self.warnings.append(warning(node.place, message, f"declare 'shape {type}: …', or 'shape {type}: point'"))
        self._measured.add(type)

    def signal_at(self, node: Syntax) -> Signal:
        if node.name not in self.signals:
            raise self.unknown(node, "message or action", self.signals)
        return self.signals[node.name]

    def attribute_at(self, node: Syntax, type: str) -> Attribute:
        """The attribute that objects of this class, or some of them, have."""
        if node.name in BUILT_IN_ATTRIBUTES:
            return Attribute(name=node.name, type="real")
        name = self.metamodel.property_named(node.name)
        namesakes = self._attributes.get(name, [])
        found = self._own_attributes(name, type)
        if len({(attribute.type, attribute.enumeration) for attribute in found}) > 1:
            raise node.error(
                f"the classes below {type} have different attributes named '{node.name}'", "use one of them"
            )
        if found:
            return found[0]
        if name in MOTION_ATTRIBUTES:
            return Attribute(name=name, type="real")
        if namesakes:
            owners = chain.from_iterable(attribute.domain for attribute in namesakes)
            hint = f"it belongs to {' and '.join(owners)}"
        elif name in self.metamodel.references:
            hint = f"it is a relation between objects: write 'a {node.name} b'"
        else:
            hint = suggest(node.name, [*BUILT_IN_ATTRIBUTES, *self.metamodel.attributes_of(type)])
        raise node.error(f"{type} has no attribute '{node.name}'", hint)

    def _own_attributes(self, name: str, type: str) -> list[Attribute]:
        return [one for one in self._attributes.get(name, []) if self.metamodel.overlaps(type, *one.domain)]

    def is_motion(self, attribute: str, type: str) -> bool:
        """Whether it is `turn` or `acceleration`, and the ontology has no attribute of that name for the class."""
        return attribute in MOTION_ATTRIBUTES and not self._own_attributes(attribute, type)

    def why_not_chosen(self, attribute: str, type: str) -> str:
        """Words for why no test can set the attribute of such an object, or the empty text if it can."""
        if attribute.startswith(COMMAND):
            return "a command, which the controller gives"
        if self.is_motion(attribute, type):
            return "measured from the object's motion"
        if any(name == attribute and self.metamodel.overlaps(type, owner) for owner, name in self.outputs):
            return "an output, which only the controller sets"
        return ""

    def unit_at(self, node: Syntax, type: str) -> str:
        """The unit in which the matcher finds the attribute."""
        if node.name in BUILT_IN_ATTRIBUTES:
            return BUILT_IN_ATTRIBUTES[node.name]
        if self.is_motion(node.name, type):
            return MOTION_ATTRIBUTES[node.name]
        declared = self.declared_units(type, self.metamodel.property_named(node.name))
        if not declared:
            return ""
        unit, *others = sorted(set(declared.values()))
        domain = self.attribute_at(node, type).domain
        holders = (below for below in self.metamodel.concrete(type) if self.metamodel.is_a(below, *domain))
        # A class without a declared unit holds SI, so any other unit has to be declared for all that hold it.
        if others or not (unit_named(unit).is_si or all(self.metamodel.is_a(one, *declared) for one in holders)):
            hint = f"declare 'unit {type}.{node.name}' for all of them, or use a narrower class"
            raise node.error(f"the classes below {type} do not all hold '{node.name}' in {unit}", hint)
        return unit

    def read(self, owner: str, type: str, node: Syntax) -> Typed:
        attribute = self.attribute_at(node, type)
        return stored(Read(owner, attribute.name), attribute.type, self.unit_at(node, type), attribute.enumeration)

    def read_command(self, owner: str, node: Syntax, wanted: Type | None) -> Typed:
        """Another simulator's command has the type that is wanted of it. Its numbers are in SI units."""
        read = Read(owner, COMMAND + node.name)
        if node.name in USUAL_COMMANDS:
            return Typed(read, measured_in(USUAL_COMMANDS[node.name]))
        return Typed(read, wanted or Type("number", None))

    def declare_outputs(self, node: Syntax) -> None:
        for read in node.parts:
            owner, name = read.parts
            type = self.class_at(owner)
            attribute = self.attribute_at(name, type).name
            if attribute in BUILT_IN_ATTRIBUTES or self.is_motion(attribute, type):
                raise name.error(f"'{attribute}' is measured by the simulator, so it cannot be an output")
            if self.subject and not self.metamodel.overlaps(type, self.subject):
                hint = f"the subject is of class {self.subject}"
                raise owner.error(f"no controller drives an object of class {type}, so it has no outputs", hint)
            self.outputs.append((type, attribute))

    def declare_unit(self, node: Syntax) -> None:
        owner, name, written = node.parts
        type, unit = self.class_at(owner), written.name
        checked_unit(written, unit)
        attribute = self.attribute_at(name, type)
        if attribute.type not in ("integer", "real") or attribute.enumeration:
            raise name.error(f"'{name.name}' is not a number, so it has no unit")
        if self.is_motion(name.name, type):
            raise name.error(f"'{name.name}' is always held in {MOTION_ATTRIBUTES[name.name]}")
        wanted = measured_in(BUILT_IN_ATTRIBUTES.get(name.name, unit))
        if wanted != measured_in(unit):
            raise written.error(f"'{name.name}' is {wanted}, which '{unit}' does not measure")
        for other, theirs in self.declared_units(type, attribute.name).items():
            if theirs != unit:
                raise written.error(f"{other}.{name.name} has the unit {theirs} already")
        self.units[type, attribute.name] = unit

    def declare_signal(self, node: Syntax) -> None:
        if node.name in self.signals:
            raise node.parts[0].error(f"'{node.name}' is declared in the ontology already")
        parameters: dict[str, Parameter] = {}
        for part in node.all("parameter"):
            parameter = self.parameter(part)
            if part.name in parameters:
                raise part.error(f"there are two parameters named '{part.name}'")
            parameters[part.name] = parameter
        self.signals[node.name] = Signal(
            name=node.name, kind="action" if node.kind == "action" else "message", parameters=tuple(parameters.values())
        )

    def parameter(self, node: Syntax) -> Parameter:
        written = node.parts[1]
        if written.name in self.metamodel.enumerations:
            return Parameter(node.name, "string", enumeration=written.name)
        if type := self.metamodel.class_named(written.name):
            return Parameter(node.name, type, is_object=True)
        if written.name in VALUE_TYPES:
            return Parameter(node.name, VALUE_TYPES[written.name])
        if written.kind == "NAME" and parse_unit(written.name) is None:
            known = [ROOT, *self.metamodel.classes, *self.metamodel.enumerations, *VALUE_TYPES]
            hint = suggest(written.name, known) or f"use a class, an enumeration, a unit, or {', '.join(VALUE_TYPES)}"
            raise written.error(f"unknown type '{written.name}'", hint)
        checked_unit(written, written.name)
        return Parameter(node.name, "real", unit=written.name)

    def declared_units(self, type: str, attribute: str) -> Mapping[str, str]:
        """By the class that declares it, each unit that an object of this class may hold the attribute in."""
        return {
            owner: unit
            for (owner, name), unit in self.units.items()
            if name == attribute and self.metamodel.overlaps(type, owner)
        }
