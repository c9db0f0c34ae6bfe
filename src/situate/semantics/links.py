"""The links between objects: those stored, and those that the ontology's rules imply.

The implied links are derived by forward chaining over parents, inverses, symmetry, transitivity and chains, and are
indexed from both ends. Unless `_stale` is set, the index is the closure of the stored links. Adding a link costs what
it newly implies. Removing one is as cheap where it can only concern its own two objects. Otherwise the whole closure is
derived anew, but not before it is next read.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import product

from situate.model.metamodel import Reference

Triple = tuple[str, str, str]
"""Source id, reference, target id."""


class Links:
    def __init__(self, references: Mapping[str, Reference]) -> None:
        self._references = references
        # For each reference, the chains that it is in, each with the reference that it implies.
        self._chains: dict[str, list[tuple[str, tuple[str, ...]]]] = defaultdict(list)
        for name, reference in references.items():
            chains = list(reference.chains)
            if reference.transitive:
                chains.append((name, name))
            for chain in chains:
                for member in set(chain):
                    self._chains[member].append((name, chain))
        self._stored: dict[str, dict[Triple, None]] = defaultdict(dict)  # by either end
        self._targets: dict[tuple[str, str], dict[str, None]] = {}
        self._sources: dict[tuple[str, str], dict[str, None]] = {}
        self._stale = False
        self._families: dict[str, dict[str, None]] = {}

    def is_local(self, reference: str) -> bool:
        """Whether such a link can only imply, or follow from, links between the same two objects."""
        return not any(name in self._chains or self._references[name].chains for name in self._family(reference))

    def stored(self) -> Iterator[Triple]:
        for end, links in self._stored.items():
            yield from (link for link in links if link[0] == end)  # each is listed at both its ends

    def stored_at(self, id: str) -> Collection[Triple]:
        return self._stored.get(id, ())

    def add(self, source: str, reference: str, target: str) -> None:
        link = source, reference, target
        self._stored[source][link] = self._stored[target][link] = None
        if not self._stale:
            self._derive([link])

    def remove(self, source: str, reference: str, target: str) -> None:
        """Removes the link, also where it was stored from its other end."""
        self._forget((source, reference, target))
        for mirror in self._mirrors(reference):
            self._forget((target, mirror, source))

    def remove_object(self, id: str) -> None:
        for link in list(self._stored.get(id, ())):
            self._forget(link)
        self._stored.pop(id, None)

    def targets(self, source: str, reference: str) -> Mapping[str, None]:
        self._refresh()
        return self._targets.get((source, reference), {})

    def sources(self, reference: str, target: str) -> Mapping[str, None]:
        self._refresh()
        return self._sources.get((target, reference), {})

    def _mirrors(self, name: str) -> tuple[str, ...]:
        reference = self._references[name]
        return (*reference.inverses, name) if reference.symmetric else reference.inverses

    def _forget(self, link: Triple) -> None:
        source, reference, target = link
        if link not in self._stored.get(source, ()):
            return
        del self._stored[source][link]
        self._stored[target].pop(link, None)
        self._stale = self._stale or not self.is_local(reference)
        if not self._stale:
            # Clears all that it may have implied between the two, and derives what their other links still imply.
            for name in self._family(reference):
                for start, end in (source, target), (target, source):
                    self._targets.get((start, name), {}).pop(end, None)
                    self._sources.get((end, name), {}).pop(start, None)
            fewer = min(self._stored[source], self._stored[target], key=len)
            self._derive([other for other in fewer if {other[0], other[2]} == {source, target}])

    def _family(self, reference: str) -> Collection[str]:
        """The references that parents and inverses connect with this one."""
        if reference not in self._families:
            family, pending = dict[str, None](), [reference]
            while pending:
                name = pending.pop()
                if name not in family:
                    family[name] = None
                    self._families[name] = family  # all members share the one dict, which is still growing
                    pending += (*self._references[name].parents, *self._references[name].inverses)
                    pending += (other for other, one in self._references.items() if name in one.parents)
        return self._families[reference]

    def _refresh(self) -> None:
        if self._stale:
            self._targets, self._sources, self._stale = {}, {}, False
            self._derive(list(self.stored()))

    def _derive(self, pending: list[Triple]) -> None:
        while pending:
            source, name, target = pending.pop()
            if target in self._targets.setdefault((source, name), {}):
                continue
            self._targets[source, name][target] = None
            self._sources.setdefault((target, name), {})[source] = None
            pending += [(source, parent, target) for parent in self._references[name].parents]
            pending += [(target, mirror, source) for mirror in self._mirrors(name)]
            for implied, chain in self._chains.get(name, ()):
                for index, member in enumerate(chain):
                    if member == name:  # the rest of the chain leads back from its source, and on from its target
                        starts = _follow(self._sources, source, chain[:index][::-1])
                        ends = _follow(self._targets, target, chain[index + 1 :])
                        pending += product(starts, [implied], ends)


def _follow(table: Mapping[tuple[str, str], Mapping[str, None]], start: str, row: tuple[str, ...]) -> list[str]:
    """The objects that the references of `row`, one after the other, lead to."""
    reached = [start]
    for name in row:
        ends: dict[str, None] = {}
        for id in reached:
            ends.update(table.get((id, name), ()))
        reached = list(ends)
    return reached
