"""Goals in a domain expert's words. A goal's name stays as it is, since files and commands go by that."""

import re

from situate.coverage.faults import FaultGoal
from situate.coverage.goal import Breaks, Follows, Goal, Happens, Violates
from situate.coverage.missions import MissionGoal
from situate.model.specification import Specification
from situate.model.wording import describe_effect
from situate.oracle.obligations import PASSED

KINDS = {
    "classes": "each class of object is present",
    "references": "each relation holds",
    "events": "each kind of event happens",
    "fragment combinations": "the situations of two requirements arise at once",
    "triggers": "each requirement is triggered, in each way",
    "overlaps": "one requirement is triggered within another's time for an answer",
    "sequences": "one requirement is triggered after another",
    "missions": "each requirement is triggered in each mission",
    "phases": "each requirement is triggered in each phase of a mission",
    "meetings": "robots meet",
    "violations": "each constraint is broken alone",
    "pairs of violations": "two constraints are broken at once",
    "broken assumptions": "each assumption is broken",
    "faults": "each tolerated fault meets each requirement",
    "boundaries": "values lie at and just inside a limit",
    "excesses": "values lie just and far past a limit",
    "naive": "each requirement is kept in some run",
    "antecedent": "each requirement is triggered and kept in some run",
    "ufc": "each condition of a requirement alone makes the difference",
    "disjunct": "each alternative of a trigger sets it off",
    "branch": "each branch of a scenario is taken",
}
"""What the goals of each kind ask for."""

_EVENTS = {
    "appear": "An object appears during the run",
    "disappear": "An object disappears during the run",
    "move": "Something other than the subject moves",
    "change": "An attribute of an object changes",
    "link": "Two objects become related during the run",
    "unlink": "Two objects cease to be related during the run",
    "send": "The system receives a message",
}
_BY_NAME = (
    (r"class (.+)", "An object of the class {} is present"),
    (r"reference (.+)", "The relation `{}` holds between some objects"),
    (r"state (.+)", "The system is brought into the state {}"),
    (r"invalid input: (.+)", "The system is sent an invalid input: {}"),
    (r"message (\S+) to (.+)", "The message {} is sent to {}"),
    (r"message (\S+) from (.+)", "The message {} comes from {}"),
    (r"decision (.+)", "The net's transition {} fires"),
    (r"condition (\S+): (.+)", "In the guard of the net's transition {}, `{}`"),
)


def goal_words(specification: Specification, goal: Goal) -> str:
    """What a run has to show. Backticks mark the user's own formulas."""

    def titled(name: str) -> str:
        stated = specification.requirements.get(name) or specification.assumptions.get(name)
        return f"{name} (“{stated.title}”)" if stated and stated.title else name

    if goal.metric == "situation":
        return f"{goal.kind}: a situation with {goal.name.removeprefix(f'box {goal.kind}: ')}"
    match goal:
        case MissionGoal(requirement=name, mission=mission, phase=phase):
            return f"{titled(name)} is triggered in the mission {mission}{f', {phase.text}' if phase else ''}"
        case FaultGoal(fault=fault, requirement=str(name)):
            return f"The fault `{describe_effect(fault)}` strikes while {titled(name)} is at stake"
        case FaultGoal(fault=fault):
            return f"The fault `{describe_effect(fault)}` is as harsh as the model tolerates"
        case Goal(tick=Follows(name, earlier, during)):
            others = " and ".join(titled(other) for other, _ in earlier)
            return f"{titled(name)} is triggered {'within' if during else 'after'} the time for answering {others}"
        case Goal(tick=Happens(kind)):
            return _EVENTS[kind]
        case Goal(tick=Breaks(constraints)):
            return f"The world departs from {' and '.join(sorted(constraints))}, and from no other constraint"
        case Goal(tick=Violates(name)):
            return f"The world breaks the assumption {titled(name)}"
    # The other names begin with a requirement's, which may itself hold any letter.
    for name in sorted(specification.requirements, key=len, reverse=True):
        if goal.name.startswith(prefix := f"{name} {goal.kind}: "):
            return _obligation(titled(name), goal.kind, goal.name.removeprefix(prefix))
        if goal.kind == "triggers" and goal.name.startswith(f"{name} is triggered"):
            return titled(name) + goal.name.removeprefix(name)
    if found := re.fullmatch(r"(.+?): (at|just inside|just past|far past) (.+)", goal.name):
        owner = titled(found[1]).replace("perceive ", "the perception of ", 1)
        return f"A value lies {found[2]} the limit `{found[3]}` of {owner}"
    if found := re.fullmatch(r"the contexts of (.+) and (.+) together", goal.name):
        return f"The situations of {titled(found[1])} and {titled(found[2])} arise at once"
    for pattern, words in _BY_NAME:
        if found := re.fullmatch(pattern, goal.name):
            return words.format(*found.groups())
    return goal.name[:1].upper() + goal.name[1:]


def _obligation(requirement: str, kind: str, text: str) -> str:
    if kind == "naive":
        return f"A run keeps {requirement}"
    if kind == "antecedent":
        return f"A run triggers {requirement}, and keeps it"
    if text == PASSED:
        return f"{requirement} gets the answer that it demands"
    if found := re.fullmatch(r"no answer to (\S+) with (.+)", text):
        return f"{requirement} only just fails to apply, as `{found[2]}`, and the system does not answer"
    part, _, rest = text.partition(" ")
    if part in ("trigger", "assert"):
        return f"{requirement} is {'triggered' if part == 'trigger' else 'answered'} by way of `{rest}`"
    if kind == "disjunct":
        return f"{requirement} is {text}"
    return f"{requirement} is kept, and one condition alone makes the difference: `{text}`"
