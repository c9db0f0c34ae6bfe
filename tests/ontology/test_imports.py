"""Imports are found on this machine, or are an error that says how to supply them."""

import socket

import pytest

from situate.base.diagnostic import InputError
from situate.commands.metamodel import make_metamodel
from situate.ontology.loader import load_ontology
from situate.ontology.settings import OntologySettings
from tests.projects import PREFIXES

CATALOG = '<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">{}</catalog>'


@pytest.fixture
def home(tmp_path):
    return tmp_path / "work" / "project"


def write(path, iri, name, *imports):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        "@prefix owl: <http://www.w3.org/2002/07/owl#> .",
        f"<{iri}> a owl:Ontology .",
        f"<{iri}#{name}> a owl:Class .",
    ]
    path.write_text("\n".join([*lines, *(f"<{iri}> owl:imports <{other}> ." for other in imports)]))
    return path


def classes(path, **mapping):
    return list(load_ontology(path, OntologySettings(**mapping), path.parent).metamodel.classes)


def test_a_file_in_a_subfolder_is_found_by_the_iri_that_it_declares_and_cycles_end(home):
    write(home / "lib" / "whatever.ttl", "http://example.org/b", "B", "http://example.org/a")
    write(home / "b.ttl", "http://example.org/namesake", "Wrong")
    assert classes(write(home / "a.ttl", "http://example.org/a", "A", "https://example.org/b/")) == ["A", "B"]


@pytest.mark.parametrize(
    "entry",
    [
        '<group xml:base="../../my%20lib/"><uri name="http://example.org/v2/b" uri="one.ttl"/></group>',
        '<group xml:base=""><uri name="http://example.org/v2/b" uri="../../my lib/one.ttl"/></group>',
        '<rewriteURI uriStartString="http://example.org/v2/" rewritePrefix="../../my%20lib/"/>',
    ],
)
def test_a_catalog_leads_to_a_file_elsewhere(tmp_path, home, entry):
    for name in ("one.ttl", "b"):
        write(tmp_path / "my lib" / name, "urn:other", "B")
    path = write(home / "a.ttl", "http://example.org/a", "A", "http://example.org/v2/b")
    (home / "catalog-v001.xml").write_text(CATALOG.format(entry))
    assert classes(path) == ["A", "B"]


def test_a_package_iri_leads_into_a_neighbouring_package(tmp_path, home):
    write(tmp_path / "arm" / "owl" / "b.owl", "urn:b", "B")
    assert classes(write(home / "a.ttl", "urn:a", "A", "package://arm/owl/b.owl")) == ["A", "B"]


def test_a_metamodel_written_beside_an_import_does_not_hide_it(home):
    make_metamodel(write(home / "lib" / "b.ttl", "urn:b", "B"), out=home / "lib" / "b.ecore")
    assert load_ontology(write(home / "a.ttl", "urn:a", "A", "urn:b")).files[1].name == "b.ttl"


def test_a_relative_import_is_a_path(home):
    write(home / "lib" / "b.ttl", "urn:b", "B")
    assert classes(write(home / "a.ttl", "urn:a", "A", "lib/b.ttl")) == ["A", "B"]


def test_a_file_that_only_has_the_name_is_taken_with_a_warning(home):
    write(home / "b.owl", "urn:other", "B")
    ontology = load_ontology(write(home / "a.ttl", "urn:a", "A", "http://example.org/b.owl"))
    assert list(ontology.metamodel.classes) == ["A", "B"]
    assert "calls itself <urn:other>" in ontology.warnings[0].message


def test_the_settings_map_an_iri_to_a_file_a_folder_or_nothing(tmp_path, home):
    write(tmp_path / "far" / "x.ttl", "urn:x", "X")
    write(home / "near.ttl", "http://example.org/lib/x.ttl", "Near")
    path = write(home / "a.ttl", "urn:a", "A", "http://example.org/lib/x.ttl")
    assert classes(path, imports={"http://example.org/lib/x.ttl": "../../far/x.ttl"}) == ["A", "X"]
    assert classes(path, imports={"http://example.org/lib/": "../../far"}) == ["A", "X"]
    assert classes(path, imports={"http://example.org/lib/x.ttl": ""}) == ["A"]
    with pytest.raises(InputError, match="which is no file"):
        classes(path, imports={"http://example.org/lib/x.ttl": "gone.ttl"})


def test_a_missing_import_names_the_iri_and_the_mend_and_opens_no_connection(home):
    with socket.create_server(("127.0.0.1", 0)) as server:
        iri = f"http://127.0.0.1:{server.getsockname()[1]}/a.ttl"
        path = write(home / "a.ttl", "urn:a", "A", iri)
        (home / "catalog-v001.xml").write_text(CATALOG.format(f'<uri name="{iri}" uri="{iri}"/>'))
        with pytest.raises(InputError) as caught:
            load_ontology(path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    (found,) = caught.value.diagnostics
    assert (iri in found.message, found.place.line, "[ontology.imports]" in found.hint) == (True, 4, True)


@pytest.mark.parametrize(
    "word", ["owl:priorVersion", "owl:backwardCompatibleWith", "owl:incompatibleWith", "owl:imports", "rdfs:seeAlso"]
)
def test_another_ontology_that_the_header_names_is_not_taken_for_the_files_own(tmp_path, word):
    start = PREFIXES.replace("<http://example.org/test> a owl:Ontology .", "")
    (tmp_path / "a.ttl").write_text(
        f"""{start} <urn:v2:plant> a owl:Ontology ; owl:imports <urn:v2:fleet> ; {word} <urn:v1:plant> .
        <urn:v1:plant> a owl:Ontology ; owl:versionIRI <urn:v1:plant:1> . :Hall a owl:Class ."""
    )
    (tmp_path / "b.ttl").write_text(f"{start} <urn:v2:fleet> a owl:Ontology ; owl:imports <urn:v2:plant> .")
    (tmp_path / "c.ttl").write_text(f"{start} <urn:v1:plant> a owl:Ontology .")
    assert load_ontology(tmp_path / "a.ttl").documents[0].iris == ("urn:v2:plant",)


def test_the_imports_of_a_prior_version_are_not_followed(tmp_path):
    (tmp_path / "a.ttl").write_text(
        f"""{PREFIXES} <http://example.org/test> owl:priorVersion <urn:old> .
        <urn:old> a owl:Ontology ; owl:imports <urn:gone> . :Hall a owl:Class ."""
    )
    assert list(load_ontology(tmp_path / "a.ttl").metamodel.classes) == ["Hall"]
