"""The sentences that the terminal, JUnit and HTML reports share."""

from situate.campaign.results import Results
from situate.model.verdict import Failure


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def describe_failure(failure: Failure) -> str:
    binding = ", ".join(f"{variable} = {id}" for variable, id in failure.binding.items())
    return f"at {failure.triggered:.15g} s{' with ' * bool(binding)}{binding}: {failure.reason}"


def headline(results: Results) -> str:
    """All that stands between the results and a pass, or that nothing does."""
    standings = results.requirements.items()
    findings = {
        "violated": [name for name, standing in standings if standing.violated],
        "inconclusive in some trace": [name for name, standing in standings if standing.inconclusive],
        "satisfied in no trace": results.untested,
    }
    parts = [f"{what}: {', '.join(names)}" for what, names in findings.items() if names]
    if unfinished := sum(bool(trace.error) for trace in results.traces):
        parts.append(f"{counted(unfinished, 'run')} did not finish")
    all_well = "every requirement is satisfied in some trace, and none is violated" if standings else "no requirements"
    return f"{counted(len(results.traces), 'trace')}; {'; '.join(parts) or all_well}."
