"""Random properties and traces, and the ways to alter a trace that must not alter a verdict."""

import os
from random import Random

from msgspec.structs import replace

from situate.model import trace as t
from tests.oracle.home import records

ROUNDS = int(os.environ.get("SITUATE_ROUNDS", "1"))
SEED = int(os.environ.get("SITUATE_SEED", "0"))

_TIMED = ["always", "eventually", "historically", "once"]
_TYPES = {"r": "Robot", "h": "Human", "k": "Human", "a": "Animal"}


def _condition(random, beings):
    options = ["r.speed > 0.5 m/s", "r.speed <= 0 m/s", "r.x < 2 m", "exists { z: Human; z.speed >= 1 m/s }"]
    for b in beings:
        options += [f"r nearBy {b}", f"not (r nearBy {b})", f"present({b})", f"r follows {b}", f"{b}.speed < 1 m/s"]
    return random.choice(options)


def _message(random, beings):
    whom = random.choice([*beings, *beings, "_", "y: Being", "y: Human"])
    return random.choice(["occurs stop()", f"occurs seen({whom})", f"occurs alert({whom})"])


def _interval(random):
    if random.random() < 0.35:
        return ""
    soonest = random.choice([0, 0, 0, 0.5, 1, 1.25])
    return f"[{soonest} s, {soonest + random.choice([0, 0.5, 1, 2.25, 4])} s]"


def _formula(random, beings, depth, words):
    if depth == 0 or random.random() < 0.15:
        return _message(random, beings) if random.random() < 0.3 else _condition(random, beings)
    word = random.choice(words)
    if word == "exists":
        new = f"v{depth}"
        body = _formula(random, [new, new, *beings], depth - 1, words)
        return f"exists {{ {new}: {random.choice(['Being', 'Human'])}; ({body}) }}"
    one = f"({_formula(random, beings, depth - 1, words)})"
    interval = _interval(random) if word in (*_TIMED, "until", "since") else ""
    if word in ("until", "since", "and", "or", "implies"):
        return f"{one} {word} {interval} ({_formula(random, beings, depth - 1, words)})"
    return f"{word} {interval} {one}"


def random_property(random, *, counts_records=True):
    words = [*_TIMED, "until", "since", "not", "and", "or", "implies", "exists"]
    words += ["next", "previous"] if counts_records else []
    beings = random.choice([[], [], ["b"], ["b"], ["b"], ["b", "c"]])
    scope = ["r: Robot", *(f"{b}: Being" for b in beings)]
    if random.random() < 0.3:
        scope.append(_condition(random, beings))
    antecedent = _formula(random, beings, random.choice([0, 0, 1, 2]), words)
    demand = _formula(random, beings, random.randint(1, 3), words)
    always = f"always {_interval(random)}" if random.random() < 0.3 else "always"
    formula = random.choice([f"{always} (({antecedent}) implies ({demand}))", f"{always} ({demand})", demand])
    if random.random() < 0.15:
        ask, answer = (random.choice([*beings, *beings, "_"]) for _ in range(2))
        formula = f"always (occurs seen({ask}) implies eventually {_interval(random)} occurs alert({answer}))"
    return f"property P for {{ {'; '.join(scope)} }}: {formula}"


def random_trace(random):
    """A log of changes. Objects come and go, and messages name them whether or not they are there."""
    lines, present, time = [], set(), 0
    busy = random.choice([0.1, 0.3, 0.7])
    for step in range(random.randint(6, 34)):
        if step > 2:
            time += random.choice([0, 0, 1, 1, 1, 2, 5]) / 2
        id = "rhk"[step] if step < random.choice([2, 3]) else random.choice("rrrhhka")
        being = random.choice("hhka")
        values = f"x={random.choice([0, 1, 3, 4.5])} speed={random.choice([0, 0.5, 1, 2])}"
        if step > 2 and random.random() < busy:
            lines.append(f"{time} {random.choice([f'seen({being})', f'alert({being})', 'stop()', 'reset()'])}")
        elif id not in present:
            present.add(id)
            lines.append(f"{time} +{id} {_TYPES[id]} y=0 {values}")
        elif random.random() < 0.2:
            present.remove(id)
            lines.append(f"{time} -{id}")
        elif random.random() < 0.2 and {"r", being} <= present:
            lines.append(f"{time} r {random.choice(['follows', 'follows', '!follows'])} {being}")
        else:
            lines.append(f"{time} {id} {values}")
    if random.random() < 0.7:
        lines.append(f"{time + random.choice([0, 1, 9])} end")
    until = time // 2 if random.random() < 0.25 else None
    return [t.Header(version=1, until=until), *records(";".join(lines))]


def cases(count, traces, **options):
    """So many properties for each round, each with so many traces."""
    for seed in range(SEED * count, (SEED + ROUNDS) * count):
        random = Random(seed)
        text = random_property(random, **options)
        for _ in range(traces):
            yield text, random_trace(random), random


def resampled(trace, hertz):
    """The same behaviour, with every present object's values also recorded at a fixed rate."""
    header, *rest = trace
    result, values, sample = [header], {}, 0
    for record in rest:
        while sample / hertz < record.t:
            result += [t.Changed(sample / hertz, id, dict(own)) for id, own in values.items()]
            sample += 1
        result.append(record)
        if isinstance(record, t.Appeared | t.Changed):
            values.setdefault(record.id, {}).update(record.values)
        elif isinstance(record, t.Disappeared):
            del values[record.id]
    return result


def shifted(trace, seconds):
    header, *rest = trace
    until = None if header.until is None else header.until + seconds
    return [replace(header, until=until), *(replace(record, t=record.t + seconds) for record in rest)]


def with_gaps(trace, random):
    """Some of the speeds are missing."""
    result = []
    for record in trace:
        if isinstance(record, t.Appeared | t.Changed) and random.random() < 0.2:
            record = replace(record, values={**record.values, "speed": None})
        result.append(record)
    return result


def with_doubts(trace, random):
    """Some messages are misspelt, or lack their arguments, or the trace says now and then that it cannot show all."""
    header, *rest = trace
    result, kind = [header], random.choice(["misspelt", "bare", "unrecorded"])
    for record in rest:
        is_hit = random.random() < 0.25
        if is_hit and kind == "unrecorded":
            names = random.sample(["alert", "seen", "follows", "Animal", "Human"], random.choice([0, 1, 2]))
            result.append(t.Unrecorded(record.t, tuple(names)))
        elif is_hit and isinstance(record, t.Message):
            record = replace(record, args={}) if kind == "bare" else replace(record, name=record.name.title())
        result.append(record)
    return result
