"""Projects with any number of request-and-answer requirements, and a controller that answers them all."""

from tests.projects import write_project

TURTLE = """
:Robot a owl:Class . :Crate a owl:Class . :Visitor a owl:Class .
:mode a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:integer .
:weight a owl:DatatypeProperty ; rdfs:domain :Crate ; rdfs:range xsd:integer .
"""
BASE = """
subject Robot
shape Robot: disc(0.2 m)
base for 3 s { robot: Robot }
"""
CONTROLLER = """
class Controller:
    def step(self, observation):
        return {"actions": [{"name": "a" + one["name"][1:], "args": one["args"]} for one in observation["messages"]]}
"""
SETTINGS = '[sut.default]\npython = "controller.py:Controller"\n'

PLAIN = """
message m{i}()
action a{i}()
scenario R{i} {{ trigger {{ E -> SUT: m{i}() }}; assert within {deadline} s {{ SUT -> E: a{i}() }} }}
"""
WITH_NUMBER = """
message m{i}(level: Integer)
action a{i}(level: Integer)
scenario R{i} {{ trigger {{ E -> SUT: m{i}({i}) }}; assert within {deadline} s {{ SUT -> E: a{i}({i}) }} }}
"""
WITH_OBJECT = """
message m{i}(what: Crate)
action a{i}(what: Crate)
scenario R{i} {{
  initial {{ c: Crate; c.weight == {few} }}
  trigger {{ E -> SUT: m{i}(c) }}
  assert within {deadline} s {{ SUT -> E: a{i}(c) }}
}}
"""
IN_A_MODE = """
message m{i}()
action a{i}()
scenario R{i} {{
  initial {{ r: Robot; r.mode == {few} }}
  trigger {{ E -> SUT: m{i}() }}
  assert within {deadline} s {{ SUT -> E: a{i}() }}
}}
"""
PROPERTY = """
message m{i}()
action a{i}()
property R{i}: always (occurs m{i}() implies eventually[0 s, {deadline} s] occurs a{i}())
"""
MIXED = (PLAIN, WITH_NUMBER, WITH_OBJECT, IN_A_MODE, PROPERTY)
DEADLINES = (1, 0.3, 2, 0.5)


def deadline_of(number, kinds):
    return DEADLINES[number % len(DEADLINES)] if len(kinds) > 1 else 1


def model(count, kinds=(PLAIN,)):
    """The kinds take turns. Those in different modes exclude each other."""
    texts = (kinds[i % len(kinds)].format(i=i, deadline=deadline_of(i, kinds), few=i % 3) for i in range(count))
    return BASE + "".join(texts)


def write_many(folder, count, kinds=(PLAIN,), more="", toml="", turtle=""):
    write_project(folder, TURTLE + turtle, model(count, kinds) + more, SETTINGS + toml)
    (folder / "controller.py").write_text(CONTROLLER, encoding="utf-8")
    return folder
