"""Offers what may stand at the cursor.

A stand-in name takes the place of the word that is being typed, and the declaration around it is mended. The parser
then tells which keywords fit there, and the resolver what the name would have to be, and which variables are in scope.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from lsprotocol import types as lsp
from lsprotocol.types import CompletionItemKind as Kind

from situate.base.units import SIMPLE_UNITS
from situate.editor.descriptions import description
from situate.editor.snapshot import ScenarioFile, Snapshot
from situate.language.mending import Mended, mend, open_brackets
from situate.language.referents import GlobalNames, Mention, Referent
from situate.language.resolver import Resolver
from situate.language.shapes import FORMS
from situate.language.syntax import SourceText, quoted_name
from situate.language.vocabulary import USUAL_COMMANDS, VALUE_TYPES
from situate.model.expression import MEASURES

UNITS = (*SIMPLE_UNITS, "m/s", "km/h", "m/s^2", "rad/s", "deg/s")
_STAND_IN = "standIn"
_MOST_ITEMS = 500

_CLOSED_QUOTES = re.compile(r'"(?:[^"\\]|\\.)*"|`[^`]*`|(?P<open>["`#])')
_UNIT_BEFORE = re.compile(r"(?<![\w`])\d+(?:\.\d+)?(?:[eE][+-]?\d+)?(?P<space>\s*)(?P<unit>[^\W\d][\w/*^]*|[%°]|)$")
_KINDS = {
    **dict.fromkeys(("variable", "value", "parameter", "site object", "individual"), Kind.Variable),
    **dict.fromkeys(("message", "action"), Kind.Event),
    **dict.fromkeys(("function", "relation", "reference"), Kind.Function),
    "class": Kind.Class,
    "enumeration": Kind.Enum,
    "attribute": Kind.Property,
    "const": Kind.Constant,
}


@dataclass(frozen=True)
class _Offer:
    label: str
    kind: Kind
    referent: Referent | None = None
    text: str = ""  # if it is not the label


@dataclass(frozen=True)
class _Word:
    """What an offer replaces."""

    start: int
    end: int
    kind: str = "name"  # or "text", "unit"


def complete(snapshot: Snapshot, file: ScenarioFile, offset: int) -> lsp.CompletionList:
    word = _word_at(file.document.plain, offset)
    if word is None:
        return lsp.CompletionList(is_incomplete=False, items=[])
    mended, mention, names = _with_stand_in(snapshot, file, word)
    offers: list[_Offer] = []
    if word.kind == "unit":
        offers += _words(UNITS, Kind.Unit)
    elif mention:
        offers += _values_for(mention, names)
        if word.kind == "name":
            offers += _names_for(mention, names, snapshot)
    # Behind a dot, or where the grammar wants one kind of name, a keyword would be no help.
    if word.kind != "text" and not (mention and mention.role in ("attribute", "command", "class")):
        offers += _words(mended.keywords, Kind.Keyword)
    unique: dict[str, _Offer] = {}
    for offer in offers:
        unique.setdefault(offer.label, offer)
    is_cut = len(unique) > _MOST_ITEMS
    if is_cut:  # the editor asks again with each further letter
        typed = file.document.plain[word.start : offset].strip('`"').casefold()
        unique = {label: offer for label, offer in unique.items() if typed in label.casefold()}
    replaced = file.document.range(word.start, word.end)
    items = []
    for rank, offer in enumerate(list(unique.values())[:_MOST_ITEMS]):
        text = offer.text or offer.label
        item = lsp.CompletionItem(offer.label, kind=offer.kind, sort_text=f"{rank:04}")
        item.text_edit = lsp.TextEdit(replaced, text)
        if file.document.plain.startswith(("`", '"'), word.start) and word.end > word.start:
            item.filter_text = file.document.plain[word.start] + offer.label
        if offer.referent:
            said = description(snapshot, offer.referent, mention.of if mention else "")
            item.detail, item.documentation = said.heading, "\n\n".join(said.notes) or None
        items.append(item)
    return lsp.CompletionList(is_incomplete=is_cut, items=items)


def _word_at(text: str, offset: int) -> _Word | None:
    """None in a comment, and in a number."""
    start = text.rfind("\n", 0, offset) + 1
    before, after = text[start:offset], text[offset:].partition("\n")[0]
    for found in _CLOSED_QUOTES.finditer(before):
        if found["open"] == "#":
            return None
        if quote := found["open"]:
            is_closed = after.count(quote) % 2 == 1
            end = offset + after.index(quote) + 1 if is_closed else offset
            return _Word(start + found.start(), end, "text" if quote == '"' else "name")
    end = offset + len(after) - len(re.sub(r"^\w+", "", after))
    before = before[-200:]
    if number := _UNIT_BEFORE.search(before):
        return _Word(offset - len(number["unit"]), end, "unit") if number["space"] or number["unit"] else None
    if re.search(r"(?<![\w`])\d+\.$|\.\.$", before):
        return None
    return _Word(offset - len(before) + len(re.sub(r"\w+$", "", before)), end)


def _with_stand_in(snapshot: Snapshot, file: ScenarioFile, word: _Word) -> tuple[Mended, Mention | None, GlobalNames]:
    text = file.document.plain
    starts = sorted(node.start for node in (*file.parsed.declarations, *file.parsed.faulty))
    start = max((one for one in starts if one <= word.start), default=0)
    end = min((one for one in starts if one > word.start and one >= word.end), default=len(text))
    lead = "m " if word.kind == "unit" else ""
    line_start = text.rfind("\n", 0, word.start) + 1
    rest, line_end, below = text[word.end : end].partition("\n")
    if open_brackets(text[start:end]):  # else the following lines would be read as further arguments
        rest = rest.partition("#")[0]
        if not re.search(r"[;}]", rest):
            rest += open_brackets(text[line_start : word.start] + rest)
    patched = f"{text[: word.start]}{lead}{_STAND_IN} {rest}{line_end}{below}"
    cursor = word.start + len(lead)
    mended = mend(SourceText(file.name, patched), start, len(patched), cursor)

    others = [node for node in snapshot.declarations if node.source.file != file.name or not start <= node.start < end]
    resolver = Resolver(snapshot.metamodel, [*mended.declarations, *others], snapshot.analysis.checker)
    for node in mended.declarations:
        resolver.resolve(node)
    for token, mention in resolver.mentions.items():
        if token.start == cursor and token.source.text is patched:
            return mended, mention, resolver.names
    return mended, None, resolver.names


def _values_for(mention: Mention, names: GlobalNames) -> Iterator[_Offer]:
    enumeration = names.metamodel.enumerations.get(mention.of) if mention.role == "value" else None
    for value in enumeration.values if enumeration else ():
        escaped = re.sub(r'["\\]', r"\\\g<0>", value)
        yield _Offer(value, Kind.EnumMember, text=f'"{escaped}"')


def _names_for(mention: Mention, names: GlobalNames, snapshot: Snapshot) -> Iterator[_Offer]:
    """The likeliest first."""
    spaces, variables = names.spaces, mention.variables
    objects = {**spaces["object"], **{name: one for name, one in variables.items() if one.is_object}}
    contexts = {name: one for name, one in spaces["context"].items() if one.kind == "context"}
    match mention.role:
        case "attribute":
            yield from _offers({one.name: one for one in names.attributes(mention.of)})
            if not names.subject or names.metamodel.overlaps(mention.of or names.subject, names.subject):
                yield _Offer("command", Kind.Property)
        case "object":
            wanted = names.class_named(mention.of)
            base = snapshot.analysis.checker.vocabulary.base_of(wanted) if wanted else ""
            for name, one in sorted(objects.items(), key=lambda pair: pair[0] not in variables):
                if not (base and one.type) or names.metamodel.overlaps(one.type, base):
                    yield from _offers({name: one})
        case "value":
            yield from _offers(variables, spaces["const"], objects, spaces["relation"], spaces["function"])
            yield from _offers(spaces["context"], spaces["reference"])
        case "lifeline":
            yield from _offers({name: one for name, one in variables.items() if one.is_object})
            lifelines = [one for one in snapshot.resolver.mentions.values() if one.role == "lifeline"]
            yield from _words(["SUT", *(one.token.text for one in lifelines if not one.referent)], Kind.Text)
        case "relation":
            tests = {name: spaces["function"][name] for name, (_, unit) in MEASURES.items() if unit is None}
            yield from _offers(spaces["relation"], spaces["reference"], tests)
        case "factor":
            yield from _offers(variables, spaces["factor"], contexts)
        case "const":
            yield from _offers(variables, spaces["const"])
        case "context":
            yield from _offers(contexts)
        case "mission":
            yield from _offers({name: one for name, one in spaces["context"].items() if one.kind == "mission"})
        case "sent":
            yield from _offers({name: one for name, one in spaces["signal"].items() if one.kind == "message"})
        case "type":
            yield from _offers(spaces["class"], spaces["enumeration"])
            yield from _words(VALUE_TYPES, Kind.TypeParameter)
            yield from _words(UNITS, Kind.Unit)
        case "unit":
            yield from _words(UNITS, Kind.Unit)
        case "form":
            yield from _words((*FORMS, "walled"), Kind.Struct)
        case "command":
            yield from _words(USUAL_COMMANDS, Kind.Property)
        case "system":
            for name in snapshot.groundwork.settings.sut if snapshot.groundwork else ():
                yield _Offer(name, Kind.Module, text=name if name.isidentifier() else f'"{name}"')
        case "class" | "signal" | "reference" | "requirement" | "assume":
            yield from _offers(spaces[mention.role])


def _offers(*spaces: Mapping[str, Referent]) -> Iterator[_Offer]:
    for space in spaces:
        for name, referent in space.items():
            if name and _STAND_IN not in name:
                yield _Offer(name, _KINDS.get(referent.kind, Kind.Module), referent, quoted_name(name))


def _words(words: Iterable[str], kind: Kind) -> Iterator[_Offer]:
    return (_Offer(word, kind) for word in words)
