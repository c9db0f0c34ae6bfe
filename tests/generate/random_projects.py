"""Small random projects whose conditions share few values and bounds, so that many goals are close to a proof."""

from random import Random

from tests.projects import write_project

CLASSES = """
:Robot a owl:Class . :Person a owl:Class . :Door a owl:Class . :Guest a owl:Class ; rdfs:subClassOf :Person .
:open a owl:DatatypeProperty ; rdfs:domain :Door ; rdfs:range xsd:boolean .
:age a owl:DatatypeProperty ; rdfs:domain :Person ; rdfs:range xsd:nonNegativeInteger .
:serves a owl:ObjectProperty ; rdfs:domain :Door ; rdfs:range :Person .
"""
VOCABULARY = """
subject Robot
shape Robot: disc(0.2 m)
shape Person: disc(0.2 m)
shape Door: point
message call(who: Person)
action ack()
"""
CONTROLLER = """
import random

class Controller:
    def step(self, observation):
        if round(observation["t"] * 10) % 8 == 0:
            self.command = {"speed": random.choice([1, 1, -1, 0]), "turn": random.choice([0, 0, 1])}
        return {"command": self.command, "actions": [{"name": "ack"}] if random.random() < 0.15 else []}
"""
SETTINGS = '[sut.default]\npython = "controller.py:Controller"\n'

CONSTRAINTS = [
    "count { r: Robot } == 1",
    "count { p: Person } <= 2",
    "exists { p: Person }",
    "not exists { g: Guest }",
    "not exists { p: Person; p.age > 5 }",
    "not exists { g: Guest; g.age < 2 }",
    "not exists { d: Door; p: Person; d serves p; d.open }",
    "not exists { r: Robot; abs(r.x) > 0.5 m }",
    "not exists { r: Robot; r.speed > 0.5 m/s }",
    "not exists { r: Robot; p: Person; distance(r, p) < 1 m }",
    "not gate.open",
]
STARTS = ["host.age == 3", "not exists { g: Guest }", "host at (1.5 m, 0 m, 0 deg)"]
EVENTS = [
    "disappear host",
    "disappear other",
    "disappear gate",
    "change gate.open to true",
    "change gate.open to false",
    "change host.age to 7",
    "change other.age to 1",
    "unlink gate serves keeper",
    "link gate serves host",
    "link gate serves other",
    "move host to (0.5 m, 0.6 m)",
    "send call(host)",
    "send call(keeper)",
    "send call(other)",
]
ABOUT_ANYONE = [
    "gate.open",
    "gate serves keeper",
    "keeper.age == 4",
    "exists { q: Person }",
    "exists { g: Guest }",
    "count { q: Person; gate serves q } > 1",
    "exists { q: Person; q.age > 5 }",
]
ABOUT_THE_ROBOT = ["abs(r.x) > 0.5 m", "r.speed > 0.5 m/s", "r.x == 0 m"]
ABOUT_A_PERSON = [
    "p.age > 5",
    "p.age >= 0",
    "p.age < 0",
    "p.age == 3",
    "p is Guest",
    "gate serves p",
    "distance(r, p) < 1 m",
]


def random_project(folder, seed):
    random = Random(seed)
    facts = f":keeper a owl:NamedIndividual, :Person ; :age 4 .\n:gate a owl:NamedIndividual, :Door ; {_gate(random)} ."
    if random.random() < 0.5:
        facts += "\n:serves a owl:FunctionalProperty ."
    lines = [VOCABULARY]
    for number, condition in enumerate(random.sample(CONSTRAINTS, random.randint(1, 3))):
        lines.append(f"{random.choice(['hard constraint', 'constraint'])} C{number}: {condition}")
    starts = ["robot at (0 m, 0 m, 0 deg)", *random.sample(STARTS, random.randint(0, 2))]
    lines.append(f"base for 2.5 s {{ robot: Robot; host: Person; {'; '.join(starts)} }}")
    lines += [_scenario(random, f"S{number}") for number in range(2)]
    lines += [_property(random, f"P{number}") for number in range(2)]
    lines.append(_criterion(random))
    lines += [_test(random, f"T{number}") for number in range(3)]
    write_project(folder, CLASSES + facts, "\n".join(lines), SETTINGS)
    (folder / "controller.py").write_text(CONTROLLER)
    return folder


