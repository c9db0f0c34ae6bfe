"""Words for what a name stands for: its type on one line, and what its author says of it."""

import re
from contextlib import suppress
from typing import NamedTuple

from situate.base.diagnostic import InputError
from situate.editor.snapshot import Snapshot
from situate.language.referents import Referent
from situate.language.syntax import TEXT_OR_COMMENT, Syntax
from situate.language.vocabulary import VALUE_TYPES
from situate.model.expression import BUILT_IN_ATTRIBUTES, MOTION_ATTRIBUTES
from situate.model.metamodel import ROOT, Attribute, Class, Element, Enumeration, Parameter, Reference, Signal
from situate.model.wording import describe

FUNCTIONS = {
    "distance": ("(a, b): m", "From centre to centre."),
    "gap": ("(a, b): m", "From footprint to footprint."),
    "ahead": ("(a, b): m", "How far b's centre lies along a's heading."),
    "lateral": ("(a, b): m", "How far b's centre lies to a's left."),
    "bearing": ("(a, b): rad", "The angle from a's heading to b's centre, from -180 deg to 180 deg."),
    "closingSpeed": ("(a, b): m/s", "How fast the distance shrinks, whichever way each object moves."),
    "timeToCollision": ("(a, b): s", "The gap over the closing speed; infinite while they do not close in."),
    "travelled": ("(a): m", "The length of its way so far."),
    "contains": ("(a, b)", "b's footprint lies in a's."),
    "sees": ("(a, b, range, field of view)", "No wall or solid lies between their centres. The last two are optional."),
    "touches": ("(a, b)", "They are in contact."),
    "clearance": ("(a): m", "The gap to the nearest other solid or wall; 0 at a contact."),
    "reachable": ("(a, b)", "A way that is wide enough for a leads to b."),
    "abs": ("(number)", "Without its sign."),
    "min": ("(number, number, …)", "The least."),
    "max": ("(number, number, …)", "The greatest."),
    "present": ("(a)", "The object is there."),
    "has": ("(a.attribute)", "The attribute has a value."),
    "type": ("(a)", "A box for each class that the object can have."),
    "bins": ("(number, edge, edge, …)", "A box between each two edges."),
}
_TYPE_WORDS = {type: word for word, type in VALUE_TYPES.items()}
_LONGEST = 400


class Description(NamedTuple):
    heading: str  # in the scenario language, or like it
    notes: list[str]  # plain text

    def as_text(self) -> str:
        return "\n\n".join([self.heading, *self.notes])

    def as_markdown(self) -> str:
        """An ontology's comment stays text: it cannot bring in a link, an image or HTML."""
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", self.heading))])
        notes = [re.sub(r"[\\`*_\[\]<>#|~&]|(?<=\w):(?=//)", r"\\\g<0>", " ".join(note.split())) for note in self.notes]
        return "\n\n".join([f"{fence}scn\n{self.heading}\n{fence}", *notes])


def description(snapshot: Snapshot, referent: Referent, owner: str = "") -> Description:
    """`owner` is the class of the object whose attribute this is."""
    metamodel, element, name = snapshot.metamodel, referent.element, referent.name
    notes = _said_of(element)
    match element:
        case Class():
            heading = f"class {name}: {', '.join(element.parents) or ROOT}"
            if element.definition:
                notes.append(f"Any {element.definition.base} for which {describe(element.definition.condition)}.")
            if attributes := metamodel.attributes_of(name):
                notes.append(_cut(f"Attributes: {', '.join(attributes)}."))
        case Enumeration():
            heading = f"enumeration {name}"
            notes.append(_values(element))
        case Reference():
            heading = f"{' or '.join(element.domain)} {name} {' or '.join(element.range)}"
        case Signal():
            heading = f"{element.kind} {name}({', '.join(map(_parameter, element.parameters))})"
        case _ if referent.kind == "attribute":
            return _attribute(snapshot, referent, owner)
        case _ if referent.is_object:
            heading = f"{name}: {referent.type or '?'}"
            notes += _said_of(metamodel.classes.get(referent.type))
            if referent.kind != "variable":
                notes.append("An object of the site." if referent.token else "An individual of the ontology.")
        case _ if referent.kind == "function":
            heading, notes = name + FUNCTIONS[name][0], [FUNCTIONS[name][1]]
        case _ if referent.kind in ("value", "parameter", "field"):
            heading = f"{name}: {referent.type or referent.value_type or '?'}"
        case _ if referent.declaration:
            return _declared(snapshot, referent, referent.declaration)
        case _:
            heading, notes = f"class {name}", ["Every object is one."]
    return Description(heading, notes)


def _said_of(element: Element | None) -> list[str]:
    if element is None:
        return []
    return [text for text in (element.label, element.comment) if text and text != element.name]


def _attribute(snapshot: Snapshot, referent: Referent, owner: str) -> Description:
    element, name = referent.element, referent.name
    if not isinstance(element, Attribute):
        unit = (BUILT_IN_ATTRIBUTES | MOTION_ATTRIBUTES)[name]
        return Description(f"{owner or ROOT}.{name}: {unit}", ["Built in: any object may have it."])
    owner = owner or element.domain[0]
    vocabulary, notes = snapshot.analysis.checker.vocabulary, _said_of(element)
    units = sorted(set(vocabulary.declared_units(owner, name).values())) or [BUILT_IN_ATTRIBUTES.get(name, "")]
    if element.enumeration:
        notes.append(_values(snapshot.metamodel.enumerations[element.enumeration]))
    if reason := vocabulary.why_not_chosen(name, owner):
        notes.append(f"It is {reason}.")
    type = element.enumeration or " or ".join(units) or _TYPE_WORDS[element.type]
    return Description(f"{owner}.{name}: {type}", notes)


def _declared(snapshot: Snapshot, referent: Referent, node: Syntax) -> Description:
    notes = [comment] if (comment := _comment_of(node)) else []
    constants = snapshot.analysis.checker.constants
    if node.kind == "const" and referent.name in constants.names:
        with suppress(InputError):
            notes.append(f"It is {constants[referent.name].type}.")
    if node.kind in ("relation", "const", "message", "action", "context"):
        return Description(_cut(node.text), notes)
    last = node.all("NAME", "parameters", "STRING", "tags", "duration")[-1]
    return Description(_cut(Syntax(node.kind, (), node.source, node.start, last.end).text), notes)


def _comment_of(node: Syntax) -> str:
    """The comment at the end of its first line, or else the lines of comment right above it."""
    place = node.place
    for found in re.finditer(TEXT_OR_COMMENT, place.text):
        if not found[1]:
            return found[0].lstrip("# ")
    above: list[str] = []
    for line in reversed(node.source.text[: node.start].split("\n")[:-1]):
        if not line.lstrip().startswith("#"):
            break
        above.insert(0, line.lstrip("# \t"))
    return " ".join(above)


def _parameter(parameter: Parameter) -> str:
    type = parameter.enumeration or parameter.unit or _TYPE_WORDS.get(parameter.type, parameter.type)
    return f"{parameter.name}: {type}"


def _values(enumeration: Enumeration) -> str:
    return _cut("Values: " + ", ".join(f'"{value}"' for value in enumeration.values))


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
