"""A small domain for the oracle's tests, a short way to write its traces, and random requirements and traces."""

import json
from functools import cache

from situate.base.diagnostic import InputError
from situate.model import trace as t
from situate.oracle.judge import judge
from tests.projects import specification

TURTLE = """
:Robot a owl:Class . :Being a owl:Class ; owl:disjointWith :Robot . :Crate a owl:Class .
:Human a owl:Class ; rdfs:subClassOf :Being . :Animal a owl:Class ; rdfs:subClassOf :Being ; owl:disjointWith :Human .
:follows a owl:ObjectProperty ; rdfs:domain :Robot ; rdfs:range :Being .
:age a owl:DatatypeProperty ; rdfs:domain :Being ; rdfs:range xsd:nonNegativeInteger .
:lit a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:boolean .
:mode a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range [ a rdfs:Datatype ; owl:oneOf ("idle" "busy") ] .
"""

VOCABULARY = """
shape Crate: box(1 m .. 2 m, 1 m)
relation nearBy(a: Thing, b: Thing) = distance(a, b) <= 1.5 m
message seen(who: Being); message lost(who: Being); message reset(); message order(number: Integer)
action alert(who: Being); action stop(); action done(number: Integer); action drive(v: m/s)
"""

START = "0 +r Robot x=0 y=0 speed=0; 0 +h Human x=1 y=0"
_PARAMETERS = {"seen": "who", "lost": "who", "alert": "who", "order": "number", "done": "number", "drive": "v"}


@cache
def home(scn):
    return specification(TURTLE, VOCABULARY + scn)


