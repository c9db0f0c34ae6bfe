"""Says why an activation of a scenario failed."""

from collections.abc import Iterable, Sequence

from situate.model import expression as e
from situate.model.wording import describe_time
from situate.oracle.scenarios.engine import Engine
from situate.oracle.scenarios.steps import CompiledStep, ContextStep, PathEnd, SignalStep, TogetherStep, condition_of
from situate.oracle.scenarios.threads import BranchAttempt, Thread, Watcher
from situate.oracle.tally import Reason, readings


def why_spoilt(engine: Engine, watcher: Watcher, end: PathEnd) -> Reason:
    watch, time = watcher.step.watch, describe_time(engine.now)
    last = watch.paths[end.number].sequence[-1]
    binding = dict(zip(watcher.step.scope, watcher.bound, strict=True))
    values = readings(engine.world, condition_of(last), binding)
    if watch.origin == "hold":
        return Reason(f"broken: {watch.text}", f"`{watch.text}` was broken at {time}{values}")
    if watch.origin == "consider":
        text = f"{last.text} came at {time}, where `{watch.text.rstrip(' {')}` does not allow it"
        return Reason(f"out of turn: {last.text}", text)
    return Reason(f"forbidden: {last.text}", f"the forbidden `{last.text}` happened at {time}{values}")


def why_unfinished(engine: Engine, threads: Iterable[Thread], limit: str) -> list[Reason]:
    """For each path, the furthest step that it was left at when the window closed."""
    furthest: dict[int, Thread] = {}
    for thread in sorted(threads, key=lambda thread: thread.step.index):
        furthest[thread.step.end.number] = thread
    when = f"{limit} ({describe_time(engine.now)})"
    return [_unmet(engine, thread, when) for _, thread in sorted(furthest.items())]


def joined(reasons: Sequence[Reason]) -> Reason:
    return Reason("; ".join(one.kind for one in reasons), "; ".join(one.text for one in reasons))


def _unmet(engine: Engine, thread: Thread, when: str) -> Reason:
    step = thread.step
    assert isinstance(step, CompiledStep)
    if isinstance(step, TogetherStep):
        reasons = []
        for branch in thread.inner:
            if isinstance(branch, BranchAttempt) and not any(inner.arrived for inner in branch.threads):
                furthest = max(branch.threads, key=lambda inner: inner.step.index)
                reasons.append(_unmet(engine, furthest, when))
        return joined(reasons)
    text = getattr(step.written, "text", "")
    if isinstance(step, SignalStep):
        return Reason(f"missing: {text}", f"`{text}` did not come by {when}")
    if not isinstance(step, ContextStep):
        return Reason(f"unfinished: {text}", f"`{text}` had not run its time by {when}")
    values = readings(engine.world, e.Exists(step.fragment), dict(zip(step.scope, thread.bound, strict=True)))
    return Reason(f"unmet: {text}", f"`{text}` did not hold {'at' if thread.arrived else 'by'} {when}{values}")
