"""Keeps the garbage collector out of work that only builds."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

SELDOM = 100_000
"""New objects between two collections."""


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """It would walk a large model again and again and free nothing, for a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def with_seldom_collection() -> Iterator[None]:
    """For long work that leaves some cycles behind, and so cannot do without the collector."""
    young, *older = gc.get_threshold()
    gc.set_threshold(young and max(young, SELDOM), *older)  # 0 means never
    try:
        yield
    finally:
        gc.set_threshold(young, *older)
