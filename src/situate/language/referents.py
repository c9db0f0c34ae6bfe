"""What the names in a project's texts can stand for, and the record of one written name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from situate.language.calls import FIXED_FUNCTIONS
from situate.language.syntax import Syntax
from situate.language.types import Type
from situate.model.expression import BUILT_IN_ATTRIBUTES, MEASURES, MOTION_ATTRIBUTES
from situate.model.metamodel import ROOT, Element, Metamodel

FACTORS = ("type", "bins")
"""The functions of a criterion."""

NAMESPACES = {
    **{kind: kind for kind in ("const", "relation", "constraint", "test", "behaviour", "assume")},
    **{kind: kind for kind in ("criterion", "objective")},
    **dict.fromkeys(("message", "action"), "signal"),
    **dict.fromkeys(("scenario", "property"), "requirement"),
    **dict.fromkeys(("context", "mission"), "context"),
}
"""Of the declarations that bring in a name."""


@dataclass(eq=False)
class Referent:
    """`kind` is a declaration's keyword, or a word such as `variable`, `value`, `class` or `attribute`."""

    kind: str
    name: str
    token: Syntax | None = None  # the name where a .scn text declares it
    declaration: Syntax | None = None  # all that is declared there
    element: Element | None = None  # if it is the ontology's, or the net's
    type: str = ""  # an object's class, or a parameter's type as it is written
    value_type: Type | None = None
    _joined: Referent | None = field(default=None, repr=False)

    @property
    def is_object(self) -> bool:
        return self.kind in ("variable", "site object", "individual")

    @property
    def root(self) -> Referent:
        """The same for all that must keep one name, such as a context's variable and that of a test which uses it."""
        root = self
        while root._joined:
            root = root._joined
        return root

    def join(self, other: Referent) -> None:
        if self.root is not other.root:
            self.root._joined = other.root


Variables = Mapping[str, Referent]


@dataclass(frozen=True)
class Mention:
    """A name as it is written at one place."""

    token: Syntax
    role: str  # what the grammar wants here, such as "class" or "object"; "new" where the name is declared
    referent: Referent | None  # None for a label, and for a name that is unknown
    variables: Variables = field(default_factory=dict)  # those in scope
    of: str = ""  # the class of an attribute's owner; the class or the enumeration that an argument needs


class GlobalNames:
    """All that any declaration can name, by namespace. Of two declarations with one name, the first counts."""

    def __init__(self, metamodel: Metamodel, declarations: Iterable[Syntax]) -> None:
        self.metamodel = metamodel
        self.spaces: dict[str, dict[str, Referent]] = defaultdict(dict)
        self.base: Syntax | None = None
        self.subject = ""
        self._attributes: dict[str, list[Referent]] = defaultdict(list)
        self._add_given()
        for node in declarations:
            self._add_declared(node)

    def find(self, name: str, *namespaces: str) -> Referent | None:
        """In the first of the namespaces that has it."""
        for namespace in namespaces:
            key = self.metamodel.property_named(name) if namespace in ("relation", "reference") else name
            if key in self.spaces[namespace]:
                return self.spaces[namespace][key]
        return None

    def class_named(self, name: str) -> str:
        return self.metamodel.class_named(name) or ""

    def attribute(self, type: str, name: str) -> Referent | None:
        for referent in self._attributes.get(self.metamodel.property_named(name), ()):
            domain = getattr(referent.element, "domain", (ROOT,))
            if self.metamodel.overlaps(type or ROOT, *domain):
                return referent
        return None

    def attributes(self, type: str) -> list[Referent]:
        """Those that an object of this class may have."""
        return [found for name in self._attributes if (found := self.attribute(type, name))]

    def _add_given(self) -> None:
        metamodel, spaces = self.metamodel, self.spaces
        spaces["class"][ROOT] = Referent("class", ROOT)
        for name, one in metamodel.classes.items():
            spaces["class"] |= dict.fromkeys((name, *one.aliases), Referent("class", name, element=one))
        for name, enumeration in metamodel.enumerations.items():
            spaces["enumeration"][name] = Referent("enumeration", name, element=enumeration)
        for name, reference in metamodel.references.items():
            spaces["reference"][name] = Referent("reference", name, element=reference)
        for name, individual in metamodel.individuals.items():
            spaces["object"][name] = Referent("individual", name, element=individual, type=individual.type)
        for name, signal in metamodel.signals.items():
            spaces["signal"][name] = Referent(signal.kind, name, element=signal)
        for attribute in metamodel.attributes:
            self._attributes[attribute.name].append(Referent("attribute", attribute.name, element=attribute))
        for name in (*BUILT_IN_ATTRIBUTES, *MOTION_ATTRIBUTES):
            self._attributes[name].append(Referent("attribute", name))
        for name in (*MEASURES, *FIXED_FUNCTIONS):
            spaces["function"][name] = Referent("function", name)
        for name in FACTORS:
            spaces["factor"][name] = Referent("function", name)

    def _add_declared(self, node: Syntax) -> None:
        if node.kind in NAMESPACES:
            token = node.all("NAME")[0]
            name = self.metamodel.property_named(token.name) if node.kind == "relation" else token.name
            self.spaces[NAMESPACES[node.kind]].setdefault(name, Referent(node.kind, token.name, token, node))
        elif node.kind == "base":
            self.base = self.base or node
        elif node.kind == "subject":
            self.subject = self.subject or self.class_named(node.name)
        elif node.kind == "site" and (body := node.find("fragment")):
            for item in body.all("declaration"):
                token, type = item.parts[0], self.class_named(item.parts[1].name)
                self.spaces["object"].setdefault(item.name, Referent("site object", item.name, token, item, type=type))
