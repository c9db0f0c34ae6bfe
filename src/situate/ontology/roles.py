"""What the axioms say of each property, with what it takes from its superproperties and inverses, by IRI.

A *role* is a property or the inverse of one. Subproperties, equivalences, inverses and symmetry all say that one role
implies another, and so make one graph. A range is then just the domain of the inverse.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from situate.base.diagnostic import InputError
from situate.ontology.axioms import Axioms
from situate.ontology.terms import Inverse, Role, Term, inverted, local_name

IMPLIED_LIMIT = 200
"""Of one property: its superproperties, equivalents and inverses."""


class Roles:
    def __init__(self, axioms: Axioms) -> None:
        self._axioms = axioms
        self._implied: dict[Role, list[Role]] = defaultdict(list)
        self._above: dict[Role, list[Role]] = {}
        for below, above in self._implications():
            self._implied[below].append(above)
            self._implied[inverted(below)].append(inverted(above))

    def above(self, role: Role) -> list[Role]:
        """The role and all that it implies, nearest first."""
        if role not in self._above:
            found = [role]
            seen = {role}
            for current in found:  # grows as it is read
                new = [other for other in dict.fromkeys(self._implied.get(current, ())) if other not in seen]
                found += new
                seen.update(new)
                if len(found) > IMPLIED_LIMIT:
                    iri = role.property if isinstance(role, Inverse) else role
                    message = f"'{local_name(iri)}' implies more than the limit of {IMPLIED_LIMIT} properties"
                    raise InputError.at(self._axioms.place(iri), message)
            self._above[role] = found
        return self._above[role]

    def equivalents(self, role: Role) -> list[Role]:
        return [other for other in self.above(role) if role in self.above(other)]

    def domains(self, role: Role, inherited: bool = True) -> list[Term]:
        """All the terms that the role's sources lie within. The domains of its inverse are its ranges."""
        roles = self.above(role) if inherited else self.equivalents(role)
        terms = chain.from_iterable(map(self._stated, roles))
        return list(dict.fromkeys(terms))

    def sure_domains(self, role: Role) -> list[Term]:
        """Those stated alone: who gives a property several domains often means their union."""
        stated = [self._stated(above) for above in self.above(role)]
        return [terms[0] for terms in stated if len(terms) == 1]

    def has(self, role: Role, trait: str) -> bool:
        """Whether the role is stated to be `Functional`, `Transitive` and so on."""
        if isinstance(role, Inverse):
            swapped = {"Functional": "InverseFunctional", "InverseFunctional": "Functional"}
            role, trait = role.property, swapped.get(trait, trait)
        return f"owl:{trait}Property" in self._axioms.objects(role, "rdf:type")

    def inherits(self, role: Role, trait: str) -> bool:
        return any(self.has(above, trait) for above in self.above(role))

    def _stated(self, role: Role) -> list[Term]:
        return [*self._axioms.objects(role, "rdfs:domain"), *self._axioms.objects(inverted(role), "rdfs:range")]

    def _implications(self) -> Iterator[tuple[Role, Role]]:
        for axiom in self._axioms.having("rdfs:subPropertyOf", "owl:equivalentProperty", "owl:inverseOf", "rdf:type"):
            left, right = axiom.subject, axiom.object
            if isinstance(left, Role) and isinstance(right, Role):
                if axiom.predicate == "rdf:type":
                    if right == "owl:SymmetricProperty":
                        yield left, inverted(left)
                    continue
                right = inverted(right) if axiom.predicate == "owl:inverseOf" else right
                yield left, right
                if axiom.predicate != "rdfs:subPropertyOf":
                    yield right, left
