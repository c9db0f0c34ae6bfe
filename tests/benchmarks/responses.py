"""File to verdict for "each request is answered within 100", beside Reelay's Python API.

python -m tests.benchmarks.responses PEER_PYTHON [EVENTS]

The peer's interpreter needs `reelay` and `msgspec`. Each side reads the same events from its own JSON Lines file with
msgspec, one event for each unit of time, and has to find the one request that is answered late. Times are CPU times of
the whole process, the best of several turns. From the second turn on, situate finds the model in its cache.
"""

import json
import sys
import tempfile
from pathlib import Path
from random import Random

from tests.benchmarks.processes import evaluated, timed
from tests.projects import write_project

SIGNALS = "message request(client: Client)\naction answer(client: Client)\n"
FORMS = {
    "scenario": "scenario R { initial { c: Client }; trigger { A -> B: request(c) }\n"
    "assert within 100 s { B -> A: answer(c) } }",
    "property": "property R for { c: Client }:\n"
    "always (occurs request(c) implies eventually [0 s, 100 s] occurs answer(c))",
}

# With one object, Reelay gets plain propositions, which are its fastest form.
PATTERNS = {
    False: "not ((not {answer}) since[100:] {request})",
    True: "forall[c]. not ((not {answer: *c}) since[100:] {request: *c})",
}
PEER = """
import sys, msgspec, reelay
decode, failed = msgspec.json.Decoder().decode_lines, False
update = reelay.discrete_timed_monitor(pattern=sys.argv[2], condense=True).update
with open(sys.argv[1], "rb") as file:
    while text := file.read(1 << 16) + file.readline():
        for event in decode(text):
            if (verdict := update(event)) and not verdict["value"]:
                failed = True
print(failed)
"""


def events(count, objects):
    """Up to 20 requests wait at once, and are answered in turn. One in the middle waits for more than 100."""
    random, waiting, late = Random(0), [], None
    for now in range(count):
        if now >= count // 2 and late is None and waiting:
            late = now
        if late is not None and now <= late + 100:
            yield now, "idle", 0
        elif waiting and (len(waiting) == min(objects, 20) or random.random() < 0.5 or now > count - 50):
            yield now, "answer", waiting.pop(0)
        elif now < count - 50:
            while (client := random.randrange(objects)) in waiting:
                pass
            waiting.append(client)
            yield now, "request", client


def write_traces(folder, count, objects):
    with (folder / "ours.jsonl").open("w") as ours, (folder / "peer.jsonl").open("w") as peer:
        for client in range(objects):
            print(json.dumps({"t": 0, "kind": "appear", "id": f"c{client}", "type": "Client"}), file=ours)
        for now, name, client in events(count, objects):
            if name != "idle":
                print(
                    json.dumps({"t": now, "kind": "message", "name": name, "args": {"client": f"c{client}"}}), file=ours
                )
            plain = {"request": name == "request", "answer": name == "answer"}
            named = {"request": "", "answer": "", name: f"c{client}"}
            print(json.dumps(plain if objects == 1 else named), file=peer)
        print(json.dumps({"t": count + 100, "kind": "end"}), file=ours)


def ours(folder, form):
    finished, requirements = evaluated(folder / form, folder / "ours.jsonl")
    assert requirements["R"]["verdict"] == "violated"
    return finished.seconds


def peer(folder, python, objects):
    finished = timed(python, "-c", PEER, folder / "peer.jsonl", PATTERNS[objects > 1])
    assert finished.output == "True\n"
    return finished.seconds


def main(python, count="1000000"):
    for objects, repeats in (1, 7), (1000, 3):
        with tempfile.TemporaryDirectory() as name:
            write_traces(folder := Path(name), int(count), objects)
            for form, text in FORMS.items():
                write_project(folder / form, ":Client a owl:Class .", SIGNALS + text)
            rounds = [[peer(folder, python, objects), *(ours(folder, form) for form in FORMS)] for _ in range(repeats)]
        theirs, *own = map(min, zip(*rounds, strict=True))
        shown = (
            f"{form} {seconds:.2f} s ({theirs / seconds:.1f} times as fast)"
            for form, seconds in zip(FORMS, own, strict=True)
        )
        print(f"{objects} objects: Reelay {theirs:.2f} s, {', '.join(shown)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
