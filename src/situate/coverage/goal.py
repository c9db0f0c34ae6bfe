"""Goals: the things to cover, what ticks each, and what the generator found out about it.

A goal is ticked by a trace. Ahead of a run that trace is the test's rehearsal, so both counts mean the same.
Times are in microseconds.
"""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from situate.model.expression import Fragment

PROOFS = 2
"""The edition of the rules by which goals are proved infeasible. The first took the start of a test for a fact."""

Metric = Literal["context", "scenario", "robustness", "requirement", "situation"]
Status = Literal["covered", "infeasible", "unknown"]
EventKind = Literal["appear", "disappear", "move", "change", "link", "unlink", "send"]


@dataclass(frozen=True)
class Matches:
    """The fragment has a binding at some instant. One with no variables is a closed condition."""

    fragment: Fragment


@dataclass(frozen=True)
class Breaks:
    """At some instant these constraints are broken, and no others."""

    constraints: frozenset[str]


@dataclass(frozen=True)
class Violates:
    """The trace breaks this assumption."""

    assumption: str


@dataclass(frozen=True)
class Happens:
    """After its first instant, the trace shows such an event.

    `move` is a new x or y of an object that is not of the subject's class, `change` a new value of an attribute that
    is neither built in nor an output, and `send` any declared message that is no action, at the first instant too. A
    link that comes or goes with its object is no `link` or `unlink`.
    """

    kind: EventKind


@dataclass(frozen=True)
class Triggers:
    """The requirement has an activation: by this one of its `trigger_paths`, or for None by any.

    With `lasting`, the time from the match of the path's first step to the activation lies in that closed interval.
    """

    requirement: str
    path: int | None = None
    lasting: tuple[int, int] | None = None


@dataclass(frozen=True)
class Follows:
    """The requirement has an activation at a time t, and each of `earlier` had one at a time s with s < t.

    `earlier` pairs a requirement with the length of its window. `during` asks for t <= s + window, and its opposite
    for t > s + window.
    """

    requirement: str
    earlier: tuple[tuple[str, int], ...]
    during: bool = True


@dataclass(frozen=True)
class Named:
    """Ticked by name, by the module that lists it: the oracle's obligations, and the boxes of a criterion."""


Tick = Matches | Breaks | Violates | Happens | Triggers | Follows | Named


@dataclass(frozen=True)
class Goal:
    name: str  # unique, in the user's terms, and untouched by edits elsewhere
    metric: Metric
    kind: str  # its row in the metric, such as "classes" or "boundaries"; for a box, the criterion's name
    tick: Tick = Named()
    hits: int = 1  # the different tests or runs that it needs
    given: tuple[str, ...] = ()  # it counts only where traces have ticked these names, which show that it can apply


class GoalOutcome(Struct, frozen=True, kw_only=True):
    """One entry of `goals` in `goals.json`."""

    name: str
    status: Status
    metric: Metric
    kind: str
    conflict: tuple[str, ...] = ()  # infeasible: the constraints that the proof rests on
    sources: tuple[str, ...] = ()  # `file:line` of each of `conflict`, relative to the project; empty where unknown
    reason: str = ""  # why it is infeasible or unknown


class GoalsFile(Struct, frozen=True, kw_only=True):
    """The goals that the chosen strategies aimed at, and those that their tests tick besides.

    The `goals` of a test name all that it ticks ahead of the run.
    """

    version: Literal[1] = 1
    model: str = ""  # the digest of the project's model, for which alone the proofs hold
    proofs: int = 1  # their edition; those of another than `PROOFS` are not trusted
    seed: int = 0
    strategies: tuple[str, ...] = ()
    has_kept: bool = False  # the suite is one that takes in the kept tests
    narrowed: str = ""  # the options by which the suite is less than the project's default one
    origins: tuple[str, ...] = ()  # digests of what the tests were made of, such as the base, the map or the net
    goals: tuple[GoalOutcome, ...] = ()
    order: tuple[str, ...] = ()  # the ids of the tests as they are to run, the most promising first
