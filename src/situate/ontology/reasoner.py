"""Has HermiT classify an ontology, and reports what the metamodel's plain reading of it does not show."""

import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from io import BytesIO
from urllib.parse import quote

from situate.base.diagnostic import Diagnostic, Place, warning
from situate.model.metamodel import Metamodel
from situate.ontology.axioms import Axioms
from situate.ontology.entities import Entities, find_entities
from situate.ontology.loader import Ontology
from situate.ontology.syntax import OntologyDocument
from situate.ontology.terms import NOTHING, Data, expanded, is_standard

TIME_LIMIT = 120  # seconds

_SUBCLASS, _EQUIVALENT = expanded("rdfs:subClassOf"), expanded("owl:equivalentClass")
_NOT_LOGIC = {"owl:Ontology", "owl:Axiom", "owl:Annotation", "owl:AnnotationProperty"}


def reason(ontology: Ontology) -> tuple[Diagnostic, ...]:
    """An inconsistent ontology is an error. Unsatisfiable classes and inferred parents are warnings."""
    import owlready2

    path = ontology.files[0]
    if ontology.documents[0].is_ecore:
        return (warning(path, "the reasoner did not run: it reads OWL, and this is Ecore"),)
    if not shutil.which(owlready2.JAVA_EXE):
        return (
            warning(path, "the reasoner did not run: HermiT needs Java", "install Java, and put 'java' on the PATH"),
        )
    axioms = Axioms(ontology.documents)
    world = owlready2.World()
    process_options = owlready2.reasoning._subprocess_kargs  # it has no option for a limit
    process_options["timeout"] = TIME_LIMIT
    try:
        content = "".join(_statements(ontology.documents, find_entities(axioms))).encode()
        merged = world.get_ontology("urn:situate:merged#")
        merged.load(fileobj=BytesIO(content), format="ntriples")
        owlready2.sync_reasoner_hermit(world, debug=0, ignore_unsupported_datatypes=True)
        above: dict[str, set[str]] = defaultdict(set)
        for predicate in (_SUBCLASS, _EQUIVALENT):
            query = f"SELECT (STR(?a) AS ?s) (STR(?b) AS ?o) {{ ?a <{predicate}> ?b FILTER(isIRI(?a) && isIRI(?b)) }}"
            for below, parent in world.sparql(query):
                above[below].add(parent)
    except owlready2.OwlReadyInconsistentOntologyError:
        hint = "Protégé's 'Explain inconsistent ontology' shows the axioms at fault"
        return (Diagnostic("HermiT finds the ontology inconsistent", Place(str(path)), hint),)
    except owlready2.OwlReadyJavaError as error:
        complaint = next((line for line in str(error).splitlines()[1:] if line.strip()), "")
        return (warning(path, f"the reasoner gave no result: {complaint[:400]}"),)
    except subprocess.TimeoutExpired:
        return (warning(path, f"the reasoner gave no result: HermiT was stopped after {TIME_LIMIT} s"),)
    finally:
        del process_options["timeout"]
        world.close()
    return tuple(_findings(ontology.metamodel, above, axioms))


def _address(iri: str) -> str:
    return quote(expanded(iri), ":/?#[]@!$&'()*+,;=%~")


def _statements(documents: Sequence[OntologyDocument], entities: Entities) -> Iterator[str]:
    """The logic alone, as N-Triples. owlready2 would follow imports and run modules that annotations name."""
    declarations = {
        "owl:Class": entities.classes,
        "owl:ObjectProperty": entities.object_properties,
        "owl:DatatypeProperty": entities.data_properties,
        "owl:NamedIndividual": entities.individuals,
    }
    for kind, iris in declarations.items():
        yield from (f"<{_address(iri)}> <{_address('rdf:type')}> <{_address(kind)}> .\n" for iri in sorted(iris))
    properties = entities.object_properties | entities.data_properties
    for number, document in enumerate(documents):
        dropped = set()  # the header, annotations and rules
        for subject, predicate, value in document.triples:
            if predicate == "rdf:type" and (value in _NOT_LOGIC or str(value).startswith("swrl:")):
                dropped.add(subject)
        dropped -= properties | entities.classes
        for triple in document.triples:
            subject, predicate, _ = triple
            is_logic = is_standard(predicate) and predicate not in ("rdfs:label", "rdfs:comment", "owl:imports")
            if subject not in dropped and (is_logic or (predicate in properties and subject in entities.individuals)):
                yield " ".join(_node(node, number) for node in triple) + " .\n"


def _node(node: str | Data, document: int) -> str:
    """As N-Triples has it. Blank nodes belong to one document, so they get its number."""
    if isinstance(node, str):
        return f"_:d{document}n{node[2:].encode().hex()}" if node.startswith("_:") else f"<{_address(node)}>"
    text = str(node.value).lower() if isinstance(node.value, bool) else str(node.value)
    escaped = text.translate({ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n", ord("\r"): "\\r"})
    return f'"{escaped}"' + (f"@{node.language}" if node.language else f"^^<{_address(node.datatype)}>")


def _findings(metamodel: Metamodel, above: dict[str, set[str]], axioms: Axioms) -> Iterator[Diagnostic]:
    names: dict[str, str] = {}  # of the classes, by the addresses that HermiT knows them by
    for name, element in metamodel.classes.items():
        names |= dict.fromkeys(map(_address, element.iris), name)
    for name, element in metamodel.classes.items():
        parents: set[str] = set()
        for iri in element.iris:
            parents.update(above.get(_address(iri), ()))
        if expanded(NOTHING) in parents:
            hint = "Protégé can explain why; or list the class in [ontology] exclude"
            yield warning(axioms.place(element.iris[0]), f"HermiT finds the class '{name}' unsatisfiable", hint)
            continue
        for parent in sorted({names[iri] for iri in parents if iri in names} - metamodel.ancestors(name)):
            hint = "state it in the ontology, if every object of the class is to count as one"
            yield warning(
                axioms.place(element.iris[0]), f"HermiT infers that '{name}' is a subclass of '{parent}'", hint
            )
