"""How the cost of converting an ontology grows: 10,000 classes against 1,000. The aim is at most 15 times.

python -m tests.benchmarks.ontology
"""

import json
import random
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import rdflib

from situate.commands.metamodel import make_metamodel
from tests.projects import PREFIXES

SIZES = (1_000, 10_000)


def ontology(size):
    """A random tree with some second parents, labels, properties, restrictions, definitions and disjointness."""
    rng, lines = random.Random(0), [PREFIXES, ":C0 a owl:Class ."]
    for n in range(1, size):
        parents = {f":C{rng.randrange(n)}" for _ in range(1 + (n % 20 == 0))}
        lines.append(f':C{n} a owl:Class ; rdfs:label "class {n}" ; rdfs:subClassOf {", ".join(sorted(parents))} .')
        if n % 10 == 0:
            target = f":C{rng.randrange(n)}"
            some = f"[ a owl:Restriction ; owl:onProperty :r{n} ; owl:someValuesFrom {target} ]"
            lines += [
                f":r{n} a owl:ObjectProperty ; rdfs:domain :C{n} ; rdfs:range {target} .",
                f":a{n} a owl:DatatypeProperty ; rdfs:domain :C{n} ; rdfs:range xsd:int .",
                f":C{n - 1} owl:disjointWith :C{n - 2} .",
                f":C{n} owl:equivalentClass {some} ." if n % 50 == 0 else f":C{n} rdfs:subClassOf {some} .",
            ]
    return "\n".join(lines)


def measure(small, path):
    """In a process of its own, after a small run that loads the libraries, whose fixed cost would flatter the ratio."""
    make_metamodel(small, out=small.with_suffix(".ecore"))
    start = time.process_time()
    make_metamodel(path, out=path.with_suffix(".ecore"))
    seconds = time.process_time() - start
    tracemalloc.start()
    make_metamodel(path, out=path.with_suffix(".ecore"))
    print(json.dumps([seconds, tracemalloc.get_traced_memory()[1] / 1e6]))


def main():
    with tempfile.TemporaryDirectory() as folder:
        for syntax in ("turtle", "xml"):
            paths = [Path(folder, f"{syntax}{size}.owl") for size in (60, *SIZES)]
            for path, size in zip(paths, (60, *SIZES), strict=True):
                rdflib.Graph().parse(data=ontology(size)).serialize(path, format=syntax, encoding="utf-8")
            commands = ([sys.executable, "-m", "tests.benchmarks.ontology", paths[0], path] for path in paths[1:])
            few, many = (json.loads(subprocess.check_output(command)) for command in commands)
            for index, what in enumerate(("CPU seconds", "peak MB of Python's heap")):
                print(
                    f"{syntax:6} {what:24} {few[index]:7.2f} {many[index]:7.2f} {many[index] / few[index]:5.1f} times"
                )


if __name__ == "__main__":
    measure(*map(Path, sys.argv[1:])) if sys.argv[1:] else main()
