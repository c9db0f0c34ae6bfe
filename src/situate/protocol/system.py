"""The part of a closed net that is under test: its transitions, and the ports by which it meets its partners."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from situate.base.diagnostic import InputError
from situate.model.metamodel import Enumeration, Metamodel, Parameter, Signal
from situate.protocol.colours import BOOLEAN, Sort, flattened, spell
from situate.protocol.net import Marking, Net
from situate.protocol.reader import MarkedNet
from situate.protocol.sequence import Arguments, SendInput
from situate.protocol.unfolding import TransitionRule, Unfolding

INVALID_INPUT, MISTIMED_INPUT, IDLE_TIME = "invalidInput", "mistimedInput", "idleTime"
GOAL_REACHED, SUT_FAILURE = "goalReached", "sutFailure"
_NOTES = {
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


class System:
    def __init__(self, marked: MarkedNet) -> None:
        self.marked, coloured = marked, marked.coloured
        if not marked.tested:
            hint = "write 'test NAME'; a PNML net takes its marks from a .net file that starts with: pnml \"FILE\""
            raise InputError.at(coloured.file, "no module is marked as under test", hint)
        self.module_of = {rule: module for rule in coloured.rules if (module := self.tested_module(rule))}
        self.ports: dict[int, Port] = {}  # by coloured place
        uses: dict[int, dict[str, list[TransitionRule]]] = defaultdict(lambda: defaultdict(list))
        for rule in coloured.rules:
            side = "own" if rule in self.module_of else "other"
            for verb, arcs, undone in ("takes", rule.takes, rule.puts), ("puts", rule.puts, rule.takes):
                for arc in arcs:
                    uses[arc.place][f"{side} {'reads' if arc in undone else verb}"].append(rule)
            for arc in rule.below:
                uses[arc.place][f"{side} reads"].append(rule)
        handled = (place for place in marked.invalid.values() if "own takes" in uses[place])
        self._handlers = {place: self.module_of[uses[place]["own takes"][0]] for place in handled}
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

    def _add_port(self, number: int, uses: Mapping[str, list[TransitionRule]]) -> None:
        own, other = ({use.split()[1] for use in uses if use.startswith(side)} for side in ("own", "other"))
        if not own or not other or own == other == {"reads"}:
            return
        place, is_input = self.marked.coloured.places[number], "takes" in own and "puts" not in own
        if not is_input and (own != {"puts"} or "puts" in other):
            message = f"the modules under test share '{place.name}' with a partner, but not as an input or an output"
            raise InputError.at(place.source, message, "let them exchange messages, on one place for each direction")
        module = self.module_of[uses["own takes" if is_input else "own puts"][0]]
        partner = next(rules[0] for use, rules in uses.items() if use.startswith("other")).modules
        name = self.marked.port_names.get((module, number), place.name.rpartition(".")[2])
        port = Port(name, module, partner[-1] if partner else "Partner", is_input, place.sort)
        for namesake in (one for one in self.ports.values() if one.name == name):
            if (namesake.is_input, namesake.sort) != (is_input, place.sort) or namesake.module == module:
                raise InputError.at(place.source, f"two different ports under test are named '{name}'", "rename one")
        if name in _NOTES or len(dict(place.sort.leaves())) < len(place.sort.leaves()):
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

        signals = {
            name: Signal(name=name, kind="message", parameters=tuple(Parameter(one, "string") for one in parameters))
            for name, parameters in _NOTES.items()
        }
        for port in self.ports.values():
            parameters = tuple(parameter(port, *leaf) for leaf in port.sort.leaves())
            signals[port.name] = Signal(
                name=port.name, kind="message" if port.is_input else "action", parameters=parameters
            )
        for name in sorted(signals.keys() & metamodel.signals.keys()):
            raise InputError.at(self.marked.coloured.file, f"the ontology has a message '{name}' already", "rename one")
        named = {one.name: one for one in enumerations.values()}
        return replace(
            metamodel, signals={**metamodel.signals, **signals}, enumerations={**metamodel.enumerations, **named}
        )

    @cached_property
    def unfolding(self) -> Unfolding:
        return Unfolding(self.marked.coloured, [*self.ports, *self._handlers])

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.unfolding.net.places)}

    @cached_property
    def letters(self) -> dict[int, Letter]:
        """By unfolded place."""
        return {
            number: Letter(port, dict(zip(dict(port.sort.leaves()), flattened(colour), strict=True)), number)
            for place, port in self.ports.items()
            for colour in port.sort
            for number in [self.unfolding.numbers[place, colour]]
        }

    @cached_property
    def alphabet(self) -> dict[Port, list[Letter]]:
        letters: dict[Port, list[Letter]] = defaultdict(list)
        for letter in self.letters.values():
            letters[letter.port].append(letter)
        return letters

    def letter(self, name: str, module: str | None, arguments: Mapping[str, object]) -> Letter | None:
        """None if the net has no such message. `module` is needed only to tell ports of one name apart."""
        ports = [port for port in self.ports.values() if port.name == name]
        ports = [port for port in ports if len(ports) == 1 or port.module == module]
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
        return [index for index, (rule, _) in enumerate(self.unfolding.firings) if rule in self.module_of]

    def moved(self, transition: int, *, is_input: bool) -> list[Letter]:
        """The inputs that a transition under test takes, or the outputs that it sends."""
        arcs = (arc for arc in self.unfolding.net.events[transition] if arc.place in self.letters)
        letters = (self.letters[arc.place] for arc in arcs for _ in range(abs(arc.change)))
        return [letter for letter in letters if letter.port.is_input == is_input]

    @cached_property
    def sends(self) -> list[list[int]]:
        """For each transition of `own_net`, the places of its outputs, in order."""
        return [sorted(one.place for one in self.moved(index, is_input=False)) for index in self.transitions]

    @cached_property
    def optional(self) -> set[int]:
        """Of the transitions of `own_net`."""
        firings, rules = self.unfolding.firings, set(self.marked.optional)
        return {own for own, index in enumerate(self.transitions) if firings[index][0] in rules}

    @cached_property
    def own_net(self) -> Net:
        """The transitions under test alone. Outputs vanish as they are sent, and no input has come yet."""
        net, outputs = self.unfolding.net, {place for place, one in self.letters.items() if not one.port.is_input}
        events = [tuple(arc for arc in net.events[index] if arc.place not in outputs) for index in self.transitions]
        return Net(net.file, net.places, self.inner(net.initial), events)

    @cached_property
    def moves(self) -> Callable[[Marking], list[tuple[int, Marking]]]:
        """The successors in `own_net`. Tests come by the same states over and over."""
        return lru_cache(20_000)(lambda state: list(self.own_net.successors(state)))

    def inner(self, tokens: Iterable[tuple[int, int]]) -> Marking:
        return frozenset(token for token in tokens if token[0] in self._inner_places)

    @cached_property
    def _inner_places(self) -> set[int]:
        events = self.unfolding.net.events
        return {arc.place for index in self.transitions for arc in events[index]} - self.letters.keys()


def _content(arguments: Mapping[str, object]) -> str:
    """Tells 1 from true and from 1.0, which compare as equal. No argument of a letter is nested."""
    return repr(sorted((name, None if isinstance(one, list | dict) else one) for name, one in arguments.items()))
