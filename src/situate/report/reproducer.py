"""The command line with which a user gets one trace of the results again."""

import math
import shlex
from collections import defaultdict
from pathlib import Path

from situate.model.verdict import TraceResult
from situate.store.layout import RunId
from situate.store.results import Results


class Reproducer:
    """Gives the command that reproduces a trace. The paths are as the user named them."""

    def __init__(self, results: Results, project: str, out: str) -> None:
        self._seed, self._project, self._out = results.seed, project, out
        self._scenes: dict[tuple[str | None, str | None], set[str | None]] = defaultdict(set)  # by test and system
        for trace in results.traces:
            self._scenes[trace.test, trace.sut].add(trace.scene)

    def __call__(self, trace: TraceResult) -> str:
        """Empty for a stream, which is gone.

        A search's runs come from no seed. `run` would put other scenes in their place, so they are only judged again.
        """
        if trace.is_streamed:
            return ""
        if not (RunId.of_trace(trace.path) and trace.test and self._seed is not None):
            scene = ["--scene", trace.scene] if trace.scene and Path(trace.scene).is_absolute() else []
            return shlex.join(["situate", "evaluate", self._project, str(Path(self._out, trace.path)), *scene])
        words = ["situate", "run", self._project, "--out", self._out, "--sut", trace.sut or ""]
        words += ["--seed", str(self._seed), "--test", trace.test]
        # A test's runs are numbered through its samples, and then through its repeats, which have seeds of their own.
        samples = len(self._scenes[trace.test, trace.sut])
        number = Path(trace.path).parent.name
        repeats = math.ceil(int(number) / samples) if number.isdecimal() else 1
        for option, count in ("--samples", samples), ("--repeats", repeats):
            if count > 1:
                words += [option, str(count)]
        return shlex.join(words)
