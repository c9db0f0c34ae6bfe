"""Results as JUnit XML: a case for each trace, and one for each requirement's being tested at all."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from situate.model.verdict import TraceResult
from situate.report.svg import NOT_IN_XML
from situate.report.wording import NEVER_MOVED, details, gaps
from situate.store.results import Results


def junit(results: Results, *, allow_inconclusive: bool = False, allow_untested: bool = False) -> bytes:
    """A violation is a failure; what could not be judged, or was never tested, is an error unless it is waived."""
    root = Element("testsuites", name="situate")
    traces, requirements = (SubElement(root, "testsuite", name=name) for name in ("traces", "requirements"))
    for trace in results.traces:
        case = SubElement(traces, "testcase", classname=trace.sut or "recordings", name=trace.path)
        _judge(case, trace, allow_inconclusive)
    for demand, message in gaps(results).items():
        SubElement(SubElement(traces, "testcase", classname="campaign", name=demand), "error", message=message)
    untested = results.untested
    for name, standing in results.requirements.items():
        case = SubElement(requirements, "testcase", classname="requirements", name=f"{name} is tested")
        if standing.tags:
            properties = SubElement(case, "properties")
            properties.extend(Element("property", name="tag", value=tag) for tag in standing.tags)
        outcome = "skipped" if allow_untested else "error"
        if name in results.unmoved:
            SubElement(case, outcome, message=f"{name} is about motion, and {NEVER_MOVED}")
        elif name in untested:
            SubElement(case, outcome, message=f"{name} is satisfied in no trace")
    for suite in root, traces, requirements:
        for total, tag in ("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped"):
            suite.set(total, str(len(suite.findall(f".//{tag}"))))
    indent(root)
    text = NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()


def _judge(case: Element, trace: TraceResult, allow_inconclusive: bool) -> None:
    def having(verdict: str) -> str:
        return ", ".join(name for name, judgement in trace.requirements.items() if judgement.verdict == verdict)

    if violated := having("violated"):
        outcome, message = "failure", f"violated: {violated}"
    elif trace.error:
        outcome, message = "error", trace.error.partition("\n")[0]
    elif trace.departures:
        outcome, message = "error", trace.departures[0]
    elif inconclusive := having("inconclusive"):
        outcome, message = "skipped" if allow_inconclusive else "error", f"inconclusive: {inconclusive}"
    elif not having("satisfied"):
        outcome, message = "skipped", "no requirement was triggered"
    else:
        return
    SubElement(case, outcome, message=message).text = "\n".join(details(trace))
