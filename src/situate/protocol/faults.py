"""Invalid inputs: broken structure, extreme values and wrong timing."""

import json
from collections.abc import Iterator, Sequence
from itertools import pairwise

from situate.protocol.colours import BOOLEAN, Sort
from situate.protocol.sequence import Malformed, Step, Wait
from situate.protocol.system import Letter

_LATE = 600  # seconds
_LONG = 10_000  # characters


def line_of(name: object, module: str, arguments: object) -> str:
    return json.dumps({"kind": "message", "name": name, "to": module, "args": arguments})


def broken_structure(samples: Sequence[Letter]) -> Iterator[Malformed]:
    """`samples` has a valid message for each input port."""
    first = samples[0]
    whole = line_of(first.port.name, first.port.module, first.arguments)
    unknown = max((sample.port.name for sample in samples), key=len) + "?"
    yield Malformed("an empty line", "")
    yield Malformed("a line cut short", whole[: len(whole) // 2])
    yield Malformed("a list for a message", f"[{whole}]")
    yield Malformed("deep nesting", "[" * (_LONG // 2))
    yield Malformed("no name", json.dumps({"kind": "message", "to": first.port.module, "args": first.arguments}))
    yield Malformed("an unknown name", line_of(unknown, first.port.module, {}))
    for sample in samples:
        yield _spoilt(sample, "with null for its arguments", None)
        yield _spoilt(sample, "with a spare argument", {**sample.arguments, "spare?": 0})
        for field, value in sample.arguments.items():
            others = {name: other for name, other in sample.arguments.items() if name != field}
            yield _spoilt(sample, f"without {field}", others)
            wrong = 0 if isinstance(value, str) else json.dumps(value)
            yield _spoilt(sample, f"with {field} of the wrong type", {**sample.arguments, field: wrong})


def extreme_values(samples: Sequence[Letter]) -> Iterator[Malformed]:
    for sample in samples:
        for field, sort in sample.port.sort.leaves():
            for words, value in _extremes(sort).items():
                yield _spoilt(sample, f"with {field} {words}", {**sample.arguments, field: value})


def wrong_timing(past: Sequence[Letter], due: Sequence[Letter], samples: Sequence[Letter]) -> Iterator[list[Step]]:
    """`past` are the inputs so far, and `due` those that the partners would send next."""
    for letter in samples:
        if not due or letter != due[0]:
            yield [letter.as_step(f"{letter.port.name} early")]
    # The first input comes again when the conversation has moved on, or else the next one comes after a long wait.
    if len(past) > 1 or due:
        letter = past[0] if len(past) > 1 else due[0]
        yield [Wait(_LATE), letter.as_step(f"{letter.port.name} late")]
    if past:
        yield [past[-1].as_step(f"{past[-1].port.name} repeated")]
    elif due:
        yield [due[0].as_step(), due[0].as_step(f"{due[0].port.name} repeated")]
    for index, (first, second) in enumerate(pairwise(due)):
        if first != second:
            swapped = (letter.as_step(f"{second.port.name} out of order") for letter in (second, first))
            yield [*map(Letter.as_step, due[:index]), *swapped]


def _spoilt(sample: Letter, words: str, arguments: object) -> Malformed:
    port = sample.port
    return Malformed(f"{port.name} {words}", line_of(port.name, port.module, arguments), port.name, port.module)


def _extremes(sort: Sort) -> dict[str, object]:
    values = sort.values
    if isinstance(values, range):
        return {
            "just too low": values.start - 1,
            "just too high": values.stop,
            "huge": 2**64,
            "hugely negative": -(2**64),
            "a fraction": values.start + 0.5,
        }
    if sort == BOOLEAN:
        return {"neither true nor false": 2}
    return {"unknown": "?".join(map(str, sort))[:20] + "?", "very long": "?" * _LONG}
