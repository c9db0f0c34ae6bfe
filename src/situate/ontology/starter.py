"""The files with which a project around someone's ontology starts."""

import json
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from situate.base.diagnostic import Diagnostic, InputError
from situate.model import expression as e
from situate.model.metamodel import ROOT, Metamodel
from situate.ontology.loader import load_ontology
from situate.ontology.names import UsedNames

LARGE = 60  # classes; with more, the project starts with a part of the ontology

_SCENARIO = """\
# A start, in your ontology's own terms. Change it to what your system must do, and run `situate check` on this folder.

# To simulate, name the class of the object that the system under test drives, and give each class its size:
# subject {type}
# shape {type}: disc(0.3 m)

message {message}(what: {type})   # what the system under test receives
action {action}(what: {type})    # what it sends

context Start {{
  {variable}: {type}
}}

scenario R1 "What is noticed gets a response" {{
  initial Start
  trigger {{ Perception -> SUT: {message}({variable}) }}
  assert within 2 s {{ SUT -> Actuators: {action}({variable}) }}
}}
"""

_SUT = """
# `situate run` needs the system under test: a class with a method step(observation), in a file of this folder.
# [sut.default]
# python = "controller.py:Controller"
"""


@dataclass(frozen=True)
class Starter:
    """Both mappings are by a name relative to the project's folder."""

    texts: dict[str, str]
    copies: dict[str, Path]
    warnings: tuple[Diagnostic, ...]


def starter(path: Path) -> Starter:
    """The ontology and all that it imports are copied, and each import is mapped, so that the project stands alone."""
    ontology = load_ontology(path)
    metamodel = ontology.metamodel
    if not metamodel.concrete(ROOT):
        raise InputError.at(path, "the ontology has no class that an object can have")
    top = Path(os.path.commonpath([os.path.abspath(file.parent) for file in ontology.files]))
    names = {file: f"ontology/{Path(os.path.abspath(file)).relative_to(top).as_posix()}" for file in ontology.files}
    type = _simplest(metamodel)
    lines = ["[model]", f"ontology = {_quoted(names[path])}", "", "[ontology]"]
    lines.append("# Objects have only these classes and those below them. Without the key, any class.")
    roots = f"roots = [{_quoted(_root(metamodel, type))}]"
    lines.append(roots if len(metamodel.classes) > LARGE else f"# {roots}")
    lines.append("exclude = []  # classes, properties and constraints to do without")
    if ontology.imports:
        lines += ["", "[ontology.imports]"]
        lines += [f"{_quoted(iri)} = {_quoted(names[file])}" for iri, file in sorted(ontology.imports.items())]
    texts = {"situate.toml": "\n".join([*lines, _SUT]), "requirements.scn": _scenario(metamodel, type)}
    return Starter(texts, {name: file for file, name in names.items()}, ontology.warnings)


def _scenario(metamodel: Metamodel, type: str) -> str:
    # Backticks make any name safe, also one that the language has a use for.
    written = type if type.isascii() and type[0].isupper() and type != "SUT" else f"`{type}`"
    taken = UsedNames([*metamodel.signals, *metamodel.individuals])
    message, action, variable = map(taken.claim, ("noticed", "respond", "first"))
    return _SCENARIO.format(type=written, message=message, action=action, variable=variable)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _simplest(metamodel: Metamodel) -> str:
    """A class that few constraints are about, if possible one of the ontology's own, with many below it."""
    breaches = (e.negate(constraint.condition) for constraint in metamodel.constraints)
    counts = Counter(breach.fragment.variables[0].type for breach in breaches if isinstance(breach, e.Exists))

    def cost(name: str) -> tuple[object, ...]:
        element = metamodel.classes[name]
        size = len(metamodel.descendants(name))
        constraints = sum(counts[above] for above in metamodel.ancestors(name))
        is_foreign = not element.iris[0].startswith(metamodel.iri)
        return element.definition is not None, constraints, is_foreign, size > LARGE, -size

    return min(metamodel.concrete(ROOT), key=cost)


def _root(metamodel: Metamodel, type: str) -> str:
    """The highest class above the type that has not too many below it."""
    sizes = {name: len(metamodel.descendants(name)) for name in sorted(metamodel.ancestors(type) - {ROOT})}
    return max((name for name in sizes if sizes[name] <= LARGE), key=sizes.__getitem__, default=type)
