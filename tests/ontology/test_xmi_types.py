"""An XMI file names a class by its package's namespace, as EMF reads it."""

import pytest

from situate.base.diagnostic import InputError
from situate.model.context import AbstractTest, ContextObject
from situate.model.event import Appear
from situate.model.specification import Specification
from situate.ontology.loader import load_ontology
from situate.ontology.xmi import XmiWriter
from situate.ontology.xmi_input import read_xmi
from tests.ontology.test_ecore import write

XMI = 'xmi:version="2.0" xmlns:xmi="http://www.omg.org/XMI" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
SITE = f"""<ecore:EPackage {XMI} xmlns:ecore="http://www.eclipse.org/emf/2002/Ecore"
    name="site" nsURI="http://example.org/site" nsPrefix="site">
  <eClassifiers xsi:type="ecore:EClass" name="Thing">
    <eStructuralFeatures xsi:type="ecore:EReference" name="items" upperBound="-1" eType="#//Thing" containment="true"/>
    <eStructuralFeatures xsi:type="ecore:EReference" name="first" eType="#//Thing"/>
  </eClassifiers>
  <eClassifiers xsi:type="ecore:EClass" name="Site" eSuperTypes="#//Thing"/>
  <eClassifiers xsi:type="ecore:EClass" name="Crane" eSuperTypes="#//Thing"/>
  <eSubpackages name="birds" nsURI="http://example.org/site/birds" nsPrefix="birds">
    <eClassifiers xsi:type="ecore:EClass" name="Crane" eSuperTypes="#//Thing"/>
  </eSubpackages>
</ecore:EPackage>"""
# The prefixes are the other way round than the packages suggest: only the namespaces count.
NAMESPACES = f'{XMI} xmlns:birds="http://example.org/site" xmlns:site="http://example.org/site/birds" xmlns:o="urn:o"'
VALID = [
    ('<items xsi:type="birds:Crane"/><items xsi:type="site:Crane"/>', ["Crane", "birds_Crane"]),
    ('<items xmlns="http://example.org/site/birds" xsi:type="Crane"/>', ["birds_Crane"]),
    ('<birds:items xmi:type="site:Crane"/>', ["birds_Crane"]),
    ('<items xsi:type="birds:Thing"/><items first="birds:Thing #//@items.0"/>', ["site_Thing", "site_Thing"]),
    ('<xmi:Extension extender="tool"><items/></xmi:Extension>', []),
]


@pytest.fixture
def site(tmp_path):
    return Specification(metamodel=load_ontology(write(tmp_path / "site.ecore", SITE)).metamodel)


def instance(path, content):
    return write(path, f"<birds:Site {NAMESPACES}>\n{content}</birds:Site>")


@pytest.mark.parametrize(("content", "types"), VALID)
def test_a_class_is_looked_for_in_the_package_that_its_prefix_stands_for(tmp_path, site, content, types):
    test = read_xmi(site, instance(tmp_path / "a.xmi", content))
    assert [one.type for one in test.objects] == ["Site", *types]


@pytest.mark.slow
def test_eclipse_accepts_the_same_files(tmp_path, emf_check):
    instances = [instance(tmp_path / f"{number}.xmi", content) for number, (content, _) in enumerate(VALID)]
    emf_check(write(tmp_path / "site.ecore", SITE), *instances)


@pytest.mark.parametrize(
    ("type", "words"),
    [
        ("o:Crane", "namespace 'urn:o', which has no classes"),
        ("q:Crane", "prefix of 'q:Crane' is not declared"),
        ("site:Site", "no class 'Site' in the package"),
        ("Crane", "several packages have a class 'Crane'"),
    ],
)
def test_a_class_that_its_package_does_not_have_is_refused(tmp_path, site, type, words):
    with pytest.raises(InputError, match=words) as caught:
        read_xmi(site, instance(tmp_path / "a.xmi", f'<items xsi:type="{type}"/>'))
    assert caught.value.diagnostics[0].place.line == 2


GENERATED = AbstractTest(
    objects=(ContextObject("a", "Crane"), ContextObject("b", "birds_Crane")), events=(Appear("b"),)
)


@pytest.mark.parametrize("namespace", [b"http://example.org/site", b"http://example.org/before-it-was-renamed"])
def test_a_generated_test_opens_whatever_the_ontologys_iri_was(tmp_path, site, namespace):
    content = XmiWriter(site.metamodel).write(GENERATED).replace(b"http://example.org/site", namespace)
    assert read_xmi(site, write(tmp_path / "a.xmi", content)).objects == GENERATED.objects


def test_an_event_is_a_class_of_the_core_package(tmp_path, site):
    content = XmiWriter(site.metamodel).write(GENERATED).replace(b"situate:Appear", b"site:Appear")
    with pytest.raises(InputError, match="events are in 'urn:situate:core'"):
        read_xmi(site, write(tmp_path / "a.xmi", content))
