"""The form in which the results of many requirements are stored: what most traces have in common is said once.

With a run for each requirement, and a verdict on each requirement in each run, the file would grow with the square.
Nearly all of those verdicts are `untriggered`. No other verdict is ever left out of a trace, so a program that looks
for violations, or for what is satisfied, need not know of this form.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from situate.model.verdict import Judgement, TraceResult
from situate.store.results import Results, Usual

SPELT_OUT = 32
"""The results of up to so many requirements are stored in full."""


def sparse(results: Results) -> Results:
    """A trace that could not be judged has no verdicts, and stays as it is."""
    names = results.requirements.keys()
    if len(names) <= SPELT_OUT:
        return results
    usual = _usual([trace for trace in results.traces if trace.requirements.keys() == names])
    traces = (_less(trace, usual) if trace.requirements.keys() == names else trace for trace in results.traces)
    return replace(results, usual=usual, traces=tuple(traces))


def whole(results: Results) -> Results:
    """Undoes `sparse`, but for the order of each trace's `covered`."""
    if isinstance(results.usual, UnsetType):
        return results
    usual, traces = results.usual, []
    for trace in results.traces:
        if not isinstance(trace.lacks, UnsetType):
            judgements, lacks = usual.requirements | trace.requirements, set(trace.lacks)
            in_order = {name: judgements[name] for name in results.requirements if name in judgements}
            covered = (*trace.covered, *(name for name in usual.covered if name not in lacks))
            trace = replace(trace, requirements=in_order | judgements, covered=covered, lacks=UNSET)
        traces.append(trace)
    return replace(results, usual=UNSET, traces=tuple(traces))


def _usual(traces: Sequence[TraceResult]) -> Usual:
    untriggered: dict[str, Counter[Judgement]] = defaultdict(Counter)
    for trace in traces:
        for name, judgement in trace.requirements.items():
            if judgement.verdict == "untriggered":
                untriggered[name][judgement] += 1
    hits = Counter(chain.from_iterable(trace.covered for trace in traces))
    return Usual(
        requirements={name: counts.most_common(1)[0][0] for name, counts in sorted(untriggered.items())},
        covered=tuple(sorted(name for name, count in hits.items() if 2 * count > len(traces))),
    )


def _less(trace: TraceResult, usual: Usual) -> TraceResult:
    own, common = set(trace.covered), set(usual.covered)
    return replace(
        trace,
        requirements={name: one for name, one in trace.requirements.items() if one != usual.requirements.get(name)},
        covered=tuple(name for name in trace.covered if name not in common),
        lacks=tuple(name for name in usual.covered if name not in own),
    )
