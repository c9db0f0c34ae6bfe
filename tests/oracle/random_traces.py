"""Random traces, and the ways to alter a trace that must not alter a verdict.

SITUATE_ROUNDS multiplies the number of cases, and SITUATE_SEED chooses other ones.
"""

import os

from msgspec.structs import replace

from situate.model import trace as t
from tests.oracle.home import records

ROUNDS = int(os.environ.get("SITUATE_ROUNDS", "1"))
SEED = int(os.environ.get("SITUATE_SEED", "0"))

_TYPES = {"r": "Robot", "h": "Human", "k": "Human", "a": "Animal"}


def trace_for_properties(random):
    """Mostly changes of values."""

    def message(sender, being):
        return random.choice([f"seen({being})", f"alert({being})", "stop()", "reset()"])

    body, last_time = _random_records(random, message, message_share=random.choice([0.1, 0.3, 0.7]), leave_share=0.2)
    until = last_time // 2 if random.random() < 0.25 else None
    return [t.Header(version=1, until=until), *body]


def trace_for_scenarios(random):
    """Mostly messages, which have senders. Only some of these traces have a header."""

    def message(sender, being):
        number = random.randint(1, 2)
        calls = [f"seen({being})", f"alert({being})"] * 2
        calls += [f"lost({being})", "stop()", "reset()", f"order({number})", f"done({number})"]
        return f"{random.choice(calls)} from={sender}"

    body, last_time = _random_records(random, message, message_share=random.choice([0.2, 0.6, 0.9]), leave_share=0.12)
    return [t.Header(version=1, until=last_time // 2), *body] if random.random() < 0.15 else body


def _random_records(random, message, *, message_share, leave_share):
    """A log of changes. Objects come and go, and messages name them whether or not they are there."""
    lines, present, time = [], set(), 0
    for step in range(random.randint(6, 34)):
        if step > 2:
            time += random.choice([0, 0, 1, 1, 1, 2, 5]) / 2
        id = "rhk"[step] if step < random.choice([2, 3]) else random.choice("rrrhhka")
        being = random.choice("hhka")
        values = f"x={random.choice([0, 1, 3, 4.5])} speed={random.choice([0, 0.5, 1, 2])}"
        if step > 2 and random.random() < message_share:
            lines.append(f"{time} {message(id, being)}")
        elif id not in present:
            present.add(id)
            lines.append(f"{time} +{id} {_TYPES[id]} y=0 {values}")
        elif random.random() < leave_share:
            present.remove(id)
            lines.append(f"{time} -{id}")
        elif random.random() < 0.2 and {"r", being} <= present:
            lines.append(f"{time} r {random.choice(['follows', 'follows', '!follows'])} {being}")
        else:
            lines.append(f"{time} {id} {values}")
    if random.random() < 0.7:
        lines.append(f"{time + random.choice([0, 1, 9])} end")
    return list(records(";".join(lines))), time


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
