"""The sentences that the terminal, JUnit and HTML reports share."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from situate.campaign.failures import NewFailure
from situate.model.context import AbstractTest
from situate.model.scene import Scene
from situate.model.specification import Setting
from situate.model.verdict import Failure, TraceResult
from situate.model.wording import describe
from situate.store.further import Further
from situate.store.results import Results, Source, SystemVersion

NO_REQUIREMENT = "the project has no requirement, so nothing was judged"
EVERY_TEST = "every test has run"
NEVER_MOVED = "the subject never moved of its own accord"
MAYBE_HINT = "If an event may stay away, write 'maybe' before it; in a kept test, give it \"maybe\": true."
EXPECT_HINT = "Change the test so that it brings the trigger about, or take the name out of its 'expect'."


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def unfinished(results: Results) -> list[TraceResult]:
    return [trace for trace in results.traces if trace.error and not trace.complete]


def lapsed(results: Results) -> list[TraceResult]:
    """The runs of kept tests that went to their end, and did not trigger what the test is kept for."""
    return [trace for trace in results.traces if trace.error and trace.complete]


def departed(results: Results) -> list[TraceResult]:
    """The runs of written and kept tests in which an event came late or never, or an `expect` was not met."""
    return [trace for trace in results.traces if trace.departures]


def broken_constraints(results: Results) -> Counter[str]:
    """For each constraint, the recordings that break it. A test may do so on purpose, and is not counted."""
    return Counter(chain.from_iterable(trace.broken for trace in results.traces if trace.test is None))


def departure_hints(results: Results) -> list[str]:
    runs = departed(results)
    hints = {MAYBE_HINT: any(map(_missed_events, runs)), EXPECT_HINT: any(map(_unmet_expectations, runs))}
    return [hint for hint, applies in hints.items() if applies]


def _missed_events(trace: TraceResult) -> int:
    return sum(missed.is_required for missed in trace.missed)


def _unmet_expectations(trace: TraceResult) -> int:
    return len(trace.departures) - _missed_events(trace)


def roles(test: AbstractTest | Scene | Setting) -> Iterator[str]:
    """A sentence for each mission, each further robot, and what the test expects."""
    for job in test.assignments:
        ending = f", until {describe(job.done)}" if job.done else ""
        yield f"{job.robot} is on the mission {job.mission}{ending}."
    for driver in test.drivers:
        yield f"{driver.robot} is driven by {driver.sut or 'the same system'}."
    if test.expect:
        yield f"It expects {', '.join(test.expect)}."


def broken_assumptions(trace: TraceResult) -> Iterator[str]:
    """A clause for each, with the requirements that it excuses."""
    for broken in trace.broken_assumptions:
        text = f"the assumption {broken.name} was broken at {broken.t:.15g} s: {broken.failure.reason}"
        excused = []
        for name, judgement in trace.requirements.items():
            if judgement.excused_by == broken.name:
                excused.append(f"{name} ({judgement.excused} pending)" if judgement.excused else name)
        yield f"{text}; this excuses {', '.join(excused)}" if excused else text


def gaps(results: Results) -> dict[str, str]:
    """What keeps a folder's runs as a whole from passing, each under the demand that they do not meet."""
    if results.unfinished:
        return {"the run has finished": results.unfinished}
    found = {}
    if not results.requirements:
        found["there is a requirement"] = NO_REQUIREMENT
    if results.stopped:
        found["the command has run to its end"] = results.stopped
    if results.further and results.has_lost_failures:
        failed = counted(results.further.failed, "fresh test")
        found["no fresh test has failed"] = f"{failed} failed earlier with this very system, and none does now"
    if results.outdated:
        found["the runs are up to date"] = "the runs are out of date"
    if results.unrun:
        found[EVERY_TEST] = f"the runs of {counted(len(results.unrun), 'test')} are missing"
    return found


def doubts_about_runs(results: Results) -> tuple[str, ...]:
    """For a command that only reads runs. Where none has been started, none is missing."""
    if results.sut is None:
        return ()
    return tuple(text for text in gaps(results).values() if text != NO_REQUIREMENT)


def omissions(results: Results) -> dict[str, str]:
    """What the results leave out on purpose, each under the demand that a complete run would meet."""
    found = {}
    if results.narrowed:
        found["the suite is the project's whole suite"] = f"the suite is narrowed by {results.narrowed}"
    if results.retired:
        traces = counted(len(results.retired), "failing trace")
        found["every earlier failure has been run again"] = (
            f"not run again: {traces} from before, such as {results.retired[0]}"
        )
    return found


def why_partial(results: Results) -> str:
    """Why a requirement that these traces leave untested may well be tested by the project's suite."""
    runs = results.runs
    if results.narrowed:
        return f"the suite is narrowed by {results.narrowed}"
    if results.unrun or results.stopped or (runs and results.coverage.tests > len({run.test for run in runs})):
        return "only part of the suite has run"
    if runs and results.simulator and results.seed is None:
        return "these are only the cases that a search has kept"
    return ""