def _value(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


def records(text):
    """`0 +r Robot x=0; 1 r x=2; 1 seen(h); 2 -h; 3 r follows h; 4 r !follows h; 9 end`."""
    for time, word, *rest in (line.split() for line in text.split(";") if line.strip()):
        time, values = float(time), {name: _value(v) for name, _, v in (one.partition("=") for one in rest) if v}
        if word == "end":
            yield t.End(time)
        elif word[0] in "+-":
            yield t.Appeared(time, word[1:], rest[0], values) if word[0] == "+" else t.Disappeared(time, word[1:])
        elif word.endswith(")"):
            name, argument = word[:-1].split("(")
            args = {_PARAMETERS[name]: _value(argument)} if argument else {}
            yield t.Message(time, name, args, values.get("from"), values.get("to"))
        elif rest and not values:
            yield (t.LinkBroken if rest[0][0] == "!" else t.LinkMade)(time, word, rest[0].lstrip("!"), rest[1])
        else:
            yield t.Changed(time, word, values)


def judged(scn, trace, start=START, **header):
    return judge(home(scn), [t.Header(version=1, **header), *records(f"{start}; {trace}")])


def outcome(scn, trace, start=START, **header):
    """For the one requirement: `verdict passed failed open`."""
    (one,) = judged(scn, trace, start, **header).requirements.values()
    return f"{one.verdict} {one.passed} {one.failed} {one.open}"


def random_trace(random):
    lines, present, time = [], set(), 0
    types = {"r": "Robot", "h": "Human", "k": "Human", "a": "Animal"}
    busy = random.choice([0.2, 0.6, 0.9])
    for step in range(random.randint(6, 34)):
        time += random.choice([0, 0, 1, 1, 1, 2, 5]) / 2 if step > 2 else 0
        id, being = "rhk"[step] if step < random.choice([2, 3]) else random.choice("rrrhhka"), random.choice("hhka")
        values = f"x={random.choice([0, 1, 3, 4.5])} speed={random.choice([0, 0.5, 1, 2])}"
        if step > 2 and random.random() < busy:
            number = random.randint(1, 2)
            names = [f"seen({being})", f"alert({being})"] * 2 + [f"lost({being})", "stop()", "reset()"]
            lines.append(f"{time} {random.choice([*names, f'order({number})', f'done({number})'])} from={id}")
        elif id not in present:
            present.add(id)
            lines.append(f"{time} +{id} {types[id]} y=0 {values}")
        elif random.random() < 0.12:
            present.remove(id)
            lines.append(f"{time} -{id}")
        elif random.random() < 0.2 and {"r", being} <= present:
            lines.append(f"{time} r {random.choice(['follows', 'follows', '!follows'])} {being}")
        else:
            lines.append(f"{time} {id} {values}")
    lines += [f"{time + random.choice([0, 1, 9])} end"] * (random.random() < 0.7)
    header = [t.Header(version=1, until=time // 2)] * (random.random() < 0.15)
    return [*header, *records(";".join(lines))]


def _condition(random, beings):
    options = ["r.speed > 0.5 m/s", "r.speed <= 0 m/s", "r.x < 2 m", "exists { z: Human; z.speed >= 1 m/s }"]
    for b in beings:
        options += [f"r nearBy {b}", f"not (r nearBy {b})", f"present({b})", f"r follows {b}", f"{b}.speed < 1 m/s"]
    return random.choice(options)


def _duration(random):
    return f"{random.choice([0, 0.5, 1, 1, 2, 3])} s"


def _steps(random, beings, depth, names):
    steps, beings = [], list(beings)
    for _ in range(random.choice([1, 1, 2, 2, 3] if depth == 2 else [1, 1, 1, 2])):

        def block(beings=beings):
            return f"{{ {_steps(random, beings, depth - 1, names)[0]} }}"

        b, condition = random.choice([*beings, *beings, "_"]), _condition(random, beings)
        kind, new = random.randrange(22 if depth else 11), f"v{next(names)}"
        if kind < 11:
            signal = random.choice([f"seen({b})", f"alert({b})", f"lost({b})", "stop()", "reset()"])
            plain = [f"A -> B: {signal}"] * 4 + [f"interim {{ {condition} }}"] * 2
            plain += [f"r -> B: {signal} where {condition}", f"A -> B: order({new}); B -> A: done({new})"]
            plain += [f"let {new} = r.x; interim {{ r.x > {new} }}", f"A -> B: seen({new}: Being)"]
            steps.append([*plain, f"interim {{ {new}: Human; r nearBy {new} }}"][kind])
            beings += [new] * (kind > 8)
            continue
        guard = random.choice(["", f"[{condition}]"])
        forms = ["neg {0}", "neg {0}", "neg for {2} {0}", "alt {3} {0} else {1}", "alt {3} {0} else {1}", "opt {3} {0}"]
        forms += ["hold {{ {4} }} for {2}", "hold {{ {4} }} until {0}", "par {0} and {1}", "loop 1 .. 2 {0}"]
        forms += ["consider(stop, alert) {0}"]
        text = forms[kind - 11].format(block(), block(), _duration(random), guard, condition)
        steps.append("A -> B: stop()" if "par " in text and kind == 21 else text)
    return "; ".join(steps), beings


def random_scenario(random):
    while True:
        names, beings = iter(range(1000)), ["b"] * (random.random() < 0.7)
        initial = [
            "r: Robot",
            *(f"{b}: Being" for b in beings),
            *[_condition(random, beings)] * (random.random() < 0.4),
        ]
        limits = f"within {_duration(random)} " * (random.random() < 0.2)
        limits += f"while {{ {_condition(random, beings)} }}" * (random.random() < 0.2)
        steps, later = _steps(random, beings, random.choice([0, 0, 1, 2]), names)
        trigger, beings = (f"trigger {limits} {{ {steps} }}", later) if random.random() < 0.85 else ("", beings)
        steps, beings = _steps(random, beings, random.choice([0, 1, 2, 2]), names)
        steps += f"; final {{ {_condition(random, beings)} }}" * (random.random() < 0.2)
        deadline = f"within {_duration(random)}" * (random.random() < 0.8)
        text = f"scenario S {{ initial {{ {'; '.join(initial)} }}; {trigger}; assert {deadline} {{ {steps} }} }}"
        try:
            return home(text) and text
        except InputError:
            continue


def random_ban(random):
    """A scenario that is all about a `neg` with several steps, in its assert part or in its trigger."""
    while True:
        names, beings = iter(range(1000)), ["b"] * (random.random() < 0.5)
        initial = "; ".join(["r: Robot", *(f"{b}: Being" for b in beings)])
        first, later = _steps(random, beings, 0, names)
        rest = _steps(random, later, 1, names)[0]
        ban = f"neg {{ {first}; {rest} }}" if later != beings or random.random() < 0.7 else f"neg {{ {rest} }}"
        parts = random.choice(
            [
                f"assert {{ {ban} }}",
                f"trigger {{ A -> B: seen(_) }}; assert {random.choice(['', 'within 3 s'])} {{ {ban} }}",
                f"trigger {{ A -> B: seen(_); {ban}; A -> B: alert(_) }}; assert within 1 s {{ B -> A: stop() }}",
            ]
        )
        text = f"scenario S {{ initial {{ {initial} }}; {parts} }}"
        try:
            return home(text) and text
        except InputError:
            continue
