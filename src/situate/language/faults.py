"""Type-checks the faults of sensors, messages, actions and commands, as events and in `tolerate`."""

from situate.base.diagnostic import Place, nearest
from situate.base.units import dimension_name
from situate.language.event_fields import EventFields
from situate.language.fragments import Checker
from situate.language.scope import Scope
from situate.language.syntax import Syntax
from situate.language.vocabulary import USUAL_COMMANDS
from situate.model import event as ev
from situate.model.event import Channel, Fault

FAULTS: dict[str, type[Fault]] = {
    "drop": ev.Drop,
    "delay": ev.Delay,
    "repeat": ev.Repeat,
    "freeze": ev.Freeze,
    "disturb": ev.Disturb,
}


def check_tolerated(checker: Checker, node: Syntax) -> list[tuple[Fault, Place]]:
    scope = Scope(ranges=True)
    return [(check_fault(checker, part, scope, EventFields(checker.constants)), part.place) for part in node.parts]


def check_fault(checker: Checker, node: Syntax, scope: Scope, fields: EventFields) -> Fault:
    """`drop 10 % of sensor lidar of other for 2 s`, in which all but the name may be left out."""
    parts = list(node.parts[0].parts)
    if _is_share(checker, parts[0]):
        _read_share(checker, parts.pop(0), fields)
    if not parts:
        raise node.parts[0].error("a share of what?", f"write '{node.kind} 10 % of name'")
    hit, *whose = parts
    channel, name = _what_is_hit(checker, node.kind, hit)
    if len(whose) > 1:
        raise whose[1].error("a fault hits one robot, or all")
    if whose:
        fields.values["robot"] = checker.robot(_as_name(whose[0]), scope)
    _check_fit(node, channel)
    fields.read("duration", node.find("lasting"), "s")
    if node.kind == "delay":
        fields.read("by", node.find("by"), "s")
    if node.kind == "disturb":
        _read_noise(checker, node.all("by")[0], fields)
    return FAULTS[node.kind](name=name, channel=channel, **fields.values)


def _is_share(checker: Checker, part: Syntax) -> bool:
    if part.kind != "span":
        return False
    first = part.parts[0].parts[-1]
    return first.kind != "name" or (
        first.name in checker.constants.names and first.name not in checker.vocabulary.signals
    )


def _read_share(checker: Checker, node: Syntax, fields: EventFields) -> None:
    shares = checker.constants.shares(node)
    if not 0 < shares.high <= 1:
        raise node.error("a share is more than 0, and 100 % at most")
    fields.set("share", shares, node)


def _read_noise(checker: Checker, clause: Syntax, fields: EventFields) -> None:
    type = checker.constants.type_of(clause.parts[0])
    unit = dimension_name(type.dimension) if type.dimension else ""
    fields.read("by", clause, unit)
    fields.values["unit"] = unit


def _as_name(part: Syntax) -> Syntax:
    """The grammar reads a lone name as a span, since it could be a constant."""
    if part.kind != "span" or len(part.parts) > 1 or part.parts[0].parts[0].kind != "name":
        raise part.error(f"expected a name, not '{part.text}'")
    return part.parts[0].parts[0]


def _what_is_hit(checker: Checker, verb: str, part: Syntax) -> tuple[Channel, str]:
    if part.kind == "sensor":
        return "sensor", part.name
    if part.kind == "command":
        return "command", part.name
    node, signals = _as_name(part), checker.vocabulary.signals
    if node.name in signals:
        return "signal", node.name
    if node.name == "command":
        return "command", ""
    if node.name in USUAL_COMMANDS:  # some are the names of sensors too
        hint = f"write '{verb} command {node.name}' or '{verb} sensor {node.name}'"
    else:
        hint = f"for a sensor, write '{verb} sensor {node.name}'"
        if close := nearest(node.name, signals):
            hint = f"did you mean '{close}'? F{hint[1:]}"
    raise node.error(f"unknown message or action '{node.name}'", hint)


def _check_fit(node: Syntax, channel: Channel) -> None:
    if node.kind == "repeat" and channel != "signal":
        raise node.error("only a message or an action can arrive twice", f"'freeze' makes a {channel} repeat itself")
    if node.kind in ("freeze", "disturb") and channel == "signal":
        raise node.error(
            f"'{node.kind}' is for sensors and commands", "messages and actions take 'drop', 'delay' or 'repeat'"
        )
