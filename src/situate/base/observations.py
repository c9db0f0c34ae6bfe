"""Notes all that a piece of work learns from outside, so that it can be told later whether its result still holds.

The work looks outside only through probes. Each call of one is noted with a digest of its answer, or of its error. If
the same calls give the same answers later, the work would take the same course, and come to the same result.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from situate.base.diagnostic import InputError

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")

Observation = tuple[str, tuple[object, ...], bytes]
"""A probe's name, its arguments, and the digest of its answer."""

_NOTED = ContextVar[dict[Observation, None] | None]("noted", default=None)


@contextmanager
def observing() -> Iterator[dict[Observation, None]]:
    """Gathers the observations that are made inside, in their order."""
    noted: dict[Observation, None] = {}
    token = _NOTED.set(noted)
    try:
        yield noted
    finally:
        _NOTED.reset(token)


def probe(look: Callable[[*Arguments], Answer]) -> Callable[[*Arguments], Answer]:
    """For a function whose answer is bytes, or is told in full by its `repr`."""

    @wraps(look)
    def noting(*arguments: *Arguments) -> Answer:
        noted = _NOTED.get()
        if noted is None:
            return look(*arguments)
        try:
            answer = look(*arguments)
        except (InputError, OSError) as error:  # the work may go on without this file
            noted[look.__name__, arguments, _digest(error)] = None
            raise
        noted[look.__name__, arguments, _digest(answer)] = None
        return answer

    return noting


def still_hold(observations: Iterable[Observation], probes: Iterable[Callable[..., object]]) -> bool:
    """It stops at the first that does not, so it looks at nothing that the work itself would not look at now."""
    by_name = {one.__name__: one for one in probes}
    for observation in observations:
        name, arguments, _ = observation
        with observing() as noted, suppress(InputError, OSError):
            by_name[name](*arguments)
        if observation not in noted:
            return False
    return True


def _digest(answer: object) -> bytes:
    return hashlib.sha256(answer if isinstance(answer, bytes) else ascii(answer).encode()).digest()


@probe
def is_file(path: Path) -> bool:
    return os.path.isfile(path)


@probe
def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises where links form a loop


@probe
def environment_variable(name: str) -> str:
    return os.environ.get(name, "")
