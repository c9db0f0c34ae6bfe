"""Turns OWL/XML, functional or Manchester syntax into N-Triples with horned-owl, in a process of its own.

On some bad files that library panics, which prints a backtrace, or overflows its stack, which ends the process.
The child runs this file as a script, so that it need import nothing of situate's.
"""

import subprocess
import sys

DISJOINT_GROUP = "urn:situate:disjoint"
"""Each group of more than two disjoint classes comes as a disjoint union of this class."""


class HornedError(Exception):
    """The library's own words, or none where it crashed."""


def n_triples(text: str, syntax: str) -> bytes:
    """`syntax` is `owx`, `ofn` or `omn`."""
    done = subprocess.run([sys.executable, "-P", __file__, syntax], input=text.encode(), capture_output=True)
    if done.returncode:
        raise HornedError((done.stdout or done.stderr * (done.returncode == 1)).decode(errors="replace"))
    return done.stdout


def _converted(text: str, syntax: str) -> str:
    import pyhornedowl
    from pyhornedowl.model import IRI, Class, DisjointClasses, DisjointUnion

    ontology = pyhornedowl.open_ontology_from_string(text, syntax)  # type: ignore[arg-type]
    # Its RDF for n disjoint classes only sets the first apart from the others. That for a disjoint union is whole.
    for stated in ontology.get_axioms() if "DisjointClasses" in text else ():
        if isinstance(group := stated.component, DisjointClasses) and len(group.first) > 2:
            ontology.add_axiom(DisjointUnion(Class(IRI.parse(DISJOINT_GROUP)), group.first))
    return ontology.save_to_string("nt")  # type: ignore[arg-type]  # its RDF/XML loses lists of literals


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(_converted(sys.stdin.buffer.read().decode(), sys.argv[1]).encode())
    except BaseException as error:  # a Rust panic is no Exception
        sys.stdout.buffer.write(str(error).encode())
        sys.exit(1)
