"""Names the kind of a net's failure, so that one flaw has few kinds, and two flaws seldom have one.

What a flawed system answers varies with its state, and so says little. A kind goes by what it was asked: for a message
of the net, the transitions that should have taken it, and for a malformed one, the check that should have refused it.
"""

import re

from situate.protocol.monitor import NetMonitor, Turn

# By the ends of the names in `faults.py`.
_MALFORMED = {
    "a line that is no JSON": "an empty line|a line cut short|deep nesting",
    "a line that names no message": "a list for a message|no name|an unknown name",
    "a missing argument": r" with null for its arguments| without \S+",
    "a spare argument": " with a spare argument",
    "a value of the wrong type": " of the wrong type| a fraction| neither true nor false",
    "a value below its range": " just too low| hugely negative",
    "a value above its range": " just too high| huge",
    "an unknown value": " unknown| very long| with a foreign value",
}


def kind_of(how: str, turn: Turn, monitor: NetMonitor) -> str:
    """`how` is what the system did, such as "crashed". The monitor has not followed the turn."""
    if turn.letter:
        takers = " or ".join(monitor.takers(turn.letter)) or "no transition"
        return f"{how} on {turn.letter.port.name}, where {takers} takes it in the net"
    if not turn.fault:
        return f"{how} with no input"
    classes = (name for name, ends in _MALFORMED.items() if re.search(f"({ends})$", turn.fault))
    return f"{how} on a malformed input: {next(classes, turn.fault)}"


def symptom_and_detail(kind: str) -> tuple[str, str]:
    """Kinds that differ only in the detail are likely to show one flaw."""
    symptom, _, detail = kind.partition(": ")
    return symptom, detail
