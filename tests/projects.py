"""Builds specifications and project folders from a few inline lines."""

import tempfile
from functools import cache
from pathlib import Path

from situate.language.analysis import analyse
from situate.ontology.loader import load_ontology

VACUUM = Path(__file__).parent.parent / "scenarios" / "vacuum"

PREFIXES = """\
@prefix : <http://example.org/test#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
<http://example.org/test> a owl:Ontology .
"""


@cache
def metamodel(turtle):
    """The metamodel of Turtle statements that use `PREFIXES`."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.ttl")).write_text(PREFIXES + turtle, encoding="utf-8")
        return load_ontology(path).metamodel


def specification(turtle, scn=""):
    return analyse(metamodel(turtle), {"test.scn": scn}).checked()


def write_project(folder, turtle, scn="", toml=""):
    """`toml` follows the keys of `[model]`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.ttl").write_text(PREFIXES + turtle, encoding="utf-8")
    (folder / "model.scn").write_text(scn, encoding="utf-8")
    (folder / "situate.toml").write_text(f'[model]\nontology = "model.ttl"\n{toml}', encoding="utf-8")
    return folder
