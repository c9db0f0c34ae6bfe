"""Type-checks what sets a test up: contexts, the base scene, missions and tests, with their drivers and jobs."""

from collections.abc import Iterator
from typing import Any

from situate.language.events import check_events, concerning
from situate.language.fragments import Checker
from situate.language.scope import Scope
from situate.language.syntax import Syntax
from situate.model import expression as e
from situate.model.expression import Fragment
from situate.model.roles import Assignment, Driver
from situate.model.specification import Setting


def check_setting(checker: Checker, node: Syntax, heading: dict[str, Any], below: Setting | None = None) -> Setting:
    """`below` is what it extends: the base scene, or for that, the site."""
    given = below.fragment if below else Fragment()
    scope, body = Scope().with_variables(given.variables), node.parts[-1]
    own = checker.contexts[node.name] if node.kind == "context" else checker.fragment(body, scope, events=True)
    scope = scope.with_variables(own.variables)
    if node.kind != "context":  # a context may serve a requirement alone
        refuse_choice_of_outputs(checker, own, body, scope)
    restated = {e.Present(variable.name) for variable in given.variables}  # the base scene's objects, declared again
    conditions = (condition for condition in own.conditions if condition not in restated)
    items = list(_items(checker, body, scope, set()))
    return Setting(
        **heading,
        fragment=Fragment((*given.variables, *own.variables), (*given.conditions, *conditions)),
        events=check_events(checker, body, scope),
        duration=_duration(checker, node, items),
        drivers=_drivers(checker, items, scope, below.drivers if below else ()),
        assignments=_assignments(checker, items, scope),
        expect=names_in(checker, node.find("expect"), "requirement", "requirement"),
    )


def names_in(checker: Checker, clause: Syntax | None, namespace: str, what: str) -> tuple[str, ...]:
    """The declarations that a clause such as `expect A, B` lists."""
    if clause is None:
        return ()
    known = checker.vocabulary.symbols.names(namespace)
    for part in clause.parts:
        if part.name not in known:
            raise checker.vocabulary.unknown(part, what, known)
    return tuple(dict.fromkeys(part.name for part in clause.parts))


def refuse_choice_of_outputs(checker: Checker, fragment: Fragment, body: Syntax, scope: Scope) -> None:
    """A condition of a test says how it starts, so it would choose what the robot is meant to do."""
    types = dict(scope.objects)
    for part in e.walk(e.And(fragment.conditions)):
        if isinstance(part, e.Exists | e.Count):
            types.update((variable.name, variable.type) for variable in part.fragment.variables)
        if not isinstance(part, e.Read):
            continue
        type = types.get(part.owner) or checker.metamodel.individuals[part.owner].type
        if reason := checker.vocabulary.why_not_chosen(part.attribute, type):
            message = f"a test cannot choose '{part.attribute}': it is {reason}"
            raise _reading(body, part.attribute).error(message, "an event can wait for it, with 'when'")


def _reading(body: Syntax, attribute: str) -> Syntax:
    """Where a condition of the fragment reads the attribute, or else the fragment."""
    for item in body.parts:
        for part in () if item.kind in ("event", "done") else item.walk():
            if part.kind in ("read", "command_read") and part.text.endswith(attribute):
                return part
    return body


def _items(checker: Checker, fragment: Syntax, scope: Scope, seen: set[str]) -> Iterator[Syntax]:
    """With those of the contexts and missions that it includes."""
    for item in fragment.parts:
        yield item
        if item.kind == "use":
            yield from _items(checker, item.parts[-1], scope, seen)
        elif checker.names_context(item, scope) and item.name not in seen:
            seen.add(item.name)
            yield from _items(checker, checker.contexts.nodes[item.name].parts[-1], scope, seen)


def _missions(items: list[Syntax]) -> list[Syntax]:
    return [item for item in items if item.kind == "use" and item.find("assignment")]


def _duration(checker: Checker, node: Syntax, items: list[Syntax]) -> float | None:
    """Its own, or else that of its longest mission."""
    clauses = node.all("duration")
    if not clauses:
        for mission in _missions(items):
            clauses += mission.all("duration")
    return max((checker.constants.quantity(clause.parts[0], "s", least=0) for clause in clauses), default=None)


def _drivers(checker: Checker, items: list[Syntax], scope: Scope, inherited: tuple[Driver, ...]) -> tuple[Driver, ...]:
    drivers = {driver.robot: driver for driver in inherited}
    for item in items:
        if item.kind != "drive":
            continue
        if job := item.find("job"):  # where a project has missions, `expansion.py` has filled it in
            raise checker.vocabulary.unknown(job.parts[0], "mission", ())
        if checker.vocabulary.subject is None:
            raise item.error("no class of robots is named", "name it with 'subject'")
        robot = checker.robot(item.parts[0], scope)
        if robot == _subject_among(checker, scope, items):
            raise item.error(f"'{robot}' is the subject, which is always driven", "'drive' is for further robots")
        driver = Driver(robot, _system(item))
        if drivers.setdefault(robot, driver) != driver:
            raise item.error(f"'{robot}' is driven by another system already")
    return tuple(drivers.values())


def _system(drive: Syntax) -> str | None:
    clause = drive.find("system")
    if clause is None:
        return None
    return clause.parts[0].string if clause.find("STRING") else clause.name


def _subject_among(checker: Checker, scope: Scope, items: list[Syntax]) -> str | None:
    """The base scene's first variable of the subject's class, unless it is declared here, beside its `drive`."""
    declared_here = {item.name for item in items if item.kind == "declaration"}
    for name, type in scope.objects.items():
        if checker.metamodel.is_a(type, checker.vocabulary.subject or ""):
            return None if name in declared_here else name
    return None


def _assignments(checker: Checker, items: list[Syntax], scope: Scope) -> tuple[Assignment, ...]:
    assignments: dict[str, Assignment] = {}
    endings = {item for item in items if item.kind == "done"}
    for use in _missions(items):
        mission, robot = use.parts[0].parts
        if robot.name in assignments:
            hint = "give another robot its mission with 'drive other on …'"
            raise use.error(f"'{robot.name}' has the mission {assignments[robot.name].mission} already", hint)
        own_endings = use.parts[-1].all("done")
        endings -= set(own_endings)
        assignments[robot.name] = Assignment(mission.name, robot.name, _done(checker, own_endings, robot.name, scope))
    if endings:
        raise min(endings, key=lambda item: item.start).error("'done' belongs in a mission")
    return tuple(assignments.values())


def _done(checker: Checker, endings: list[Syntax], robot: str, scope: Scope) -> e.Expression | None:
    if len(endings) > 1:
        raise endings[1].error("a mission has only one 'done'", "join the conditions with 'or'")
    if not endings:
        return None
    written = endings[0].parts[0].parts[0]
    return concerning(checker.condition(written, Scope(objects=scope.objects, messages=True)), robot)
