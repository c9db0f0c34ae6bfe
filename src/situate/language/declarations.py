"""Type-checks the declarations that need no module of their own."""

from dataclasses import replace
from typing import Any

from situate.language.brackets import check_reach_of_always
from situate.language.fragments import Checker
from situate.language.scope import Scope
from situate.language.settings import check_setting, names_in
from situate.language.steps import check_scenario
from situate.language.syntax import Syntax
from situate.language.vocabulary import ProjectVocabulary
from situate.model.expression import Fragment
from situate.model.metamodel import Constraint
from situate.model.scenario import Property, Requirement
from situate.model.specification import Objective, Relation, Setting


def name_of(vocabulary: ProjectVocabulary, node: Syntax) -> str:
    """A declaration's name in its namespace. Two that may not stand together have the same."""
    metamodel = vocabulary.metamodel
    match node.kind:
        case "base" | "site" | "subject":
            return ""
        case "shape":
            return vocabulary.class_at(node)
        case "unit":
            return f"{node.name}.{metamodel.property_named(node.parts[1].name)}"
        case "relation":
            return metamodel.property_named(node.name)
        case "perception" | "output" | "state_shape" | "tolerate":
            return node.text
    return node.all("NAME")[0].name


def heading(node: Syntax) -> dict[str, Any]:
    """The fields of `Titled`."""
    name, title, tags = node.find("NAME"), node.find("STRING"), node.find("tags")
    return {
        "name": name.name if name else node.kind,
        "title": title.string if title else "",
        "tags": tuple(tag.string for tag in tags.parts) if tags else (),
        "place": node.place,
    }


def relation(checker: Checker, node: Syntax) -> Relation:
    return checker.relations[name_of(checker.vocabulary, node)]


def constraint(checker: Checker, node: Syntax) -> Constraint:
    condition = checker.condition(node.parts[-1], Scope())
    return Constraint(node.all("NAME")[0].name, condition, hard=node.find("hard") is not None, place=node.place)


def setting(checker: Checker, node: Syntax, below: Setting | None = None) -> Setting:
    return check_setting(checker, node, heading(node), below)


def requirement(checker: Checker, node: Syntax) -> Requirement:
    checked = check_scenario(checker, node, heading(node)) if node.kind == "scenario" else formula(checker, node)
    return replace(checked, assuming=names_in(checker, node.find("assuming"), "assume", "assumption"))


def formula(checker: Checker, node: Syntax) -> Property:
    """A property, or an assumption."""
    clause, written = node.find("scope"), node.parts[-1]
    fragment = checker.fragment(clause.parts[0], Scope()) if clause else None
    check_reach_of_always(written, is_whole_formula=True)
    scope = Scope(temporal=True, messages=True).with_variables(fragment.variables if fragment else ())
    return Property(**heading(node), scope=fragment, formula=checker.condition(written, scope))


def objective(checker: Checker, node: Syntax) -> Objective:
    for other in checker.vocabulary.symbols.named(node.name):
        if other.namespace == "requirement":
            hint = f"give it another name than the {other.kind} at {other.place}"
            raise node.error(f"'{node.name}' is a requirement, and so an objective already", hint)
    clause, worst = node.find("scope"), node.parts[-1]
    fragment = checker.fragment(clause.parts[0], Scope()) if clause else Fragment()
    value = checker.number(worst.parts[0], Scope().with_variables(fragment.variables))
    return Objective(**heading(node), scope=fragment, value=value, is_highest=worst.kind == "highest")