def run_label(trace: TraceResult) -> str:
    """The path of a trace, after the name under which its test was written, if it was."""
    return f"{' = '.join(trace.names)} ({trace.path})" if trace.names else trace.path


def describe_failure(failure: Failure) -> str:
    binding = ", ".join(f"{variable} = {id}" for variable, id in failure.binding.items())
    moment = f"at {failure.triggered:.15g} s"
    return f"{moment} with {binding}: {failure.reason}" if binding else f"{moment}: {failure.reason}"


def describe_new_failure(new: NewFailure) -> str:
    trace = new.trace
    if new.requirement is None:
        reason = trace.error or trace.departures[0]
        return f"new failure in {run_label(trace)}: {reason.splitlines()[0]}"
    text = f"new failure of {new.requirement} in {run_label(trace)}"
    return f"{text}: {describe_failure(new.failure)}" if new.failure else text


def describe_further(further: Further) -> str:
    """How many fresh tests have run, and whether they still add anything."""
    if not further.tests:
        return "no fresh test could be made" if further.is_exhausted else "the time left was too short for a fresh test"
    text = f"{counted(further.tests, 'fresh test')} ran, for {further.simulated:.0f} simulated seconds"
    text += f" ({further.failed} failed, {further.kept} kept)"
    gain = further.latest_gain
    added = [
        counted(count, word) for count, word in ((gain.goals, "goal"), (gain.interactions, "interaction")) if count
    ]
    if added:
        text += f". Coverage still grows: the last {gain.tests} added {' and '.join(added)}"
    elif gain.tests:
        text += f". Coverage has stopped growing: the last {gain.tests} added nothing"
    return f"{text}. No more can be made" if further.is_exhausted else text


def details(trace: TraceResult) -> list[str]:
    """A line for each thing that keeps a trace from passing, the gravest first, and one for its path."""
    violations: list[str] = []
    doubts: list[str] = []
    for name, judgement in trace.requirements.items():
        tagged = name + "".join(f" [{tag}]" for tag in judgement.tags)
        violations += [f"{tagged} is violated {describe_failure(failure)}" for failure in judgement.failures]
        if judgement.verdict == "inconclusive":
            doubts.append(f"{tagged} is inconclusive")
    if trace.error:
        doubts = [trace.error, *doubts] if trace.complete else [f"the run did not finish: {trace.error}"]
    departures = [f"the test did not run as written: {reason}" for reason in trace.departures]
    warnings = [f"warning: {text}" for text in trace.warnings]
    return [*violations, *departures, *doubts, *broken_assumptions(trace), *warnings, f"trace: {trace.path}"]


def evidence_lines(results: Results) -> list[str]:
    """What the results are about: the project and the date, each version of the system, and each source of traces."""
    opening = f"Project {results.project}, model {results.model[:12]}, judged on {results.date} by {results.product}."
    return [opening, *map(_describe_system, results.systems), *(f"{describe_source(one)}." for one in results.sources)]


def _describe_system(system: SystemVersion) -> str:
    parameters = ", ".join(f"{name} = {value:.15g}" for name, value in system.parameters.items())
    if not system.sha256:
        return f"System {system.name}: its {counted(system.runs, 'run')} do not say which version it was."
    days = (
        f"on {system.last_run}"
        if system.first_run == system.last_run
        else f"from {system.first_run} to {system.last_run}"
    )
    version = f"SHA-256 {system.sha256[:12]}, with {parameters or 'no parameters'}"
    return f"System {system.name}, {version}: {counted(system.runs, 'run')} {days}."


def describe_source(source: Source) -> str:
    origin = "In the field" if source.origin == "field" else "In simulation"
    return f"{origin}, {source.label}: {counted(source.traces, 'trace')}, {source.duration:.0f} s"


def headline(results: Results) -> str:
    """All that stands between the results and a pass, or that nothing does."""
    standings = results.requirements.items()
    findings = {
        "violated": [name for name, standing in standings if standing.violated],
        "inconclusive in some trace": [name for name, standing in standings if standing.inconclusive],
        "satisfied in no trace": results.untested,
    }
    parts = [f"{what}: {', '.join(names)}" for what, names in findings.items() if names]
    if results.untested and (why := why_partial(results)):
        parts[-1] += f" ({why})"
    if broken := unfinished(results):
        parts.append(f"{counted(len(broken), 'run')} did not finish")
    if idle := lapsed(results):
        parts.append(f"{counted(len(idle), 'run')} did not trigger what the test is kept for")
    if runs := list(filter(_missed_events, departed(results))):
        parts.append(f"{counted(len(runs), 'run')} had an event late or never")
    if runs := list(filter(_unmet_expectations, departed(results))):
        parts.append(f"{counted(len(runs), 'run')} did not trigger what the test expects")
    if results.unmoved:
        parts.append(f"{NEVER_MOVED}, which leaves untested: {', '.join(results.unmoved)}")
    parts += gaps(results).values()
    all_well = "every requirement is satisfied in some trace, and none is violated"
    return f"{counted(len(results.traces), 'trace')}; {'; '.join(parts) or all_well}."
