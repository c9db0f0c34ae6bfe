"""Test sequences, as `tests/<id>/sequence.json` holds them."""

from typing import Literal

from msgspec import Struct

Arguments = dict[str, bool | int | str]

Kind = Literal["normal", "after-stress", "after-condition", "after-message", "force-stress", "force-abnormal"]


class _Step(Struct, frozen=True, omit_defaults=True, tag_field="kind"):
    pass


class SendInput(_Step, frozen=True, tag="send"):
    """Without a fault, it is sent only if the net takes it, or if it is `forced`."""

    name: str
    module: str
    args: Arguments
    fault: str = ""
    forced: bool = False


class Malformed(_Step, frozen=True, tag="malformed"):
    """A line that is no message of the net."""

    fault: str
    line: str
    name: str = ""  # of the message that it spoils, if that can be told
    module: str = ""


class Expect(_Step, frozen=True, tag="expect"):
    """The path goes on only after this message. The net may permit others."""

    name: str
    module: str
    args: Arguments


class Wait(_Step, frozen=True, tag="wait"):
    """Time passes with no input."""

    seconds: int


class Reach(_Step, frozen=True, tag="reach"):
    """A claim that the path has met its goal. It counts only if the system's answers allow that state."""

    goal: str
    state: dict[str, int]  # of the modules under test


Step = SendInput | Malformed | Expect | Wait | Reach


class TestSequence(Struct, frozen=True, kw_only=True):
    __test__ = False

    version: Literal[1] = 1
    id: str
    kind: Kind
    why: str
    goals: tuple[str, ...]
    path: tuple[str, ...]  # a shortest one in the closed net, up to the invalid input
    steps: tuple[Step, ...]