def _gate(random):
    return random.choice([":open false", ":open false ; :serves :keeper", ":open true ; :serves :keeper"])


def _atom(random, atoms):
    atom = random.choice(atoms)
    return f"not ({atom})" if random.random() < 0.4 else atom


def _condition(random, atoms):
    if random.random() < 0.65:
        return _atom(random, atoms)
    return f"({_atom(random, atoms)} {random.choice(['and', 'or', 'or'])} {_atom(random, atoms)})"


def _scope(random):
    """The declarations, and the atoms that can be used with them."""
    if random.random() < 0.5:
        return "r: Robot", ABOUT_ANYONE + ABOUT_THE_ROBOT
    return "r: Robot; p: Person", ABOUT_ANYONE + ABOUT_THE_ROBOT + 2 * ABOUT_A_PERSON


def _scenario(random, name):
    variables, atoms = _scope(random)
    pool = random.sample(atoms, 3)

    def state():
        return f"{{ {_condition(random, pool)} }}"

    def choice():
        return f"alt {{ interim {state()} }} else {{ interim {state()} }}"

    triggers = [
        "",
        f"trigger {{ interim {state()} }}",
        f"trigger {{ Env -> SUT: call(_); interim {state()} }}",
        f"trigger {{ Env -> SUT: call(c: Person); interim {{ not (c.age >= 0) or {_atom(random, pool)} }} }}",
        f"trigger {{ Env -> SUT: call({'p' if 'p:' in variables else '_'}) }}",
        f"trigger {{ {choice()}; {choice()} }}",
        f"trigger {{ interim {state()}; neg for 0.3 s {{ {choice()} }} }}",
        f"trigger {{ SUT -> Env: ack(); par {{ interim {state()} }} and {{ interim {state()} }} }}",
    ]
    demands = [
        "SUT -> Env: ack()",
        f"interim {state()}",
        f"final {state()}",
        f"neg {{ interim {state()} }}",
        f"hold {state()} for {random.choice([0.2, 2])} s; interim {state()}",
    ]
    initial = f"initial {{ {variables}; {random.choice(['true', _condition(random, pool)])} }}"
    assertion = f"assert within 0.5 s {{ {random.choice(demands)} }}"
    return "\n".join([f"scenario {name} {{", initial, random.choice(triggers), assertion, "}"])


def _property(random, name):
    variables, atoms = _scope(random)
    pool = random.sample(atoms, 2)
    operators = [
        "",
        "",
        "eventually [0 s, 0.5 s]",
        "eventually [0.2 s, 0.5 s]",
        "once [0 s, 1 s]",
        "historically [0 s, 1 s]",
    ]
    demand = f"{random.choice(operators)} ({_condition(random, pool)})"
    if "p:" in variables and random.random() < 0.3:
        demand = f"({demand} {random.choice(['and', 'or'])} not occurs call(p))"
    elif random.random() < 0.3:
        inner = _condition(random, ["w.age > 5", "w.age >= 0", "w.age < 0", "w is Guest", "occurs call(w)"])
        demand = f"{random.choice(['', 'not'])} exists {{ w: Person; {random.choice(operators)} ({inner}) }}"
    body = random.choice(
        [demand, f"{demand} implies {_atom(random, pool)}", f"{_condition(random, pool)} implies {demand}"]
    )
    return f"property {name} for {{ {variables} }}: always ({body})"


def _criterion(random):
    factors = ["bins(r.x, -3 m, -0.6 m, 0.6 m, 3 m)", "bins(p.age, 0, 3, 4, 6, 9)", "type(p)"]
    factors += [f"{{ {atom} }}" for atom in random.sample(ABOUT_ANYONE + ABOUT_A_PERSON, 3)]
    return f"criterion Boxes for {{ r: Robot; p: Person }}: {' + '.join(random.sample(factors, 4))}"


def _test(random, name):
    events = random.sample(EVENTS, 6)
    if random.random() < 0.3:
        events[0] = "appear other"
    timed = [f"at {0.3 * (index + 1):.1f} s: {event}" for index, event in enumerate(events)]
    return f"test {name} {{ other: Person; has(gate.open); has(keeper.age); {'; '.join(timed)} }}"
