"""What is asked of the solver, and its three answers."""

from collections.abc import Mapping
from dataclasses import dataclass

from situate.model.context import Context
from situate.model.expression import Expression, Fragment

Role = tuple[int, str]
"""A variable of a demand: the index of its fragment, and its name."""


@dataclass(frozen=True, kw_only=True)
class Demand:
    """Asks for a context that holds the base scene, an object of the subject's class, and the fragments.

    A fragment's variables stand for distinct objects. Different fragments, and the base scene, are free to share
    objects. A name that a fragment does not declare is an id: a variable of the base scene, or a named individual.
    Where the site has objects of a variable's class, it stands for one of them, unless it is `fresh` or `unsited`, or
    has a place of its own. Conditions on a robot's outputs are taken as met: a context has no values for those.
    """

    fragments: tuple[Fragment, ...] = ()
    shared: tuple[tuple[Role, Role], ...] = ()  # each pair is one object
    apart: tuple[tuple[Role, Role], ...] = ()  # each pair is two objects
    fresh: tuple[Role, ...] = ()  # neither the subject, nor an object of the base scene, nor a named individual
    unsited: tuple[Role, ...] = ()  # none of the site's objects, such as a robot that is driven
    broken: tuple[str, ...] = ()  # constraints that must be broken
    breakable: tuple[str, ...] = ()  # constraints that may be, as few as can be; hard ones never are
    unplaceable: tuple["Refusal", ...] = ()
    least: int = 0  # of objects, the site's among them
    seed: int | None = None  # None gives plain classes and values, and a number varied ones
    minimal: bool = True  # False: any small context will do, and is found sooner where contexts are large
    drawn: bool = False  # a random draw: links are as likely as not, and a failure is unknown, with no proof


@dataclass(frozen=True, eq=False)  # a context has no hash
class Refusal:
    """Members of an earlier solution's `spatial` that placement could not realise together on objects of these classes.

    It rules out the like for any objects of the same classes, and never counts towards a proof. With no conditions,
    it rules out having that many objects of those classes.
    """

    context: Context
    conditions: tuple[Expression, ...]


@dataclass(frozen=True, kw_only=True)
class Solution:
    """Every placement that meets `context.spatial` matches the fragments and breaks exactly `violates`."""

    context: Context
    bindings: tuple[Mapping[str, str], ...]  # for each fragment, from variable to id
    subject: str | None = None  # an id
    violates: tuple[str, ...] = ()
    minimal: bool = False  # proved: no context with fewer objects meets the demand and breaks as few constraints


@dataclass(frozen=True)
class Infeasible:
    """Proved for every number of objects. With any one of `conflict` left out, the proof fails.

    `conflict` is empty where the demand contradicts itself, or rules of the ontology that are never broken.
    """

    conflict: tuple[str, ...]  # names of constraints
    reason: str  # a sentence for the user


@dataclass(frozen=True)
class Unknown:
    """The search gave up, which proves nothing."""

    reason: str


Answer = Solution | Infeasible | Unknown


def not_at_start(obstacle: Infeasible) -> Unknown:
    """What a proof about the start of a test amounts to for a goal, which any instant of a run can tick."""
    return Unknown(f"no test can start so, though a run may get there: {obstacle.reason}")
