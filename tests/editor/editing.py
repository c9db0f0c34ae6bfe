"""A small project, and an editor's view of it without a server. In a text, `§` marks the cursor."""

from situate.editor.documents import Document
from situate.editor.projects import Projects
from tests.projects import write_project

ONTOLOGY = """
:Robot a owl:Class .
:Human a owl:Class ; rdfs:comment "Anybody in the building. See ![x](http://example.org/x.png) <b>now</b>" .
:Child a owl:Class ; rdfs:subClassOf :Human .
:Door a owl:Class .
[] a owl:AllDisjointClasses ; owl:members ( :Robot :Human :Door ) .
:State a rdfs:Datatype ; owl:equivalentClass [ a rdfs:Datatype ; owl:oneOf ( "shut" "ajar" ) ] .
:state a owl:DatatypeProperty ; rdfs:domain :Door ; rdfs:range :State .
:battery a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:double ; rdfs:comment "What is left." .
:guards a owl:ObjectProperty ; rdfs:domain :Human ; rdfs:range :Door .
"""
WORLD = """subject Robot
shape Robot: disc(0.2 m); shape Human: disc(0.2 m); shape Door: box(1 m, 0.1 m)
unit Robot.battery: %
const creep = 0.3 m/s  # slow enough to stop
message seen(who: Human)
message report(state: State, level: %)
action greet(who: Human)
relation near(a: Thing, b: Thing) = distance(a, b) <= 1 m
base for 1 s { robot: Robot }
context Met { robot: Robot; guest: Human; robot near guest }
"""


def write(folder, toml=""):
    return write_project(folder, ONTOLOGY, WORLD, toml)


def opened(path, text, projects=None):
    """The projects, the snapshot, the file and the cursor's offset, with this text unsaved at this path."""
    projects = projects or Projects()
    projects.open(Document(path.as_uri(), text.replace("§", ""), version=1))
    snapshot, file = projects.scenario_file(path.as_uri())
    return projects, snapshot, file, text.find("§")
