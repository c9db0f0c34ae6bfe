"""The part of a closed net that is under test: its transitions, and the ports by which it meets its partners.

The modules under test share places with the rest of the net. Such a place is a *port*: an input if they only take from
it, an output if they only put to it. A token on a port is a message, called a *letter*, and a port's letters are its
alphabet.

Two nets are in use. `unfolding.net` is the closed net, in which tests are planned. `own_net` has only the transitions
under test, and runs are judged against it. They number their places alike, but not their transitions.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain

from situate.base.diagnostic import InputError
from situate.model.metamodel import Enumeration, Metamodel, Parameter, Signal
from situate.protocol.colours import BOOLEAN, Sort, flattened, spell
from situate.protocol.net import Marking, Net, without_places
from situate.protocol.reader import MarkedNet
from situate.protocol.sequence import Arguments, SendInput
from situate.protocol.unfolding import TransitionRule, Unfolding

INVALID_INPUT = "invalidInput"
MISTIMED_INPUT = "mistimedInput"
IDLE_TIME = "idleTime"
GOAL_REACHED = "goalReached"
SUT_FAILURE = "sutFailure"
NOTES = {
    INVALID_INPUT: ("name", "fault", "text"),
    MISTIMED_INPUT: ("fault",),
    IDLE_TIME: (),
    GOAL_REACHED: ("goal",),
    SUT_FAILURE: ("how", "reason"),
}
"""The messages by which the harness notes in a trace what is no message of the net."""


@dataclass(frozen=True)
class Port:
    name: str  # of its messages
    module: str
    partner: str
    is_input: bool
    sort: Sort


@dataclass(frozen=True)
class Letter:
    """A message with its arguments: a token on a port."""

    port: Port
    arguments: Arguments
    place: int  # of the unfolded net

    def __str__(self) -> str:
        return spell(self.port.name, tuple(self.arguments.values()))

    def as_step(self, fault: str = "", *, forced: bool = False) -> SendInput:
        return SendInput(self.port.name, self.port.module, self.arguments, fault, forced)


@dataclass
class _Uses:
    """The rules that use one place, by verb: takes, puts or reads."""

    own: dict[str, list[TransitionRule]] = field(default_factory=dict)  # of the modules under test
    other: dict[str, list[TransitionRule]] = field(default_factory=dict)


class System:
    """A marked net, seen from its modules under test. It is unfolded only when something needs that."""

    def __init__(self, marked: MarkedNet) -> None:
        self.marked = marked
        coloured = marked.coloured
        if not marked.tested:
            hint = "write 'test NAME'; a PNML net takes its marks from a .net file that starts with: pnml \"FILE\""
            raise InputError.at(coloured.file, "no module is marked as under test", hint)
        self.module_of: dict[TransitionRule, str] = {}  # of the rules under test
        for rule in coloured.rules:
            if module := self.tested_module(rule):
                self.module_of[rule] = module
        uses = self._uses_by_place()
        self._handlers: dict[int, str] = {}  # each `invalid` place, with the module under test that takes from it
        for place in marked.invalid.values():
            if takers := uses[place].own.get("takes"):
                self._handlers[place] = self.module_of[takers[0]]
        self.ports: dict[int, Port] = {}  # by coloured place
        for place in sorted(uses):
            self._add_port(place, uses[place])
        if not any(port.is_input for port in self.ports.values()):
            raise InputError.at(coloured.file, "the modules under test take no message from a partner")

    def tested_module(self, rule: TransitionRule) -> str | None:
        """Transitions that are marked one by one, and a side file's handlers of invalid input, make up `SUT`."""
        marked = self.marked
        module = next((module for module in rule.modules if module in marked.tested), None)
        is_handler = any(arc.place == marked.invalid.get("") for arc in rule.takes)
        return module or ("SUT" if rule.name in marked.tested or is_handler else None)

    def _uses_by_place(self) -> dict[int, _Uses]:
        uses: dict[int, _Uses] = defaultdict(_Uses)
        for rule in self.marked.coloured.rules:
            # To take a token and put it back is to read it.
            arcs = [(arc, "reads" if arc in rule.puts else "takes") for arc in rule.takes]
            arcs += [(arc, "reads" if arc in rule.takes else "puts") for arc in rule.puts]
            arcs += [(arc, "reads") for arc in rule.below]
            for arc, verb in arcs:
                side = uses[arc.place].own if rule in self.module_of else uses[arc.place].other
                side.setdefault(verb, []).append(rule)
        return uses

    def _add_port(self, number: int, uses: _Uses) -> None:
        own, other = set(uses.own), set(uses.other)
        if not own or not other or own == other == {"reads"}:
            return  # it is one side's own, or a table that never changes
        place = self.marked.coloured.places[number]
        is_input = "takes" in own and "puts" not in own
        is_output = own == {"puts"} and "puts" not in other
        if not is_input and not is_output:
            message = f"the modules under test share '{place.name}' with a partner, but not as an input or an output"
            raise InputError.at(place.source, message, "let them exchange messages, on one place for each direction")
        module = self.module_of[uses.own["takes" if is_input else "puts"][0]]
        partner_rules = next(iter(uses.other.values()))
        partner = partner_rules[0].modules
        name = self.marked.port_names.get((module, number), place.name.rpartition(".")[2])
        port = Port(name, module, partner[-1] if partner else "Partner", is_input, place.sort)
        # Several modules may each have a port of one name, if it carries the same messages the same way.
        for namesake in self.ports.values():
            is_alike = (namesake.is_input, namesake.sort) == (is_input, place.sort)
            if namesake.name == name and (not is_alike or namesake.module == module):
                raise InputError.at(place.source, f"two different ports under test are named '{name}'", "rename one")
        if name in NOTES or len(dict(place.sort.leaves())) < len(place.sort.leaves()):
            raise InputError.at(place.source, f"the name of '{name}', or of one of its fields, is taken", "rename it")
        self.ports[number] = port

    def extend(self, metamodel: Metamodel) -> Metamodel:
        """Adds the messages, so that scenarios can speak of them."""
        enumerations: dict[Sort, Enumeration] = {}

        def parameter(port: Port, name: str, sort: Sort) -> Parameter:
            if sort == BOOLEAN or isinstance(sort.values, range):
                return Parameter(name, "boolean" if sort == BOOLEAN else "integer")
            new = Enumeration(name=f"{port.name}_{name}", values=tuple(map(str, sort)))
            return Parameter(name, "string", enumeration=enumerations.setdefault(sort, new).name)

        signals = {}
        for name, fields in NOTES.items():
            signals[name] = Signal(
                name=name, kind="message", parameters=tuple(Parameter(one, "string") for one in fields)
            )
        for port in self.ports.values():
            parameters = tuple(parameter(port, *leaf) for leaf in port.sort.leaves())
            signals[port.name] = Signal(
                name=port.name, kind="message" if port.is_input else "action", parameters=parameters
            )
        if taken := signals.keys() & metamodel.signals.keys():
            message = f"the ontology has a message '{min(taken)}' already"
            raise InputError.at(self.marked.coloured.file, message, "rename one")
        named = {one.name: one for one in enumerations.values()}
        return replace(
            metamodel, signals={**metamodel.signals, **signals}, enumerations={**metamodel.enumerations, **named}
        )

    @cached_property
    def unfolding(self) -> Unfolding:
        """A test may send what no partner does, so every message and every invalid input counts as possible."""
        return Unfolding(self.marked.coloured, [*self.ports, *self._handlers])

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.unfolding.net.places)}

    @cached_property
    def letters(self) -> dict[int, Letter]:
        """By unfolded place."""
        letters = {}
        for place, port in self.ports.items():
            names = [name for name, _ in port.sort.leaves()]
            for colour in port.sort:
                number = self.unfolding.numbers[place, colour]
                letters[number] = Letter(port, dict(zip(names, flattened(colour), strict=True)), number)
        return letters

    @cached_property
    def alphabet(self) -> dict[Port, list[Letter]]:
        letters: dict[Port, list[Letter]] = defaultdict(list)
        for letter in self.letters.values():
            letters[letter.port].append(letter)
        return letters

    def letter(self, name: str, module: str | None, arguments: Mapping[str, object]) -> Letter | None:
        """None if the net has no such message. `module` is needed only to tell ports of one name apart."""
        ports = [port for port in self.ports.values() if port.name == name]
        if len(ports) > 1:
            ports = [port for port in ports if port.module == module]
        return self._by_content.get((ports[0], _content(arguments))) if ports else None

    @cached_property
    def _by_content(self) -> dict[tuple[Port, str], Letter]:
        return {(letter.port, _content(letter.arguments)): letter for letter in self.letters.values()}

    def handlers(self, module: str | None) -> list[int]:
        """The `invalid` places that a bad input to this module, or to an unknown one, may mark."""
        return [
            self.unfolding.numbers[place, ()]
            for place, owner in self._handlers.items()
            if module is None or owner in (module, "SUT")
        ]

    @cached_property
    def transitions(self) -> list[int]:
        """Those under test, as numbered in the closed net. `own_net` has them in this order."""
        return [index for index, (rule, _) in enumerate(self.unfolding.firings) if rule in self.module_of]

    def moved(self, transition: int, *, is_input: bool) -> list[Letter]:
        """The inputs that a transition under test takes, or the outputs that it sends."""
        letters = []
        for arc in self.unfolding.net.events[transition]:
            letter = self.letters.get(arc.place)
            if letter and letter.port.is_input == is_input:
                letters += [letter] * abs(arc.change)
        return letters

    @cached_property
    def sends(self) -> list[list[int]]:
        """For each transition of `own_net`, the places of its outputs, in order."""
        sends = []
        for transition in self.transitions:
            sends.append(sorted(letter.place for letter in self.moved(transition, is_input=False)))
        return sends

    @cached_property
    def optional(self) -> set[int]:
        """Of the transitions of `own_net`."""
        firings, rules = self.unfolding.firings, set(self.marked.optional)
        return {own for own, index in enumerate(self.transitions) if firings[index][0] in rules}

    @cached_property
    def own_net(self) -> Net:
        """The transitions under test alone. Outputs vanish as they are sent, and no input has come yet."""
        net = self.unfolding.net
        outputs = {place for place, letter in self.letters.items() if not letter.port.is_input}
        events = [without_places(net.events[index], outputs) for index in self.transitions]
        return Net(net.file, net.places, self.inner(net.initial), events)

    @cached_property
    def moves(self) -> Callable[[Marking], list[tuple[int, Marking]]]:
        """The successors in `own_net`. Tests come by the same states over and over."""
        return lru_cache(20_000)(lambda state: list(self.own_net.successors(state)))

    def inner(self, tokens: Iterable[tuple[int, int]]) -> Marking:
        """The tokens inside the modules under test, without those on their ports."""
        return frozenset(token for token in tokens if token[0] in self._inner_places)

    @cached_property
    def _inner_places(self) -> set[int]:
        events = self.unfolding.net.events
        arcs = chain.from_iterable(events[transition] for transition in self.transitions)
        return {arc.place for arc in arcs} - self.letters.keys()


def _content(arguments: Mapping[str, object]) -> str:
    """Tells 1 from true and from 1.0, which compare as equal. No argument of a letter is nested."""
    return repr(sorted((name, None if isinstance(one, list | dict) else one) for name, one in arguments.items()))
