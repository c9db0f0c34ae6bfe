"""Grows a small context into a large one by copying its parts, as CP-SAT cannot handle hundreds of slots.

A part is an object with the neighbours that cannot be shared with a copy, such as a table with its legs. Many copies
are added at once, and the matcher checks the result; if it fails, half as many are tried. So all is checked,
and the cost is a few checks of the large context. Only the spatial conditions go through the solver again.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, product

from situate.generate.solver.counting import Counting
from situate.generate.solver.decoding import IdMaker, faults, with_shown_links
from situate.generate.solver.demand import Demand, Solution
from situate.generate.solver.settled import with_spatial
from situate.generate.solver.vocabulary import Vocabulary
from situate.model.context import Context, ContextLink, ContextObject
from situate.semantics.world import world_of

Part = tuple[ContextObject, ...]
"""Objects that are copied together. A copy has the same links, within itself and to the rest."""


class Growth:
    def __init__(self, vocabulary: Vocabulary, counting: Counting, demand: Demand, start: Solution) -> None:
        self._vocabulary = vocabulary
        self._counting = counting
        self._demand = demand
        specification = vocabulary.specification
        self._base = vocabulary.site.base
        self._fixed = {start.subject, *(variable.name for variable in self._base.variables)}
        self._fixed |= vocabulary.metamodel.individuals.keys()
        self._links = tuple(link for link in start.context.links if link.relation not in specification.relations)
        self._start = replace(start, context=Context(objects=start.context.objects, links=self._links))

    def grown(self, effort: float) -> Solution | None:
        """A solution with at least the demand's number of objects, if copies can make one."""
        current, least = self._start, self._demand.least
        parts = [part for part in self._parts() if self._extended(current, [part], 1, effort)]
        if not parts:
            return None
        current = self._filled(current, parts, effort)  # a mixture of all parts is the most varied
        for part in parts:
            current = self._filled(current, [part], effort)
        if current is self._start or len(current.context.objects) < least:
            return None
        minimal = len(current.context.objects) == least and self._start.minimal
        return with_shown_links(self._vocabulary, self._demand, replace(current, minimal=minimal))

    def _filled(self, solution: Solution, parts: Sequence[Part], effort: float) -> Solution:
        """With as many copies as are wanted and fit. A mixture is given up at its first failure."""
        step = self._demand.least
        while True:
            step = min(step, self._demand.least - len(solution.context.objects))
            if step <= 0:
                return solution
            if larger := self._extended(solution, parts, step, effort):
                solution = larger
            elif len(parts) == 1:
                step //= 2
            else:
                return solution

    def _parts(self) -> list[Part]:
        """Each object with the neighbours that have no room for a link to a copy, and then all objects."""
        objects = {item.id: item for item in self._start.context.objects}
        tied = self._tied()
        movable = [id for id in objects if id not in self._fixed]
        parts: dict[tuple[str, ...], Part] = {}  # one for each mixture of classes
        for members in [*([id] for id in movable), movable]:
            for id in members:  # the list grows until it is closed
                members += [owner for owner in dict.fromkeys(tied[id]) if owner not in members]
            if members and self._fixed.isdisjoint(members):
                part = tuple(objects[id] for id in members)
                parts.setdefault(tuple(sorted(item.type for item in part)), part)
        return sorted(parts.values(), key=len)

    def _tied(self) -> dict[str, list[str]]:
        """For each object, the neighbours whose links to such objects have an upper bound."""
        context = self._start.context
        links = world_of(self._vocabulary.specification, context).links
        bits = {item.id: self._vocabulary.bit[item.type] for item in context.objects}
        tied = defaultdict(list)
        for most, owner in product(self._counting.most, bits):
            if not bits[owner] & most.owners:
                continue
            partners = links.sources(most.reference, owner) if most.backwards else links.targets(owner, most.reference)
            for partner in partners:
                if bits[partner] & most.partners:
                    tied[partner].append(owner)
        return tied

    def _extended(self, solution: Solution, parts: Sequence[Part], wanted: int, effort: float) -> Solution | None:
        """The solution with copies of the parts in turn, if its claims still hold."""
        objects, links = list(solution.context.objects), list(solution.context.links)
        names = IdMaker([*(item.id for item in objects), *self._vocabulary.metamodel.individuals])
        turns = cycle([(part, self._links_of(part)) for part in parts])
        size = len(objects) + wanted
        while len(objects) < size:
            part, own = next(turns)
            # Only the smallest parts may overshoot.
            if len(part) == len(parts[0]) or len(objects) + len(part) <= size:
                ids = {item.id: names.next(item.type) for item in part}
                objects += [ContextObject(ids[item.id], item.type, dict(item.values)) for item in part]
                links += [
                    ContextLink(ids.get(link.source, link.source), link.relation, ids.get(link.target, link.target))
                    for link in own
                ]
        larger = replace(solution, context=Context(objects=tuple(objects), links=tuple(links)))
        if any(faults(self._vocabulary, self._demand, larger)):
            return None
        return with_spatial(self._vocabulary, self._demand, larger, effort)

    def _links_of(self, part: Part) -> list[ContextLink]:
        ids = {item.id for item in part}
        return [link for link in self._links if link.source in ids or link.target in ids]
