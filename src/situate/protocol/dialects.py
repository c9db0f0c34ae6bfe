"""Refuses the parts of a PNML file that the reader would pass over, but that may change what the net does.

Tools extend PNML with labels and attributes of their own. Those for layout and time are passed over: without them
a net can only do more, so what is unreachable stays so. Priorities forbid firings that a system would then be allowed,
so they are passed over only where all transitions have the same. Anything else on a node or an arc is an error.
"""

import re
from collections.abc import Iterable, Iterator

from situate.protocol.document import Element

Fault = tuple[Element, str, str]
"""The element, the message and the hint."""

NODES = ("place", "transition", "referencePlace", "referenceTransition")

_READ_LABELS = {
    "place": ("type", "initialMarking", "hlinitialMarking"),
    "transition": ("condition",),
    "arc": ("type", "arctype", "inscription", "hlinscription"),
}
_READ_ATTRIBUTES = {"arc": ("source", "target", "type"), "referencePlace": ("ref",), "referenceTransition": ("ref",)}
_LAYOUT = "graphics x y positionx positiony nameoffsetx nameoffsety angle orientation arcpath displayname tagged"
_NOTES = "id name label description comment documentation toolspecific"
_TIME = "time timed delay duration interval rate distribution infiniteserver urgent priority probability"
_HARMLESS = frozenset(f"{_LAYOUT} {_NOTES} {_TIME}".split())
"""In lower case."""
_STRUCTURE = re.compile(r".*(place|transition|arc)|page|module|instance|include", re.IGNORECASE)
"""The tags by which dialects add nodes and arcs."""
_SPECIAL_ARC = re.compile(r"inhibit|reset|^(read|test)(arc)?$", re.IGNORECASE)
_DIALECT = "export the net as standard PNML"


def faults(element: Element) -> Iterator[Fault]:
    """Of one child of a net or a page."""
    if element.tag in (*NODES, "arc"):
        yield from _capacities(element)
        yield from _unread_parts(element)
        yield from _hidden_arc_types(element)
    elif element.tag not in ("page", "toolspecific", "finalmarkings") and _adds_nodes_or_arcs(element):
        yield element, f"this <{element.tag}> is in a tool's own dialect", _DIALECT


def priority_faults(net: Element, transitions: Iterable[Element]) -> Iterator[Fault]:
    """Tools disagree on the default priority, and on which way the numbers run, so none is interpreted."""
    hint = "give all transitions the same, and hold the lesser ones back with guards or inhibitor arcs"
    first: tuple[Element, list[str]] | None = None
    for transition in transitions:
        own = _priorities(transition)
        first = first or (transition, own)
        if own != first[1]:
            names = f"'{first[0].get('id')}' and '{transition.get('id')}'"
            yield transition, f"priorities are not supported, and those of {names} differ", hint
    for note in net.xpath(".//toolspecific[parent::net or parent::page]"):
        if _priorities(note):
            yield note, "priorities are not supported", hint


def _priorities(element: Element) -> list[str]:
    """What the element's labels and attributes say of priority, in any spelling."""
    written = []
    for part in element.iter():
        written += [value for name, value in part.attrib.items() if name.lower() == "priority"]
        if part.tag.lower() == "priority":
            written += part.itertext()
            for inner in part.iter():
                if inner.tag not in ("graphics", "offset", "position"):
                    written += inner.attrib.values()
    return [text.strip() for text in written if text.strip()]


def _adds_nodes_or_arcs(element: Element) -> bool:
    return any("source" in part.attrib or _STRUCTURE.fullmatch(part.tag) for part in element.iter())


def _capacities(node: Element) -> Iterator[Fault]:
    """Editors write a capacity of 0 for none."""
    for part in node.iter():
        written = [value for name, value in part.attrib.items() if name.lower() == "capacity"]
        if part.tag.lower() == "capacity":
            written += [part.findtext("text") or part.findtext("value") or part.get("value") or part.text or ""]
            written += [child.tag for child in part if child.tag not in ("text", "value", "graphics", "toolspecific")]
        if any(text.strip().removeprefix("Default,") not in ("", "0") for text in written):
            yield part, "capacities are not supported", "add a place that holds the free room"


def _unread_parts(node: Element) -> Iterator[Fault]:
    hint = f"{_DIALECT}, or remove it if it has no effect on firing"
    for name in node.attrib:
        is_foreign = name.startswith("{")  # such as xsi:type
        if not (is_foreign or name in _READ_ATTRIBUTES.get(node.tag, ()) or _is_harmless(name)):
            yield node, f"the attribute '{name}' of this <{node.tag}> is in a tool's own dialect", hint
    read = _READ_LABELS.get(node.tag, ())
    for label in node:
        if label.tag not in read and not _is_harmless(label.tag):
            yield label, f"<{label.tag}> in a <{node.tag}> is in a tool's own dialect", hint
    for tag in read:
        for label in node.findall(tag)[1:]:
            yield label, f"this <{node.tag}> has a second <{tag}>", "keep one"


def _is_harmless(name: str) -> bool:
    return name.lower() in _HARMLESS or name.lower() == "capacity"  # `_capacities` has looked at that


def _hidden_arc_types(arc: Element) -> Iterator[Fault]:
    if arc.tag != "arc":
        return
    for part in arc.iterfind("toolspecific//*"):
        values = [text.strip() for text in (part.text or "", *part.attrib.values())]
        is_off = any(value.lower() == "false" for value in values)
        if not is_off and any(_SPECIAL_ARC.search(word) for word in (part.tag, *part.attrib, *values)):
            yield part, "the type of this arc is in a tool's own dialect", "write it as <arctype>inhibitor</arctype>"
