"""Requirements as they were written: scenarios with their steps, and properties. Durations are in microseconds.

A step's fragment declares only the variables that are new at that step. Where it declared one that is already in scope,
its conditions have `Present` and, for a narrower class, `IsA` instead. A name may be declared again once its scope
has ended. The object variables of a scenario that are in scope together stand for distinct objects.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from situate.base.diagnostic import Place
from situate.model.event import Event
from situate.model.expression import Argument, Expression, Fragment, Variable


@dataclass(frozen=True, kw_only=True)
class Written:
    text: str = ""  # in the user's own words; for a block, its first line
    place: Place = field(default=Place(), compare=False)


@dataclass(frozen=True, kw_only=True)
class Lifeline:
    name: str
    is_variable: bool = False  # then the record's `from` or `to` must be that object


@dataclass(frozen=True, kw_only=True)
class MessageStep(Written):
    name: str
    sender: Lifeline
    receiver: Lifeline
    arguments: tuple[Argument, ...] = ()  # `_` is left out
    variables: tuple[Variable, ...] = ()  # the objects among `arguments` that this step declares
    captures: tuple[tuple[str, str], ...] = ()  # parameter, and the name that remembers its value as recorded
    where: Expression | None = None
    sent: bool = False  # matches at the sending; otherwise an action does, and a message matches when it arrives


@dataclass(frozen=True, kw_only=True)
class Interim(Written):
    fragment: Fragment


@dataclass(frozen=True, kw_only=True)
class Final(Written):
    fragment: Fragment


@dataclass(frozen=True, kw_only=True)
class Let(Written):
    """Remembers a value as it stands at the cursor."""

    name: str
    value: Expression


@dataclass(frozen=True, kw_only=True)
class Branch(Written):
    steps: tuple[Step, ...]
    guard: Expression | None = None


@dataclass(frozen=True, kw_only=True)
class Alt(Written):
    branches: tuple[Branch, ...]


@dataclass(frozen=True, kw_only=True)
class Opt(Written):
    steps: tuple[Step, ...]
    guard: Expression | None = None


@dataclass(frozen=True, kw_only=True)
class Neg(Written):
    steps: tuple[Step, ...]
    duration: int | None = None


@dataclass(frozen=True, kw_only=True)
class Hold(Written):
    """`hold F for D`, `hold F until { S }`, or with neither, until the window closes. `condition` is closed."""

    condition: Expression
    duration: int | None = None
    until: tuple[Step, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Par(Written):
    branches: tuple[Branch, ...]


@dataclass(frozen=True, kw_only=True)
class Loop(Written):
    steps: tuple[Step, ...]
    least: int
    most: int


@dataclass(frozen=True, kw_only=True)
class Consider(Written):
    """Within `steps`, a message with one of these names is allowed only where a step asks for it."""

    names: tuple[str, ...]
    steps: tuple[Step, ...]


Step = MessageStep | Interim | Final | Let | Alt | Opt | Neg | Hold | Par | Loop | Consider


@dataclass(frozen=True, kw_only=True)
class Titled:
    name: str
    title: str = ""
    tags: tuple[str, ...] = ()
    place: Place = field(default=Place(), compare=False)


@dataclass(frozen=True, kw_only=True)
class Scenario(Titled):
    initial: Fragment = field(default_factory=Fragment)
    events: tuple[Event, ...] = ()  # of `initial`: they tell the generator how it comes about, and the oracle nothing
    trigger: tuple[Step, ...] = ()
    trigger_within: int | None = None
    trigger_while: Expression | None = None
    assertion: tuple[Step, ...]
    deadline: int | None = None
    assuming: tuple[str, ...] = ()  # once one of these assumptions is broken, it demands nothing


@dataclass(frozen=True, kw_only=True)
class Property(Titled):
    scope: Fragment | None = None  # the `for` fragment
    formula: Expression
    assuming: tuple[str, ...] = ()  # once one of these assumptions is broken, it demands nothing


Requirement = Scenario | Property
