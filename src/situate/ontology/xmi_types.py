"""Finds the class that an element of an XMI file names.

As in EMF, a prefix stands for a package's namespace, and the class is looked for in that package. Two packages may
each have a class of one name, and the file chooses its prefixes freely.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from lxml import etree

from situate.base.diagnostic import InputError, suggest
from situate.base.xml import place_of
from situate.model.metamodel import ROOT, Metamodel
from situate.ontology.ecore import class_names, namespace_of
from situate.ontology.ecore_input import XMI, XSI
from situate.store import layout

METAMODEL = layout.METAMODEL_FROM_TEST


class TypeName(NamedTuple):
    namespace: str | None
    name: str


class XmiTypes:
    def __init__(self, metamodel: Metamodel, path: Path, root: Any) -> None:
        self._metamodel = metamodel
        self._path = path
        # The package that situate writes holds every class, under the metamodel's names.
        self._own = {written: name for name, written in class_names(metamodel).items() if name in metamodel.classes}
        self._own[ROOT] = ROOT
        # A file that points to that package means it under any namespace, as the ontology's IRI may have changed.
        words = root.get(f"{XSI}schemaLocation", "").split()
        self._own_namespaces = {namespace_of(metamodel), metamodel.iri}
        self._own_namespaces |= {uri for uri, file in zip(words[::2], words[1::2], strict=False) if file == METAMODEL}
        # A class from an Ecore file has the IRI `namespace#//Name`.
        self._packages: dict[str, dict[str, str]] = defaultdict(dict)
        for name, element in metamodel.classes.items():
            for iri in element.iris:
                namespace, mark, written = iri.rpartition("#//")
                if mark:
                    self._packages[namespace][unquote(written)] = name

    def stated(self, element: Any) -> TypeName | None:
        """The element's `xsi:type`."""
        written = element.get(f"{XSI}type") or element.get(f"{XMI}type")
        if not written:
            return None
        prefix, _, name = written.strip().rpartition(":")
        if prefix and prefix not in element.nsmap:
            raise self._error(element, f"the prefix of '{written}' is not declared", f'add xmlns:{prefix}="..."')
        return TypeName(element.nsmap.get(prefix or None), name)

    def of_root(self, element: Any) -> TypeName:
        tag = etree.QName(element)
        return self.stated(element) or TypeName(tag.namespace, tag.localname)

    def class_named(self, type: TypeName, element: Any) -> str:
        if not type.namespace:
            return self._in_any_package(type.name, element)
        package = self._packages.get(type.namespace, {})
        if type.name in package:
            return package[type.name]
        if type.namespace in self._own_namespaces:
            return self._in_own_package(type.name, element)
        if package:
            message = f"there is no class '{type.name}' in the package '{type.namespace}'"
            raise self._error(element, message, suggest(type.name, package))
        message = f"the class '{type.name}' is in the namespace '{type.namespace}', which has no classes of the model"
        raise self._error(element, message, suggest(type.namespace, [namespace_of(self._metamodel), *self._packages]))

    def _in_any_package(self, name: str, element: Any) -> str:
        namespaces = sorted(namespace for namespace, package in self._packages.items() if name in package)
        if len(namespaces) > 1:
            hint = f"give it a prefix that stands for {' or '.join(namespaces)}"
            raise self._error(element, f"several packages have a class '{name}'", hint)
        return self._packages[namespaces[0]][name] if namespaces else self._in_own_package(name, element)

    def _in_own_package(self, name: str, element: Any) -> str:
        found = self._own.get(name) or self._metamodel.class_named(name)
        if found is None:
            raise self._error(element, f"there is no class '{name}'", suggest(name, self._own))
        return found

    def _error(self, element: Any, message: str, hint: str) -> InputError:
        return InputError.at(place_of(self._path, element.sourceline), message, hint)
