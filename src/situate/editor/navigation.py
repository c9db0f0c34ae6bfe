"""Where a name is declared and used, and the outline of a file."""

import re
from collections.abc import Iterator
from dataclasses import replace

from lsprotocol import types as lsp
from lsprotocol.types import SymbolKind
from msgspec.structs import replace as moved

from situate.base.diagnostic import Place
from situate.editor.projects import Projects
from situate.editor.snapshot import ScenarioFile, Snapshot
from situate.language.referents import NAMESPACES, Mention, Referent
from situate.language.syntax import Syntax
from situate.ontology.terms import local_name

_SYMBOL_KINDS = {
    **dict.fromkeys(("message", "action", "perception", "behaviour"), SymbolKind.Event),
    **dict.fromkeys(("scenario", "property", "assume", "constraint"), SymbolKind.Interface),
    **dict.fromkeys(("test", "mission"), SymbolKind.Method),
    **dict.fromkeys(("context", "base", "site"), SymbolKind.Struct),
    "const": SymbolKind.Constant,
    "relation": SymbolKind.Function,
}
_LONGEST_NAME = 60


def location_of(snapshot: Snapshot, node: Syntax) -> lsp.Location:
    document = snapshot.document_of(node)
    return lsp.Location(document.uri, document.range_of(node))


def definitions(projects: Projects, snapshot: Snapshot, mention: Mention) -> list[lsp.Location]:
    """An object property that a relation replaces has two."""
    referent = mention.referent
    if referent is None:
        return []
    found = []
    if written := referent.token or referent.declaration:
        found.append(location_of(snapshot, written))
    if referent.kind == "relation":
        referent = snapshot.resolver.names.find(referent.name, "reference") or referent
    with projects.reading():
        place = _in_ontology(snapshot, referent, mention.token.name) or _in_net(projects, snapshot, referent)
    if place:
        document = projects.document(place.file)
        found.append(lsp.Location(document.uri, document.range(*document.span_at(place))))
    return found


def references(snapshot: Snapshot, referent: Referent, *, with_declarations: bool) -> list[Mention]:
    return [one for one in snapshot.mentions_of(referent) if with_declarations or not declares(one)]


def declares(mention: Mention) -> bool:
    return mention.referent is not None and mention.referent.token is mention.token


def _in_ontology(snapshot: Snapshot, referent: Referent, written: str) -> Place | None:
    """The parsers keep no places, so this is the line that introduces the term, or else the first that has it."""
    ontology = snapshot.groundwork.ontology if snapshot.groundwork else None
    if ontology is None or referent.element is None or not referent.element.iris:
        return None
    iri = min(referent.element.iris, key=lambda iri: local_name(iri) != written)  # equivalent terms are one
    # An ontology may say more of a term that one of its imports declares.
    declaring = [one for one in ontology.documents if any(triple[:2] == (iri, "rdf:type") for triple in one.triples)]
    naming = [one for one in ontology.documents if any(iri in triple for triple in one.triples)]
    for document in [*reversed(declaring), *naming][:1]:
        place = document.place(iri)
        place = place if place.line else document.mention(iri)
        name = re.compile(rf"(?<![\w-]){re.escape(local_name(iri))}(?![\w-])").search(
            place.text, max(place.column - 1, 0)
        )
        return moved(place, column=name.start() + 1) if name else place
    return None


def _in_net(projects: Projects, snapshot: Snapshot, referent: Referent) -> Place | None:
    system = snapshot.groundwork.system if snapshot.groundwork else None
    if system is None or referent.element is None or referent.kind not in ("message", "action"):
        return None
    port = re.compile(rf"^[^#\n]*\b(?:input|output)\s+`?({re.escape(referent.name)})\b", re.MULTILINE)
    for file in map(str, system.marked.files):
        source = projects.document(file).source(file)
        if found := port.search(source.text):
            return source.place(found.start(1))
    return None


def outline(snapshot: Snapshot, file: ScenarioFile) -> list[lsp.DocumentSymbol]:
    """Each declaration, with the variables that it declares."""
    symbols = []
    for node in file.declarations:
        name, title = name_of(node), node.find("STRING") if node.kind in NAMESPACES else None
        token = node.find("NAME") if node.kind in NAMESPACES else None
        symbol = lsp.DocumentSymbol(
            name=name,
            kind=_SYMBOL_KINDS.get(node.kind, SymbolKind.Object),
            range=file.document.range_of(node),
            selection_range=file.document.range_of(token or replace(node, end=node.start)),
            detail=f"{node.kind}: {title.string}" if title else node.kind,
            children=list(_variables(snapshot, file, node)),
        )
        symbols.append(symbol)
    return symbols


def name_of(node: Syntax) -> str:
    """Never empty, which an editor would refuse."""
    if node.kind in NAMESPACES:
        return node.all("NAME")[0].name.strip() or node.kind
    return re.split(r"\s*(?:[{:(]|\bwhen\b)", node.text)[0][:_LONGEST_NAME] or node.kind


def _variables(snapshot: Snapshot, file: ScenarioFile, node: Syntax) -> Iterator[lsp.DocumentSymbol]:
    for token in node.walk():
        mention = snapshot.resolver.mentions.get(token)
        referent = mention.referent if mention and declares(mention) else None
        if referent and referent.declaration is not node and referent.name.strip():
            where = file.document.range_of(token)
            yield lsp.DocumentSymbol(referent.name, SymbolKind.Variable, where, where, referent.type or None)
