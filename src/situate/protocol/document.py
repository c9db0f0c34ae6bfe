"""Finds the parts of a PNML net's XML, and refuses those that are missing, spare or ambiguous."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from situate.base.diagnostic import InputError, Place
from situate.protocol.terms import INTEGER

Element = Any
"""An element of lxml, its tag without the namespace."""

_REFERENCES = {
    "usersort": ("declaration", ("namedsort", "partition")),
    "partitionelementof": ("refpartition", ("partition",)),
    "useroperator": ("declaration", ("feconstant", "partitionelement", "namedoperator")),
    "variable": ("refvariable", ("variabledecl",)),
}
"""The attribute by which an element refers to a declaration, and of which kinds. Editors make ids of the user's names,
so a variable may have the id of a constant."""


class PnmlDocument:
    def __init__(self, net: Element, file: str) -> None:
        self._file = file
        self._declared = {tag: _by_id(net, kinds) for tag, (_, kinds) in _REFERENCES.items()}

    def place(self, node: Element) -> Place:
        return Place(self._file, node.sourceline or 0)

    def error(self, node: Element, message: str, hint: str = "") -> InputError:
        return InputError.at(self.place(node), message, hint)

    def integer(self, node: Element, text: str | None, least: float = -math.inf) -> int:
        digits = (text or "").strip()
        if re.fullmatch(r"[+-]?[0-9]{1,100}", digits):
            if int(digits) not in INTEGER:
                raise self.error(node, "this number is beyond the limit of 2^63")
            if int(digits) >= least:
                return int(digits)
        wanted = "a whole number that is not negative" if least == 0 else "a whole number"
        raise self.error(node, f"expected {wanted}, not '{digits:.40}'")

    def only(self, node: Element, path: str = "*") -> Element:
        """The one element at this path below the node."""
        found = node.findall(path)
        what = "content" if path == "*" else path.removesuffix("/*")
        if not found:
            raise self.error(node, f"<{node.tag}> lacks its {what}")
        if len(found) > 1:
            raise self.error(found[1], f"<{node.tag}> has more than one element for its {what}")
        return found[0]

    def _referred(self, node: Element) -> Element:
        """The declaration that the node refers to."""
        attribute, _ = _REFERENCES[node.tag]
        id = node.get(attribute, "")
        if id not in self._declared[node.tag]:
            raise self.error(node, f"<{node.tag}> refers to '{id}', which is not declared")
        first, *others = self._declared[node.tag][id]
        for other in others:
            # A page may repeat a variable of another.
            if first.tag != "variabledecl" or _spelling(self.only(first)) != _spelling(self.only(other)):
                raise self.error(other, f"'{id}' is declared twice", f"the other is in line {first.sourceline}")
        return first

    def _allow_only(self, node: Element, tag: str | None) -> None:
        for child in node:
            if child.tag != tag:
                raise self.error(child, f"<{child.tag}> cannot stand directly in <{node.tag}>")

    def operands(self, node: Element, tag: str) -> Iterator[Element]:
        """Of a sum or conjunction, however it is bracketed."""
        stack = [node]
        while stack:
            top = stack.pop()
            if top.tag == tag:
                stack += self._subterms(top)[::-1]
            else:
                yield top

    def _subterms(self, node: Element) -> list[Element]:
        self._allow_only(node, "subterm")
        return [self.only(part) for part in node]


def _by_id(net: Element, kinds: Sequence[str]) -> dict[str, list[Element]]:
    """The declarations of these kinds. An operator's parameters are its own, and a tool's notes declare nothing."""
    found: dict[str, list[Element]] = {}
    for node in net.iter(*kinds):
        if next(node.iterancestors("parameter", "toolspecific"), None) is None:
            found.setdefault(node.get("id"), []).append(node)
    return found


def _spelling(node: Element) -> list[tuple[str, dict[str, str]]]:
    return [(part.tag, dict(part.attrib)) for part in node.iter()]
