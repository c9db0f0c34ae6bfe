"""The links of a model, closed under the ontology's rules. A link that no condition asks about has no variable.

A link implies those of its parents and inverses, and names that imply each other share one literal. Chains, and so
transitivity, are closed over the links that have variables. Each rule that can refute a demand has a literal of its
own, so that a conflict can name it.
"""

from collections import defaultdict
from collections.abc import Mapping
from random import Random

from situate.generate.solver.circuit import FALSE, Circuit, Rank, SatResult, ones
from situate.generate.solver.objects import Objects, Slot
from situate.generate.solver.vocabulary import Vocabulary
from situate.model.context import ContextLink
from situate.semantics.links import Links

Link = tuple[Slot, str, Slot]


class Linking:
    def __init__(self, circuit: Circuit, vocabulary: Vocabulary, objects: Objects) -> None:
        self._circuit = circuit
        self._vocabulary = vocabulary
        self._objects = objects
        self._literals: dict[Link, int] = {}
        self._asked: dict[Link, int] = {}  # by conditions, and not only implied
        self._targets: dict[tuple[Slot, str], dict[Slot, int]] = defaultdict(dict)
        self._sources: dict[tuple[Slot, str], dict[Slot, int]] = defaultdict(dict)
        self.rules: dict[str, int] = {}  # each in words, with the literal that switches it on

    def linked(self, source: Slot, name: str, target: Slot) -> int:
        literal = self._asked[source, name, target] = self._literal(source, name, target)
        return literal

    def _literal(self, source: Slot, name: str, target: Slot) -> int:
        if (source, name, target) in self._literals:
            return self._literals[source, name, target]
        circuit, vocabulary = self._circuit, self._vocabulary
        starts, ends = vocabulary.link_ends(name)
        if not (source.classes & starts and target.classes & ends):
            return FALSE
        literal = circuit.boolean()
        needs = [self._objects.is_a(source, starts), self._objects.is_a(target, ends)]
        above = []
        for other, backwards in vocabulary.implied(name):
            start, end = (target, source) if backwards else (source, target)
            if (name, backwards) in vocabulary.implied(other):  # one link under two names
                self._literals[start, other, end] = literal
                self._targets[start, other][end] = self._sources[end, other][start] = literal
            else:
                above.append((start, other, end))
        for need in dict.fromkeys([*needs, *(self._literal(*link) for link in above)]):
            circuit.clause(~literal, need)
        return literal

    def finish(self, random: Random | None) -> None:
        """Prefers few links. With `random`, each is drawn instead, after the values, which may well decide it."""
        self._close_chains()
        circuit, references = self._circuit, self._vocabulary.metamodel.references
        for (source, name), targets in self._targets.items():
            reference = references[name]
            if reference.functional and len(targets) > 1:
                circuit.linear(ones(targets.values()), None, 1, [self.single_valued(name, False)])
            if reference.irreflexive and source in targets:
                circuit.clause(~targets[source], ~self.rule(f"{name} never links an object to itself"))
            if reference.asymmetric:
                for target, literal in targets.items():
                    back = self._literals.get((target, name, source))
                    if back is not None and source.index <= target.index:
                        circuit.clause(~literal, ~back, ~self.rule(f"{name} never holds both ways"))
        for (_, name), sources in self._sources.items():
            if references[name].inverse_functional and len(sources) > 1:
                circuit.linear(ones(sources.values()), None, 1, [self.single_valued(name, True)])
        # Refusing the last links first leaves the first objects as the partners.
        for (source, _, target), literal in reversed(self._literals.items()):
            if random and source is not target:
                circuit.prefer(Rank.DIGIT, random.choice((literal, ~literal)))
            else:
                circuit.prefer(Rank.ODDITY if source is target else Rank.LINK, ~literal)

    def single_valued(self, name: str, backwards: bool) -> int:
        return self.rule(f"{name} links each object {'from' if backwards else 'to'} at most one other")

    def rule(self, words: str) -> int:
        """The literal that switches on a rule, which a conflict names by these words."""
        if words not in self.rules:
            self.rules[words] = self._circuit.boolean()
        return self.rules[words]

    def _close_chains(self) -> None:
        """An implied link can be part of a further chain, so this goes on until no link is new."""
        done: set[tuple[Link, tuple[int, ...]]] = set()
        size = 0
        while size < len(self._literals):
            size = len(self._literals)
            for name, references in self._vocabulary.chains:
                for start, end, path in self._paths(references):
                    if ((start, name, end), path) in done:
                        continue
                    done.add(((start, name, end), path))
                    implied = self._literal(start, name, end)
                    if implied == FALSE:
                        implied = ~self.rule(f"{name}, which a chain of links implies, has a domain and a range")
                    self._circuit.clause(implied, *(~literal for literal in path))

    def _paths(self, references: tuple[str, ...]) -> list[tuple[Slot, Slot, tuple[int, ...]]]:
        """Each way along these references: its two ends, and the literals of its links."""
        first, *rest = references
        paths: list[tuple[Slot, Slot, tuple[int, ...]]] = [
            (start, end, (literal,)) for (start, name, end), literal in self._literals.items() if name == first
        ]
        for reference in rest:
            self._circuit.spend(sum(len(self._targets.get((end, reference), ())) for _, end, _ in paths))
            shorter, paths = paths, []
            for start, end, path in shorter:
                for further, literal in self._targets.get((end, reference), {}).items():
                    paths.append((start, further, (*path, literal)))
        return paths

    def stored(self, result: SatResult, ids: Mapping[Slot, str]) -> tuple[ContextLink, ...]:
        """Links that imply all those that hold, less most of the implied ones."""
        known, stored = Links(self._vocabulary.metamodel.references), []
        holding = [link for link, literal in {**self._asked, **self._literals}.items() if result.true(literal)]
        # Those that imply the most come first, and make the others needless.
        for source, name, target in sorted(holding, key=lambda link: -len(self._vocabulary.implied(link[1]))):
            if ids[target] not in known.targets(ids[source], name):
                known.add(ids[source], name, ids[target])
                stored.append(ContextLink(ids[source], name, ids[target]))
        return tuple(stored)
