"""Tells which objects of a table stay when their rows stop.

A table has no word for leaving. A passer-by whose rows stop has left, but a robot whose rows stop has a source that
failed, and to let it leave would free it from every requirement.
"""

from collections import Counter
from typing import NamedTuple

from situate.model.scenario import Property
from situate.model.specification import Specification
from situate.recordings.rhythm import BRISK
from situate.recordings.settings import ObjectMapping

_STEADY = 5  # rows, from which an object may have a rhythm
_OPENING = 1_000_000  # microseconds, within which an object is there from the start


class TableObject(NamedTuple):
    """An object of a table. Times are in microseconds from the table's first row."""

    id: str
    type: str
    start: int
    stop: int
    rows: int
    entry: ObjectMapping | None


def staying_among(objects: list[TableObject], specification: Specification) -> set[str]:
    metamodel = specification.metamodel
    under_test = _under_test(objects, specification)
    subjects = [specification.subject] if specification.subject else _likely_subjects(specification)
    # Where more of a class keep coming, as cars do on a road, those of that class also leave.
    coming = {one.type for one in objects if one.start > _OPENING}
    last = max((one.stop for one in objects), default=0)
    staying = set()
    for one in objects:
        if one.entry and one.entry.transient:
            continue
        is_vouched = one.entry is not None and one.entry.log == "samples"
        is_steady = one.rows >= _STEADY and one.start <= _OPENING
        is_subject = one.type not in coming and metamodel.is_a(one.type, *subjects)
        if is_vouched or one.id in under_test or (is_steady and (is_subject or one.stop == last)):
            staying.add(one.id)
    return staying


def _under_test(objects: list[TableObject], specification: Specification) -> set[str]:
    """Those that are under test beyond doubt, whenever they come: the only one of the subject's class, or robots."""
    metamodel = specification.metamodel
    robots = _robot_classes(specification)
    subjects = [specification.subject] if specification.subject else robots
    candidates = [one for one in objects if metamodel.is_a(one.type, *subjects)]
    if len(candidates) == 1:
        return {one.id for one in candidates if _is_a_stream(one)}
    return {one.id for one in candidates if one.rows >= _STEADY and metamodel.is_a(one.type, *robots)}


def _is_a_stream(one: TableObject) -> bool:
    """A few rows far apart are written by hand, and mean an object that leaves."""
    return one.rows >= _STEADY or 0 < one.stop - one.start <= (one.rows - 1) * BRISK * 1e6


def _robot_classes(specification: Specification) -> list[str]:
    return [name for name in specification.metamodel.classes if name.casefold().endswith("robot")]


def _likely_subjects(specification: Specification) -> list[str]:
    """The classes that the requirements most often name first. Within one, a robot goes before any other."""
    robots = _robot_classes(specification)
    firsts: Counter[str] = Counter()
    for requirement in specification.requirements.values():
        fragment = requirement.scope if isinstance(requirement, Property) else requirement.initial
        if fragment and fragment.variables:
            types = [variable.type for variable in fragment.variables]
            first = next((type for type in types if specification.metamodel.is_a(type, *robots)), types[0])
            firsts[first] += 1
    return [type for type, count in firsts.items() if count == max(firsts.values())]
