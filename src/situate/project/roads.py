"""Ties a project's classes to its road network, by the catalogue of the target `sumo`.

Two hard constraints then say which junctions and which ways through them the network has. So the generator makes no
test that the town has no place for, and can prove which boxes of a criterion those are.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from situate.base.diagnostic import Diagnostic, InputError, suggest, warning
from situate.model import expression as e
from situate.model.expression import Expression
from situate.model.metamodel import ROOT, Constraint
from situate.model.roads import JunctionRole, UserRole
from situate.model.site import Site
from situate.model.specification import Specification
from situate.project.settings import Settings
from situate.semantics.junctions import Junction, survey
from situate.semantics.town import SLACK
from situate.targets.catalogue import Catalogue, Entry
from situate.targets.sumo import TARGET

JUNCTIONS, WAYS = "JunctionsOfTheNetwork", "WaysOfTheNetwork"
MOST_NAMED = 5


def with_road_roles(specification: Specification, settings: Settings, file: Path) -> Specification:
    """`file` is the project's `situate.toml`. With no class for junctions, the network is only drawn and exported."""
    name = settings.simulation.target_name
    if name not in settings.target or settings.target[name].extends != "sumo":
        name = "sumo"
    if name not in settings.target:
        return specification
    key, own = f"target.{name}.catalogue", settings.target[name]
    catalogue = Catalogue(specification.metamodel, own.catalogue, TARGET.types, file, key, own.templates is None)
    entries = {type: entry for type in specification.metamodel.concrete(ROOT) if (entry := catalogue.find(type))}
    if not any(entry.type == "junction" for entry in entries.values()):
        return specification
    return _Binder(specification, entries, file, key).bound()


