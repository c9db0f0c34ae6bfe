"""Shows how far a command is: bars on a terminal, and lines anywhere else, such as in a CI log."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from situate.base.progress import Progress

FIRST_LINE = 1.0
"""Seconds after the program's start. A command that is done by then needs no sign of life."""
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.5, 30.0
"""Seconds between two lines. The pause grows with the time taken, so that a long campaign does not flood the log."""
_TERMINAL_SETTINGS = ("FORCE_COLOR", "TTY_COMPATIBLE")
"""With these, Rich may take a pipe for a terminal."""


def show_progress(first: str = "starting") -> AbstractContextManager[Progress]:
    """`first` is shown until a stage reports."""
    if not (sys.stderr.isatty() or any(name in os.environ for name in _TERMINAL_SETTINGS)):
        return _lines(first)  # without loading Rich
    from rich.console import Console

    return _bars(first) if Console(stderr=True).is_terminal else _lines(first)


@contextmanager
def _bars(first: str) -> Iterator[Progress]:
    from rich import progress as rich
    from rich.console import Console

    columns = rich.TextColumn("{task.description:<12}", markup=False), rich.BarColumn(), rich.MofNCompleteColumn()
    with rich.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bars:
        starting = bars.add_task(first, total=None)
        tasks: dict[str, rich.TaskID] = {}

        def report(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                bars.update(starting, visible=False)
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        try:
            yield report
        finally:
            bars.update(starting, visible=False)


@contextmanager
def _lines(first: str) -> Iterator[Progress]:
    """A line when a stage is done. Meanwhile a thread repeats the last report, as one step alone may take minutes."""
    # The processor time so far stands in for the time that Python took to start.
    started = time.monotonic() - time.process_time()
    is_over = threading.Event()
    state = first

    def report(stage: str, done: int, total: int) -> None:
        nonlocal state
        state = f"{stage}: {done} of {total}"
        if done == total:
            sys.stderr.write(f"{state}\n")
            state = f"after {stage}"

    def repeat() -> None:
        pause = started + FIRST_LINE - time.monotonic()
        while not is_over.wait(max(pause, 0.1)):
            taken = time.monotonic() - started
            with suppress(OSError):  # the command will meet that itself
                sys.stderr.write(f"{state} ({taken:.0f} s)\n")
            pause = min(max(taken / 30, _SHORTEST_PAUSE), _LONGEST_PAUSE)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield report
    finally:
        is_over.set()
        thread.join()
