"""The sentences and table cells that a comparison's page and its terminal output share."""

from collections import defaultdict
from collections.abc import Iterator

from situate.compare.comparison import Change, Comparison, MissionTimes, Move, Parting, Rate, Shift
from situate.report.wording import counted

KINDS = {
    "newly_failing": "Newly failing",
    "undecided": "Undecided",
    "mended": "Mended",
    "still_failing": "Still failing",
}
RATE_HEADINGS = ("requirement", "tests", "old fails", "new fails", "worse", "better", "p")
SHIFT_HEADINGS = ("median", "worst", "worse", "better")


def answer(comparison: Comparison) -> str:
    """Whatever is waived, only a comparison without a doubt says that nothing newly fails."""
    if comparison.newly_failing:
        names = list(dict.fromkeys(case.requirement for case in comparison.newly_failing))
        tests = counted(len({case.test for case in comparison.newly_failing}), "test")
        if len(names) == 1:
            return f"{names[0]} newly fails, in {tests}"
        return f"{len(names)} requirements newly fail, in {tests}"
    if comparison.doubts or comparison.undecided:
        return "It cannot be told whether anything newly fails"
    if not comparison.triggered:
        return "No requirement was tested"
    if comparison.untested:
        return f"Nothing newly fails, with {counted(len(comparison.untested), 'requirement')} untested"
    return "Nothing newly fails"


def tally(comparison: Comparison) -> str:
    counts = [f"{len(getattr(comparison, kind))} {words.lower()}" for kind, words in KINDS.items()]
    return f"{counted(comparison.tests, 'test')}, {counted(comparison.pairs, 'pair')} of runs: {', '.join(counts)}"


def groups(comparison: Comparison) -> dict[str, dict[str, list[Change]]]:
    """The changes by their kind, and then by their requirement."""
    found: dict[str, dict[str, list[Change]]] = defaultdict(lambda: defaultdict(list))
    for change in comparison.changes:
        found[change.kind][change.requirement].append(change)
    return found


def test_label(one: Change | Move) -> str:
    return one.names[0] if one.names else one.test


def describe_change(change: Change) -> str:
    text = f"it failed {change.reason}" if change.kind == "mended" else change.reason
    if change.runs > 1 and (change.old_failed or change.new_failed):
        text += f" (of {change.runs} runs, {change.old_failed} failed before and {change.new_failed} now)"
    return text


def describe_parting(parting: Parting) -> str:
    place = f", at ({parting.place[0]:.2f} m, {parting.place[1]:.2f} m)" if parting.place else ""
    return f"the runs part at {parting.t:.15g} s{place}: {parting.why}"


def describe_chance(comparison: Comparison) -> Iterator[str]:
    """A sentence on all requirements together, and one for each whose own difference is beyond chance."""
    for rate in comparison.rates:
        direction = "more" if rate.worse > rate.better else "less"
        what = rate.requirement or "some requirement"
        if rate.is_beyond_chance:
            yield f"The new system violates {what} {direction} often, beyond chance (p = {rate.p:.2g})."
        elif not rate.requirement and (rate.worse or rate.better):
            yield (
                f"The difference in the overall failure rate is not beyond chance (p = {rate.p:.2g})."
                " That does not show that the systems are equally good."
            )


def rate_cells(rate: Rate) -> list[str]:
    counts = rate.tests, rate.old_failing, rate.new_failing, rate.worse, rate.better
    return [rate.requirement or "(any)", *map(str, counts), f"{rate.p:.2g}"]


def shift_cells(shift: Shift | None) -> list[str]:
    if shift is None:
        return ["–"] * len(SHIFT_HEADINGS)
    return [
        _from_to(shift.old_median, shift.new_median, shift.unit),
        _from_to(shift.old_worst, shift.new_worst, shift.unit),
        str(shift.worse),
        str(shift.better),
    ]


def describe_move(move: Move, unit: str) -> str:
    return f"{_from_to(move.old, move.new, unit)} in {test_label(move)}"


def done_cell(times: MissionTimes) -> str:
    return f"{_from_to(times.old_done, times.new_done, '')} of {times.runs}"


def _from_to(old: float, new: float, unit: str) -> str:
    before, after = (f"{round(value, 6):.4g}" for value in (old, new))
    return f"{before} {unit}".strip() if before == after else f"{before} → {after} {unit}".strip()
