"""How the cost of judging properties grows: with the trace, with the windows, and with the objects that pass through.

python -m tests.benchmarks.windows

Each row is judged at two sizes, each in a process of its own. The ratios are those of the larger to the smaller.
"""

import math
import resource
import time
from concurrent.futures import ProcessPoolExecutor

from situate.model.trace import Appeared, Changed, Disappeared, End
from situate.oracle.judge import judge
from tests.projects import specification

TURTLE = """
:Robot a owl:Class . :Person a owl:Class .
:load a owl:DatatypeProperty ; rdfs:domain :Robot ; rdfs:range xsd:double .
"""

NESTED = [
    "eventually [0 s, {long} s] (always [0 s, {short} s] {low} or {high} until [{short} s, {long} s] {low})",
    "once [0 s, {long} s] (historically [0 s, {short} s] {high} and eventually [0 s, {short} s] {low})",
    "({high} since [0 s, {long} s] {low}) until [0 s, {long} s] always [0 s, {short} s] {low}",
    "eventually [0 s, {long} s] always [0 s, {short} s] eventually {low}",
]

PASSING = """
property Timed for { a: Person; b: Person }:
  always (distance(a, b) < 0.3 m implies once [0 s, 1 s] distance(a, b) > 2 m)
property Untimed for { a: Person; b: Person }: always (distance(a, b) < 0.3 m implies once distance(a, b) > 2 m)
property Anybody: always not exists { a: Person; historically [0 s, 5 s] a.x > 9 m }
"""


def nested(seconds, window):
    """Twenty properties on one signal at 100 Hz."""
    lines = []
    for number in range(20):
        limits = {"low": f"r.load < {0.3 + number / 50}", "high": f"r.load > {0.05 + number / 100}"}
        demand = NESTED[number % 4].format(long=window, short=window / 4, **limits)
        lines.append(f"property P{number} for {{ r: Robot }}: always (r.load > 0.5 implies ({demand}))")

    def records():
        yield Appeared(0, "r", "Robot", {"load": 0.0})
        for step in range(1, seconds * 100):
            yield Changed(step / 100, "r", {"load": round(math.sin(step / 150) ** 2, 4)})
        yield End(seconds)

    return "\n".join(lines), records()


def passing(people):
    """One person comes each second, and stays for two."""

    def records():
        for second in range(people):
            yield Appeared(second + 0.1, f"p{second}", "Person", {"x": 5.0 * (second % 2), "y": 0.0})
            yield Changed(second + 0.5, f"p{second}", {"y": 1.0})
            if second:
                yield Disappeared(second + 0.9, f"p{second - 1}")
        yield End(people + 9)

    return PASSING, records()


def measure(work, *size):
    text, records = work(*size)
    model = specification(TURTLE, text)
    start = time.process_time()
    judge(model, records)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def compare(title, smaller, larger):
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        (seconds, memory), (more_seconds, more_memory) = (
            pool.submit(measure, *one).result() for one in (smaller, larger)
        )
    print(
        f"{title}: {seconds:.2f} s to {more_seconds:.2f} s of CPU ({more_seconds / seconds:.1f} times), "
        f"{memory:.0f} MB to {more_memory:.0f} MB ({more_memory / memory:.2f} times)"
    )


if __name__ == "__main__":
    compare("20 nested properties, 40 s to 400 s", (nested, 40, 4), (nested, 400, 4))
    compare("The same on 200 s, windows of 2 s to 20 s", (nested, 200, 2), (nested, 200, 20))
    compare("Pairs of 1,000 to 10,000 people who pass", (passing, 1000), (passing, 10_000))
