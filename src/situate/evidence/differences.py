"""Holds the results that a bundle states against those that have been worked out again.

The verdicts must be the same, whichever version of situate made the bundle. The details, such as the words of a failure
or the goals of coverage, change from version to version.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from situate.model.verdict import TraceResult
from situate.report.wording import counted
from situate.store.layout import RESULTS
from situate.store.results import Results, Standing


@dataclass(frozen=True)
class Difference:
    subject: str  # a trace, or the results' file
    key: str
    stated: object
    found: object

    def __str__(self) -> str:
        stated, found = _shown(self.stated), _shown(self.found)
        return f"{self.subject}: {self.key} is said to be {stated}, and turns out to be {found}"


def wrong_verdicts(stated: Results, found: Results) -> list[Difference]:
    """If a trace's verdict is wrong, the sums are too, and they are not listed."""
    in_traces = list(_in_traces(stated, found, _verdicts_of_trace))
    return in_traces or list(_differences(RESULTS, _verdicts_of(stated), _verdicts_of(found)))


def wrong_details(stated: Results, found: Results) -> list[Difference]:
    """All differences."""
    sums = _plain(replace(stated, traces=())), _plain(replace(found, traces=()))
    return [*_in_traces(stated, found, _plain), *_differences(RESULTS, *sums)]


def one_of_each_key(differences: Iterable[Difference]) -> Iterator[str]:
    """Other words for a failure would else take a line for each trace."""
    by_key: dict[str, list[Difference]] = defaultdict(list)
    for difference in differences:
        by_key[re.sub(r"\[\d+\]", "", difference.key)].append(difference)
    for first, *others in by_key.values():
        yield f"{first}; likewise in {counted(len(others), 'other place')}" if others else str(first)


def _verdicts_of_trace(trace: TraceResult) -> object:
    """With what it is a trace of, and all else that keeps it from passing."""
    return {
        "test": trace.test,
        "names": list(trace.names),
        "sut": trace.sut,
        "simulator": trace.simulator,
        "origin": trace.origin,
        "complete": trace.complete,
        "whether it has an error": trace.error is not None,
        "whether it ran as written": not trace.departures,
        "broken_assumptions": [broken.name for broken in trace.broken_assumptions],
        "requirements": {name: {"verdict": one.verdict} for name, one in trace.requirements.items()},
    }


def _verdicts_of(results: Results) -> object:
    return {
        "model": results.model,
        "sut": results.sut,
        "unrun": list(results.unrun),
        "unmoved": list(results.unmoved),
        "whether the suite is narrowed": bool(results.narrowed),
        "requirements": _counts(results.requirements),
        "sources": [{"origin": one.origin, "requirements": _counts(one.requirements)} for one in results.sources],
        "the status": results.status(),
    }


def _counts(standings: Mapping[str, Standing]) -> object:
    keys = "verdict", "violated", "inconclusive", "satisfied", "untriggered"
    counts = {}
    for name, standing in standings.items():
        counts[name] = {key: getattr(standing, key) for key in keys}
    return counts


def _in_traces(stated: Results, found: Results, part: Callable[[TraceResult], object]) -> Iterator[Difference]:
    for said, judged in zip(stated.traces, found.traces, strict=True):
        yield from _differences(said.path, part(said), part(judged))


def _plain(value: object) -> object:
    """As JSON has it."""
    return msgspec.json.decode(msgspec.json.encode(value))


def _differences(subject: str, stated: object, found: object, key: str = "") -> Iterator[Difference]:
    """Numbers may differ in their last digits, as another machine rounds a sine in another way."""
    if isinstance(stated, dict) and isinstance(found, dict) and stated.keys() == found.keys():
        for name in stated:
            yield from _differences(subject, stated[name], found[name], f"{key}.{name}" if key else name)
    elif isinstance(stated, list) and isinstance(found, list) and len(stated) == len(found):
        for index, pair in enumerate(zip(stated, found, strict=True)):
            yield from _differences(subject, pair[0], pair[1], f"{key}[{index}]")
    elif stated != found:
        are_numbers = isinstance(stated, float) and isinstance(found, float)
        if not (are_numbers and math.isclose(stated, found, rel_tol=1e-9, abs_tol=1e-12)):  # type: ignore[arg-type]
            yield Difference(subject, key, stated, found)


def _shown(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    return text if len(text) <= 100 else f"{text[:100]}…"