class _Binder:
    def __init__(self, specification: Specification, entries: Mapping[str, Entry], file: Path, key: str) -> None:
        site = specification.site
        assert site and site.roads
        self._specification, self._entries, self._file, self._key = specification, entries, file, key
        self._site: Site = site
        self._network = site.roads
        self._junctions = {type: self._junction_role(type) for type, one in entries.items() if one.type == "junction"}
        self._users = dict(self._user_roles())
        self._left_out: dict[str, dict[str, None]] = defaultdict(dict)  # ids of junctions, by the reason

    def bound(self) -> Specification:
        specification, place = self._specification, self._site.place
        for id in survey(self._network).unclassed:
            self._left_out["their roads do not fit the four arms N, E, S and W"][id] = None
        usable = {type: list(self._usable(type)) for type in self._junctions}
        used = {junction.id for junctions in usable.values() for junction in junctions}
        notes = []
        for reason, ids in self._left_out.items():
            if unused := [id for id in ids if id not in used]:
                notes.append(f"no test plays at the junctions {_listed(unused)}: {reason}")
        if not used:
            raise InputError.at(place, "the road network has no junction to test at", "; ".join(notes))
        omission = "; ".join(notes)
        if lit := sorted(used & self._network.with_lights):
            notes.append(f"the junctions {_listed(lit)} are tested with their traffic lights switched off")
        self._refuse_other_places(usable)

        constraints = dict(specification.constraints)
        for name, has_ways in (JUNCTIONS, False), (WAYS, True):
            if name in constraints:
                raise InputError.at(
                    constraints[name].place, f"the road network has a constraint named '{name}' already"
                )
            rules = [self._rule(type, junctions, has_ways) for type, junctions in usable.items()]
            constraints[name] = Constraint(name, e.all_of(rules), hard=True, place=place, omission=omission)
        warnings: list[Diagnostic] = [warning(place, note) for note in notes]
        return replace(
            specification,
            site=replace(self._site, junction_roles=self._junctions, user_roles=self._users),
            constraints=dict(sorted(constraints.items())),
            warnings=(*specification.warnings, *warnings),
        )

    def _junction_role(self, type: str) -> JunctionRole:
        shape, length = self._specification.shapes.get(type), self._entries[type].parameters["arm_length"]
        if shape is None or shape.kind != "area" or shape.points or shape.length != shape.width:
            hint = f"write 'shape {type}: area(16 m .. 40 m, 16 m .. 40 m)'"
            raise InputError.at(self._site.place, f"on a road network, {type} needs the shape of a square area", hint)
        if not isinstance(length, int | float) or not length > 0:
            raise InputError.at(self._file, f"{self._key}: the arm_length of {type} must be above 0")
        arms, name = self._attribute(type, "arms"), self._attribute(type, "name")
        return JunctionRole(arms=arms, name=name, side=shape.length, arm_length=float(length))

    def _user_roles(self) -> Iterator[tuple[str, UserRole]]:
        for type, entry in self._entries.items():
            if entry.type == "walker" and self._attribute(type, "entry"):
                yield type, UserRole(is_walker=True, entry=self._attribute(type, "entry"))
            elif entry.type == "vehicle":
                if not self._attribute(type, "entry"):
                    hint = 'name the attribute that holds its arm, as in entry = "entry"'
                    raise InputError.at(self._file, f"{self._key}: on a road network, {type} needs an entry", hint)
                yield (
                    type,
                    UserRole(is_walker=False, entry=self._attribute(type, "entry"), exit=self._attribute(type, "exit")),
                )

    def _attribute(self, type: str, parameter: str) -> str:
        """The one that the catalogue's parameter names, or the empty text."""
        name, known = str(self._entries[type].parameters[parameter]), self._specification.metamodel.attributes_of(type)
        if name and (name not in known or known[name].type != "string"):
            message = f"{self._key}: {type} has no attribute '{name}' of text to take its {parameter} from"
            raise InputError.at(self._file, message, suggest(name, known))
        return name

    def _usable(self, type: str) -> Iterator[Junction]:
        role = self._junctions[type]
        for junction in survey(self._network).junctions:
            if junction.side > role.side[1]:
                largest = max(one.side for one in survey(self._network).junctions)
                reason = f"they are larger than the shape of {type} allows; the largest needs a side of {largest:g} m"
            elif role.arms and not self._spellings(type, junction):
                reason = f"{type}.{role.arms} has no value for their arms"
            elif role.name and not self._among(type, role.name, [junction.id]):
                reason = f"{type}.{role.name} has no value for them"
            else:
                yield junction
                continue
            self._left_out[reason][junction.id] = None

    def _refuse_other_places(self, usable: Mapping[str, list[Junction]]) -> None:
        """A model that was written for the built-in junction puts that at the origin, and no test could be placed."""
        base = self._specification.base
        if any(one.type in usable for one in self._site.objects):
            hint = "declare it in 'base': each test plays at one of them"
            raise InputError.at(self._site.place, "the road network has the junctions, so the site lists none", hint)
        for variable in base.fragment.variables if base else ():
            assert base
            junctions = [
                one for type in self._specification.metamodel.concrete(variable.type) for one in usable.get(type, ())
            ]
            for condition in e.conjuncts(e.And(base.fragment.conditions)) if junctions else ():
                match condition:
                    case e.Compare(
                        "==", e.Read(variable.name, "x" | "y" as axis), e.Constant(int() | float() as value)
                    ):
                        if all(abs(getattr(one, axis) - value) > SLACK for one in junctions):
                            hint = "leave out its coordinates, and the conditions that put road users on their lanes"
                            raise InputError.at(
                                base.place, f"the road network has no junction where '{variable.name}' is put", hint
                            )

    def _rule(self, type: str, junctions: Iterable[Junction], has_ways: bool) -> Expression:
        """Each object of the class is like one of the junctions. Those that are alike give one case."""
        role = self._junctions[type]
        cases = {}
        for junction in junctions:
            key = junction.shape, role.name and junction.id, has_ways and tuple(junction.ways)
            if key in cases:
                continue
            parts = []
            if role.arms:
                parts.append(_is_among("junction", role.arms, self._spellings(type, junction)))
            if role.name:
                parts.append(_is_among("junction", role.name, [junction.id]))
            if has_ways:
                parts += [_each("user", user, self._has_way(user, junction)) for user in self._users]
            cases[key] = e.all_of(parts)
        return _each("junction", type, e.any_of(cases.values()))

    def _has_way(self, type: str, junction: Junction) -> Expression:
        role = self._users[type]
        entries = self._among(type, role.entry, junction.arms if role.is_walker else dict(junction.ways.keys()))
        if not role.exit:
            return _is_among("user", role.entry, entries)
        cases = []
        for entry in entries:
            exits = self._among(type, role.exit, [exit for start, exit in junction.ways if start == entry])
            cases.append(e.And((_is_among("user", role.entry, [entry]), _is_among("user", role.exit, exits))))
        return e.any_of(cases)

    def _spellings(self, type: str, junction: Junction) -> list[str]:
        """The values that name its arms, in any order of the letters."""
        values = self._values(type, self._junctions[type].arms) or [junction.shape]
        return [value for value in values if set(value) == junction.arms.keys()]

    def _among(self, type: str, attribute: str, wanted: Iterable[str]) -> list[str]:
        """Those that the attribute can have."""
        values = self._values(type, attribute)
        return [value for value in wanted if not values or value in values]

    def _values(self, type: str, attribute: str) -> tuple[str, ...]:
        """Empty unless it has an enumeration."""
        metamodel = self._specification.metamodel
        enumeration = metamodel.attributes_of(type)[attribute].enumeration
        return metamodel.enumerations[enumeration].values if enumeration else ()


def _is_among(owner: str, attribute: str, values: Iterable[str]) -> Expression:
    return e.any_of(e.Compare("==", e.Read(owner, attribute), e.Constant(value)) for value in values)


def _each(name: str, type: str, condition: Expression) -> Expression:
    """It holds of each object that has just this class."""
    return e.Not(e.Exists(e.Fragment((e.Variable(name, type),), (e.IsA(name, type, exact=True), e.Not(condition)))))


def _listed(ids: list[str]) -> str:
    more = f" and {len(ids) - MOST_NAMED} more" if len(ids) > MOST_NAMED else ""
    return ", ".join(f"'{id}'" for id in ids[:MOST_NAMED]) + more
