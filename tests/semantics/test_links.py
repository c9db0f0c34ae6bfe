from itertools import product
from random import Random

from situate.model.metamodel import Reference
from situate.semantics.links import Links

REFERENCES = {
    one.name: one
    for one in [
        Reference(name="touches", symmetric=True),
        Reference(name="holds", parents=("touches",), inverses=("heldBy",)),
        Reference(name="heldBy", inverses=("holds",)),
        Reference(name="partOf", transitive=True),
        Reference(name="at"),
        Reference(name="within", chains=(("at", "partOf"),)),
    ]
}


def closure(stored):
    while True:
        implied = {(a, parent, b) for a, name, b in stored for parent in REFERENCES[name].parents}
        implied |= {(b, other, a) for a, name, b in stored for other in REFERENCES[name].inverses}
        implied |= {(b, name, a) for a, name, b in stored if REFERENCES[name].symmetric}
        rows = {(a, first, d) for (a, first, b), (c, then, d) in product(stored, stored) if b == c and then == "partOf"}
        implied |= {(a, "within" if first == "at" else first, d) for a, first, d in rows if first in ("at", "partOf")}
        if implied <= stored:
            return stored
        stored = stored | implied


def test_the_links_are_always_what_the_stored_ones_imply():
    random, links = Random(0), Links(REFERENCES)
    for _ in range(600):
        link = random.choice("abc"), random.choice(list(REFERENCES)), random.choice("abc")
        random.choice([links.add] * 5 + [links.remove] * 8 + [lambda id, *_: links.remove_object(id)])(*link)
        wanted = closure(set(links.stored()))
        assert {(a, name, b) for a in "abc" for name in REFERENCES for b in links.targets(a, name)} == wanted
        assert {(a, name, b) for b in "abc" for name in REFERENCES for a in links.sources(name, b)} == wanted


def test_a_link_can_be_removed_from_its_other_end():
    links = Links(REFERENCES)
    links.add("a", "holds", "b")
    links.remove("b", "heldBy", "a")
    assert not links.targets("a", "touches")
