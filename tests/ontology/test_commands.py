"""Ontologies through the commands: metamodel, init, check --reason and generate."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from lxml import etree

from situate.base.diagnostic import InputError
from situate.commands.check import check_project
from situate.commands.concretise import concretise_tests
from situate.commands.generate import generate_tests
from situate.commands.init import init_project
from situate.commands.metamodel import make_metamodel
from situate.model.expression import is_spatial
from situate.ontology.loader import load_ontology
from situate.ontology.reasoner import reason
from situate.project.loader import open_project
from situate.semantics.matcher import evaluate
from situate.semantics.world import world_of
from tests.ontology.test_ecore import ECLIPSE, INSTANCE
from tests.projects import write_project

DEPOT = Path(__file__).parent / "depot" / "depot.ttl"
needs_java = pytest.mark.skipif(not shutil.which("java"), reason="HermiT needs Java")


def valid_contexts(folder, **options):
    project = open_project(folder)
    tests = generate_tests(project, out=folder / "out", **options).tests
    for test in tests:
        world = world_of(project.specification, test)
        for name, one in project.specification.constraints.items():
            assert is_spatial(one.condition) or evaluate(world, one.condition) != (name in test.violates), name
    return tests


def test_the_metamodel_command_prints_its_account_as_json_and_draws_every_class(tmp_path):
    options = ["--out", tmp_path / "a.ecore", "--svg", tmp_path / "a.svg", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "situate", "metamodel", DEPOT, *options], capture_output=True, check=True
    )
    result = json.loads(done.stdout)
    assert (result["classes"], len(result["constraints"]), (tmp_path / "a.ecore").is_file()) == (6, 5, True)
    texts = set(etree.parse(tmp_path / "a.svg").getroot().itertext())
    assert {"Vehicle", "«defined» Loaded", "carries → Crate [*]", "mode: Mode", "«enumeration» Colour"} <= texts


def test_the_metamodel_command_overwrites_its_own_file_and_no_other(tmp_path):
    project = write_project(tmp_path / "p", ":A a owl:Class . :B a owl:Class .", toml='[ontology]\nroots = ["A"]')
    assert make_metamodel(project / "model.ttl", out=tmp_path / "a.ecore").classes == 2
    assert make_metamodel(project, out=tmp_path / "a.ecore").classes == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.ecore", "p"]
    (tmp_path / "a.ecore").write_text(mine := (tmp_path / "a.ecore").read_text().replace('"A"', '"Mine"'))
    with pytest.raises(InputError, match="will not overwrite"):
        make_metamodel(DEPOT, out=tmp_path / "a.ecore")
    assert (tmp_path / "a.ecore").read_text() == mine


def test_the_generator_keeps_approaches_and_breaks_an_ontologys_restrictions(tmp_path):
    init_project(tmp_path, ontology=DEPOT)
    (tmp_path / "more.scn").write_text(
        'context Job { c: Loaded; c.colour == "red" }\ncriterion Colours for { c: Crate }: c.colour'
    )
    tests = valid_contexts(tmp_path, strategies=["minimal", "boundary", "violate", "criteria"])
    assert 50.5 in {one.values.get("mass") for test in tests if not test.violates for one in test.objects}
    assert {"Vehicle_carries_max_Crate", "Crate_mass_some", "Cart_parksAt_value_north"} <= {
        n for t in tests for n in t.violates
    }
    assert {one.values.get("colour") for test in tests for one in test.objects if one.type == "Crate"} >= {
        "red",
        "green",
    }
    (job,) = valid_contexts(tmp_path, fragment="Job")
    assert [one.type for one in job.objects].count("Crate") == 1


def test_a_starter_keeps_clear_of_the_ontologys_own_names_and_its_comments_can_be_switched_on(tmp_path):
    turtle = (
        ":first a :Cart . :noticed rdfs:subClassOf <urn:situate:core#Message> . :respond rdfs:subClassOf :noticed ."
    )
    init_project(project := tmp_path / "p", ontology=write_project(tmp_path, turtle) / "model.ttl")
    assert check_project(project).warnings == ()
    for file in project / "requirements.scn", project / "situate.toml":
        file.write_text(re.sub(r"(?m)^# (?=subject|shape|\[sut|python)", "", file.read_text()))
    opened = open_project(project)
    assert (opened.specification.subject, list(opened.settings.sut)) == ("Cart", ["default"])


def test_an_ecore_project_takes_an_xmi_file_as_a_test(tmp_path):
    (tmp_path / "farm.ecore").write_text(ECLIPSE)
    (tmp_path / "one.xmi").write_text(INSTANCE)
    (tmp_path / "situate.toml").write_text('[model]\nontology = "farm.ecore"\ntests = ["*.xmi"]')
    tests = valid_contexts(tmp_path)
    (test,) = (test for test in tests if test.why == "Written by hand as one.xmi.")
    assert (test.id[0], sorted(one.type for one in test.objects)) == ("t", ["Farm", "Field", "Field", "Tractor"])


def test_a_named_individual_is_placed_where_the_ontology_says(tmp_path):
    turtle = ":x a owl:DatatypeProperty . :y a owl:DatatypeProperty . :dock a :Dock ; :x 150 ; :y -2 ."
    write_project(tmp_path, turtle, "unit Dock.x: cm; context Docked { present(dock) }")
    (test,) = valid_contexts(tmp_path, fragment="Docked")
    concretise_tests(tmp_path, out=tmp_path / "out")
    (dock,) = json.loads((tmp_path / "out" / "tests" / test.id / "scene.json").read_text())["objects"]
    assert (dock["x"], dock["y"]) == (1.5, -2)


def test_generation_ends_where_mandatory_references_chain_without_end(tmp_path):
    turtle = """:after a owl:TransitiveProperty, owl:IrreflexiveProperty .
        :Step rdfs:subClassOf [ owl:onProperty :after ; owl:someValuesFrom :Step ] ."""
    result = generate_tests(
        write_project(tmp_path, turtle, "context One { s: Step }"), out=tmp_path / "out", fragment="One"
    )
    assert (result.tests, {goal.status for goal in result.goals} - {"unknown", "infeasible"}) == ((), set())
    write_project(tmp_path, turtle, "context One { s: Step }", '[ontology]\nexclude = ["Step_after_some_Step"]')
    assert len(valid_contexts(tmp_path, fragment="One")) == 1


REASONED = """:Car rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :has ; owl:someValuesFrom :Wheel ] .
    :Wheeled owl:equivalentClass [ a owl:Restriction ; owl:onProperty :has ; owl:someValuesFrom :Wheel ] .
    :Sledge rdfs:subClassOf :Car,
        [ a owl:Restriction ; owl:onProperty :has ; owl:maxCardinality "0"^^xsd:nonNegativeInteger ] ."""


@needs_java
def test_hermit_finds_inferred_subclasses_and_unsatisfiable_classes(tmp_path):
    found = check_project(write_project(tmp_path, REASONED), reason=True).warnings
    assert [(one.message, one.place.line) for one in found if "HermiT" in one.message] == [
        ("HermiT infers that 'Car' is a subclass of 'Wheeled'", 7),
        ("HermiT finds the class 'Sledge' unsatisfiable", 0),
    ]


@needs_java
def test_an_inconsistent_ontology_is_an_error(tmp_path):
    (found,) = reason(load_ontology(write_project(tmp_path, REASONED + " :mine a :Sledge .") / "model.ttl"))
    assert (found.severity, "inconsistent" in found.message) == ("error", True)


def test_without_java_the_reasoner_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (found,) = reason(load_ontology(DEPOT))
    assert (found.severity, "needs Java" in found.message) == ("warning", True)


PUBLIC = {
    "auto/automotive_urban_traffic_ontology.owl": (
        ["Vehicle", "Human", "Lane", "Road", "sf_Geometry"],
        "car: Passenger_Car; lane: Driveable_Lane; walker: Pedestrian; car sfIntersects lane;"
        " walker is_in_front_of car; car.has_speed > 8",
    ),
    "knowrob/knowrob.owl": (
        [],
        "robot: PhysicalAgent; cup: DesignedArtifact; act: Action; act hasParticipant robot; act hasParticipant cup",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("entry", PUBLIC)
def test_a_project_on_a_public_ontology_generates_valid_contexts_in_its_terms(shared, emf_check, tmp_path, entry):
    roots, fragment = PUBLIC[entry]
    init_project(tmp_path, ontology=shared / "corpus" / "ontologies" / entry)
    assert valid_contexts(tmp_path, strategies=["minimal"])
    settings = (tmp_path / "situate.toml").read_text()
    start = settings.index("roots =")
    (tmp_path / "situate.toml").write_text(
        f"{settings[:start]}roots = {json.dumps(roots)}{settings[settings.index(chr(10), start) :]}"
    )
    (tmp_path / "requirements.scn").write_text(f"context Wanted {{ {fragment} }}")
    (test,) = valid_contexts(tmp_path, fragment="Wanted")
    assert (test.violates, len(test.objects) > 3) == ((), True)  # the ontology's restrictions call for further objects
    emf_check(tmp_path / "out" / "metamodel.ecore", tmp_path / "out" / "tests" / test.id / "context.xmi")


@needs_java
def test_a_reasoner_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr("situate.ontology.reasoner.TIME_LIMIT", 0.01)
    assert "was stopped" in reason(load_ontology(DEPOT))[0].message
