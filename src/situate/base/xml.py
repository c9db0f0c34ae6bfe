"""Opens users' XML files, within limits, and knows which text XML can hold. Nothing else is opened or run."""

import re
from pathlib import Path
from typing import Any

from situate.base.diagnostic import InputError, Place
from situate.base.text import decode, read_again, read_bytes

SIZE_LIMIT = 100_000_000

_XML_LIMITS = {
    "Excessive depth": "the elements are nested deeper than the limit of 256",
    "amplification": "the entities expand to more than the limit of 1 MB and five times the file",
    "XML_PARSE_HUGE": "a text or a name is longer than the limit of 10 MB",
}
"""libxml2's own limits, by a part of its complaint."""

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_text(text: str) -> str:
    """With U+FFFD for each character that XML cannot hold, even as an escape."""
    return _NOT_IN_XML.sub("\ufffd", text)


def read_xml(path: Path) -> Any:
    """The root element, with the entities that the file itself defines expanded, and no others."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True)
    content = read_bytes(path, SIZE_LIMIT)
    try:
        # XML allows nothing before its declaration, but pasted files often start with an empty line.
        return etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        line = error.lineno + content[: len(content) - len(content.lstrip())].count(b"\n")
        hint = "entities that stand for other files are never read" if "Entity" in error.msg else ""
        limit = next((message for word, message in _XML_LIMITS.items() if word in error.msg), None)
        message = limit or "not well-formed XML: " + re.sub(r", line \d+, column \d+$", "", error.msg)
        raise InputError.at(place_of(path, line, error.position[1]), message, hint) from error


def invalid(place: Place, syntax: str, message: str) -> InputError:
    hint = "the line has a non-breaking space: type a plain one" if "\xa0" in place.text else ""
    return InputError.at(place, f"not valid {syntax}: {message}", hint)


def lines_of(path: Path) -> list[str]:
    """To quote in a diagnostic."""
    return decode(read_again(path), errors="replace").split("\n")


def place_of(path: Path, line: int, column: int = 0) -> Place:
    lines = lines_of(path)
    return Place(str(path), line, column, lines[line - 1] if 0 < line <= len(lines) else "")
