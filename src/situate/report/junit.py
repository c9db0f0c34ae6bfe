"""Results as JUnit XML: a case for each trace, and one for each requirement's being tested at all.

The file keeps to `junit-10.xsd`, the strictest schema in use, which Jenkins's xunit plugin enforces.
"""

from collections import Counter
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from situate.base.xml import xml_text
from situate.model.verdict import TraceResult
from situate.report.wording import EVERY_TEST, NEVER_MOVED, broken_assumptions, details, gaps, omissions, why_partial
from situate.store.layout import RunId
from situate.store.results import Results


@dataclass(frozen=True, kw_only=True)
class Waivers:
    """What is listed as skipped, and not as an error."""

    inconclusive: bool = False
    untested: bool = False
    unrun: bool = False  # the command was for some tests only


def junit(results: Results, waivers: Waivers) -> bytes:
    """A violation is a failure; what could not be judged, or was never tested, is an error unless it is waived."""
    root = Element("testsuites", name="situate")
    _add_traces(SubElement(root, "testsuite", name="traces"), results, waivers)
    _add_requirements(SubElement(root, "testsuite", name="requirements"), results, waivers)
    for suite in root, *root:
        for total, tag in ("tests", "testcase"), ("failures", "failure"), ("errors", "error"):
            suite.set(total, str(len(suite.findall(f".//{tag}"))))
    for suite in root:
        suite.set("skipped", str(len(suite.findall(".//skipped"))))
    indent(root)
    text = xml_text(tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()


def _add_traces(suite: Element, results: Results, waivers: Waivers) -> None:
    runs_of_test = Counter(trace.test for trace in results.runs)
    for trace in results.traces:
        for name in _case_names(trace, runs_of_test[trace.test]):
            case = SubElement(suite, "testcase", classname=trace.sut or "recordings", name=name)
            outcome = _outcome(trace, waivers)
            if outcome:
                tag, message = outcome
                SubElement(case, tag, message=message).text = "\n".join(details(trace))
            elif trace.broken_assumptions:
                SubElement(case, "system-out").text = "\n".join(broken_assumptions(trace))
    for demand, message in gaps(results).items():
        tag = "skipped" if waivers.unrun and demand == EVERY_TEST else "error"
        SubElement(SubElement(suite, "testcase", classname="campaign", name=demand), tag, message=message)
    for demand, message in omissions(results).items():
        SubElement(SubElement(suite, "testcase", classname="campaign", name=demand), "skipped", message=message)


def _case_names(trace: TraceResult, runs_of_its_test: int) -> list[str]:
    """A written test's name lasts while its id changes with each edit, so a CI system can follow its history."""
    run = RunId.of_trace(trace.path)
    if not (run and trace.names):
        return [trace.path]
    return [f"{name} (run {run.name})" if runs_of_its_test > 1 else name for name in trace.names]


def _outcome(trace: TraceResult, waivers: Waivers) -> tuple[str, str] | None:
    """The element and the message for a trace that has not passed."""

    def having(verdict: str) -> str:
        return ", ".join(name for name, judgement in trace.requirements.items() if judgement.verdict == verdict)

    if having("violated"):
        return "failure", f"violated: {having('violated')}"
    if trace.error:
        return "error", trace.error.partition("\n")[0]
    if trace.departures:
        return "error", trace.departures[0]
    if having("inconclusive"):
        return "skipped" if waivers.inconclusive else "error", f"inconclusive: {having('inconclusive')}"
    if not having("satisfied"):
        is_excused = any(judgement.excused for judgement in trace.requirements.values())
        return "skipped", "all that was demanded is excused" if is_excused else "no requirement was triggered"
    return None


def _add_requirements(suite: Element, results: Results, waivers: Waivers) -> None:
    tagged = [(name, tag) for name, standing in results.requirements.items() for tag in standing.tags]
    if tagged:  # the schema lets only a suite have properties
        properties = SubElement(suite, "properties")
        properties.extend(Element("property", name=f"tag of {name}", value=tag) for name, tag in tagged)
    untested, outcome = results.untested, "skipped" if waivers.untested else "error"
    for name in results.requirements:
        case = SubElement(suite, "testcase", classname="requirements", name=f"{name} is tested")
        if name in results.unmoved:
            SubElement(case, outcome, message=f"{name} is about motion, and {NEVER_MOVED}")
        elif name in untested:
            text = f"{name} is satisfied in no trace"
            why = results.requirements[name].why_untested or why_partial(results)
            SubElement(case, outcome, message=f"{text}: {why}" if why else text)
